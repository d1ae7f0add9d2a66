/** Each frame is checked twice: against fixed bytes, and against a naive writer that follows docs/wire-format.md. */
import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { TestRoom } from "colyseus-interest/testing";
import { define, LINE, make, schema, sdk } from "./support/schemas.js";

const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

// Bits are strings here, in the order in which they are read.
const uint = (value, width) => Array.from({ length: width }, (_, bit) => Math.floor(value / 2 ** bit) % 2).join("");
const zeros = (count) => `${"0".repeat(count)}1`;
const log2 = (value) => Math.floor(Math.log2(value));
const zigzag = (value) => (value < 0 ? -2 * value - 1 : 2 * value);
const float64 = (value) => [...new Uint8Array(Float64Array.of(value).buffer)].map((byte) => uint(byte, 8)).join("");
const golomb = (value, order = 0) => {
  const high = Math.floor(value / 2 ** order) + 1;
  return zeros(log2(high)) + uint(high, log2(high)) + uint(value, order);
};
const miss = (value, order) => {
  const high = value >> order;
  return (high < 3 ? zeros(high) : `000${golomb(high - 3, 1)}`) + uint(value, order);
};
const absolute = (code) =>
  code === 0 ? "01" : `1${uint(log2(zigzag(code)), 5)}${uint(zigzag(code), log2(zigzag(code)))}`;
const key = (text) => `${golomb(text.length, 3)}1${[...text].map((char) => uint(ALPHABET.indexOf(char), 6)).join("")}`;
const ascii = (text) => `${golomb(text.length, 3)}01${[...text].map((char) => uint(char.charCodeAt(0), 7)).join("")}`;
const fnv = (bytes) => [...bytes].reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5) >>> 0;
const [UPDATES, ENTER, END, RECORD, LEAVE, EXACT, STATUS] = [0, 1, 2, 3, 4, 5, 6].map(zeros);
const PATCH = uint(15, 8);

function hexOf(parts) {
  const bytes = parts.join("").match(/.{1,8}/g);
  return Buffer.from(bytes.map((bits) => Number.parseInt([...bits].reverse().join(""), 2))).toString("hex");
}

const Dot = define("Dot", { x: "float32", y: "float32", name: "string" });
const Board = define("Board", {
  dots: { map: Dot },
  round: "uint8",
  log: { array: "uint8" },
  scores: { map: "boolean" },
});

describe("the compact wire format", () => {
  let room = null;
  let client = null;
  let dot = null;

  function start(options = {}, onJoin = undefined) {
    dot = make(Dot, { x: 3, y: 0, name: "Al" });
    const state = make(Board, { dots: new schema.MapSchema({ a: dot }) });
    const collections = { dots: { precision: { x: 1, y: 1 } } };
    room = new TestRoom({ sdk, state, radius: 10, teleport: false, collections, ...options });
    client = room.join("a", { onJoin });
  }

  function assertPatch(change, golden, ...parts) {
    change();
    room.patch();
    assert.equal(Buffer.from(client.frames.at(-1)).toString("hex"), hexOf(parts));
    assert.equal(hexOf(parts), golden);
  }

  const move = (step) => () => Object.assign(dot, { x: dot.x + step });

  beforeEach(() => start());

  it("starts a handshake with the marker, the version and a hash of the stock reflection", () => {
    const handshake = Buffer.from(room.interest.handshake());
    assert.deepEqual([handshake[0], handshake[1], handshake.readUInt32LE(2)], [0x49, 1, fnv(handshake.subarray(6))]);
    assert.ok(schema.Reflection.decode(handshake, { offset: 6 }).state);
  });

  it("makes a full state self-contained", () => {
    const table =
      '{"classes":[{"name":"Board","fields":[{"name":"dots","type":"map","child":1},{"name":"round","type":"uint8"},' +
      '{"name":"log","type":"array","child":"uint8"},{"name":"scores","type":"map","child":"boolean"}]},' +
      '{"name":"Dot","fields":[{"name":"x","type":"float32"},{"name":"y","type":"float32"},{"name":"name","type":"string"}]}],' +
      '"collections":[{"position":["x","y"],"precision":{"x":1,"y":1}}],"jump":10,"patchMs":50,"slowest":1,"datagrams":false}';
    const expected = hexOf([
      ...[
        uint(14, 8),
        uint(0x49, 8),
        uint(1, 8),
        uint(fnv(Buffer.from(table)), 32),
        ascii(table),
        golomb(1),
        golomb(0),
      ],
      ...[golomb(1), golomb(1, 4), golomb(0), uint(0, 2)],
      ...[ENTER, "1", golomb(1), golomb(0), "0", key("a"), absolute(3), absolute(0), golomb(1), key("Al"), golomb(0)],
      ...[STATUS, "0", "1", float64(10), STATUS, "1", "0", END],
    ]);
    assert.equal(Buffer.from(client.frames[0]).toString("hex"), expected);
    assert.equal(expected.slice(-44), "f3725f356235b5425581325000000000000012206004");
  });

  it("restarts a lane, then predicts it", () => {
    const one = [PATCH, UPDATES, golomb(0), golomb(0), "0"];
    assertPatch(move(2), "0fb76800", ...one, "1", "1", "0", uint(1, 4), "1", miss(zigzag(2) - 1, 1), "0", "0");
    assertPatch(move(2), "0f27", ...one, "0", miss(0, 0), "0");
    assertPatch(move(-3), "0f0704", ...one, "0", miss(zigzag(-5), 0), "0");
    // The steps -3, 2, 2 predict -3, with order 1.
    const turn = () => Object.assign(dot, { x: dot.x - 3, y: 1 });
    assertPatch(turn, "0f970e", ...one, "1", "0", "0", miss(0, 1), "1", miss(zigzag(1) - 1, 2), "0");
  });

  it("enters and leaves", () => {
    const { dots } = room.state;
    const entry = [ENTER, "0", "0", key("b"), absolute(-1), absolute(2), golomb(0)];
    assertPatch(() => dots.set("b", make(Dot, { x: -1, y: 2 })), "0f32b7a02001", PATCH, ...entry, END);
    assertPatch(() => dots.delete("b"), "0f7044", PATCH, LEAVE, golomb(1, 4), "1", "0", END);
  });

  it("sends fields, arrays and maps as records", () => {
    const { state } = room;
    const node = (handle) => [RECORD, "0", golomb(handle, 4)];
    assertPatch(
      () => Object.assign(state, { round: 5 }),
      "0f28f8a104",
      PATCH,
      ...node(0),
      golomb(2),
      "1",
      absolute(5),
      golomb(0),
      END,
    );
    assertPatch(
      () => Object.assign(dot, { name: undefined }),
      "0f384802",
      PATCH,
      RECORD,
      "1",
      golomb(0, 4),
      golomb(1),
      "0",
      golomb(0),
      END,
    );
    assertPatch(
      () => Object.assign(state, { log: new schema.ArraySchema(7), scores: new schema.MapSchema({ k: true }) }),
      "0f289045cf0e6b9221",
      ...[PATCH, ...node(0), golomb(3), "1", golomb(2, 4), golomb(1), "1", golomb(3, 4), golomb(0)],
      ...["1", "0", absolute(7), "0", uint(1, 2), key("k"), "1", uint(0, 2), END],
    );
    const list = ["1", "1", golomb(0), golomb(0, 2), "1", "0", absolute(0), "0"];
    assertPatch(() => state.log.push(0), "0fa83c89", PATCH, ...node(2), ...list, END);
    assertPatch(
      () => state.scores.delete("k"),
      "0fe81c10",
      PATCH,
      ...node(3),
      uint(3, 2),
      golomb(0, 3),
      uint(0, 2),
      END,
    );
  });

  if (LINE !== "0.18") return;

  it("sends a followed entity exactly in an input room", () => {
    start({ timed: true });
    const prefix = (now) => [uint(15 | 0x80, 8), uint(now, 32), uint(0, 32)];
    assertPatch(
      () => Object.assign(dot, { x: 3.25 }),
      "8f3200000000000000e03f0000280001",
      ...prefix(50),
      EXACT,
      golomb(0),
      "1",
      absolute(0x40500000),
      "0",
      END,
    );
    assertPatch(() => {}, "8f6400000000000000", ...prefix(100));
  });

  it("sends datagrams and takes acknowledgements", () => {
    const acks = [];
    start({ datagrams: {} }, ({ room: clientRoom }) => {
      const { sendBytes } = clientRoom;
      clientRoom.sendBytes = (type, bytes) => {
        acks.push(`${type} ${Buffer.from(bytes).toString("hex")}`);
        sendBytes.call(clientRoom, type, bytes);
      };
      interestOf(clientRoom);
    });
    const header = (sequence, tick) => [uint(15 | 0x40, 8), uint(sequence, 16), golomb(tick, 8), golomb(1, 8), "1"];
    const delta = ["1", "1", "0", uint(1, 4), "1", miss(zigzag(2) - 1, 1), "0"];
    assertPatch(move(2), "4f010001065c8b16", ...header(1, 0), golomb(1, 2), golomb(0), "0", ...delta, golomb(0, 2));
    assertPatch(
      move(2),
      "4f02000306dc2f5a00",
      ...header(2, 1),
      golomb(1, 2),
      golomb(0),
      "1",
      golomb(1, 1),
      ...delta,
      golomb(0, 2),
    );
    assert.deepEqual(acks, [
      "__interest 01000000000000000000",
      "__interest 01000000010001000000",
      "__interest 01000000020003000000",
    ]);
  });
});
