import assert from "node:assert/strict";
import { Room } from "@colyseus/core";
import { until } from "./checks.js";
import { describeWires } from "./host.js";

describeWires("simulateLatency, called after a room exists", (host) => {
  it("delays what a client sends", async () => {
    const game = await host.open();
    const order = [];
    game.room.onMessage("hello", () => order.push("handled"));
    const stock = Room.prototype._onMessage;
    host.server.simulateLatency(20);
    try {
      await until(() => Room.prototype._onMessage !== stock);
      host.logs.length = 0;
      const room = await game.join();
      // This listener comes after the room's, which handles a message at once unless it is delayed.
      game.clientOf(room).ref.on("message", () => order.push("arrived"));
      room.send("hello");
      await until(() => order.length === 2);
      assert.deepEqual(order, ["arrived", "handled"]);
    } finally {
      host.server.simulateLatency(0);
      await until(() => Room.prototype._onMessage === stock);
    }
  });
});
