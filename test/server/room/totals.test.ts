import assert from "node:assert/strict";
import { assertClose } from "../../support/arena.js";
import { make, schema } from "../../support/schemas.js";
import { bytesOf, Field, onBothWires, Skirmish } from "../../support/skirmish.js";

const totalsOf = (room) => room.interest.stats().totals;

onBothWires("the room's totals", (open) => {
  it("add up through joins, reconnections, departures and a replaced state", () => {
    const room = open();
    const units = room.crowd(3, 1, 9);
    const me = room.player("me");
    let bytes = bytesOf(me);
    const count = () => (bytes += bytesOf(me));
    const before = totalsOf(room);
    room.play(1, () => Object.assign(units[0], { x: 500 }), count);
    me.reconnect();
    count();
    room.interest.getFullState();
    room.state = make(Field, { units: new schema.MapSchema(), props: new schema.MapSchema() });
    room.play(1, () => room.spawn("me", 0), count);
    me.leave();
    room.patch();
    const { ms, ...counts } = totalsOf(room);
    assert.deepEqual(counts, {
      patches: 3,
      bytes,
      entered: 4 + 3 + 1,
      left: 1,
      heldBack: 0,
      overBudget: 0,
      resyncs: 0,
    });
    assert.deepEqual([before.patches, before.entered, before.ms.total], [0, 4, 0]);
  });

  it("count patches that were held back or over the budget", () => {
    const room = open({ bytesPerTick: 100 });
    const [me, slow] = [room.player("me"), room.player("slow", 500)];
    room.patch();
    const { overBudget } = totalsOf(room);
    slow.bufferedAmount = 1e6;
    room.play(2, (step) => Object.assign(me.unit, { name: `${step}`.repeat(500) }));
    assert.deepEqual([totalsOf(room).heldBack, totalsOf(room).overBudget - overBudget], [2, 2]);
  });

  it("sum each phase's time", () => {
    const room = open();
    const me = room.player("me");
    const patches = room.play(
      5,
      () => me.unit.x++,
      () => room.interest.stats().phases,
    );
    assert.deepEqual(Object.keys(totalsOf(room).ms), Object.keys(patches[0]));
    for (const [phase, ms] of Object.entries(totalsOf(room).ms)) {
      assertClose(
        ms,
        patches.reduce((sum, phases) => sum + phases[phase], 0),
        1e-9,
      );
    }
  });
});

describe("the room's totals", () => {
  it("count the full states that clients ask for", () => {
    const room = new Skirmish();
    const me = room.player("me");
    const { link } = me;
    me.link = () => {};
    room.play(1, () => me.unit.x++);
    me.link = link;
    room.play(3, () => me.unit.x++);
    assert.deepEqual([totalsOf(room).resyncs, me.state.units.get("me").x], [1, 4]);
  });
});
