import assert from "node:assert/strict";
import { LINE, make, schema } from "../support/schemas.js";
import { arena, newWorld, Player, spawn, World } from "./arena.js";
import { keysOf, watchers } from "./checks.js";
import { describeWires } from "./host.js";

const KINDS = LINE === "0.16" ? ["manual"] : ["manual", "automatic"];

/** Each outage has a monster that dies, one that walks away and one that arrives. */
function castOutage(state, n) {
  spawn(state, `dies${n}`, 20);
  const leaves = spawn(state, `leaves${n}`, 30);
  const comes = spawn(state, `comes${n}`, 300);
  return () => {
    state.monsters.delete(`dies${n}`);
    leaves.x = 300;
    comes.x = 40;
    state.monsters.get("near").hp -= 10;
    state.round++;
  };
}

describeWires("a reconnection", (host, wire) => {
  for (const kind of KINDS) {
    it(`${kind}, twice, leaves no ghosts while entities move and die`, async () => {
      const game = await host.open();
      const outages = [castOutage(game.state, 1), castOutage(game.state, 2)];
      await game.join({ x: 5 });
      let room = await game.join();
      for (const outage of outages) {
        const reconnect = await game.drop(room, kind);
        outage();
        await game.patch(3);
        game.state.monsters.get("near").x++;
        room = await reconnect();
        await game.patch();
        game.assertInSync();

        for (const monster of game.state.monsters.values()) monster.y++;
        await game.patch();
        game.assertInSync();
      }
      assert.deepEqual(keysOf(room.state.monsters), ["comes1", "comes2", "near"]);
    });

    it(`${kind} keeps the viewer's settings and the client's grants`, async () => {
      const game = await host.open();
      const first = await game.join();
      const client = game.clientOf(first);
      const viewer = game.interest.viewer(client).pin(game.state.monsters.get("far"));
      viewer.radius = 5;
      game.playerOf(first).secret = "plan";
      client.view = new schema.StateView();
      client.view.add(game.playerOf(first));
      await game.patch();

      const reconnect = await game.drop(first, kind);
      await game.patch(100);
      const room = await reconnect();
      assert.equal(game.interest.viewer(game.clientOf(room)), viewer);
      assert.deepEqual(keysOf(room.state.monsters), ["far"]);
      assert.equal(room.state.players.get(room.sessionId).secret, "plan");
    });

    it(`${kind} recovers from patches that were written but never arrived`, async () => {
      const game = await host.open();
      const outage = castOutage(game.state, 1);
      const room = await game.join();
      const dropping = game.drop(room, kind);
      outage();
      game.room.broadcastPatch();
      await (await dropping)();
      await game.patch();
      game.assertInSync();
    });

    it(`${kind} brings a state that was replaced in the meantime`, async () => {
      const game = await host.open();
      const room = await game.join();
      const reconnect = await game.drop(room, kind);
      const next = newWorld({ fresh: 1, distant: 900 });
      next.players.set(room.sessionId, make(Player, { x: 0, y: 0 }));
      game.room.state = next;
      await game.patch();
      await reconnect();
      next.monsters.get("fresh").hp = 1;
      await game.patch();
      game.assertInSync();
    });
  }

  if (LINE === "0.16") return;

  if (wire !== "schema") {
    it("automatic keeps remembered entities, also if patches were lost", async () => {
      const game = await host.open(arena({ wire, collections: { players: {}, monsters: { remember: true } } }));
      const room = await game.join();
      const { hp } = game.state.monsters.get("near");
      const dropping = game.drop(room, "automatic");
      game.playerOf(room).x = -500;
      game.room.broadcastPatch();
      const reconnect = await dropping;
      game.state.monsters.get("near").hp--;
      game.state.round++;
      await game.patch(3);
      await reconnect();
      await game.patch();
      assert.deepEqual([room.state.monsters.get("near").hp, room.state.round], [hp, game.state.round]);
      game.playerOf(room).x = 0;
      await game.patch(30);
      game.assertInSync();
    });
  }

  for (const rootClass of [undefined, World]) {
    it(`automatic keeps survivors and their callbacks, ${rootClass ? "with" : "without"} a root class`, async () => {
      const game = await host.open();
      const outages = [castOutage(game.state, 1), castOutage(game.state, 2)];
      const room = await game.join({}, { rootClass });
      const log = watchers["Callbacks.get"](room);
      const survivor = room.state.monsters.get("near");
      // The 0.17 stock decoder does not prune on a full state, so survivors are removed and added again.
      const repeatsSurvivors = wire === "schema" && LINE === "0.17";
      for (const [index, outage] of outages.entries()) {
        const n = index + 1;
        log.take();
        const reconnect = await game.drop(room, "automatic");
        outage();
        await game.patch();
        await reconnect();
        assert.equal(room.state.monsters.get("near"), survivor);
        const entries = log.take().filter((entry) => !repeatsSurvivors || entry.includes(`s${n}`));
        assert.deepEqual(
          entries.filter((entry) => !entry.startsWith("hp")),
          [`add comes${n}`, `remove dies${n}`, `remove leaves${n}`],
        );

        const { hp } = survivor;
        game.state.monsters.get("near").hp--;
        await game.patch();
        const heard = log.take();
        assert.deepEqual(repeatsSurvivors ? [...new Set(heard)] : heard, [`hp near ${hp} to ${hp - 1}`]);
      }
    });
  }
});
