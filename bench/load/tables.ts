import { printTable } from "../report.js";
import { PATCH_MS } from "../scenarios.js";
import { SCENARIO } from "./plan.js";
import type { Outcome } from "./step.js";

/** The share of a core that an estimate fills. The rest is for the slowest ticks. */
const USABLE_SHARE = 0.7;
const ESTIMATED_CORES = [8, 32];

function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** Per client and patch, its inputs included, beyond what the room costs without clients. */
function roomMicroseconds(row: Outcome): number {
  return (Math.max(row.roomCpuMs - row.emptyCpuMs, 0) * 1000) / row.clients;
}

function gatewayMicroseconds(row: Outcome): number {
  return row.transport === "gateway" ? (row.gatewayCpuMs * 1000) / row.clients : Number.NaN;
}

function isSameSetup(a: Outcome, b: Outcome): boolean {
  return a.system === b.system && a.transport === b.transport;
}

function printSteps(outcomes: readonly Outcome[]): void {
  const entities = SCENARIO.entities.toLocaleString("en-US");
  printTable(
    `One room of ${entities} entities, with ${outcomes[0].inputs} inputs a second from each client`,
    outcomes,
    [
      ["System", (row) => row.system],
      ["Transport", (row) => row.transport],
      ["Clients", (row) => row.clients],
      ["Held", (row) => (row.faults.length === 0 ? "yes" : `no: ${row.faults.join(", ")}`)],
      ["Patches per second", (row) => row.patchesPerSecond],
      ["Median ms", (row) => row.medianMs],
      ["p99 ms", (row) => row.p99Ms],
      ["Thread busy", (row) => percent(row.busyShare)],
      ["Inputs per second", (row) => row.inputsPerSecond],
      ["Seen", (row) => Math.round(row.seen)],
      ["Bytes per client", (row) => row.bytes],
    ],
  );
}

function printCpu(outcomes: readonly Outcome[]): void {
  const timesLess = (row: Outcome): number => {
    const stock = outcomes.find(
      (other) => isSameSetup(other, { ...row, transport: "ws" }) && other.clients === row.clients,
    );
    return stock && stock !== row ? stock.roomCpuMs / row.roomCpuMs : Number.NaN;
  };
  printTable("CPU time for each patch", outcomes, [
    ["System", (row) => row.system],
    ["Transport", (row) => row.transport],
    ["Clients", (row) => row.clients],
    ["Room's process, ms", (row) => row.roomCpuMs],
    ["Times less than ws", timesLess],
    ["Without clients, ms", (row) => row.emptyCpuMs],
    ["Room, µs per client", roomMicroseconds],
    ["Gateways, µs per client", gatewayMicroseconds],
  ]);
}

function printMostHeld(best: readonly Outcome[]): void {
  printTable("The most clients held, and the shares of their ticks' time", best, [
    ["System", (row) => row.system],
    ["Transport", (row) => row.transport],
    ["Clients", (row) => row.clients],
    ["p99 ms", (row) => row.p99Ms],
    ["Game", (row) => percent(row.gameShare)],
    ["Serializer", (row) => percent(1 - row.gameShare - row.socketShare)],
    ["Sockets", (row) => percent(row.socketShare)],
  ]);
}

/** The room has one core, gateways have the others, and the clients are on other machines. */
function printEstimate(best: readonly Outcome[]): void {
  const usable = USABLE_SHARE * PATCH_MS * 1000;
  const rows = best
    .filter(({ transport }) => transport === "gateway")
    .flatMap((row) =>
      ESTIMATED_CORES.map((cores) => ({
        system: row.system,
        cores,
        room: Math.floor((usable - row.emptyCpuMs * 1000) / roomMicroseconds(row)),
        gateways: Math.floor(((cores - 1) * usable) / gatewayMicroseconds(row)),
      })),
    );
  printTable(`An estimate from those costs per client, with each core ${percent(USABLE_SHARE)} busy`, rows, [
    ["System", (row) => row.system],
    ["Cores", (row) => row.cores],
    ["Clients in one room", (row) => Math.min(row.room, row.gateways)],
    ["The room's limit", (row) => row.room],
    ["The gateways' limit", (row) => row.gateways],
  ]);
}

/** Each setup's outcomes are in the order of their counts. */
export function printOutcomes(outcomes: readonly Outcome[]): void {
  const held = outcomes.filter(({ faults }) => faults.length === 0);
  const best = held.filter((row) => row === held.findLast((other) => isSameSetup(row, other)));
  printSteps(outcomes);
  printCpu(outcomes);
  printMostHeld(best);
  printEstimate(best);
}
