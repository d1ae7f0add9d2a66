import { TestRoom } from "colyseus-interest/testing";
import { logsOf, silently } from "./console.js";
import { addFields, define, make, schema, sdk } from "./schemas.js";

export const Item = define("Item", { count: "uint16" });
export const Unit = define("Unit", {
  x: "float64",
  y: "float64",
  heading: "float64",
  hp: "uint32",
  floor: "uint8",
  size: "float64",
  name: "string",
  bag: { map: Item },
  gold: { type: "uint32", view: true },
});
addFields(Unit, { target: Unit });
export const Field = define("Field", { units: { map: Unit }, props: { map: Unit }, news: "string", leader: Unit });

/** A room of units, with radius 50 and no expansion. Anything that is logged fails the test. */
export class Skirmish extends TestRoom {
  constructor({ units = {}, props = {}, ...options } = {}) {
    const state = make(Field, { units: new schema.MapSchema(), props: new schema.MapSchema() });
    super({ sdk, state, radius: 50, teleport: false, collections: { units, props }, ...options });
  }

  spawn(key, x, y = 0, values = {}, collection = "units") {
    const unit = make(Unit, { x, y, heading: 0, hp: 0, floor: 0, size: 0, bag: new schema.MapSchema(), ...values });
    this.state[collection].set(key, unit);
    return unit;
  }

  /** Units on a spiral around the origin, nearest first, and keyed by that rank. */
  crowd(count, near, far, prefix = "u") {
    return Array.from({ length: count }, (_, rank) => {
      const distance = near + ((far - near) * rank) / count;
      return this.spawn(prefix + rank, distance * Math.cos(rank), distance * Math.sin(rank));
    });
  }

  /** Joins a client that follows a new unit. */
  player(key, x = 0, y = 0, values = {}) {
    const unit = this.spawn(key, x, y, values);
    return Object.assign(this.spectator(key), { unit });
  }

  spectator(key, options = {}) {
    let connection = null;
    silently(() => {
      connection = this.join(key, options);
    });
    return Object.assign(connection, { viewer: this.interest.viewer(connection.client) });
  }

  patch(count = 1) {
    silently(() => super.patch(count));
  }

  logsOfPatch(count = 1) {
    return logsOf(() => super.patch(count));
  }

  /** Runs `before`, a patch and `after`, `count` times. Returns what `after` did. */
  play(count, before, after = () => {}) {
    return Array.from({ length: count }, (_, step) => {
      before(step + 1);
      this.patch();
      return after(step + 1);
    });
  }

  /** Plays patches in which nothing changes. */
  watch(count, after) {
    return this.play(count, () => {}, after);
  }

  statsOf({ sessionId }) {
    return this.interest.stats().clients[sessionId];
  }
}

export function onBothWires(title, body) {
  for (const wire of ["compact", "schema"]) {
    describe(`${title} (${wire})`, () => body((options) => new Skirmish({ wire, ...options }), wire));
  }
}

export const keysOf = (client) => [...(client.state.units?.keys() ?? [])].sort();
export const seen = (client, key) => client.state.units.get(key);
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const bytesOf = (client) => sum(client.frames.map((frame) => frame.length));
export const contains = (client, text) => client.frames.some((frame) => Buffer.from(frame).includes(text));

/** Logs "+key" and "-key" from now on. */
export function comingsAndGoings(client) {
  const log = [];
  const { units } = sdk.getStateCallbacks(client.room)(client.state);
  units.onAdd((_, key) => log.push(`+${key}`));
  units.onRemove((_, key) => log.push(`-${key}`));
  log.length = 0;
  return log;
}

/** Logs the payloads of a message type. */
export function inbox(client, type) {
  const payloads = [];
  client.room.onMessage(type, (payload) => payloads.push(payload));
  return payloads;
}
