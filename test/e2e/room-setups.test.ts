import assert from "node:assert/strict";
import * as core from "@colyseus/core";
import { interestOf } from "colyseus-interest/client";
import { LINE } from "../support/schemas.js";
import { arena, interestOptions, Lobby, newWorld, spawn } from "./arena.js";
import { keysOf } from "./checks.js";
import { describeWires, useHost } from "./host.js";

/** Long enough that the room's own timer never fires. */
const RARELY = 100_000;

describeWires("a room without a patch timer", (host, wire) => {
  async function start(options, patchRate = null) {
    const game = await host.open(arena({ wire, teleport: undefined, ...options }));
    game.room.patchRate = patchRate;
    spawn(game.state, "edge", 45);
    const room = await game.join();
    return { game, room, monsters: () => keysOf(room.state.monsters) };
  }

  for (const patchRate of [null, 0]) {
    it(`shows the full radius on joining and after a jump, with the rate ${patchRate}`, async () => {
      const { game, room, monsters } = await start({}, patchRate);
      assert.deepEqual(monsters(), ["edge", "near"]);
      game.playerOf(room).x = 455;
      await game.patch();
      assert.deepEqual(monsters(), ["far"]);
    });
  }

  it("expands if the option asks for it", async () => {
    const { game, monsters } = await start({ teleport: {} });
    assert.deepEqual(monsters(), []);
    await game.patch(8);
    game.assertInSync();
  });

  it("expands if the game asks for it", async () => {
    const { game, room, monsters } = await start();
    game.playerOf(room).x = 455;
    game.interest.viewer(game.clientOf(room)).expand();
    await game.patch(2);
    assert.deepEqual(monsters(), []);
    await game.patch(8);
    game.assertInSync();
  });

  it("finishes an expansion in the next patch once the timer is stopped", async () => {
    const { game, monsters } = await start({}, RARELY);
    assert.deepEqual(monsters(), []);
    game.room.patchRate = null;
    await game.patch();
    game.assertInSync();
  });
});

describeWires("the state size that tools ask for", (host, wire) => {
  it("is the same with and without a budget", async () => {
    const sizes = [];
    for (const bytesPerTick of [undefined, 40]) {
      const game = await host.open(arena({ wire, bytesPerTick }));
      for (let i = 0; i < 100; i++) spawn(game.state, `monster${i}`, i);
      await game.patch();
      sizes.push(game.interest.getFullState().length);
    }
    assert.equal(sizes[1], sizes[0]);
  });
});

describe("datagrams that cannot be used", () => {
  const host = useHost();

  for (const offersThem of LINE === "0.18" ? [false] : [false, true]) {
    it(`leave a client of interestOf on reliable frames, ${offersThem ? "with" : "without"} rawUnreliable`, async () => {
      const packets = [];
      const game = await host.open(
        class extends arena({ datagrams: {} }) {
          onJoin(client, options) {
            super.onJoin(client, options);
            if (offersThem) client.rawUnreliable = (packet) => packets.push(packet);
          }
        },
      );
      const room = await game.connect();
      interestOf(room);
      await game.admit(room);
      for (let x = 1; x < 5; x++) {
        await game.collect();
        game.state.monsters.get("near").x = x;
        await game.patch();
        game.assertInSync();
      }
      assert.deepEqual(packets, []);
    });
  }
});

function pluginRooms(host, wire) {
  let newPlugins = null;
  before(async () => {
    const { InterestPlugin } = await import("colyseus-interest/plugin");
    newPlugins = (options) => core.definePlugins([new InterestPlugin(interestOptions({ wire, ...options }))]);
  });

  const withPlugin = (options) =>
    class extends Lobby {
      state = newWorld();
      plugins = newPlugins(options);
      onCreate() {}
    };
  const catching = (Base) =>
    class extends Base {
      onUncaughtException() {}
    };

  async function assertFilters(...classes) {
    for (const RoomClass of classes) {
      const game = await host.open(RoomClass);
      assert.deepEqual(keysOf((await game.join()).state.monsters), ["near"]);
    }
  }

  it("filters the first room of a class with onUncaughtException, and the second", async () => {
    const RoomClass = catching(withPlugin());
    await assertFilters(RoomClass, RoomClass);
  });

  it("filters a subclass that is created after its base, or before", async () => {
    const [first, second] = [withPlugin(), withPlugin()];
    await assertFilters(first, class extends first {}, catching(first), class extends second {}, second);
  });

  it("fails such a room on a bad option", () =>
    assert.rejects(host.open(catching(withPlugin({ collections: { monstres: {} } }))), /monstres/));

  it("fails the second room that is given one plugin", async () => {
    const plugins = newPlugins();
    class Sharing extends Lobby {
      state = newWorld();
      plugins = plugins;
    }
    await assertFilters(Sharing);
    await assert.rejects(host.open(Sharing), /Create one for each room/);
  });
}

if (LINE === "0.18") describeWires("the room plugin, whatever becomes of the room's hooks", pluginRooms);
