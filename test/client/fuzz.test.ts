import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { InterestSerializer } from "colyseus-interest";
import { seeded } from "../../bench/random.js";
import { stateWith, XY } from "../support/arena.js";
import { silently } from "../support/console.js";
import { advance, assertCurrent, assertOnPackets, openWithDatagrams } from "../support/packets.js";
import { define, LINE } from "../support/schemas.js";
import { DAMAGES } from "./fuzz/damages.js";
import { feed, record, replay } from "./fuzz/recording.js";

const SCALE = Number(process.env.FUZZ_SCALE ?? 1);

describe("a decoder with 128 MB of heap", () => {
  for (const [target, title, count] of [
    ["handshake", "handshakes", 300],
    ["fullState", "full states", 400],
    ["patch", "patches", 800],
  ]) {
    it(`reads damaged ${title} whole, or refuses them with one clear error`, function () {
      const trials = count * SCALE;
      // Only a hang comes near this.
      const timeout = 50_000 * SCALE;
      this.timeout(2 * timeout);
      const node = ["--max-old-space-size=128", "--import=tsx", "--import=./test/lines/line.mjs"];
      const child = spawnSync(process.execPath, [...node, "test/client/fuzz/damage.ts", target, `${trials}`], {
        encoding: "utf8",
        timeout,
      });
      assert.equal(child.status, 0, `${child.signal ?? ""} ${child.stderr.slice(0, 2000)}`);
      const { refused, failures } = JSON.parse(child.stdout);
      assert.deepEqual(failures.slice(0, 8), [], `${failures.length} failures:\n${failures.slice(0, 8).join("\n")}`);
      assert.ok(refused > trials / 2, `only ${refused} of ${trials} were refused`);
    });
  }
});

if (LINE === "0.18") {
  describe("a damaged datagram", () => {
    /** The SDK reads the code and the sequence number. */
    const HEADER_BYTES = 3;
    const parity = (bytes) => bytes.reduce((sum, byte) => sum ^ byte, 0);

    /** Returns whether the packet changed the state. */
    function trial(random) {
      const { room, me, units } = openWithDatagrams(8);
      assertOnPackets(room, me);
      const before = JSON.stringify(me.state);
      const { link } = me;
      me.link = (deliver, channel) => channel !== "datagram" && deliver();
      room.play(1, () => advance(units));
      me.link = link;
      const [packet] = me.frames;
      const at = HEADER_BYTES + random.int(packet.length - HEADER_BYTES);
      const data = random.pick(Object.values(DAMAGES))(Uint8Array.from(packet), at, random);
      silently(() => me.room.onMessageCallback({ data }));
      if (JSON.stringify(me.state) !== before) {
        assert.equal(parity(data), parity(packet), "a packet with a wrong check byte was applied");
        return true;
      }
      room.play(1, () => advance(units));
      assertCurrent(room, me);
      assertOnPackets(room, me);
      return false;
    }

    it("is dropped like a lost one, and the next brings the values", () => {
      const trials = 300 * SCALE;
      const applied = Array.from({ length: trials }, (_, seed) => trial(seeded(seed))).filter(Boolean).length;
      assert.ok(applied < trials / 20, `${applied} of ${trials} were applied`);
    });
  });
}

describe("a client that does not fit its server", () => {
  const frames = record();

  for (const [title, index] of [
    ["handshake", 0],
    ["full state", 1],
  ]) {
    it(`names both wire versions when the ${title} has another`, () => {
      const version = frames[index][index + 1];
      assert.throws(
        () => feed(replay(frames, index), index, frames[index].with(index + 1, version + 1)),
        new RegExp(`server has wire version ${version + 1} and this client reads version ${version}. Install the same`),
      );
    });
  }

  it("keeps its state when it reconnects to a server whose classes changed", () => {
    const serializer = new InterestSerializer({ radius: 10, collections: { units: {} } });
    serializer.reset(stateWith({ units: { map: define("Unit", { ...XY, mana: "float32" }) } }));
    const decoder = replay(frames);
    const before = decoder.getState().toJSON();
    assert.throws(
      () => feed(decoder, 1, serializer.getFullState({ sessionId: "me", state: 1, raw() {} })),
      /classes differ.*field 2 of Unit is "mana: float32" there and "hp: uint8" here/,
    );
    feed(decoder, 2, frames[2]);
    assert.deepEqual(decoder.getState().toJSON(), before);
  });
});
