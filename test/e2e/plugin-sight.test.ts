import assert from "node:assert/strict";
import * as core from "@colyseus/core";
import { LINE } from "../support/schemas.js";
import { interestOptions, Lobby, newWorld } from "./arena.js";
import { keysOf } from "./checks.js";
import { describeWires } from "./host.js";

if (LINE === "0.18") {
  describeWires("sight through the room plugin", (host, wire) => {
    it("asks functions in each patch, demands a point's layer, and deletes groups", async () => {
      const { InterestPlugin } = await import("colyseus-interest/plugin");
      let floor = 0;
      const collections = { players: { layer: () => 0 }, monsters: { layer: () => floor } };
      const game = await host.open(
        class extends Lobby {
          state = newWorld();
          plugins = core.definePlugins([new InterestPlugin(interestOptions({ wire, collections }))]);
        },
      );
      const { interest } = game.room.plugins;
      const room = await game.join();
      const seenAfter = async (change) => {
        change();
        await game.patch();
        return keysOf(room.state.monsters);
      };
      assert.throws(() => interest.near({ x: 0, y: 0 }, 5), /everyLayer: true/);
      assert.throws(() => interest.emit("roar", 1, { at: { x: 0, y: 0 }, radius: 5 }), /everyLayer: true/);
      const group = interest.group("red").pin(game.state.monsters.get("far"));
      assert.deepEqual(await seenAfter(() => interest.viewer(game.clientOf(room)).join(group)), ["far", "near"]);
      assert.deepEqual(await seenAfter(() => group.delete()), ["near"]);
      assert.deepEqual(await seenAfter(() => floor++), []);
    });
  });
}
