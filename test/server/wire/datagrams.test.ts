import assert from "node:assert/strict";
import { seeded } from "../../../bench/random.js";
import { FaultyLink } from "../../support/link.js";
import {
  advance,
  assertCurrent,
  assertOnPackets,
  hold,
  openWithDatagrams,
  packetsOf,
  release,
  reliableOf,
  sendAck,
  sequenceOf,
} from "../../support/packets.js";
import { define, LINE, make } from "../../support/schemas.js";
import { bytesOf, inbox, keysOf, seen, sum, Unit } from "../../support/skirmish.js";

/** What the transport puts in front of each packet. */
const LENGTH_PREFIX = 3;

const names = [..."abcdefghijkl"];
const Wide = define("Wide", Object.fromEntries(names.map((name) => [name, "float64"])), Unit);

let room = null;
let me = null;
let units = null;

function start(count = 10, options = {}) {
  ({ room, me, units } = openWithDatagrams(count, options));
}
const step = () => advance(units);
const rest = () => {};

function packing() {
  for (const packetBytes of [64, 200, 1024]) {
    it(`splits a patch into well-filled packets of at most ${packetBytes} bytes`, () => {
      start(200, { datagrams: { packetBytes } });
      room.play(5, step, () => {
        const sizes = packetsOf(me).map((packet) => packet.length + LENGTH_PREFIX);
        assert.ok(sizes.length > 1 && Math.max(...sizes) <= packetBytes, `${sizes}`);
        assert.ok(sum(sizes) > 0.5 * packetBytes * (sizes.length - 1), `${sizes}`);
        assertCurrent(room, me);
      });
    });
  }

  it("sends no packet when nothing has changed", () => {
    assertOnPackets(room, me);
    room.play(
      50,
      () => Object.assign(me.unit, { x: me.unit.x + 0.001 }),
      () => assert.equal(me.frames.length, 0),
    );
  });

  it("makes packets that decode alone: followed entities first, then by priority", () => {
    start(60, { datagrams: { packetBytes: 64 }, units: { priority: (unit) => (unit.floor ? 10 : 1) } });
    units[59].floor = 1;
    room.patch(2);
    const kept = hold(me, "datagram");
    room.play(1, () => advance([...units, me.unit]));
    const updated = () => keysOf(me).filter((key) => seen(me, key).hp === 1);
    kept[0]();
    assert.ok(["me", "u59", "u0"].every((key) => updated().includes(key)) && updated().length < 10, `${updated()}`);
    kept.at(-1)();
    assert.ok(updated().includes("u58") && !updated().includes("u30"), `${updated()}`);
  });

  it("encodes against acknowledged values, which costs less than absolute ones", () => {
    start(100);
    for (const unit of units) unit.hp = 1e9;
    const nudge = () => units.map((unit) => unit.hp++);
    room.play(3, nudge);
    const acknowledged = bytesOf(me);
    hold(me, "toServer");
    room.play(15, () => units.map((unit) => Object.assign(unit, { hp: unit.hp + 10_000 })));
    assert.ok(acknowledged < 300 && bytesOf(me) > 1.5 * acknowledged, `${acknowledged}, then ${bytesOf(me)}`);
    assertCurrent(room, me);
  });

  it("keeps entries, removals, global state, strings and events reliable", () => {
    const heard = inbox(me, "hit");
    hold(me, "datagram");
    room.spawn("new", 3, 0, { hp: 5 });
    room.state.units.delete("u0");
    room.state.news = "hello";
    units[1].name = "!".repeat(5000);
    room.interest.emit("hit", 1, { at: units[1] });
    room.patch();
    assert.deepEqual([seen(me, "new").hp, seen(me, "u0"), me.state.news], [5, undefined, "hello"]);
    assert.deepEqual([seen(me, "u1").name.length, heard], [5000, [1]]);
  });

  it("sends an update reliably that is too large for a packet", () => {
    start(1, { datagrams: { packetBytes: 64 } });
    const wide = make(Wide, { x: 1, y: 1 });
    room.state.units.set("wide", wide);
    room.patch();
    room.play(
      3,
      (patch) => names.map((name, index) => Object.assign(wide, { [name]: Math.sin(patch + index) })),
      () => assert.deepEqual([seen(me, "wide").l, packetsOf(me).length], [wide.l, 0]),
    );
  });
}

function racing() {
  it("ignores a packet that overtakes its entity's entry, and sends the update again", () => {
    const frames = hold(me, "reliable");
    units.push(room.spawn("new", 3));
    room.play(3, step);
    assert.deepEqual([seen(me, "new"), seen(me, "u0").hp], [undefined, 3]);
    release(me, frames);
    room.patch();
    assertCurrent(room, me);
  });

  it("ignores a packet that trails its entity's removal", () => {
    const packets = hold(me, "datagram");
    room.play(1, step);
    room.state.units.delete("u0");
    room.patch();
    release(me, packets.slice(0, 1));
    assert.equal(seen(me, "u0"), undefined);
    room.patch();
    assertCurrent(room, me);
  });

  it("does not give a late packet to the entity that took over the handle", () => {
    const packets = hold(me, "datagram");
    room.play(1, step);
    room.state.units.delete("u0");
    room.spawn("heir", 3, 0, { hp: 500 });
    room.patch();
    release(me, packets.slice(0, 1));
    assert.equal(seen(me, "heir").hp, 500);
    room.patch();
    assertCurrent(room, me);
  });

  it("does not give an early packet to the entity that had the handle before", () => {
    const frames = hold(me, "reliable");
    room.state.units.delete("u0");
    const heir = room.spawn("heir", 3, 0, { hp: 500 });
    room.play(3, () => heir.hp++);
    assert.equal(seen(me, "u0").hp, 0);
    release(me, frames);
    room.patch();
    assertCurrent(room, me);
  });

  it("does not let a late acknowledgement confirm the handle's next entity", () => {
    const acks = hold(me, "toServer");
    room.play(5, step);
    room.state.units.delete("u0");
    units[0] = room.spawn("heir", 3, 0, { hp: 500 });
    room.patch();
    release(me, acks);
    room.play(2, step);
    assertCurrent(room, me);
  });

  it("sends a lost last update again until it is acknowledged", () => {
    hold(me, "datagram");
    room.play(1, step);
    room.patch(5);
    assert.equal(seen(me, "u0").hp, 0);
    release(me);
    room.patch();
    assertCurrent(room, me);
    room.patch();
    assert.equal(me.frames.length, 0);
  });

  it("undoes a value that the client applied but has not acknowledged", () => {
    hold(me, "toServer");
    const shown = room.play(
      2,
      (patch) => Object.assign(units[0], { hp: patch % 2 }),
      () => seen(me, "u0").hp,
    );
    assert.deepEqual(shown, [1, 0]);
  });

  it("goes on from a baseline that is older than the history", () => {
    assertOnPackets(room, me);
    room.patch(100);
    assertOnPackets(room, me);
  });

  for (const [loss, maxDelay, options] of [
    [0.1, 2, {}],
    [0.5, 5, {}],
    [0.9, 3, {}],
    [0.2, 40, {}],
    [0.3, 4, { timed: true }],
    [0.3, 4, { tiers: [{ within: 20, every: 1 }, { every: 3 }], bytesPerTick: 200 }],
  ]) {
    const name = `${loss * 100}% loss, delays up to ${maxDelay} patches and ${Object.keys(options)[0] ?? "duplicates"}`;
    it(`shows only true values, never goes back and converges with ${name}`, () => {
      for (let seed = 1; seed <= 3; seed++) {
        start(12, { datagrams: { packetBytes: 80 }, ...options });
        const random = seeded(seed);
        const link = Object.assign(new FaultyLink(random), { loss, maxDelay });
        const newest = new Map();
        const check = (deliver) => {
          deliver();
          for (const [key, { hp, heading }] of me.state.units) {
            assert.ok(hp >= (newest.get(key) ?? 0) && heading === Math.sin(hp), `${key} with seed ${seed}`);
            newest.set(key, hp);
          }
        };
        me.link = (deliver, channel) => link.carry(() => check(deliver), channel);
        const play = () => {
          advance([me.unit, ...units].filter(() => random.chance(0.5)));
          if (random.chance(0.2)) Object.assign(random.pick(units), { x: random.pick([0, 500]), y: 0 });
        };
        room.play(200, play, () => link.step());
        room.play(120, rest, () => link.step());
        assertCurrent(room, me);
      }
    });
  }

  it("survives the wrap-around of sequence numbers", () => {
    // The server skips ahead to the sequence that a client reports, which saves sending 65,000 packets.
    for (const sequence of [30_000, 60_000, 65_530]) {
      sendAck(me, 1, sequence, 0);
      room.play(1, step);
    }
    const sequences = room.play(40, step, () => {
      assertCurrent(room, me);
      assert.equal(reliableOf(me).length, 0);
      return sequenceOf(packetsOf(me)[0]);
    });
    assert.ok(sequences.includes(65_535) && sequences.includes(0));
    room.patch();
    assert.equal(me.frames.length, 0);
  });
}

if (LINE === "0.18") {
  describe("datagrams", () => {
    beforeEach(() => start());
    describe("packing", packing);
    describe("loss and reordering", racing);

    it("carry a remembered kind's short steps, and leave no ghost of it where a long one was lost", () => {
      const { room, me, units } = openWithDatagrams(1, { units: { remember: true } });
      units[0].x++;
      room.patch();
      assert.deepEqual([packetsOf(me).length, reliableOf(me).length], [1, 0]);
      hold(me, "datagram");
      units[0].x = 45;
      room.patch();
      me.unit.x = -20;
      room.patch();
      assert.equal(me.state.units.get("u0").x, 45);
    });
  });
}
