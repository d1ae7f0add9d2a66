/** The game that the tests of a world play, in one process and in several. */
import { Room } from "@colyseus/core";
import { InterestSerializer } from "colyseus-interest";
import { Zone } from "colyseus-interest/world";
import { addFields, define, make, schema } from "../support/schemas.js";

export const RADIUS = 20;
/** Four zones that meet at 100, 100. */
export const GRID = { columns: 2, rows: 2, size: 100 };

export const Team = define("Team", { name: "string", score: "uint16" });
export const Item = define("Item", { name: "string", count: "uint8" });
export const Stats = define("Stats", { level: "uint8", plan: { type: "string", view: true } });
export const Unit = define("Unit", {
  x: "float32",
  y: "float32",
  hp: "int32",
  mass: "float64",
  floor: "uint8",
  name: "string",
  gold: { type: "uint16", view: true },
  stats: Stats,
  bag: [Item],
  worn: Item,
  marks: { map: "uint8" },
  path: ["uint8"],
  badges: { set: "uint8" },
  loot: { set: Item },
  team: Team,
});
addFields(Unit, { target: Unit, mount: Unit, friends: [Unit] });
export const Boss = define("Boss", { rage: "uint8" }, Unit);
export const State = define("State", { units: { map: Unit }, teams: { map: Team } });

export const unitAt = (x, y, values = {}, Class = Unit) => make(Class, { x, y, hp: 100, floor: 0, ...values });

export const OPTIONS = {
  radius: RADIUS,
  forgetRadius: RADIUS,
  collections: { units: { precision: { x: 0.25, y: 0.25 }, layer: "floor", parent: (unit) => unit.mount } },
};

function grant(client, unit) {
  client.view = new schema.StateView();
  client.view.add(unit);
}

/** `log` gets what the game's hooks and handlers see. */
export function arena(log, options = {}) {
  return class Arena extends Room {
    constructor() {
      super();
      const teams = new schema.MapSchema({ red: make(Team, { name: "red" }) });
      this.state = make(State, { units: new schema.MapSchema(), teams });
      this.interest = new InterestSerializer({ ...OPTIONS, ...options }).attach(this);
    }

    onJoin(client, { x, y }) {
      const unit = unitAt(x, y, { gold: 7, stats: make(Stats, { level: 1 }) });
      this.state.units.set(client.sessionId, unit);
      client.userData = { steps: 0 };
      grant(client, unit);
      log("join", client.sessionId);
    }

    async onLeave(client, how) {
      if (this.reconnects && how !== true && how !== 4000) {
        try {
          return await this.allowReconnection(client, 5);
        } catch {}
      }
      this.state.units.delete(client.sessionId);
      log("leave", client.sessionId);
    }

    onCreate() {
      this.onMessage("move", (client, { x, y, step }) => {
        Object.assign(this.state.units.get(client.sessionId), { x, y });
        if (step !== undefined && step !== client.userData.steps++) log("misordered", client.sessionId, step);
        this.state.units.get(client.sessionId).hp = 100 + client.userData.steps;
      });
    }
  };
}

export function zoneRoom(log, options = {}, zoneOptions = {}) {
  return class ZoneArena extends arena(log, options) {
    constructor() {
      super();
      this.zone = new Zone(this, this.interest, {
        pack: (unit) => unit.brain,
        onArrive: (unit, brain, client) => {
          unit.brain = brain;
          if (client) grant(client, unit);
          log("arrive", unit.name ?? client?.sessionId, this.index);
        },
        ...zoneOptions,
      });
    }

    get index() {
      const { left, top, right } = this.zone.bounds;
      return (left + this.columns * top) / (right - left);
    }

    columns = GRID.columns;

    onCreate() {
      super.onCreate();
      this.zone.on("hit", (unit, damage) => {
        unit.hp -= damage;
      });
    }
  };
}

/** Notes each callback of a client's units, and of their numbers. */
export function watch(sdk, room) {
  const calls = [];
  const $ = sdk.getStateCallbacks(room);
  $(room.state).units.onAdd((unit, key) => {
    calls.push(`add ${key}`);
    for (const field of ["gold", "name", "stats", "target"])
      $(unit).listen(field, () => calls.push(`${field} ${key}`), false);
    $(unit).listen("hp", (hp, previous) => hp < previous && calls.push(`hp ${key} ${previous} to ${hp}`), false);
  });
  $(room.state).units.onRemove((_, key) => calls.push(`remove ${key}`));
  return calls;
}
