import { getHeapStatistics } from "node:v8";
import { BUDGET, SCENARIOS } from "./scenarios.js";
import { Simulation } from "./simulation.js";
import { quantile, retainedBytes } from "./statistics.js";
import { SYSTEMS } from "./systems/index.js";
import type { BenchClient } from "./systems/system.js";
import { readTrace } from "./trace.js";
import { type Findings, type Recording, verify } from "./verify.js";

export interface MeasureJob {
  scenario: string;
  system: string;
  /** Replaces the scenario's own number. */
  clients?: number;
  patches: number;
  trace: string | undefined;
}

export interface Measurement extends MeasureJob, Partial<Findings> {
  clients: number;
  medianMs: number;
  p99Ms: number;
  /** The median of each round, fastest first, if there were several. */
  roundsMs?: number[];
  /** Per client and patch. */
  bytes: number;
  bitsPerMover: number;
  largestFrame: number;
  framesOverBudget: number;
  allocatedPerPatch: number;
  memoryPerEntity: number;
  memoryPerClient: number;
  memory: number;
}

export function measure(job: MeasureJob): Measurement {
  const scenario = { ...SCENARIOS[job.scenario], ...(job.clients && { clients: job.clients }) };
  const tracks = scenario.usesTrace ? readTrace(job.trace as string) : [];
  const patches = Math.ceil(job.patches * (scenario.length ?? 1));
  const warmUp = Math.max(40, Math.ceil(patches / 2));
  const simulation = new Simulation(scenario, tracks);
  const start = SYSTEMS[job.system](simulation);
  const stateOnly = retainedBytes();
  const system = start();
  system.patch([]);
  const withoutClients = retainedBytes();

  const sampled = Math.min(scenario.clients, job.system === "broadcast" ? 1 : scenario.teleports ? 40 : 8);
  const recording: Recording = new Map(Array.from({ length: sampled }, (_, index) => [index, [[]]]));
  let patch = 0;
  let bytes = 0;
  let largestFrame = 0;
  let framesOverBudget = 0;
  let recordedBytes = 0;
  const sent: [Uint8Array[][], Uint8Array][] = [];
  const clients = Array.from({ length: scenario.clients }, (_, index): BenchClient => {
    const frames = recording.get(index);
    const raw = (frame: Uint8Array): void => {
      if (frames) sent.push([frames, frame]);
      if (frame.length > BUDGET) framesOverBudget++;
      bytes += frame.length;
      largestFrame = Math.max(largestFrame, frame.length);
    };
    return { sessionId: `e${index}`, state: 1, raw };
  });
  // Outside the timed part, and as text: a kept buffer would count as the system's memory.
  const kept: [Uint8Array[][], number, string][] = [];
  const record = (): void => {
    for (const [frames, frame] of sent.splice(0)) {
      kept.push([frames, patch, Buffer.from(frame).toString("latin1")]);
      recordedBytes += frame.length + 96;
    }
  };
  clients.forEach((client, index) => {
    system.join(client, index, index < sampled);
    record();
  });

  const times: number[] = [];
  const allocations: number[] = [];
  for (patch = 1; patch <= warmUp + patches; patch++) {
    if (patch === warmUp + 1) [bytes, largestFrame] = [0, 0];
    simulation.step();
    system.write();
    const heapBefore = getHeapStatistics().used_heap_size;
    const startedAt = performance.now();
    system.patch(clients);
    const time = performance.now() - startedAt;
    const allocated = getHeapStatistics().used_heap_size - heapBefore;
    record();
    if (patch <= warmUp) continue;
    times.push(time);
    // A patch with a collection in it says nothing about how much it allocated.
    if (allocated > 0) allocations.push(allocated);
  }
  const withClients = retainedBytes() - recordedBytes;
  system.verify?.();

  for (const frames of recording.values()) for (let i = 0; i < patch; i++) frames[i] = [];
  for (const [frames, at, text] of kept) frames[at].push(new Uint8Array(Buffer.from(text, "latin1")));
  const perClient = bytes / patches / scenario.clients;
  return {
    ...job,
    ...(system.decoding && verify(new Simulation(scenario, tracks), recording, system.decoding, warmUp)),
    clients: scenario.clients,
    medianMs: quantile(times, 0.5),
    p99Ms: quantile(times, 0.99),
    bytes: perClient,
    bitsPerMover: (perClient * 8) / scenario.movers,
    largestFrame,
    framesOverBudget,
    allocatedPerPatch: allocations.length > patches / 2 ? quantile(allocations, 0.5) : Number.NaN,
    memoryPerEntity: (withoutClients - stateOnly) / simulation.count,
    memoryPerClient: (withClients - withoutClients) / scenario.clients,
    memory: withClients - stateOnly,
  };
}
