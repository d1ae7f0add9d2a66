import assert from "node:assert/strict";
import { make } from "../../support/schemas.js";
import { bytesOf, comingsAndGoings, Item, inbox, keysOf, onBothWires, seen, sum } from "../../support/skirmish.js";

const BUDGET = 200;

function stir(units) {
  for (const unit of units) Object.assign(unit, { hp: unit.hp + 1, heading: Math.sin(unit.hp + unit.x) });
}

function assertCurrent(room, client) {
  assert.deepEqual(client.state.units.toJSON(), room.state.units.toJSON());
}

onBothWires("a byte budget", (open) => {
  let room = null;
  let me = null;
  const start = (options) => {
    room = open({ bytesPerTick: BUDGET, ...options });
    me = room.player("me");
  };
  beforeEach(() => start());

  const withinBudget = (budget = BUDGET) => assert.ok(bytesOf(me) <= budget, `a frame of ${bytesOf(me)} bytes`);

  it("goes on with updates while an entry waits that fits only without the client's own", () => {
    start({ bytesPerTick: 64 });
    const other = room.spawn("other", 45);
    room.patch(20);
    const stalls = [];
    for (let length = 0; length < 64; length++) {
      room.spawn("big", 1, 0, { name: "x".repeat(length) });
      stir([me.unit]);
      const lags = room.watch(12, () => {
        const lag = other.hp - seen(me, "other").hp;
        stir([me.unit, other]);
        return lag & 0xff;
      });
      assert.ok(seen(me, "big"));
      if (Math.max(...lags) > 3) stalls.push(length);
      room.state.units.delete("big");
      room.patch(3);
    }
    assert.deepEqual(stalls, []);
  });

  /** Keeps every unit changing, and returns the patches in which each was sent. */
  const compete = (units, patches) => {
    room.patch(units.length);
    const sent = units.map(() => []);
    room.play(
      patches,
      () => stir(units),
      (step) => {
        withinBudget();
        for (const [rank, unit] of units.entries()) if (me.viewer.explain(unit).lastSent === 0) sent[rank].push(step);
      },
    );
    return sent;
  };

  for (const budget of [100, 333, 1200]) {
    it(`keeps entries and updates within ${budget} bytes, and ends up current`, () => {
      start({ bytesPerTick: budget });
      const { overBudget } = room.statsOf(me);
      const units = room.crowd(120, 1, 49);
      room.play(
        60,
        () => stir([me.unit, ...units]),
        () => withinBudget(budget),
      );
      room.watch(250, () => withinBudget(budget));
      assertCurrent(room, me);
      assert.deepEqual([room.statsOf(me).overBudget, room.statsOf(me).deferred], [overBudget, 0]);
    });
  }

  it("uses most of the budget while updates wait, and counts those", () => {
    const units = room.crowd(100, 1, 49);
    const sent = compete(units, 10).filter((steps) => steps.includes(10));
    assert.ok(bytesOf(me) > 0.7 * BUDGET, `only ${bytesOf(me)} bytes`);
    assert.equal(room.statsOf(me).deferred, 100 - sent.length);
  });

  it("serves near entities more often, and starves none", () => {
    const sent = compete(room.crowd(100, 1, 49), 150);
    const counts = sent.map((steps) => steps.length);
    assert.ok(sum(counts.slice(0, 10)) > 2 * sum(counts.slice(-10)), `${counts}`);
    const waits = sent.flatMap((steps) => [...steps, 151].map((step, index) => step - (steps[index - 1] ?? 0)));
    const fairWait = (100 * 150) / sum(counts);
    assert.ok(Math.max(...waits) <= 3 * fairWait, `a wait of ${Math.max(...waits)} patches`);
  });

  it("weighs entities by a priority function", () => {
    start({ units: { priority: (unit) => (unit.floor ? 4 : 1) } });
    const units = room.crowd(100, 20, 20);
    for (const unit of units.slice(-10)) unit.floor = 1;
    const counts = compete(units, 150).map((steps) => steps.length);
    const ratio = sum(counts.slice(-10)) / sum(counts.slice(0, 10));
    assert.ok(ratio > 2.5 && ratio < 5, `${ratio} times as often`);
  });

  it("lets a collection with a higher priority enter first", () => {
    start({ props: { priority: 10 } });
    room.crowd(50, 1, 10);
    room.spawn("flag", 45, 0, {}, "props");
    room.patch();
    assert.ok(me.state.props.has("flag"));
    assert.ok(keysOf(me).length < 50);
  });

  it("reports a failing priority function once, and goes on", () => {
    start({ units: { priority: () => Number.NaN } });
    room.crowd(20, 1, 49);
    const logs = room.logsOfPatch(20);
    assert.equal(logs.length, 1);
    assert.match(logs[0], /priority function of "units"/);
    assertCurrent(room, me);
  });

  it("lets a far newcomer in while near updates could fill every frame", () => {
    const units = room.crowd(100, 1, 5);
    room.patch(100);
    room.spawn("far", 49);
    room.play(80, () => stir(units));
    assert.ok(seen(me, "far"));
  });

  it("keeps updating a far entity while near newcomers could fill every frame", () => {
    const far = room.spawn("far", 49);
    room.patch();
    far.hp = 1;
    room.play(40, (step) => {
      for (const key of [...room.state.units.keys()])
        if (key.startsWith(`wave${step - 3}-`)) room.state.units.delete(key);
      room.crowd(30, 1, 5, `wave${step}-`);
    });
    assert.equal(seen(me, "far").hp, 1);
  });

  it("never sends an entity that died or left while it waited", () => {
    room.crowd(40, 1, 10);
    const [, leaver] = room.crowd(2, 45, 49, "late");
    const log = comingsAndGoings(me);
    room.patch();
    room.state.units.delete("late0");
    leaver.x = 500;
    room.patch(40);
    assert.deepEqual([log.length, log.filter((entry) => entry.includes("late"))], [40, []]);
  });

  it("counts nested changes, and loses none", () => {
    const units = room.crowd(30, 1, 49);
    room.patch(30);
    const restock = (step) => {
      for (const unit of units) {
        unit.name = `a name that changes in step ${step}`;
        unit.bag.set(`item${step % 3}`, make(Item, { count: step }));
        if (step > 1) unit.bag.delete(`item${(step - 1) % 3}`);
      }
    };
    room.play(20, restock, () => withinBudget());
    room.watch(40, () => withinBudget());
    assertCurrent(room, me);
  });

  it("spreads over patches the entries of entities that refer to each other", () => {
    const units = room.crowd(40, 1, 49);
    for (const [rank, unit] of units.entries()) unit.target = units[39 - rank];
    room.watch(60, () => withinBudget());
    for (let rank = 0; rank < 40; rank++) assert.ok(seen(me, `u${rank}`).target === seen(me, `u${39 - rank}`));
  });

  const LONG = "!".repeat(3 * BUDGET);
  for (const [what, enlarge, read] of [
    ["global state", () => Object.assign(room.state, { news: LONG }), () => me.state.news],
    ["a followed entity", () => Object.assign(me.unit, { name: LONG }), () => seen(me, "me").name],
    ["an oversized entry", () => room.spawn("big", 5, 0, { name: LONG }), () => seen(me, "big").name],
    ["an oversized change", () => Object.assign(room.state.units.get("u0"), { name: LONG }), () => seen(me, "u0").name],
  ]) {
    it(`exceeds the budget for ${what}, and counts that`, () => {
      room.crowd(1, 5, 5);
      room.patch();
      const { overBudget } = room.statsOf(me);
      enlarge();
      room.patch();
      assert.equal(read(), LONG);
      room.patch(3);
      assert.equal(room.statsOf(me).overBudget, overBudget + 1);
    });
  }

  it("sends oversized entities one to a patch", () => {
    for (const unit of room.crowd(3, 1, 9)) unit.name = LONG;
    const counts = room.watch(3, () => keysOf(me).length - 1);
    assert.deepEqual(counts, [1, 2, 3]);
  });

  it("starves nothing even when global state fills every frame", () => {
    room.crowd(3, 1, 49);
    room.play(40, (step) => Object.assign(room.state, { news: LONG + step }));
    assertCurrent(room, me);
  });

  it("removes at once what is deleted, however many updates wait", () => {
    const units = room.crowd(100, 1, 49);
    compete(units, 5);
    room.state.units.delete("u99");
    room.play(1, () => stir(units.slice(0, 99)));
    assert.equal(seen(me, "u99"), undefined);
  });

  for (const [how, arrive] of [
    ["a teleport", () => {}],
    ["a reconnection", () => me.reconnect("manual")],
  ]) {
    it(`expands into a moving crowd nearest first after ${how}`, () => {
      start({ teleport: {} });
      me.unit.x = 1000;
      const units = room.crowd(60, 1, 49);
      room.patch(10);
      me.unit.x = 0;
      arrive();
      const counts = room.play(
        200,
        () => stir(units),
        () => {
          withinBudget();
          const ranks = units.flatMap((_, rank) => (seen(me, `u${rank}`) ? [rank] : []));
          assert.deepEqual(ranks, [...ranks.keys()]);
          return ranks.length;
        },
      );
      assert.ok(counts[7] < 60, "the budget was not short");
      assert.equal(counts.at(-1), 60);
    });
  }

  it("keeps the tiers' rates while the budget has room", () => {
    start({ tiers: [{ every: 4 }] });
    assert.deepEqual(
      compete(room.crowd(8, 1, 49), 24).map((steps) => steps.length),
      Array(8).fill(6),
    );
  });
});

onBothWires("a slow client", (open) => {
  const BACKED_UP = 1 << 20;
  let room = null;
  let slow = null;
  let quick = null;
  let units = null;
  beforeEach(() => {
    room = open();
    units = room.crowd(10, 1, 40);
    slow = room.player("slow");
    quick = room.player("quick");
    room.patch();
    slow.bufferedAmount = BACKED_UP;
  });

  const drain = () => {
    slow.bufferedAmount = 0;
    room.patch();
  };

  it("gets nothing while its socket is backed up, and the others get everything", () => {
    room.play(
      50,
      () => stir([slow.unit, ...units]),
      () => {
        assert.equal(slow.frames.length, 0);
        assertCurrent(room, quick);
      },
    );
    assert.deepEqual([room.statsOf(slow).heldBack, room.statsOf(quick).heldBack], [50, 0]);
  });

  it("is not held back by a small backlog", () => {
    slow.bufferedAmount = 4096;
    room.play(1, () => stir(units));
    assertCurrent(room, slow);
  });

  it("catches up in one frame, whose size does not depend on the wait", () => {
    const log = comingsAndGoings(slow);
    const sizes = [100, 1000].map((patches) => {
      slow.bufferedAmount = BACKED_UP;
      room.play(patches, (step) => {
        stir(units);
        room.state.news = `news ${step}`;
        units[0].bag.clear();
        units[0].bag.set(`item${step}`, make(Item, { count: step }));
        if (step > 1) room.state.units.delete("brief");
        if (step < patches) room.spawn("brief", 1);
      });
      drain();
      assertCurrent(room, slow);
      assert.deepEqual([slow.frames.length, slow.state.news], [1, `news ${patches}`]);
      return bytesOf(slow);
    });
    assert.ok(sizes[1] < 1.25 * sizes[0], `${sizes}`);
    assert.deepEqual(log, []);
  });

  it("learns of what came, went and was replaced meanwhile", () => {
    const log = comingsAndGoings(slow);
    room.state.units.delete("u0");
    units[1].x = 500;
    room.state.units.delete("u2");
    room.patch(3);
    room.spawn("new", 3);
    room.spawn("u2", 4, 0, { hp: 9 });
    room.patch(3);
    drain();
    assert.deepEqual(log.toSorted(), ["+new", "+u2", "-u0", "-u1", "-u2"]);
    assert.equal(seen(slow, "u2").hp, 9);
  });

  it("gets its waiting events once, in order, after the frame that catches up", () => {
    const heard = [];
    inbox(quick, "hit");
    slow.room.onMessage("hit", (step) => heard.push([step, seen(slow, "u0").hp]));
    room.play(3, (step) => {
      units[0].hp = step * 10;
      room.interest.emit("hit", step, { at: units[0] });
    });
    assert.deepEqual(heard, []);
    drain();
    room.patch();
    assert.deepEqual(
      heard,
      [1, 2, 3].map((step) => [step, 30]),
    );
  });

  it("is disconnected before its waiting events take unbounded memory", () => {
    const heard = inbox(quick, "noise");
    const logs = Array.from({ length: 40 }, () => {
      room.interest.emit("noise", "!".repeat(50_000), { at: units[0] });
      return room.logsOfPatch();
    }).flat();
    assert.equal(logs.length, 1);
    assert.match(logs[0], /disconnected.*events are waiting/);
    assert.deepEqual(Object.keys(room.interest.stats().clients), ["quick"]);
    assert.equal(heard.length, 40);
  });

  it("catches up within the budget, if there is one", () => {
    room = open({ bytesPerTick: BUDGET });
    slow = room.player("slow");
    slow.bufferedAmount = BACKED_UP;
    room.crowd(50, 1, 49);
    room.patch(10);
    slow.bufferedAmount = 0;
    room.watch(50, () => assert.ok(bytesOf(slow) <= BUDGET));
    assertCurrent(room, slow);
  });
});
