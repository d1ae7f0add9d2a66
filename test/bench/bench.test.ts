import assert from "node:assert/strict";
import { compare, selectRuns, worstFirst } from "../../bench/against.js";
import { readArguments } from "../../bench/arguments.js";
import { groupRuns, judge, selectRows } from "../../bench/check.js";
import { Failure } from "../../bench/child.js";
import { Connection } from "../../bench/connection.js";
import { Recording } from "../../bench/recording.js";
import { commitOf } from "../../bench/revisions.js";
import { Simulation } from "../../bench/simulation.js";
import { medianRatio } from "../../bench/statistics.js";
import { SYSTEMS } from "../../bench/systems/index.js";
import { TARGETS } from "../../bench/targets.js";
import { isScenario, SURVEY, scenarioOf } from "../../bench/traits.js";
import { labelOf } from "../../bench/turns.js";
import { verify } from "../../bench/verify/index.js";

const PATCHES = 14;

/** Plays a scenario in miniature and checks one client. `spoil` changes the server's state behind the game's back. */
function play(name, changes = {}, spoil = () => {}) {
  const scenario = { ...scenarioOf(name), entities: 60, movers: 30, clients: 4, side: 120, ...changes };
  const { game, start } = SYSTEMS.interest.setUp(new Simulation(scenario));
  const system = start();
  const recording = new Recording();
  const client = new Connection("sampled", 0, recording);
  system.patch([]);
  system.join(client, 0, true);
  recording.endPatch();
  for (let patch = 1; patch <= PATCHES; patch++) {
    game.plan();
    game.write();
    if (patch === PATCHES) spoil(game.state, game.entities);
    system.patch([client]);
    recording.endPatch();
  }
  return verify(new Simulation(scenario), recording, system.decoding, 10, false);
}

describe("the benchmark's check against brute force", () => {
  const passing = {
    bullets: { bullets: { perPatch: 5, speed: 2, life: 4 } },
    "visible+walls+cone+sizes+tiers": {},
    "array+everywhere": { turnover: 0.05 },
    "shared+groups+walls": {},
    "fast+remember": {},
    "walls+rays": {},
    "ignores+when-hidden": {},
    limit: { limit: 5 },
    "mmo+mirror": {},
    "party+pin-rate": {},
    layers: { layers: 3 },
    rts: { army: { units: 5, side: 60 } },
    teams: { army: { units: 5, side: 60 } },
    box: {},
    mmo: {},
    log: {},
  };
  for (const [name, changes] of Object.entries(passing)) {
    it(`passes ${name}`, () => assert.ok(play(name, changes).seen > 1));
  }

  const everyone = { side: 30 };
  const spoiled = [
    ["small", /lacks entity 40/, (state) => state.entities.delete("e40")],
    ["small", /wrong numbers for entity 3/, (_, entities) => Object.assign(entities[3], { x: entities[3].x + 0.1 })],
    ["mmo", /stats\.stat2 is -1/, (_, entities) => Object.assign(entities[5].stats, { stat2: -1 })],
    ["mmo", /inventory has 19 items/, (_, entities) => entities[0].inventory.pop()],
    ["mmo", /target is not/, (_, entities) => Object.assign(entities[5], { target: entities[5] })],
    ["everywhere", /wrong hp for player 2/, (_, entities) => Object.assign(entities[2], { hp: 101 })],
    ["roster", /roster has 199 items/, (state) => state.roster.delete("p7")],
    ["log", /log\.3\.name is other/, (state) => Object.assign(state.log[3], { name: "other" })],
  ];
  for (const [name, error, spoil] of spoiled) {
    it(`fails ${name} with ${error}`, () => assert.throws(() => play(name, everyone, spoil), error));
  }
});

describe("the benchmark's targets", () => {
  const rowsFor = (...args) => selectRows(readArguments(["--check", ...args]));

  it("have names of their own, and runs that exist", () => {
    assert.equal(new Set(TARGETS.map(([name]) => name)).size, TARGETS.length);
    for (const { scenario, system } of groupRuns(TARGETS).flat()) assert.ok(isScenario(scenario) && SYSTEMS[system]);
  });

  it("make each run once, beside those it is compared with", () => {
    const groups = groupRuns(rowsFor("--row", "open-world,crowd,large")).map((runs) => runs.map(labelOf).sort());
    assert.deepEqual(groups, [
      ["crowd/interest", "crowd/stateview"],
      ["large/interest", "open-world/interest", "open-world/stateview"],
    ]);
  });

  it("are selected by their subject", () => {
    const names = rowsFor("--scenario", "tiers+traces").map(([name]) => name);
    assert.deepEqual(names, ["traces+tiers", "traces+tiers-cost", "tiers-bytes"]);
    const cells = rowsFor("--matrix", "--scenario", "mmo+walls,flat+plain+usual").map(([name]) => name);
    assert.deepEqual(cells, ["open-world", "mmo+walls", "mmo+walls+rays", "small+mmo+walls", "small+mmo+walls+rays"]);
    assert.throws(() => rowsFor("--scenario", "coder"), /no row/);
  });

  it("hold, fall short, or fall short with the reason why a process failed", () => {
    const [row] = rowsFor("--row", "open-world");
    const taking = (...times) => ({ turns: times.map((alone) => ({ alone })) });
    const verdict = (ours) =>
      judge(row, {
        runs: new Map([
          ["open-world/interest", ours],
          ["open-world/stateview", taking(10, 20, 10)],
        ]),
      });
    assert.equal(verdict(taking(2, 4, 9)).outcome, "holds");
    assert.equal(verdict(taking(2, 4.5, 9)).outcome, "within noise");
    assert.equal(verdict(taking(2, 8, 9)).outcome, "SHORT");
    const { outcome, detail } = verdict(new Failure("out of memory"));
    assert.deepEqual([outcome, detail], ["SHORT", "out of memory"]);
  });

  it("compare turn with turn", () => assert.equal(medianRatio([10, 40, 30], [1, 4, 30]), 10));

  it("refuse bad arguments by name", () => {
    assert.throws(() => readArguments(["--turns", "0"]), /--turns is "0"/);
    assert.throws(() => readArguments(["--scenario", "small,"]), /--scenario "" is unknown/);
    assert.throws(() => readArguments(["--line", "0.15"]), /--line "0.15" is unknown/);
  });
});

describe("the benchmark against a revision", () => {
  const select = (...args) => selectRuns(readArguments(["--against", "HEAD", ...args]));

  it("runs the plugin on every scenario, or says why not", () => {
    const { groups, skipped } = select();
    const covered = [...groups.flat().map(labelOf), ...skipped].map((label) => label.split("/")[0]);
    assert.deepEqual(new Set(covered), new Set(Object.keys(SURVEY)));
    assert.ok(skipped.includes("coder/interest needs --trace FILE"));
    assert.deepEqual(select("--scenario", "small").groups, [[{ scenario: "small", system: "interest" }]]);
  });

  it("allows 15% more time, and lists failures and then the slowest first", () => {
    const versus = (name, ours) => compare(name, "server", [ours, [100]]);
    const all = [versus("a", [50]), versus("b", [116]), versus("c", new Failure("it ended")), versus("d", [115])];
    assert.deepEqual(
      worstFirst(all).map(({ subject, outcome, ratio, reason }) => [subject, outcome, ratio ?? reason]),
      [
        ["c", "FAILED", "working tree: it ended"],
        ["b", "SLOWER", 1.16],
        ["d", "holds", 1.15],
        ["a", "holds", 0.5],
      ],
    );
  });

  it("refuses what it cannot compare", () => {
    assert.throws(() => commitOf("no such revision"), /"no such revision" is unknown to git/);
    assert.throws(() => select("--scenario", "stalls"), /"stalls" takes no turns/);
    assert.throws(() => select("--system", "stateview"), /is not selected/);
    assert.throws(() => select("--scenario", "traces"), /needs --trace FILE/);
    assert.throws(() => select("--row", "small"), /--against has no rows/);
  });
});
