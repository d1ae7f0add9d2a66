import assert from "node:assert/strict";
import { InterestSerializer } from "colyseus-interest";
import { interestOf } from "colyseus-interest/client";
import { seeded } from "../../../bench/random.js";
import {
  advance,
  assertCurrent,
  hold,
  openWithDatagrams,
  packetsOf,
  release,
  sendAck,
  sequenceOf,
} from "../../support/packets.js";
import { LINE } from "../../support/schemas.js";
import { keysOf } from "../../support/skirmish.js";

/** Collects the messages that are passed on to the room, where they count against its rate limit. */
function passedOn(open) {
  const messages = [];
  const { attach } = InterestSerializer.prototype;
  InterestSerializer.prototype.attach = function (host) {
    return attach.call(this, Object.assign(host, { _onMessage: (_, bytes) => messages.push(bytes) }));
  };
  try {
    const opened = open();
    assert.deepEqual(messages.splice(0), [Buffer.of(10, 0x49, 3, 0, 0, 0, 0)], "the join is confirmed in one message");
    return { ...opened, messages };
  } finally {
    InterestSerializer.prototype.attach = attach;
  }
}

function acknowledgements() {
  let room = null;
  let me = null;
  let units = null;
  let messages = null;
  const start = (count = 10, options = {}) => {
    ({ room, me, units, messages } = passedOn(() => openWithDatagrams(count, options)));
  };
  beforeEach(() => start());
  const step = () => advance(units);

  it("stay clear of the room's rate limit, even with many packets to a patch", () => {
    start(200, { datagrams: { packetBytes: 64 } });
    const random = seeded(1);
    me.link = (deliver, channel) => (channel === "datagram" && random.chance(0.2)) || deliver();
    room.play(150, () => units.map((unit) => Object.assign(unit, { heading: random.next() })));
    assert.ok(packetsOf(me).length > 32);
    assert.equal(messages.length, 0);
  });

  it("stay clear of it when a stalled link releases them at once", () => {
    const acks = hold(me, "toServer");
    room.play(300, step);
    release(me, acks);
    assert.deepEqual([acks.length > 20, messages.length], [true, 0]);
  });

  it("count against it when they come too often, and work again afterwards", () => {
    for (let i = 0; i < 5000; i++) sendAck(me, 1, 0, 0);
    assert.ok(messages.length > 4500, `${messages.length}`);
    messages.length = 0;
    room.play(50, step, () => assertCurrent(room, me));
    assert.deepEqual([packetsOf(me).length, messages.length], [1, 0]);
  });

  it("count against it, and change nothing, when they are short, long or huge", () => {
    const sizes = [0, 1, 9, 11, 1 << 20];
    for (const size of sizes) me.room.sendBytes("__interest", new Uint8Array(size).fill(0xff));
    assert.equal(messages.length, sizes.length);
    room.play(3, step, () => assertCurrent(room, me));
    assert.equal(packetsOf(me).length, 1);
  });

  it("leave the game's own messages alone", () => {
    me.room.sendBytes("__interesz", new Uint8Array(10));
    me.room.send("move", { x: 1 });
    assert.equal(messages.length, 2);
  });

  it("are ignored when they name a frame that was never sent", () => {
    hold(me, "datagram");
    room.play(1, step);
    sendAck(me, 1000, sequenceOf(packetsOf(me)[0]), -1);
    release(me);
    room.patch();
    assertCurrent(room, me);
  });

  it("affect no other client and reveal nothing when they are false", () => {
    const record = (isLying, hasSecret) => {
      start();
      const honest = room.player("honest");
      interestOf(honest.room);
      const secret = hasSecret ? room.spawn("secret", 500) : {};
      const random = seeded(1);
      hold(me, "datagram");
      const play = (patch) => {
        step();
        secret.hp = patch;
        units[0].gold = hasSecret ? patch : 0;
        const newest = random.chance(0.8) ? sequenceOf(packetsOf(me)[0] ?? []) : random.int(65_536);
        if (isLying) sendAck(me, random.int(4), newest, random.int(2 ** 32));
      };
      const frames = room.play(100, play, () => [me, honest].map((client) => Buffer.concat(client.frames)));
      assertCurrent(room, honest);
      assert.ok(!keysOf(me).includes("secret"));
      return { liar: frames.map(([bytes]) => bytes), honest: frames.map(([, bytes]) => bytes) };
    };
    const [truth, lies, liesNearSecret] = [record(false, false), record(true, false), record(true, true)];
    assert.notDeepEqual(lies.liar, truth.liar);
    assert.deepEqual(lies.honest, truth.honest);
    assert.deepEqual(liesNearSecret.liar, lies.liar);
  });
}

if (LINE === "0.18") describe("datagram acknowledgements", acknowledgements);
