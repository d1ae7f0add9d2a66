import type { Client } from "colyseus";
import type { InterestSerializer, InterestStats } from "colyseus-interest";
import { BroadcastMeter } from "./broadcast.js";
import type { Report } from "./shared/protocol.js";
import type { WorldState } from "./state.js";

const PATCHES_BETWEEN_REPORTS = 10;

/** Feeds the page's comparison with a broadcast. Measuring takes time, so it runs only while a client watches. */
export class Traffic {
  private readonly watchers = new Set<string>();
  private readonly broadcast: BroadcastMeter;
  private previous: { at: number; stats: InterestStats } | undefined;
  private patches = 0;

  constructor(
    state: WorldState,
    private readonly interest: InterestSerializer<WorldState>,
  ) {
    this.broadcast = new BroadcastMeter(state);
  }

  watch(client: Client): void {
    this.watchers.add(client.sessionId);
  }

  forget(client: Client): void {
    if (!this.watchers.delete(client.sessionId) || this.watchers.size > 0) return;
    this.broadcast.restart();
    this.previous = undefined;
  }

  update(clients: readonly Client[], awake: number): void {
    if (this.watchers.size === 0) return;
    this.broadcast.update();
    if (this.patches++ % PATCHES_BETWEEN_REPORTS !== 0) return;
    const { previous } = this;
    const current = { at: performance.now(), stats: this.interest.stats() };
    this.previous = current;
    if (previous) this.report(clients, awake, previous.stats, current.stats, (current.at - previous.at) / 1000);
  }

  private report(
    clients: readonly Client[],
    awake: number,
    before: InterestStats,
    after: InterestStats,
    seconds: number,
  ): void {
    const { bytesPerPatch } = this.broadcast;
    const broadcastBytesPerSecond = bytesPerPatch && (bytesPerPatch * (after.patches - before.patches)) / seconds;

    for (const client of clients) {
      const own = after.clients[client.sessionId];
      if (!own || !this.watchers.has(client.sessionId)) continue;
      const earlierBytes = before.clients[client.sessionId]?.totalBytes ?? 0;
      // The total starts again after a reconnection.
      const bytes = own.totalBytes >= earlierBytes ? own.totalBytes - earlierBytes : own.totalBytes;
      client.send("report", {
        bytesPerSecond: bytes / seconds,
        broadcastBytesPerSecond,
        entities: after.entities,
        awake,
        deferred: own.deferred,
        pid: process.pid,
      } satisfies Report);
    }
  }
}
