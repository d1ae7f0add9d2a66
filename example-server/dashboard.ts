import type { Client } from "colyseus";
import type { InterestSerializer, InterestStats } from "colyseus-interest";
import { BroadcastMeter } from "./broadcast.js";
import type { EntityAddress, Report } from "./shared/protocol.js";
import type { WorldState } from "./state.js";

const PATCHES_BETWEEN_REPORTS = 10;

function bytesByField({ fields = {} }: InterestStats): Map<string, number> {
  return new Map(
    Object.entries(fields).flatMap(([className, bytesOf]) =>
      Object.entries(bytesOf).map(([field, bytes]): [string, number] => [`${className}.${field}`, bytes]),
    ),
  );
}

/** Feeds the page's chart and panels. Measuring takes time, so it runs only while a client watches. */
export class Dashboard {
  /** By session id, with the entity that each has clicked. */
  private readonly watchers = new Map<string, EntityAddress | undefined>();
  private readonly broadcast: BroadcastMeter;
  private previous: { at: number; stats: InterestStats } | undefined;
  private patches = 0;

  constructor(
    private readonly state: WorldState,
    private readonly interest: InterestSerializer<WorldState>,
  ) {
    this.broadcast = new BroadcastMeter(state);
  }

  watch(client: Client): void {
    this.watchers.set(client.sessionId, undefined);
  }

  /** Only what the client can see: otherwise this would be a way to search the world. */
  inspect(client: Client, address: EntityAddress | undefined): void {
    const entity = address && this.state[address.collection].get(address.key);
    this.watchers.set(client.sessionId, entity && this.interest.viewer(client).sees(entity) ? address : undefined);
  }

  forget(client: Client): void {
    if (!this.watchers.delete(client.sessionId) || this.watchers.size > 0) return;
    this.interest.stats({ fields: false });
    this.broadcast.restart();
    this.previous = undefined;
  }

  update(clients: readonly Client[]): void {
    if (this.watchers.size === 0) return;
    this.broadcast.update();
    if (this.patches++ % PATCHES_BETWEEN_REPORTS !== 0) return;
    const { previous } = this;
    const current = { at: performance.now(), stats: this.interest.stats({ fields: true }) };
    this.previous = current;
    if (previous) this.report(clients, previous.stats, current.stats, (current.at - previous.at) / 1000);
  }

  private report(clients: readonly Client[], before: InterestStats, after: InterestStats, seconds: number): void {
    const fieldsBefore = bytesByField(before);
    const fields = Object.fromEntries(
      [...bytesByField(after)].map(([name, bytes]) => [name, (bytes - (fieldsBefore.get(name) ?? 0)) / seconds]),
    );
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
        fields,
        entities: after.entities,
        known: own.known,
        deferred: own.deferred,
        pid: process.pid,
        inspected: this.explain(client),
      } satisfies Report);
    }
  }

  private explain(client: Client): Report["inspected"] {
    const address = this.watchers.get(client.sessionId);
    const entity = address && this.state[address.collection].get(address.key);
    if (!address || !entity) return undefined;
    const explanation = this.interest.viewer(client).explain(entity);
    // The distance to a hidden entity would give it away.
    return { ...address, ...explanation, distance: explanation.known ? explanation.distance : undefined };
  }
}
