/** What `--check` holds the plugin to. */
import {
  fewerBytes,
  lessTime,
  memory,
  memoryAgainstStateView,
  memoryInHeap,
  probed,
  type Row,
  timeAgainst,
} from "./rows.js";

/** Work that should follow a small change gets a twenty-fifth of a patch. */
const SMALL_CHANGE = { atMost: 2 };
/** What one client may add, in a room of 100,000 entities: a tenth of a patch. */
const ONE_CLIENT = { atMost: 5 };

export const TARGETS: Row[] = [
  ["open-world", lessTime("open-world"), { atLeast: 18, aim: 35 }],
  ["open-world-writes", lessTime("open-world", "withWrites"), { atLeast: 10, aim: 20 }],
  ["stock-wire", lessTime("open-world/interest-schema"), { atLeast: 10, aim: 20 }],
  ["traces", lessTime("traces"), { atLeast: 12, aim: 21 }],
  ["tiers", lessTime("traces/interest-tiers"), { atLeast: 9, aim: 18 }],
  ["crowd", lessTime("crowd"), { atLeast: 10, aim: 30 }],
  ["crowd-250", lessTime("crowd/interest-budget-250"), { atLeast: 4, aim: 10 }],
  ["small", lessTime("small"), { atLeast: 4, aim: 8 }],
  ["bullets", lessTime("bullets"), { atLeast: 20, aim: 40 }],
  ["teleports", lessTime("teleports"), { atLeast: 12, aim: 25 }],
  ["everything", lessTime("everything"), { atLeast: 4, aim: 10 }],
  ["instances", lessTime("instances"), { atLeast: 2, aim: 5 }],
  ["rts", lessTime("rts"), { atLeast: 1.5, aim: 5 }],
  ["mmo", lessTime("mmo"), { atLeast: 20, aim: 50 }],
  ["mmo-crowd", lessTime("mmo-crowd"), { atLeast: 5, aim: 15 }],
  ["anim", lessTime("anim"), { atLeast: 12, aim: 25 }],
  ["roster", lessTime("roster"), { atLeast: 12, aim: 25 }],
  ["log", lessTime("log"), { atLeast: 12, aim: 25 }],
  ["tiles", lessTime("tiles"), { atLeast: 12, aim: 25 }],

  ["loose-budget", timeAgainst("open-world/interest-loose-budget"), { atMost: 1.3 }],
  ["dormant", timeAgainst("dormant"), { atMost: 1.3 }],
  ["sizes", timeAgainst("sizes"), { atMost: 1.4 }],
  ["layers", timeAgainst("layers"), { atMost: 1.4 }],
  ["joins", timeAgainst("joins"), { atMost: 1.6 }],
  ["position", timeAgainst("open-world/interest-position"), { atMost: 1.6 }],
  ["datagrams", timeAgainst("open-world/interest-datagrams"), { atMost: 3 }],
  ["hooks", timeAgainst("open-world/interest-hooks"), { atMost: 1.3 }],
  ["box", timeAgainst("box"), { atMost: 1.3 }],
  ["own-radius", timeAgainst("open-world/interest-own-radius"), { atMost: 1.3 }],
  ["teams", timeAgainst("teams", "duel"), { atMost: 1.5 }],
  ["large", timeAgainst("large"), { atMost: 13 }],

  ["open-world-bytes", fewerBytes("open-world"), { atLeast: 12 }],
  ["traces-bytes", fewerBytes("traces"), { atLeast: 8 }],
  ["tiers-bytes", fewerBytes("traces/interest-tiers"), { atLeast: 11 }],
  ["lossless-bytes", fewerBytes("traces/interest-lossless"), { atLeast: 2.6 }],
  ["mmo-bytes", fewerBytes("mmo"), { atLeast: 5.5 }],
  ["second-lap", probed("second-lap", "share", "x the first lap's bytes"), { atMost: 0.1 }],

  ["open-world-memory", memory("open-world"), { atMost: 20 }],
  ["mmo-memory", memoryAgainstStateView("mmo"), { atMost: 2.5 }],
  ["mmo-crowd-heap", memoryInHeap("mmo-crowd", 256), { atMost: 256 }],

  ...["decode-open-world", "decode-traces", "decode-crowd", "decode-mmo"].flatMap((probe): Row[] => [
    [probe, probed(probe, "ratio", "x the stock decoder's time"), { atMost: 1.2 }],
    [`${probe}-interest-of`, probed(probe, "ratioWithInterestOf", "x the stock decoder's time"), { atMost: 1.2 }],
  ]),

  ["near", probed("near", "ratio", "x less time than flatbush"), { atLeast: 1 }],
  ["near-wide", probed("near-wide", "ratio", "x less time than flatbush"), { atLeast: 1 }],

  ["join-storm", probed("join-storm", "worstPatchMs", "ms for the worst patch"), { atMost: 1000 }],
  ["first-join", probed("first-join", "extraMs", "ms more than a later join"), ONE_CLIENT],
  ["spectator", probed("spectator", "extraMs", "ms more in a patch"), ONE_CLIENT],
  ["patch-only", probed("patch-only", "ratio", "x the time of a join without"), { atMost: 2 }],
  ["oversized-frame", probed("oversized-frame", "retainedMb", "MB retained"), { atMost: 8 }],
  ["big-array-server", probed("big-array", "serverMs", "ms"), SMALL_CHANGE],
  ["big-array-client", probed("big-array", "clientMs", "ms"), SMALL_CHANGE],
  ["big-array-schema-server", probed("big-array-schema", "serverMs", "ms"), SMALL_CHANGE],
  ["big-array-schema-client", probed("big-array-schema", "clientMs", "ms"), SMALL_CHANGE],
  ["filtered-array", probed("filtered-array", "serverMs", "ms"), SMALL_CHANGE],
  ["referrers", probed("referrers", "serverMs", "ms"), SMALL_CHANGE],
];
