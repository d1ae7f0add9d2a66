import assert from "node:assert/strict";
import { inbox, onBothWires } from "../../support/skirmish.js";

onBothWires("an event about a remembered building", (open) => {
  for (const [title, options] of Object.entries({
    "a budget": { bytesPerTick: 500 },
    tiers: { tiers: [{ every: 2 }] },
  })) {
    for (const isPinned of [false, true]) {
      it(`with ${title}, does not decide whether ${isPinned ? "a pinned one" : "it"} stays when deleted out of sight`, () => {
        const room = open({ ...options, props: { remember: true } });
        const me = room.player("me");
        const tower = room.spawn("tower", 10, 0, {}, "props");
        const heard = inbox(me, "hit");
        if (isPinned) me.viewer.pin(tower);
        room.patch(2);
        for (const blow of [1, 2]) room.interest.emit("hit", blow, { at: tower });
        room.patch();
        me.unit.x = 1000;
        room.state.props.delete("tower");
        room.patch(2);
        assert.deepEqual([heard, me.state.props.has("tower")], [[1, 2], !isPinned]);
      });
    }
  }
});
