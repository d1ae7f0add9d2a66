import assert from "node:assert/strict";
import * as core from "@colyseus/core";
import { LINE } from "../support/schemas.js";
import { interestOptions, Lobby, newWorld, spawn } from "./arena.js";
import { keysOf } from "./checks.js";
import { describeWires } from "./host.js";

if (LINE === "0.18") {
  describeWires("the room plugin", (host, wire) => {
    let newPlugin = null;
    before(async () => {
      const { InterestPlugin } = await import("colyseus-interest/plugin");
      newPlugin = (options) => new InterestPlugin(interestOptions({ wire, ...options }));
    });

    const rooms = {
      "in a list, with the state as a class field": class extends Lobby {
        state = newWorld();
        plugins = core.definePlugins([newPlugin()]);
      },
      "under a key, with the state set in onCreate": class extends Lobby {
        plugins = core.definePlugins({ interest: newPlugin() });
        onCreate() {
          this.state = newWorld();
        }
      },
    };

    for (const [form, RoomClass] of Object.entries(rooms)) {
      it(`filters each of two rooms when it is ${form}`, async () => {
        const games = [await host.open(RoomClass), await host.open(RoomClass)];
        const clients = [await games[0].join(), await games[1].join({ x: 490 })];
        for (const game of games) {
          spawn(game.state, "born", 20);
          await game.patch();
          game.assertInSync();
        }
        assert.deepEqual(
          clients.map(({ state }) => keysOf(state.monsters)),
          [["born", "near"], ["far"]],
        );
      });
    }

    it("offers viewer, emit and stats", async () => {
      const game = await host.open(Object.values(rooms)[0]);
      const { interest } = game.room.plugins;
      const room = await game.join();
      const heard = [];
      room.onMessage("roar", (volume) => heard.push(volume));
      const far = game.state.monsters.get("far");
      interest.viewer(game.clientOf(room)).pin(far);
      interest.emit("roar", 11, { at: far });
      await game.patch();
      assert.deepEqual(keysOf(room.state.monsters), ["far", "near"]);
      assert.deepEqual(heard, [11]);
      assert.equal(interest.stats().clients[room.sessionId].known, 3);
    });

    it("offers groups", async () => {
      const game = await host.open(Object.values(rooms)[0]);
      const { interest } = game.room.plugins;
      const room = await game.join();
      interest.viewer(game.clientOf(room)).join(interest.group("red").follow(game.state.monsters.get("far")));
      await game.patch();
      assert.deepEqual(keysOf(room.state.monsters), ["far", "near"]);
    });

    it("offers near, viewersOf, configure and the hooks, which hear of the last client's leaving", async () => {
      const awake = new Set();
      const hooks = { onWake: (entity) => awake.add(entity), onSleep: (entity) => awake.delete(entity) };
      const game = await host.open(
        class extends Lobby {
          state = newWorld();
          plugins = core.definePlugins([newPlugin(hooks)]);
        },
      );
      const { interest } = game.room.plugins;
      const room = await game.join();
      const far = game.state.monsters.get("far");
      assert.ok(interest.near(far, Infinity, "monsters")[0] === game.state.monsters.get("near"));
      interest.configure({ radius: 1000, forgetRadius: undefined });
      await game.patch();
      assert.deepEqual(
        interest.viewersOf(far).map(({ sessionId }) => sessionId),
        [room.sessionId],
      );
      assert.ok(awake.has(far));
      const left = new Promise((resolve) => game.room._events.once("leave", resolve));
      await room.leave();
      await left;
      assert.equal(awake.size, 0);
    });

    it("keeps far and remembered entities", async () => {
      const collections = { players: { everywhere: { fields: ["x"] } }, monsters: { remember: true } };
      class Keeping extends Lobby {
        state = newWorld();
        plugins = core.definePlugins([newPlugin({ collections })]);
      }
      const game = await host.open(Keeping);
      const [room, other] = [await game.join(), await game.join({ x: 490 })];
      await game.patch();
      assert.deepEqual(room.state.players.get(other.sessionId).toJSON(), { x: 490 });
      game.state.players.get(room.sessionId).x = 490;
      await game.patch();
      assert.deepEqual(keysOf(room.state.monsters), ["far", "near"]);
    });

    it("fails the room's creation on a bad option, and does not broadcast instead", async () => {
      class Misspelt extends Lobby {
        state = newWorld();
        plugins = core.definePlugins([newPlugin({ collections: { monstres: {} } })]);
      }
      await assert.rejects(host.open(Misspelt), /monstres/);
    });
  });
} else {
  describe("the room plugin", () => {
    it("names the Colyseus version it needs, and what to use instead", () =>
      assert.rejects(import("colyseus-interest/plugin"), /needs Colyseus 0\.18.*InterestSerializer.*attach/));
  });
}
