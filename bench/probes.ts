/** Measurements that one process makes by itself, with no turns against another. */
import { measureDecoding } from "./decode.js";
import { everywhereAgainstRoster, tinyRooms } from "./footprints.js";
import { GROWTH, measureGrowth } from "./growth/index.js";
import { secondLap } from "./laps.js";
import { nearAgainstFlatbush } from "./near.js";
import { bigArray } from "./stalls/changes.js";
import { firstJoin, joinStorm, oversizedFrame, patchOnlyJoins, spectator } from "./stalls/joins.js";

export type ProbeFigures = Record<string, number>;

export interface Probe {
  /** What `--scenario` can call it, besides its own name. */
  group: "decode" | "stalls" | "queries" | "growth" | "footprints";
  measure(trace: string | undefined): ProbeFigures;
  usesTrace?: boolean;
  needsNewestLine?: boolean;
}

function decoding(scenario: string): Probe {
  return { group: "decode", measure: (trace) => measureDecoding({ scenario, trace }) };
}

function stall(measure: () => ProbeFigures): Probe {
  return { group: "stalls", measure };
}

export const PROBES: Record<string, Probe> = {
  "decode-open-world": decoding("open-world"),
  "decode-traces": { ...decoding("traces"), usesTrace: true },
  "decode-crowd": decoding("crowd"),
  "decode-mmo": decoding("mmo"),
  near: { group: "queries", measure: () => nearAgainstFlatbush(15) },
  "near-wide": { group: "queries", measure: () => nearAgainstFlatbush(50) },
  "join-storm": stall(joinStorm),
  "first-join": stall(firstJoin),
  spectator: stall(spectator),
  "patch-only": { ...stall(patchOnlyJoins), needsNewestLine: true },
  "oversized-frame": stall(oversizedFrame),
  "big-array": stall(() => bigArray("compact")),
  "big-array-schema": stall(() => bigArray("schema")),

  "tiny-rooms": { group: "footprints", measure: tinyRooms },
  scoreboard: { group: "footprints", measure: everywhereAgainstRoster },
  "second-lap": stall(secondLap),
  ...Object.fromEntries(
    Object.entries(GROWTH).map(([name, growth]): [string, Probe] => [
      `growth-${name}`,
      { group: "growth", measure: () => measureGrowth(growth) },
    ]),
  ),
};
