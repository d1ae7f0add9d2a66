/** The option `lineOfSight.test`: the game's own rays, each asked once for all who look from the same target. */

import type { HostObject } from "../../colyseus/schema/instances.js";
import { Place } from "../../model/entity-table.js";
import type { World } from "../../model/world.js";
import { CellRecord } from "../../spatial/cells.js";
import { prefetchAll } from "../../tables/prefetch.js";
import type { Viewpoint } from "../../viewers/focus.js";
import type { RayTest } from "../../viewers/settings.js";
import type { Candidates } from "./candidates.js";

const GOLDEN_RATIO = 0x9e3779b1 | 0;
const MIN_CELLS = 64;
const TIME_MASK = 0x3fffffff;

/** One target's latest answers: a hash table of a key that is not 0, and twice the time of asking plus the answer. */
class Answers {
  cells = new Int32Array(MIN_CELLS);
  count = 0;
  /** The time of the last `reserve`. */
  private usedAt = -1;

  find(key: number): number {
    const { cells } = this;
    const wrap = cells.length - 2;
    let at = (Math.imul(key, GOLDEN_RATIO) >>> Math.clz32(wrap)) & wrap;
    while (cells[at] !== 0 && cells[at] !== key) at = (at + 2) & wrap;
    return at;
  }

  /** Makes room for this many more, and drops what is too old on the way. */
  reserve(more: number, now: number, every: number): void {
    const { cells } = this;
    if (ageOf(this.usedAt << 1, now) >= every) {
      cells.fill(0);
      this.count = 0;
    } else if (more > 1) prefetchAll(cells, cells.length);
    this.usedAt = now;
    if (8 * (this.count + more) <= 3 * cells.length) return;
    const holds = (at: number): boolean => cells[at] !== 0 && ageOf(cells[at | 1], now) < every;
    this.count = 0;
    for (let at = 0; at < cells.length; at += 2) this.count += +holds(at);
    this.cells = new Int32Array(Math.max(MIN_CELLS, 2 << (32 - Math.clz32(2 * (this.count + more)))));
    for (let at = 0; at < cells.length; at += 2) {
      if (!holds(at)) continue;
      const to = this.find(cells[at]);
      this.cells[to] = cells[at];
      this.cells[to | 1] = cells[at | 1];
    }
  }
}

function ageOf(answer: number, now: number): number {
  return (now - (answer >> 1)) & TIME_MASK;
}

/** Reads like the entity, apart from its position. Inheriting from it would make V8 slow down the game's own object. */
class StandIn implements ProxyHandler<object> {
  constructor(
    /** By axis. Empty for one whose path does not lead through this object. */
    private readonly paths: readonly string[][],
    private readonly place: readonly number[],
    private readonly depth: number,
  ) {}

  get(object: HostObject, key: string | symbol): unknown {
    const { paths, place, depth } = this;
    let axis = 0;
    while (axis < paths.length && paths[axis][depth] !== key) axis++;
    if (axis === paths.length) return object[key];
    if (paths[axis].length === depth + 1) return place[axis];
    const inner = paths.map((path) => (path[depth] === key ? path : []));
    return new Proxy(object[key] ?? {}, new StandIn(inner, place, depth + 1));
  }
}

export class Rays {
  /** By collection: its `position`, split into names. */
  private readonly paths = new Map<object, readonly string[][]>();
  private readonly byTarget = new WeakMap<object, Answers>();

  constructor(
    private readonly world: World,
    private readonly option: RayTest,
  ) {}

  judge(candidates: Candidates, { target }: Viewpoint): void {
    const { table, journals, tick } = this.world;
    const { rows, asked, askedCount } = candidates;
    const { every } = this.option;
    // A join looks between two patches, and the game may move things before the second.
    const now = (every === 1 ? journals.capture : tick) & TIME_MASK;
    let answers = this.byTarget.get(target);
    if (!answers) {
      answers = new Answers();
      this.byTarget.set(target, answers);
    }
    answers.reserve(askedCount, now, every);
    for (let i = 0; i < askedCount; i++) {
      const slot = rows[asked[i]] >= 0 ? rows[asked[i]] : this.occupantOf(candidates);
      const key = slot >= 0 ? (table.serials[slot] & TIME_MASK) + 1 : keyOfPlace(candidates);
      const at = answers.find(key);
      const { cells } = answers;
      if (cells[at] === 0 || ageOf(cells[at | 1], now) >= every) {
        const passes = this.ask(target, slot >= 0 ? table.instances[slot] : this.standInFor(candidates));
        answers.count += +(cells[at] === 0);
        cells[at] = key;
        cells[at | 1] = (now << 1) | +passes;
      }
      candidates.answerEither(asked[i], (cells[at | 1] & 1) === 1);
    }
  }

  private ask(target: object, entity: HostObject): boolean {
    try {
      return atOnce(this.option.test(target, entity));
    } catch (cause) {
      this.world.reporter.once("the lineOfSight.test function threw, so that line counts as blocked.", cause);
      return false;
    }
  }

  /** For a lone candidate: the slot of the entity that the ray goes to, or -1 if that is not at the place. */
  private occupantOf({ subject, store: { coordinates } }: Candidates): number {
    if (subject < 0) return -1;
    const { places, layouts } = this.world.table;
    const { position, parent } = layouts[subject].settings;
    const at = subject * Place.Stride;
    const isThere =
      places[at] === coordinates[CellRecord.X] &&
      places[at + Place.Y] === coordinates[CellRecord.Y] &&
      places[at + Place.Z] === coordinates[CellRecord.Z];
    // Only paths say which of its fields a stand-in would have to replace.
    return isThere || position.length === 0 || parent ? subject : -1;
  }

  private standInFor({ subject, instance, store: { coordinates } }: Candidates): HostObject {
    if (subject < 0) return instance;
    const { instances, layouts } = this.world.table;
    const { settings } = layouts[subject];
    const paths = this.paths.get(settings) ?? settings.position.map((path) => path.split("."));
    this.paths.set(settings, paths);
    const place = [coordinates[CellRecord.X], coordinates[CellRecord.Y], coordinates[CellRecord.Z]];
    return new Proxy(instances[subject] as object, new StandIn(paths, place, 0));
  }
}

/** A promise is truthy, and would reveal everything. */
export function atOnce(answer: unknown): boolean {
  if (typeof answer === "object" && answer instanceof Promise) {
    throw new TypeError("It returned a promise. It must answer at once, without async.");
  }
  return !!answer;
}

/** Negative, so that it is no entity's. */
function keyOfPlace({ subject, store: { slots: words } }: Candidates): number {
  let key = subject;
  for (let i = 0; i < CellRecord.Size; i++) key = Math.imul(key ^ (key >>> 15) ^ words[i], GOLDEN_RATIO);
  return (key >> 1) | (1 << 31);
}
