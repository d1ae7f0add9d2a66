/** A test room declares 50 ms, and its patches are sent by hand, at whatever times the clock here shows. */
import assert from "node:assert/strict";
import { InterestSerializer } from "colyseus-interest";
import { interestOf } from "colyseus-interest/client";
import { assertClose } from "../support/arena.js";
import { Skirmish, seen } from "../support/skirmish.js";

const SPEED = 10;
const WIDE = { radius: 10_000 };

describe("sample and velocity, at a rate that the full state did not declare", () => {
  let room = null;
  let me = null;
  let interest = null;
  let now = null;
  let movers = null;

  /** The serializer reads `patchRate` from the room that it is attached to. */
  function start(patchRate, options = {}) {
    const { attach } = InterestSerializer.prototype;
    InterestSerializer.prototype.attach = function (host) {
      return attach.call(this, Object.assign(host, { patchRate }));
    };
    try {
      room = new Skirmish({ ...WIDE, ...options });
    } finally {
      InterestSerializer.prototype.attach = attach;
    }
    me = room.player("me");
    interest = interestOf(me.room);
    movers = [room.spawn("other", 1)];
    room.patch();
  }
  beforeEach(() => {
    now = 1000;
    performance.now = () => now;
  });
  afterEach(() => delete performance.now);

  function patchAfter(gap, count = 1) {
    for (let i = 0; i < count; i++) {
      now += gap;
      for (const unit of movers) unit.y += (SPEED * gap) / 1000;
      room.patch();
    }
  }
  const speedOf = (key) => interest.velocity(seen(me, key)).y;

  /** The speeds at which an entity is drawn, over the next few patches. */
  function drawnSpeeds(key, gap) {
    const speeds = [];
    for (let patch = 0; patch < 8; patch++) {
      for (let frame = 0; frame < 5; frame++) {
        const before = interest.sample(seen(me, key), "y");
        now += gap / 5;
        speeds.push(((interest.sample(seen(me, key), "y") - before) * 5000) / gap);
      }
      now -= gap;
      patchAfter(gap);
    }
    return speeds;
  }

  for (const [from, to] of [
    [500, 50],
    [50, 500],
    [50, 10],
    [50, 2000],
    [100, 80],
  ]) {
    it(`follow a change from ${from} to ${to} ms`, () => {
      start(from);
      patchAfter(from, 5);
      patchAfter(to);
      assertClose(speedOf("other"), SPEED, 0.1);
      patchAfter(to, 25);
      for (const speed of drawnSpeeds("other", to)) assertClose(speed, SPEED, 1);
    });

    it(`are right from the first step of what enters or sets off after a change from ${from} to ${to} ms`, () => {
      start(from);
      const resting = room.spawn("resting", 2);
      movers.push(resting);
      patchAfter(from, 5);
      movers.pop();
      patchAfter(to, 5 + Math.ceil(2000 / to));
      const late = room.spawn("late", 3);
      patchAfter(to);
      movers.push(late, resting);
      patchAfter(to);
      for (const key of ["late", "resting"]) assertClose(speedOf(key), SPEED, 0.25 * SPEED);
    });
  }

  for (const [from, to] of [
    [500, 50],
    [50, 500],
  ]) {
    it(`follow a slow tier from ${from} to ${to} ms`, () => {
      start(from, { tiers: [{ within: 500, every: 1 }, { every: 4 }] });
      movers.push(room.spawn("far", 1000));
      patchAfter(from, 12);
      patchAfter(to, 60);
      for (const key of ["other", "far"]) assertClose(speedOf(key), SPEED, 0.5);
    });
  }

  for (const gap of [10, 200, 1500]) {
    it(`find the rate of patches sent by hand every ${gap} ms`, () => {
      start(null);
      patchAfter(gap, 5);
      assertClose(speedOf("other"), SPEED, 0.5);
      patchAfter(gap, 10);
      for (const speed of drawnSpeeds("other", gap)) assertClose(speed, SPEED, 1);
    });
  }

  it("give a steady velocity when patches are sent by hand at uneven times", () => {
    start(null);
    patchAfter(30, 3);
    for (const gap of [120, 16, 300, 45, 700, 20, 90]) {
      patchAfter(gap);
      assertClose(speedOf("other"), SPEED, 0.1);
    }
  });

  it("take frames that arrive in a bunch for no change of rate", () => {
    start(50);
    patchAfter(50, 5);
    const delayed = [];
    me.link = (deliver) => delayed.push(deliver);
    patchAfter(50, 6);
    for (const deliver of delayed) {
      now += 0.2;
      deliver();
      assert.ok(speedOf("other") <= 2.01 * SPEED);
    }
  });

  it("take neither a countdown nor occasional moves for a slow rate", () => {
    start(50);
    const [unit] = movers;
    for (const pause of [3000, 7000, 2000, 4500]) {
      for (let second = 1; second <= 4; second++) {
        now += 1000;
        room.play(1, () => Object.assign(room.state, { news: `${second}` }));
      }
      now += pause;
      room.play(1, () => Object.assign(unit, { y: unit.y + 1 }));
      now += 70;
      assert.equal(interest.sample(seen(me, "other"), "y"), unit.y);
    }
  });
});
