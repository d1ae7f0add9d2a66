import assert from "node:assert/strict";
import { TestRoom } from "colyseus-interest/testing";
import { logsOf, silently } from "../../support/console.js";
import { fieldsOf, schema, sdk } from "../../support/schemas.js";
import { StockRoom } from "../../support/stock-room.js";
import { Recorder } from "./recorder.js";

/** A state as plain data. */
export function plain(value, isReference = false) {
  if (value === null || typeof value !== "object") return value ?? undefined;
  if (isReference) return value.tag;
  if (value.toArray) return Array.from(value.toArray(), (item) => plain(item));
  if (value.entries) return Object.fromEntries([...value.entries()].map(([key, item]) => [key, plain(item)]));
  const entries = fieldsOf(value).map(({ name }) => [name, plain(value[name], /^(target|leader)$/.test(name))]);
  return Object.fromEntries(entries);
}

/** One game played twice: on our serializer with everything in view, and on the stock one. */
export class Twins {
  /** Why the stock client no longer holds the server's state. From then on, that side sends nothing. */
  stockFault = undefined;
  /** The fields of the state that stock has got wrong, with no harm to the others. */
  wrongOnStock = [];
  /** One for each side, which all its clients share. */
  views = { ours: new schema.StateView(), stock: new schema.StateView() };

  constructor(newState, { collections = { units: {} }, ...options }) {
    this.ours = new TestRoom({ sdk, state: newState(), radius: Infinity, teleport: false, collections, ...options });
    this.stock = new StockRoom(newState());
    // Stock would send a joiner the building of the state once more.
    this.stock.patch();
    this.ours.patch();
    this.pairs = [];
  }

  /** Joins a client on each side. */
  join() {
    const sessionId = `c${this.pairs.length}`;
    const pair = {};
    const onJoin = (side) => (joined) => {
      pair[side] = { state: joined.state, recorder: new Recorder(joined) };
      joined.client.view = this.views[side];
      if (side === "ours") this.ours.interest.viewer(joined.client).follow({ x: 0, y: 0 });
    };
    silently(() => this.ours.join(sessionId, { onJoin: onJoin("ours") }));
    this.#onStock(() => this.stock.join(sessionId, undefined, onJoin("stock")));
    this.#checkStock(pair.stock, plain(this.stock.state));
    this.pairs.push(pair);
    return pair;
  }

  edit(change) {
    for (const side of ["ours", "stock"]) change(this[side].state, side);
  }

  /** Sends a patch, after which our clients must be right, whatever stock does. */
  patch() {
    silently(() => this.ours.patch());
    this.#onStock(() => this.stock.patch());
    const expected = plain(this.ours.state);
    for (const { ours, stock } of this.pairs) {
      assert.deepEqual(plain(ours.state), expected);
      this.#checkStock(stock, expected);
    }
  }

  #checkStock(client, expected) {
    const excused = Object.fromEntries(this.wrongOnStock.map((field) => [field, expected[field]]));
    this.#onStock(() => assert.deepEqual({ ...plain(client.state), ...excused }, expected));
  }

  #onStock(action) {
    try {
      this.stockFault ??= logsOf(action)[0];
    } catch (error) {
      this.stockFault = error.message;
    }
  }
}

export function take({ ours, stock }) {
  return { ours: ours.recorder.take(), stock: stock?.recorder.take() };
}
