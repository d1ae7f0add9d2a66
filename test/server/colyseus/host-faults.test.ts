import assert from "node:assert/strict";
import { TestRoom } from "colyseus-interest/testing";
import { joinAt, stateWith } from "../../support/arena.js";
import { addFields, define, LINE, make, schema, sdk } from "../../support/schemas.js";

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

  it("deletes an entity that lists itself, although the host has miscounted its references", () => {
    const Member = define("Member", { x: "int8", y: "int8" });
    addFields(Member, { party: { array: Member } });
    const state = stateWith({ members: { array: Member } });
    const room = new TestRoom({ sdk, state, radius: Infinity, teleport: false, collections: { members: {} } });
    const client = joinAt(room, "a");
    const member = make(Member, { x: 0, y: 0 });
    state.members.unshift(member);
    member.party = new schema.ArraySchema();
    member.party.push(member);
    room.patch();
    assert.equal(client.state.members.length, 1);
    state.members.splice(0, 1);
    room.patch();
    assert.equal(client.state.members.length, 0);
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
