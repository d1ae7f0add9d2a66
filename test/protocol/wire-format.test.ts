/** Holds docs/wire-format.md and its vectors to the server, the client, and a reader that follows the page. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { inspect } from "node:util";
import { InterestSerializer } from "colyseus-interest";
import { interestOf, registerInterest } from "colyseus-interest/client";
import fc from "fast-check";
import { plans } from "../properties/model/plan.js";
import { Run } from "../properties/model/run.js";
import { stateWith, XY } from "../support/arena.js";
import { define, LINE, schema, sdk } from "../support/schemas.js";
import { runs, SEED } from "../support/seeds.js";
import { hash } from "./bits.js";
import { Reader } from "./reader.js";
import { hex, plainState, record, VECTORS_FILE } from "./recording.js";
import { SESSIONS } from "./sessions.js";

const VECTORS = JSON.parse(readFileSync(VECTORS_FILE, "utf8"));
const bytesOf = (text) => Buffer.from(text, "hex");
const vectorOf = (name) => VECTORS.find((vector) => vector.name === name);

function assertReaderFollows({ steps }) {
  const reader = new Reader();
  for (const { frames, ...expected } of steps) {
    for (const frame of frames) reader.receive(bytesOf(frame));
    const { radius, settled, replies } = reader;
    const state = reader.state();
    assert.deepEqual({ about: expected.about, state, radius, settled, replies: replies.splice(0).map(hex) }, expected);
  }
  return reader;
}

/** An SDK room that has had the handshake, and whose messages go to `replies`. */
function joinedRoom(handshake, replies = []) {
  const room = new sdk.Room("test");
  room.serializer = new (registerInterest(sdk))();
  room.serializer.handshake(bytesOf(handshake), { offset: 0 });
  room.onMessage("*", () => {});
  room.connection = { isOpen: true, send: (data) => replies.push(hex(data)) };
  return room;
}

describe("the compact wire's vectors", () => {
  it("are those of the sessions", () => {
    assert.deepEqual(
      VECTORS.map(({ name }) => name),
      SESSIONS.map(({ name }) => name),
    );
  });

  for (const session of SESSIONS.filter(({ isNewestOnly }) => LINE === "0.18" || !isNewestOnly)) {
    const vector = vectorOf(session.name);

    it(`${session.name}: the server sends them`, () => {
      const recorded = record(session);
      if (LINE === "0.18") return assert.deepEqual(recorded, vector);
      // The older lines log other operations in another order, so only the states are the same.
      const statesOf = ({ steps }) => steps.map(({ about, state }) => ({ about, state }));
      assert.deepEqual(statesOf(recorded), statesOf(vector));
      assertReaderFollows(recorded);
    });

    it(`${session.name}: a reader of the page decodes them`, () => void assertReaderFollows(vector));

    if (LINE !== "0.18") continue;

    it(`${session.name}: the client decodes them`, () => {
      const replies = [];
      const room = joinedRoom(vector.handshake, replies);
      const interest = interestOf(room);
      for (const { frames, ...expected } of vector.steps) {
        for (const frame of frames) room.onMessageCallback({ data: bytesOf(frame) });
        const state = plainState(room.state);
        assert.deepEqual(
          {
            about: expected.about,
            state,
            radius: interest.radius,
            settled: interest.settled,
            replies: replies.splice(0),
          },
          expected,
        );
      }
    });
  }

  it("name in a full state what was deleted in a lost frame", () => {
    assert.deepEqual(assertReaderFollows(vectorOf("resync")).deleted, ["c"]);
  });

  it("use every command, source and operation", () => {
    const met = new Set(VECTORS.flatMap((vector) => [...assertReaderFollows(vector).met]));
    const all = {
      command: [1, 2, 3, 4, 5, 6, 7, 8, 9],
      departure: [0, 1, 2],
      source: [0, 1, 2, 3, 4],
      "instance operation": [1, 3, 5],
      "map operation": [1, 2, 3, 4, 6],
      "set operation": [1, 3],
      "array operation": [1, 2, 3, 4, 6, 7, 8, 9],
      ...Object.fromEntries(
        ["mask", "another run", "regroup", "takeover", "survivor", "age", "whole time", "doubtful"].map((flag) => [
          flag,
          [true, false],
        ]),
      ),
    };
    const wanted = Object.entries(all).flatMap(([what, values]) => values.map((value) => `${what} ${value}`));
    assert.deepEqual(
      wanted.filter((form) => !met.has(form)),
      [],
    );
  });
});

describe("the compact wire format", () => {
  const handshakeWithoutRoom = () => {
    const interest = new InterestSerializer({ radius: 1, collections: { units: {} } });
    interest.reset(stateWith({ units: { map: define("Unit", XY) } }));
    return Buffer.from(interest.handshake());
  };

  it("starts the handshake of a serializer without a room with the marker, the version and a hash", () => {
    const handshake = handshakeWithoutRoom();
    assert.deepEqual([handshake[0], handshake[1], handshake.readUInt32LE(2)], [0x49, 3, hash(handshake.subarray(6))]);
    assert.ok(schema.Reflection.decode(handshake, { offset: 6 }).state);
  });

  it("refuses version 2 by name", () => {
    const handshake = hex(handshakeWithoutRoom().fill(2, 1, 2));
    assert.throws(() => joinedRoom(handshake), /server has wire version 2 and this client reads version 3\. Install/);
  });

  it("has a reader that imports only its own files", () => {
    const own = ["bits", "lanes", "reader"];
    for (const name of own) {
      const source = readFileSync(new URL(`./${name}.ts`, import.meta.url), "utf8");
      for (const [, path] of source.matchAll(/from "(.*)"/g))
        assert.ok(
          own.some((file) => path === `./${file}.js`),
          path,
        );
    }
  });

  it("gives a reader of the page the client's state after each frame of random games", () => {
    registerInterest(sdk);
    const { prototype } = sdk.Room;
    const { onMessageCallback } = prototype;
    const readers = new WeakMap();
    // The stock decoder does not overwrite one zero of an array with the other.
    const unsigned = (value) => {
      if (Array.isArray(value)) return value.map((item) => (item === 0 ? 0 : unsigned(item)));
      if (!value || typeof value !== "object") return value;
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unsigned(item)]));
    };
    // After a full state, the client's sets keep their survivors in the old order.
    const sorted = (items) =>
      items
        .map((item) =>
          inspect(unsigned(item), { sorted: true, depth: null, maxArrayLength: null, breakLength: Infinity }),
        )
        .sort();
    let compared = 0;
    prototype.onMessageCallback = function (event) {
      onMessageCallback.call(this, event);
      if (![14, 15].includes(event.data[0] & 0x3f)) return;
      if (!readers.has(this)) readers.set(this, new Reader());
      readers.get(this).receive(event.data);
      assert.deepEqual(unsigned(readers.get(this).state(sorted, 6)), unsigned(plainState(this.state, sorted, 6)));
      compared++;
    };
    try {
      for (const settings of [{}, { rules: true, delayed: true }, { datagrams: LINE === "0.18", delayed: true }]) {
        for (const plan of fc.sample(plans(settings), { seed: SEED, numRuns: runs(5) })) new Run(plan).play();
      }
    } finally {
      prototype.onMessageCallback = onMessageCallback;
    }
    assert.ok(compared > 20 * runs(5));
  });
});
