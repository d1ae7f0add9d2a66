import assert from "node:assert/strict";
import { TestRoom } from "colyseus-interest/testing";
import { seeded } from "../../../bench/random.js";
import { define, make, schema, sdk } from "../../support/schemas.js";

const Dancer = define("Dancer", { x: "float32", y: "float32", hp: "uint8" });
const Hall = define("Hall", { dancers: { map: Dancer }, extras: { array: Dancer } });

describe("clients with the same view", () => {
  function setUp(withExtras) {
    const random = seeded(11);
    const state = make(Hall, { dancers: new schema.MapSchema(), extras: new schema.ArraySchema() });
    const spawn = () => make(Dancer, { x: random.between(0, 9), y: random.between(0, 9), hp: 0 });
    for (let i = 0; i < 80; i++) state.dancers.set(`d${i}`, spawn());
    for (let i = 0; i < (withExtras ? 5 : 0); i++) state.extras.push(spawn());
    const room = new TestRoom({ sdk, state, radius: 500, teleport: false, collections: { dancers: {}, extras: {} } });
    const clients = ["d0", "d1", "d2", "d3"].map((id) => room.join(id));
    const play = (patches, isMoving) => {
      for (let patch = 0; patch < patches; patch++) {
        [...state.dancers.values(), ...state.extras].forEach((dancer, index) => {
          if (isMoving(index)) dancer.x = Math.fround(dancer.x + random.between(-0.1, 0.1));
        });
        room.patch();
        for (const client of clients.filter(({ bufferedAmount }) => bufferedAmount === 0)) {
          const positions = ({ dancers, extras }) => [
            [...state.dancers.keys()].map((key) => dancers.get(key).x),
            extras.map(({ x }) => x),
          ];
          assert.equal(client.state.dancers.size, state.dancers.size);
          assert.deepEqual(positions(client.state).flat().map(Math.fround), positions(state).flat().map(Math.fround));
        }
      }
    };
    return { room, state, clients, play, random, spawn };
  }

  it("get the same bytes once their views have stayed the same for a while", () => {
    const { clients, play } = setUp(false);
    play(40, (index) => index % 3 > 0);
    assert.equal(new Set(clients.map(({ frames }) => Buffer.concat(frames).toString("hex"))).size, 1);
  });

  it("stay right through joins, deaths, pauses and a backed-up socket", () => {
    for (const withExtras of [false, true]) {
      const { room, state, clients, play, random, spawn } = setUp(withExtras);
      play(30, () => true);
      clients.push(room.join("d4"));
      play(30, () => random.chance(0.7));
      clients[1].bufferedAmount = 1e6;
      play(5, () => true);
      clients[1].bufferedAmount = 0;
      play(10, (index) => index % 2 === 0);
      state.dancers.delete("d40");
      state.dancers.set("late", spawn());
      play(40, (index) => index % 5 > 0);
    }
  });
});
