/** One system on one scenario, in the process that runs it. */
import assert from "node:assert/strict";
import { getHeapStatistics } from "node:v8";
import { ACK_DELAY_PATCHES, type Ack } from "./acks.js";
import { Connection } from "./connection.js";
import { Recording } from "./recording.js";
import { BUDGET } from "./scenarios.js";
import type { Simulation } from "./simulation.js";
import { quantile, retainedBytes, timeOf } from "./statistics.js";
import { SYSTEMS } from "./systems/index.js";
import type { Setup, System } from "./systems/system.js";
import { simulationsOf } from "./traits.js";
import { type Findings, verify } from "./verify/index.js";

export const TURN_MS = 150;
const SAMPLED_CLIENTS = 4;
/** The JIT needs time, and the expansion needs patches. */
export const WARM_UP_MS = 1500;
const SETTLING_PATCHES = 10;
/** What a quick run has of those. */
const QUICK_SHARE = 0.4;
/** Once the game has stopped, a client that lags must catch up within this many patches. */
const MAX_RESTING_PATCHES = 3000;
/** Longer than an expansion and the slowest tier together. */
const MIN_RESTING_PATCHES = 12;
/** Bytes are counted over the same patches for every system, so that they do not depend on its speed. */
const COUNTED_PATCHES = 40;
/** Until the ring between the two radii has filled, more entities enter than in the long run. */
const UNCOUNTED_PATCHES = 50;
/** About this many clients are counted, so that a slow system can finish the count without the rest. */
const COUNTED_CLIENTS = 125;
const ALLOCATION_PATCHES = 5;

export interface Run {
  scenario: string;
  system: string;
  /** Replaces the scenario's own number. */
  clients?: number;
  /** Replaces the usual limit on the process's heap. */
  heapMb?: number;
  /** Its build replaces the working tree's. */
  commit?: string;
  /** Shortens the warm-up and the turns, and leaves memory out. */
  isQuick?: boolean;
}

/** Mean milliseconds for a patch. */
export interface Turn {
  alone: number;
  withWrites: number;
}

export interface Figures extends Partial<Findings> {
  clients: number;
  p99Ms: number;
  /** Per client and patch. NaN if the run ended before they were counted. */
  bytes: number;
  bitsPerMover: number;
  /** One client's bytes in one patch, once the first joins have settled. */
  largestFrame: number;
  /** Over the whole run. */
  framesOverBudget: number;
  allocatedPerPatch: number;
  memoryPerEntity: number;
  memoryPerClient: number;
  /** Beyond the game's own state. */
  memory: number;
  /** Everything that the process holds, buffers outside the heap included. */
  processMemory: number;
}

export class Contender {
  readonly system: System;
  private readonly newSimulation: () => Simulation;
  private readonly simulation: Simulation;
  private readonly game: Setup["game"];
  private readonly recording = new Recording();
  private clients: Connection[] = [];
  /** Oldest first, by patch. */
  private readonly acksInFlight: Ack[][] = Array.from({ length: ACK_DELAY_PATCHES - 1 }, () => []);
  private readonly share: number;
  private readonly settledAt: number;
  private readonly countedStride: number;
  private readonly stateOnly: number;
  private readonly withoutClients: number;
  private readonly times: number[] = [];
  private patches = 0;
  private connections = 0;
  private countedBytes = 0;
  private largestFrame = 0;
  private framesOverBudget = 0;

  constructor(run: Run, trace: string | undefined) {
    this.share = run.isQuick ? QUICK_SHARE : 1;
    this.newSimulation = simulationsOf(run.scenario, trace, run.clients);
    this.simulation = this.newSimulation();
    const { game, start } = SYSTEMS[run.system].setUp(this.simulation);
    this.game = game;
    this.stateOnly = this.memoryNow();
    this.system = start();
    this.system.patch([]);
    this.withoutClients = this.memoryNow(this.system);
    this.settledAt = Math.max(SETTLING_PATCHES * this.share, this.system.decoding?.accuracy.fillPatches ?? 0);
    const { clients } = this.simulation.scenario;
    this.countedStride = Math.ceil(clients / COUNTED_CLIENTS);
    for (let index = 0; index < clients; index++) this.clients.push(this.join(index, index < SAMPLED_CLIENTS));
    this.account();
  }

  warmUp(): void {
    while (this.patches < this.settledAt) this.patch();
    const end = performance.now() + WARM_UP_MS * this.share;
    while (performance.now() < end) this.patch();
  }

  /** The mean, and not the median, so that collections and work done now and then are paid for. */
  turn(): Turn {
    const end = performance.now() + TURN_MS * this.share;
    const total: Turn = { alone: 0, withWrites: 0 };
    let count = 0;
    for (; performance.now() < end; count++) {
      const { alone, withWrites } = this.patch();
      total.alone += alone;
      total.withWrites += withWrites;
      this.times.push(alone);
    }
    return { alone: total.alone / count, withWrites: total.withWrites / count };
  }

  /** Throws if the clients got anything wrong. `needsBytes` keeps a slow system going until they are counted. */
  finish(needsBytes: boolean): Figures {
    const { system, simulation, stateOnly, withoutClients } = this;
    const { clients, movers } = simulation.scenario;
    const allocations: number[] = [];
    for (let i = 0; this.share === 1 && i < ALLOCATION_PATCHES; i++) this.patch(allocations);
    const withClients = this.memoryNow(system);
    const countedAt = this.settledAt + UNCOUNTED_PATCHES + COUNTED_PATCHES;
    if (needsBytes && this.patches < countedAt) {
      this.keepOnly(({ index }) => index < SAMPLED_CLIENTS || index % this.countedStride === 0);
      while (this.patches < countedAt) this.patch();
    }
    const counted = COUNTED_PATCHES * Math.ceil(clients / this.countedStride);
    const bytes = this.patches < countedAt ? Number.NaN : this.countedBytes / counted;
    const lastStep = this.patches;
    if (system.decoding?.accuracy.lagPatches) this.catchUp();
    system.verify?.();
    const limit = system.bytesPerTick ?? Infinity;
    assert.ok(this.largestFrame <= limit, `a client got ${this.largestFrame} bytes on a budget of ${limit}`);
    return {
      ...(system.decoding &&
        verify(this.newSimulation(), this.recording, system.decoding, this.settledAt, !!system.receive, lastStep)),
      clients,
      p99Ms: quantile(this.times, 0.99),
      bytes,
      bitsPerMover: (bytes * 8) / movers,
      largestFrame: this.largestFrame,
      framesOverBudget: this.framesOverBudget,
      // A patch with a collection in it says nothing about how much it allocated.
      allocatedPerPatch: quantile(allocations, 0.5) > 0 ? quantile(allocations, 0.5) : Number.NaN,
      memoryPerEntity: (withoutClients - stateOnly) / simulation.count,
      memoryPerClient: (withClients - withoutClients) / clients,
      memory: withClients - stateOnly,
      processMemory: withClients,
    };
  }

  /** Only the sampled clients stay for it. */
  private catchUp(): void {
    this.keepOnly(({ index }) => index < SAMPLED_CLIENTS);
    for (let i = 0, calm = 0; calm < MIN_RESTING_PATCHES; i++) {
      assert.ok(i < MAX_RESTING_PATCHES, `a client is still behind, ${i} patches after the game has stopped`);
      this.serve();
      calm = this.system.isBehind?.() ? 0 : calm + 1;
    }
  }

  private keepOnly(stays: (client: Connection) => boolean): void {
    for (const client of this.clients) if (!stays(client)) this.leave(client);
    this.clients = this.clients.filter(stays);
  }

  private memoryNow(system?: System): number {
    return this.share < 1 ? Number.NaN : retainedBytes() - this.recording.heldBytes - (system?.reservedBytes ?? 0);
  }

  private join(index: number, needsFullState: boolean): Connection {
    const recording = index < SAMPLED_CLIENTS ? this.recording : undefined;
    const client = new Connection(`c${this.connections++}`, index, recording, !!this.system.receive);
    this.system.join(client, index, needsFullState);
    return client;
  }

  private leave(leaver: Connection): void {
    // A room hears nothing from a client that has left.
    for (const [i, acks] of this.acksInFlight.entries()) this.acksInFlight[i] = acks.filter(([c]) => c !== leaver);
    this.system.leave?.(leaver);
  }

  private patch(allocations?: number[]): Turn {
    const { game, simulation } = this;
    let writing = 0;
    let serving = 0;
    this.patches++;
    for (let step = 0; step < simulation.stepsPerPatch; step++) {
      if (step === 1) serving += this.replaceClient(this.patches % simulation.scenario.clients);
      game.plan();
      const start = performance.now();
      game.write();
      writing += performance.now() - start;
    }
    serving += this.serve(allocations);
    return { alone: serving, withWrites: serving + writing };
  }

  private serve(allocations?: number[]): number {
    const { system } = this;
    const acks = this.acksInFlight.shift() ?? [];
    const heapBefore = allocations ? getHeapStatistics().used_heap_size : 0;
    const start = performance.now();
    for (const [client, message] of acks) system.receive?.(client, message);
    system.patch(this.clients);
    const ms = performance.now() - start;
    allocations?.push(getHeapStatistics().used_heap_size - heapBefore);
    this.account();
    return ms;
  }

  private replaceClient(index: number): number {
    const at = this.clients.findIndex((client) => client.index === index);
    if (at < 0) return 0;
    return timeOf(() => {
      this.leave(this.clients[at]);
      this.clients[at] = this.join(index, true);
    });
  }

  private account(): void {
    const sinceSettled = this.patches - this.settledAt;
    const isCounted = sinceSettled > UNCOUNTED_PATCHES && sinceSettled <= UNCOUNTED_PATCHES + COUNTED_PATCHES;
    const acks: Ack[] = [];
    for (const client of this.clients) {
      if (client.bytes > BUDGET) this.framesOverBudget++;
      if (sinceSettled > 0) this.largestFrame = Math.max(this.largestFrame, client.bytes);
      if (isCounted && client.index % this.countedStride === 0) this.countedBytes += client.bytes;
      client.bytes = 0;
      const message = client.acknowledger?.take();
      if (message) acks.push([client, message]);
    }
    this.acksInFlight.push(acks);
    this.recording.endPatch();
  }
}
