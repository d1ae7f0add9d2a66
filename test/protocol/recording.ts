// Plays a session against one client, and notes what docs/wire-vectors.json holds of it.
import { interestOf } from "colyseus-interest/client";
import { TestRoom } from "colyseus-interest/testing";
import { fieldsOf, sdk } from "../support/schemas.js";

export const VECTORS_FILE = new URL("../../docs/wire-vectors.json", import.meta.url);
export const hex = (bytes) => Buffer.from(bytes).toString("hex");

/** A decoded state, in the form of the vectors. `arrange` may sort the items of each set, and `depth` cuts off cycles. */
export function plainState(value, arrange = (items) => items, depth = Infinity) {
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
  if (typeof value !== "object") return value;
  if (depth === 0) return null;
  // The 0.16 SDK has its own copy of the classes, so `instanceof` would not do.
  const isMap = typeof value.set === "function";
  if (!isMap && value[Symbol.iterator]) {
    const items = Array.from(value.values(), (item) => plainState(item, arrange, depth - 1));
    return value.push ? items : arrange(items);
  }
  const entries = isMap ? [...value.entries()] : fieldsOf(value).map(({ name }) => [name, value[name]]);
  return Object.fromEntries(
    entries.filter(([, v]) => v !== undefined).map(([key, v]) => [key, plainState(v, arrange, depth - 1)]),
  );
}

export class Recording {
  steps = [];
  /** The channels whose messages are lost in this step. */
  loses = [];
  #frames = [];
  #replies = [];

  open(options, onJoin = undefined) {
    this.room = new TestRoom({ sdk, radius: 50, teleport: false, ...options });
    this.client = this.room.join("me", {
      onJoin: (client) => {
        const { room } = client;
        const { onMessageCallback, sendBytes } = room;
        room.onMessageCallback = (event) => {
          this.#frames.push(hex(event.data));
          onMessageCallback.call(room, event);
        };
        room.sendBytes = (type, bytes) => {
          const { send } = room.connection;
          room.connection.send = (data) => this.#replies.push(hex(data)) && send(data);
          sendBytes.call(room, type, bytes);
          room.connection.send = send;
        };
        client.link = (deliver, channel) => this.loses.includes(channel) || deliver();
        interestOf(room);
        onJoin?.(client);
      },
    });
    this.viewer = this.room.interest.viewer(this.client.client);
    this.note("The client joins");
  }

  step(about, change = () => {}, patches = 1) {
    for (let patch = 0; patch < patches; patch++) {
      change(patch);
      this.room.patch();
    }
    this.loses = [];
    this.note(about);
  }

  note(about) {
    const { state, room } = this.client;
    const [frames, replies] = [this.#frames.splice(0), this.#replies.splice(0)];
    const { radius, settled } = interestOf(room);
    this.steps.push({ about, frames, state: plainState(state), radius, settled, replies });
  }
}

export function record({ name, play }) {
  const recording = new Recording();
  play(recording);
  return { name, handshake: hex(recording.room.interest.handshake()), steps: recording.steps };
}
