import assert from "node:assert/strict";
import { keysOf, onBothWires } from "../../support/skirmish.js";

const EYES = {
  "the room's radius": () => {},
  "a target's sight": ({ unit }) => (unit.hp = 80),
  "a viewer's radius": ({ viewer }) => (viewer.radius = 80),
  "a box": ({ viewer }) => (viewer.box = { width: 160, height: 20 }),
  "a point's radius": ({ viewer }) => viewer.follow({ x: 0, y: 0, radius: 80 }),
  "a group": ({ viewer }, room) => viewer.join(room.interest.group("red").follow({ x: 0, y: 0, radius: 80 })),
};

onBothWires("lowering the room's radius", (open) => {
  for (const [title, setUp] of Object.entries(EYES)) {
    it(`reveals nothing to ${title}`, () => {
      for (const radii of [
        [50, 25, 5],
        [Infinity, 50, 5],
        [50, Infinity, 100, 10],
      ]) {
        for (const own of [20, 200]) {
          const room = open({
            radius: radii[0],
            units: { sight: ({ hp }) => hp || undefined },
            props: { radius: own },
          });
          for (let x = 1; x < 5000; x *= 1.3) room.spawn(`at${x}`, x, 0, {}, "props");
          const me = room.player("me");
          setUp(me, room);
          const counts = room.play(
            radii.length,
            (step) => room.interest.configure({ radius: radii[step - 1] }),
            () => me.state.props.size,
          );
          assert.ok(counts[0] > 0);
          for (let i = 1; i < radii.length; i++) {
            if (radii[i] < radii[i - 1]) assert.ok(counts[i] <= counts[i - 1], `${radii} with ${own} gives ${counts}`);
          }
        }
      }
    });
  }

  it("lowers a collection's own radius in proportion", () => {
    const room = open({ props: { radius: 200 } });
    for (const x of [95, 115]) room.spawn(`at${x}`, x, 0, {}, "props");
    const me = room.player("me");
    room.interest.configure({ radius: 25 });
    room.patch();
    assert.deepEqual([...me.state.props.keys()], ["at95"]);
  });

  it("does not keep what leaves a target's sight any longer", () => {
    const room = open({ forgetRadius: 60, units: { sight: 100 } });
    const me = room.player("me");
    const other = room.spawn("other", 90);
    room.patch();
    room.interest.configure({ radius: 10 });
    const seen = room.play(
      2,
      (step) => (other.x = [119, 121][step - 1]),
      () => keysOf(me).includes("other"),
    );
    assert.deepEqual(seen, [true, false]);
  });
});
