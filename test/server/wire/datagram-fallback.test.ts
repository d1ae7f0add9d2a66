import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import {
  advance,
  assertCurrent,
  assertOnPackets,
  hold,
  openWithDatagrams,
  packetsOf,
  release,
  reliableOf,
} from "../../support/packets.js";
import { LINE, make, schema } from "../../support/schemas.js";
import { bytesOf, seen, sum } from "../../support/skirmish.js";

let room = null;
let me = null;
let units = null;

function start(count = 10, options = {}) {
  ({ room, me, units } = openWithDatagrams(count, options));
}
const step = () => advance(units);
const rest = () => {};

function fallingBack() {
  it("falls back to reliable frames while packets are blocked, and returns when they pass", () => {
    hold(me, "datagram");
    room.play(25, step);
    const packets = room.play(50, step, () => {
      assertCurrent(room, me);
      return packetsOf(me).length;
    });
    assert.ok(sum(packets) <= 5);
    release(me);
    room.play(15, step, () => assertCurrent(room, me));
    assertOnPackets(room, me);
  });

  it("falls back when only the acknowledgements stop", () => {
    hold(me, "toServer");
    room.play(40, step, () => assertCurrent(room, me));
    assert.equal(reliableOf(me).length, 1);
    release(me);
    room.play(15, step, () => assertCurrent(room, me));
    assertOnPackets(room, me);
  });

  it("delivers a last update although no packet ever passes again", () => {
    hold(me, "datagram");
    room.play(1, step);
    room.patch(25);
    assertCurrent(room, me);
  });

  for (const patches of [5, 21, 33, 1000]) {
    it(`recovers from an outage of ${patches} patches, whose packets arrive last`, () => {
      const [packets, ordered] = [[], []];
      me.link = (deliver, channel) => (channel === "datagram" ? packets : ordered).push(deliver);
      room.play(patches, step);
      release(me, ordered);
      const { hp } = seen(me, "u0");
      for (const deliver of packets) {
        deliver();
        assert.ok(seen(me, "u0").hp >= hp);
      }
      room.play(15, step, () => assertCurrent(room, me));
      assertOnPackets(room, me);
    });
  }

  for (const kind of ["automatic", "manual"]) {
    it(`resumes after a reconnection (${kind})`, () => {
      room.play(50, step);
      me.drop();
      room.play(5, step);
      me.reconnect(kind);
      interestOf(me.room);
      room.patch(2);
      assertOnPackets(room, me);
    });
  }

  it("ignores packets of a state that was replaced, and resumes", () => {
    room.play(50, step);
    const packets = hold(me, "datagram");
    room.play(1, step);
    room.state = make(room.state.constructor, { units: new schema.MapSchema(), props: new schema.MapSchema() });
    units = [room.spawn("me", 0, 0, { hp: 900 }), ...room.crowd(10, 1, 45)];
    room.patch();
    release(me, packets);
    assertCurrent(room, me);
    room.play(2, step, () => assertCurrent(room, me));
    assertOnPackets(room, me);
  });

  it("sends reliable frames to clients without rawUnreliable or interestOf in the same room", () => {
    const silent = room.player("silent");
    room.spawn("websocket", 0);
    const websocket = room.spectator("websocket", { onJoin: ({ client }) => delete client.rawUnreliable });
    interestOf(websocket.room);
    room.play(30, step, () => {
      for (const client of [silent, websocket]) assertCurrent(room, client);
      assert.deepEqual([packetsOf(silent), packetsOf(websocket)], [[], []]);
    });
    interestOf(silent.room);
    for (const client of [me, silent]) assertOnPackets(room, client);
  });
}

function combining() {
  it("keeps the tiers' rates", () => {
    start(1, { tiers: [{ every: 4 }] });
    assert.equal(sum(room.play(24, step, () => packetsOf(me).length)), 6);
  });

  it("keeps frame and packets together within the budget", () => {
    start(60, { datagrams: { packetBytes: 100 }, bytesPerTick: 300 });
    const withinBudget = () => {
      assert.ok(bytesOf(me) <= 300, `${bytesOf(me)} bytes`);
      return packetsOf(me).length;
    };
    assert.ok(sum(room.play(60, step, withinBudget)) > 60);
    hold(me, "datagram");
    room.play(60, step, withinBudget);
    room.play(60, rest, withinBudget);
    assertCurrent(room, me);
  });

  it("returns to packets after a fallback although the budget is always spent", () => {
    start(100, { bytesPerTick: 300 });
    hold(me, "datagram");
    room.play(60, step);
    release(me);
    room.play(60, step);
    assert.ok(sum(room.play(10, step, () => packetsOf(me).length)) >= 5);
  });

  it("sends @view fields only to the client that was granted them", () => {
    const other = room.player("other");
    interestOf(other.room);
    me.client.view = new schema.StateView();
    me.client.view.add(units[0]);
    room.patch(2);
    room.play(
      3,
      (gold) => Object.assign(units[0], { gold }),
      (gold) => assert.deepEqual([seen(me, "u0").gold, seen(other, "u0").gold, bytesOf(other)], [gold, undefined, 0]),
    );
    assertOnPackets(room, me);
  });

  it("in an input room, sends the own entity exactly, in the reliable frame that has the input ack", () => {
    start(10, { timed: true });
    hold(me, "datagram");
    me.client._inputBuffer = { ackSeq: 77 };
    me.unit.x = 0.123456;
    room.play(1, step);
    const [frame] = reliableOf(me);
    assert.deepEqual([seen(me, "me").x, Buffer.from(frame).readUInt32LE(5), packetsOf(me).length], [0.123456, 77, 1]);
    release(me);
    room.patch();
    assertCurrent(room, me);
  });

  it("sends no packets to a slow client", () => {
    me.bufferedAmount = 1 << 20;
    room.play(50, step, () => assert.equal(me.frames.length, 0));
    me.bufferedAmount = 0;
    room.play(2, step, () => assertCurrent(room, me));
    assertOnPackets(room, me);
  });
}

if (LINE === "0.18") {
  describe("datagrams beside reliable frames", () => {
    beforeEach(() => start());
    describe("falling back", fallingBack);
    describe("with other options", combining);
  });
}
