import assert from "node:assert/strict";
import { TestRoom } from "colyseus-interest/testing";
import { define, LINE, make, schema, sdk } from "./support/schemas.js";

const Lamp = define("Lamp", { x: "float32", y: "float32" });
const House = define("House", { lamps: { map: Lamp }, switches: { map: "boolean" } });

describe("differences between Colyseus lines", () => {
  it("sends a plain private child for a tagged grant only where the view takes it in", () => {
    const Safe = define("Safe", { code: "uint8" });
    const Guest = define("Guest", {
      x: "int8",
      y: "int8",
      safe: { type: Safe, view: true },
      team: { type: "uint8", view: 1 },
    });
    const guest = make(Guest, { x: 0, y: 0, safe: make(Safe, { code: 7 }), team: 2 });
    const state = make(define("Hotel", { guests: { map: Guest } }), { guests: new schema.MapSchema({ a: guest }) });
    const room = new TestRoom({ sdk, state, radius: 10, collections: { guests: {} } });
    const { client, state: held } = room.join("a");
    client.view = new schema.StateView();
    client.view.add(guest, 1);
    room.patch();
    assert.equal(held.guests.get("a").team, 2);
    assert.equal(held.guests.get("a").safe?.code, LINE === "0.16" ? undefined : 7);
  });

  it("deletes a key whose falsy value was once deleted and set again in one patch", () => {
    const state = make(House, { lamps: new schema.MapSchema(), switches: new schema.MapSchema({ hall: false }) });
    const room = new TestRoom({ sdk, state, radius: 10, collections: { lamps: {} } });
    const client = room.join("a");
    state.switches.delete("hall");
    state.switches.set("hall", true);
    room.patch();
    assert.deepEqual(client.state.switches.toJSON(), { hall: true });
    state.switches.delete("hall");
    room.patch();
    assert.deepEqual(client.state.switches.toJSON(), {});
  });
});
