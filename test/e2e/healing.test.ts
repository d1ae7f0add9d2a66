import assert from "node:assert/strict";
import { spawn } from "./arena.js";
import { watchers } from "./checks.js";
import { useHost } from "./host.js";

/** Makes the server's next patch to this client go out as `spoil` returns it, or not at all. */
function spoilNextPatch(client, spoil) {
  client.raw = (frame) => {
    delete client.raw;
    const spoiled = spoil(Uint8Array.from(frame));
    if (spoiled) client.raw(spoiled);
  };
}

describe("a frame that goes wrong on a real socket", () => {
  const host = useHost();

  for (const [name, spoil] of Object.entries({ lost: () => undefined, "cut short": (frame) => frame.slice(0, -1) })) {
    it(`heals when it is ${name}, and the client stays connected`, async () => {
      const game = await host.open();
      const room = await game.join();
      await game.join({ x: 5 });
      await game.patch();
      const log = watchers.getStateCallbacks(room);
      const near = room.state.monsters.get("near");
      const errors = [];
      room.onError((_code, message) => errors.push(message));
      log.take();

      spoilNextPatch(game.clientOf(room), spoil);
      spawn(game.state, "missed", 20);
      game.state.monsters.get("near").hp = 7;
      await game.patch();
      game.state.round++;
      await game.patch();
      await game.collect();
      await game.patch();

      game.assertInSync();
      assert.deepEqual(log.take(), ["add missed", "hp missed undefined to 100", "hp near 100 to 7"]);
      assert.deepEqual([room.state.monsters.get("near") === near, errors], [true, []]);
    });
  }
});
