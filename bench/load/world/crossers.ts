/** Real SDK clients that circle the corner. They fail if a crossing costs them their own entity's instance. */
import assert from "node:assert/strict";
import * as sdk from "@colyseus/sdk";
import { followWorld, registerInterest } from "colyseus-interest/client";
import type { Host } from "../../classes.js";
import { type BotJob, HOST, ROOM } from "../plan.js";
import { awaitSignal, report, takeJob } from "../processes.js";
import { CROSSERS, type Crossings } from "./plan.js";

const { port } = takeJob<BotJob>();
const gapsMs: number[] = [];
registerInterest(sdk);
for (let i = 0; i < CROSSERS; i++) {
  const client = new sdk.Client(`ws://${HOST}:${port}`);
  const room: Host = followWorld(client, await client.join(ROOM));
  let last = { at: 0, roomId: room.roomId, own: undefined };
  room.onLeave((code: number) => assert.fail(`a crosser was disconnected with ${code}`));
  room.onStateChange(() => {
    const own = room.state.entities.get(room.sessionId);
    assert.ok(own && own === (last.own ?? own), "a crosser has lost its entity's instance");
    if (room.roomId !== last.roomId) gapsMs.push(performance.now() - last.at);
    last = { at: performance.now(), roomId: room.roomId, own };
  });
}
report("joined");
await awaitSignal();
gapsMs.length = 0;
await awaitSignal();
report({ gapsMs } satisfies Crossings);
