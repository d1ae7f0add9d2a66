import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { readFileSync } from "node:fs";

/** Linux counts a process's times in hundredths of a second. */
const CLOCK_TICK_MS = 10;

/** User and system time of all this process's threads. */
export function ownCpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

export function cpuMsOf({ pid }: ChildProcess): number {
  if (process.platform !== "linux") return Number.NaN;
  // The name in front may hold spaces.
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) * CLOCK_TICK_MS;
}

/** Returns a function that gives the CPU time of the gateways started from now on. It is known on Linux only. */
export function watchGateways(): () => number {
  const children: ChildProcess[] = [];
  subscribe("child_process", (message) => children.push((message as { process: ChildProcess }).process));
  return () => children.filter(({ connected }) => connected).reduce((sum, child) => sum + cpuMsOf(child), 0);
}
