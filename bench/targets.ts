/** What `--check` holds the plugin to. */
import { GROWTH } from "./growth/index.js";
import { CELLS, rowsOf } from "./matrix.js";
import {
  atLeast,
  atMost,
  type Bound,
  bytesAgainst,
  fewerBytes,
  lessTime,
  memory,
  memoryAgainstStateView,
  memoryInHeap,
  probed,
  type Row,
  timeAgainst,
} from "./rows.js";
import { EVERYTHING } from "./traits.js";

/** Work that should follow a small change gets a twenty-fifth of a patch. */
const SMALL_CHANGE = atMost(2);
/** What one client may add, in a room of 100,000 entities: a tenth of a patch. */
const ONE_CLIENT = atMost(5);

/** A larger room misses the cache more often. Work that grows with the square would show as 10 and as 100. */
const UNCHANGED = atMost(3, 1.5);
const TENFOLD = atMost(25, 12);

const aimAbove = (aim: number): Bound => atLeast(undefined, aim);
const aimBelow = (aim: number): Bound => atMost(undefined, aim);

export const TARGETS: Row[] = [
  ...rowsOf(CELLS),
  ["open-world-writes", lessTime("open-world", "withWrites"), aimAbove(20)],
  ["crowd", lessTime("crowd"), aimAbove(30)],
  ["crowd-250", lessTime("crowd+budget-250"), aimAbove(10)],
  ["everything", lessTime(EVERYTHING), aimAbove(10)],
  ["instances", lessTime("instances"), aimAbove(5)],
  ["rts", lessTime("rts"), aimAbove(5)],
  ["mmo-crowd", lessTime("crowd-200+mmo"), aimAbove(15)],
  ...["roster", "log", "tiles"].map((name): Row => [name, lessTime(name), aimAbove(25)]),

  ...Object.entries({
    "budget-loose": 1.3,
    dormant: 1.3,
    sizes: 1.4,
    layers: 1.4,
    joins: 1.6,
    position: 1.6,
    hooks: 1.3,
    "own-radius": 1.3,
    large: 13,
  }).map(([name, aim]): Row => [name, timeAgainst(name), aimBelow(aim)]),
  ["mixed", timeAgainst("mixed", "stock"), { ...atMost(1), noise: 0.05 }],
  ["mixed-mmo", timeAgainst("mmo+mixed", "mmo+stock"), { ...atMost(1), noise: 0.05 }],
  ["box-cost", timeAgainst("box"), aimBelow(1.3)],
  ["limit-bytes", bytesAgainst("crowd-2000+limit-100", "crowd-2000"), atMost(0.1)],
  ["limit-time", timeAgainst("crowd-2000+limit-100", "crowd-2000"), atMost(1, 0.2)],
  ["auto", timeAgainst("open-world", "compact"), atMost(1.05)],
  ["teams", timeAgainst("teams", "duel"), aimBelow(1.5)],

  ["open-world-bytes", fewerBytes("open-world"), atLeast(12)],
  ["traces-bytes", fewerBytes("traces"), atLeast(8)],
  ["tiers-bytes", fewerBytes("traces+tiers"), atLeast(11)],
  ["lossless-bytes", fewerBytes("traces+lossless"), atLeast(2.6)],
  ["mmo-bytes", fewerBytes("mmo"), atLeast(5.5)],
  ["second-lap", probed("second-lap", "share", "x the first lap's bytes"), atMost(0.1)],

  ["open-world-memory", memory("open-world"), atMost(20)],
  ["mmo-memory", memoryAgainstStateView("mmo"), atMost(2.5)],
  ["tiny-memory", probed("tiny-rooms", "kilobytes", "kB for each room"), aimBelow(150)],
  ["scoreboard-time", probed("scoreboard", "time", "x the time of a global roster"), atMost(3)],
  ["scoreboard-memory", probed("scoreboard", "memory", "x the memory of a global roster"), atMost(5)],
  ["mmo-crowd-heap", memoryInHeap("crowd-200+mmo", 256), atMost(256)],

  ...["decode-open-world", "decode-traces", "decode-crowd", "decode-mmo"].flatMap((probe): Row[] => [
    [probe, probed(probe, "ratio", "x the stock decoder's time"), aimBelow(1.2)],
    [`${probe}-interest-of`, probed(probe, "ratioWithInterestOf", "x the stock decoder's time"), aimBelow(1.2)],
  ]),

  ["near", probed("near", "ratio", "x less time than flatbush"), aimAbove(1)],
  ["near-wide", probed("near-wide", "ratio", "x less time than flatbush"), aimAbove(1)],

  ["join-storm", probed("join-storm", "worstPatchMs", "ms for the worst patch"), atMost(1000)],
  ["first-join", probed("first-join", "extraMs", "ms more than a later join"), ONE_CLIENT],
  ["spectator", probed("spectator", "extraMs", "ms more in a patch"), ONE_CLIENT],
  ["patch-only", probed("patch-only", "ratio", "x the time of a join without"), atMost(2)],
  ["oversized-frame", probed("oversized-frame", "retainedMb", "MB retained"), atMost(8)],
  ["big-array-server", probed("big-array", "serverMs", "ms"), SMALL_CHANGE],
  ["big-array-client", probed("big-array", "clientMs", "ms"), SMALL_CHANGE],
  ["big-array-schema-server", probed("big-array-schema", "serverMs", "ms"), SMALL_CHANGE],
  ["big-array-schema-client", probed("big-array-schema", "clientMs", "ms"), SMALL_CHANGE],

  ...Object.entries(GROWTH).map(([name, { isProportional }]): Row => {
    const probe = `growth-${name}`;
    return [probe, probed(probe, "ratio", "x the time at a tenth of the size"), isProportional ? TENFOLD : UNCHANGED];
  }),
];
