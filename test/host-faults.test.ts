import assert from "node:assert/strict";
import { TestRoom } from "colyseus-interest/testing";
import { define, make, schema, sdk } from "./support/schemas.js";

const Lamp = define("Lamp", { x: "float32", y: "float32" });
const House = define("House", { lamps: { map: Lamp }, switches: { map: "boolean" } });

describe("changes that Colyseus itself loses", () => {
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
