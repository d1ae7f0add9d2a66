import assert from "node:assert/strict";
import { comingsAndGoings, keysOf, onBothWires } from "../../support/skirmish.js";

onBothWires("each followed target expands by itself", (open) => {
  function start() {
    const room = open({ teleport: { ticks: 5 } });
    const me = room.player("hero");
    const camera = { x: 5000, y: 0 };
    me.viewer.follow(me.unit, camera);
    room.patch(6);
    return { room, me, camera };
  }

  it("an enemy at the edge of the hero's view appears at once while the camera keeps jumping", () => {
    const { room, me, camera } = start();
    const jump = () => (camera.x += 200);
    room.play(3, jump);
    room.spawn("enemy", 45);
    room.play(1, jump);
    assert.deepEqual(keysOf(me), ["enemy", "hero"]);
  });

  it("the camera's surroundings come nearest first, and the hero's stay", () => {
    const { room, me, camera } = start();
    room.spawn("friend", 45);
    for (const distance of [5, 25, 45]) room.spawn(`at${distance}`, 9000 + distance);
    room.patch();
    const log = comingsAndGoings(me);
    camera.x = 9000;
    assert.deepEqual(
      room.watch(5, () => log.splice(0)),
      [["+at5"], [], ["+at25"], [], ["+at45"]],
    );
  });

  it("a second target's jump does not restart the first one's expansion", () => {
    const { room, me, camera } = start();
    room.spawn("edge", -9045);
    me.unit.x = -9000;
    room.play(5, () => (camera.x += 200));
    assert.deepEqual(keysOf(me), ["edge", "hero"]);
  });
});
