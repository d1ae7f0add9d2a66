/** How smoothly, and how late, a client draws. All runs on a virtual clock, so the figures are the same on any machine. */

import { basename, resolve } from "node:path";
import { parseArgs } from "node:util";
import { readTrace } from "../trace.js";
import { NETWORKS } from "./links.js";
import { replay, runner, wanderer } from "./paths.js";
import { bestBuffer, predicted, rewindErrors } from "./rivals.js";
import { type Score, score } from "./score.js";
import { play, type Scene } from "./session.js";

const TIERS = [{ within: 15, every: 1 }, { within: 30, every: 2 }, { every: 4 }];
const TRACED_MOVERS = 8;
const LIMITS = { still: 0.005, deviation: 0.05, excess: 30, rewind: [0.05, 0.15] };

interface Row extends Omit<Scene, "seconds"> {
  name: string;
  /** Set where the limits apply: the time between its updates. */
  updateMs?: number;
}

function rowsOf(traces: readonly string[]): Row[] {
  const { jitter: network, datagrams } = NETWORKS;
  const near = { paths: [runner(10)], network };
  const far = { paths: [runner(40)], network, options: { tiers: TIERS } };
  const wanderers = [1, 2, 3, 4].map((seed) => wanderer(35, seed));
  const throng = Array.from({ length: 30 }, (_, seed) => wanderer(35, seed));
  const crowd = Array.from({ length: 24 }, (_, index) => runner(5 + 2 * index, index));
  return [
    { name: "runner, jitter", ...near, updateMs: 50 },
    { name: "runner, jitter, tier of 4", ...far, updateMs: 200 },
    ...Object.entries(NETWORKS).flatMap(([name, other]) =>
      other === network ? [] : { name: `runner, ${name}`, ...near, network: other },
    ),
    { name: "runner, datagrams, tier of 4", ...far, network: datagrams },
    { name: "runner, jitter, 144 frames", ...near, framesPerSecond: 144, updateMs: 50 },
    { name: "runner, jitter, 10 patches", ...near, patchMs: 100, updateMs: 100 },
    { name: "runner, jitter, 60 patches", ...near, patchMs: 1000 / 60, updateMs: 1000 / 60 },
    { name: "runner, jitter, 30 ticks", ...near, tickMs: 33 },
    { name: "runner, jitter, 10 ticks", ...near, tickMs: 100 },
    { name: "runner, jitter, clock 1% fast", ...near, drift: 0.01, updateMs: 50 },
    { name: "runner, jitter, clock 1% slow", ...near, drift: -0.01, updateMs: 50 },
    { name: "wanderers, jitter", paths: wanderers, network },
    { name: "wanderers, jitter, tiers", paths: wanderers, network, options: { tiers: TIERS } },
    { name: "crowd, jitter, budget", paths: crowd, network, options: { bytesPerTick: 24, radius: 60 } },
    { name: "crowd, datagrams, tiers", paths: crowd, network: datagrams, options: { tiers: TIERS } },
    { name: "wanderers, jitter, budget", paths: throng, network, options: { bytesPerTick: 26, radius: 60 } },
    ...traces.flatMap((file) => {
      const longest = readTrace(resolve(process.env.INIT_CWD ?? ".", file)).sort((a, b) => b.length - a.length);
      const paths = longest.slice(0, TRACED_MOVERS).map(replay);
      const [name] = basename(file).split(".");
      return [
        { name: `${name}, jitter`, paths, network },
        { name: `${name}, changing`, paths, network: NETWORKS.changing },
        { name: `${name}, jitter, tier of 4`, paths, network, options: { tiers: [{ every: 4 }] } },
      ];
    }),
  ];
}

const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
const cell = ({ still, deviation, lag }: Score): string =>
  `${percent(still)}, ${percent(deviation)}, ${lag.toFixed(0)} ms`;

/** Returns whether all is within the limits. */
export function measureDrawing(args: string[]): boolean {
  const { values } = parseArgs({
    args,
    options: {
      scenario: { type: "string" },
      trace: { type: "string", multiple: true, default: [] },
      only: { type: "string", default: "" },
      seconds: { type: "string", default: "120" },
      seed: { type: "string", default: "1" },
    },
  });
  const [seconds, seed] = [Number(values.seconds), Number(values.seed)];
  if (!(seconds >= 5) || !Number.isInteger(seed))
    throw new Error("--seconds starts at 5, and --seed is a whole number.");
  const misses: string[] = [];
  console.log("Each cell has the frames that stand still, the deviation of the speed, and the lag.\n");
  console.log("| Movers and link | `sample` | Best fixed buffer | `Predict` |\n| --- | --- | --- | --- |");
  for (const row of rowsOf(values.trace).filter(({ name }) => name.includes(values.only))) {
    const scene = { ...row, seconds, seed };
    const recording = play(scene);
    const ours = score(scene.paths, recording.frames);
    // A test room with inputs has 20 patches a second. Predict counts its delay from the first frame's arrival.
    const hasPredict = !row.patchMs && !row.tickMs && !row.drift && row.network.loss === undefined;
    const predict = hasPredict ? cell(predicted(scene, ours.lag - (recording.updates[0][0].at ?? 0))) : "";
    console.log(`| ${row.name} | ${cell(ours)} | ${cell(bestBuffer(scene, recording, ours))} | ${predict} |`);
    const excess = ours.lag - recording.longestDelay - (row.updateMs ?? Number.NaN);
    if (row.updateMs && !(ours.still < LIMITS.still && ours.deviation < LIMITS.deviation && excess <= LIMITS.excess))
      misses.push(row.name);
  }
  const paths = [runner(10), runner(40)];
  const errors = rewindErrors({ paths, network: NETWORKS.jitter, options: { tiers: TIERS }, seconds, seed });
  console.log(`\nFrom the rewound position: ${errors[0].toFixed(3)} m near, ${errors[1].toFixed(3)} m on a tier of 4.`);
  if (errors.some((error, index) => !(error <= LIMITS.rewind[index]))) misses.push("rewind");
  if (misses.length > 0) console.log(`Beyond the limits: ${misses.join("; ")}.`);
  return misses.length === 0;
}
