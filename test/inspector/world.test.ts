import assert from "node:assert/strict";
import { unitAt } from "../world/game.js";
import { useWorlds } from "../world/harness.js";
import { usePanel } from "./panel.js";

describe("the inspector in a world", () => {
  const host = useWorlds();
  const panel = usePanel();

  it("names each room's zone, and tells ghosts from own entities through a handoff", async () => {
    const world = await host.world({ grid: { columns: 2, rows: 2, size: 100, band: 25 } });
    const { rooms } = await (await panel.get("rooms")).json();
    assert.deepEqual(
      rooms.map(({ zone, roomId }) => [zone, roomId]).sort(),
      world.zones.map(({ roomId }, zone) => [zone, roomId]),
    );
    const walker = world.add(1, "walker", unitAt(110, 50));
    world.add(0, "resident", unitAt(20, 20));
    await world.settle();
    const seenIn = async (zone) => {
      const { map, matches } = await panel.ask(world.zones[zone], { entity: "walker" });
      const ghostXs = map.dots.flatMap(([, x, , , , , isGhost]) => (isGhost ? [x] : []));
      return [map.zone.ghosts, ghostXs, matches[0].ghostOf];
    };
    const { map } = await panel.ask(world.zones[0]);
    assert.deepEqual(map.zone, { zone: 0, columns: 2, rows: 2, size: 100, band: 25, ghosts: 1, isOnMap: true });
    assert.deepEqual(await seenIn(0), [1, [110], 1]);
    walker.x = 90;
    await world.settle();
    assert.deepEqual(await seenIn(0), [0, [], undefined]);
    assert.deepEqual(await seenIn(1), [1, [90], 0]);
  });

  it("lets a client cross while pages are open, and then lists it in its new zone", async () => {
    const world = await host.world();
    const room = await world.join(0, 90, 50);
    for (const zone of world.zones) await panel.ask(zone);
    await world.cross(room, 110, 50, 1);
    const [before, after] = await Promise.all([0, 1].map((zone) => panel.ask(world.zones[zone])));
    assert.deepEqual([before.clientCount, after.clients[0].sessionId], [0, room.sessionId]);
    assert.equal(room.state.units.get(room.sessionId).x, 110);
  });
});
