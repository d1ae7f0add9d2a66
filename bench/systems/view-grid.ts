import { type Host, schema } from "../classes.js";
import { HYSTERESIS, MAX_SIZE, radiiOf } from "../scenarios.js";
import { type Gaze, gazeFor, isVisible } from "../sight.js";
import type { Simulation } from "../simulation.js";
import type { Entity, World } from "../state.js";

/** Clients with the same targets share the search. Each has a view of its own, as private data needs. */
interface Watcher {
  targets: number[];
  /** They are in each view from the start, and not in `known`. */
  pinned: number[];
  views: Host[];
  known: number[];
  /** With sight rules: the patch in which each known entity was last in sight. */
  sightedAt: number[];
}

const SPAN = 2048;
const NO_SLOTS: number[] = [];
const NEIGHBOURS = [-SPAN, 0, SPAN].flatMap((column) => [column - 1, column, column + 1]);

/** The spatial work that StateView leaves to its user, done well: an incremental grid, typed arrays, no allocation. */
export class ViewGrid {
  /** By their first target, and by view. */
  private readonly watchers = new Map<number, Watcher>();
  private readonly watcherOf = new Map<Host, Watcher>();
  private readonly cells = new Map<number, number[]>();
  private readonly cellOf: Int32Array;
  /** Marks the entities that the client at hand knows. */
  private readonly stamps: Int32Array;
  private readonly bornAt: Int32Array;
  /** The `sightedAt` of the army at hand, by slot. */
  private readonly sightings: Int32Array;
  /** Against a limit: the entities in range of the client at hand, their scores, and a copy of those to sort. */
  private readonly candidates: Int32Array;
  private readonly scores: Float64Array;
  private readonly ranked: Float64Array;
  private readonly entities: readonly Entity[];
  private readonly radius: number;
  private readonly forgetRadius: number;
  private readonly cellSize: number;
  private readonly gaze: Gaze | undefined;
  private stamp = 0;
  private patch = 0;

  constructor(
    private readonly simulation: Simulation,
    world: World,
  ) {
    this.entities = world.entities;
    const { scenario, count } = simulation;
    ({ radius: this.radius, forgetRadius: this.forgetRadius } = radiiOf(scenario));
    const { army, squad, box, hasSizes } = scenario;
    const reach = box ? Math.max(box.width, box.height) / 2 : army || squad ? this.forgetRadius : this.radius;
    this.cellSize = reach + (hasSizes ? MAX_SIZE : 0);
    this.scores = new Float64Array(count);
    this.ranked = new Float64Array(count);
    this.candidates = new Int32Array(count);
    this.gaze = gazeFor(scenario, world);
    this.cellOf = new Int32Array(count).fill(-1);
    this.stamps = new Int32Array(count);
    this.bornAt = new Int32Array(count);
    this.sightings = new Int32Array(count);
    this.file(0, count);
  }

  /** Returns a new view for that client. */
  watch(client: number): Host {
    const view = new schema.StateView();
    const targets = this.simulation.targetsOf(client);
    const pinned = this.simulation.partyOf(client);
    const watcher = this.watchers.get(targets[0]) ?? { targets, pinned, views: [], known: [], sightedAt: [] };
    this.watchers.set(targets[0], watcher);
    this.watcherOf.set(view, watcher);
    watcher.views.push(view);
    for (const i of [...watcher.known, ...watcher.pinned]) view.add(this.entities[i]);
    return view;
  }

  unwatch(view: Host): void {
    const { views, targets } = this.watcherOf.get(view) as Watcher;
    views.splice(views.indexOf(view), 1);
    if (views.length === 0) this.watchers.delete(targets[0]);
    this.watcherOf.delete(view);
    view.dispose?.();
  }

  update(): void {
    const { scenario, firstBullet, count, born } = this.simulation;
    this.patch++;
    for (const slot of born) this.bornAt[slot] = this.patch;
    this.file(0, scenario.movers);
    this.file(firstBullet, count);
    if (scenario.turnover) for (const slot of born) this.file(slot, slot + 1);
    for (const watcher of this.watchers.values()) {
      if (watcher.targets.length > 1) this.updateArmy(watcher);
      else if (scenario.limit) this.updateNearest(watcher, scenario.limit);
      else this.updateSingle(watcher);
    }
  }

  private file(from: number, to: number): void {
    const { x, y, layer } = this.simulation;
    for (let i = from; i < to; i++) {
      const column = Math.floor(x[i] / this.cellSize) + SPAN / 2;
      const key = (layer[i] * SPAN + column) * SPAN + Math.floor(y[i] / this.cellSize) + SPAN / 2;
      if (key === this.cellOf[i]) continue;
      const old = this.cells.get(this.cellOf[i]);
      if (old) {
        old[old.indexOf(i)] = old[old.length - 1];
        old.pop();
      }
      if (!this.cells.has(key)) this.cells.set(key, []);
      this.cells.get(key)?.push(i);
      this.cellOf[i] = key;
    }
  }

  private updateSingle({ targets, pinned, views, known, sightedAt }: Watcher): void {
    const { x, y, size, hp } = this.simulation;
    const { hides, box } = this.simulation.scenario;
    const { stamps, bornAt, entities, patch, radius, forgetRadius } = this;
    const stamp = ++this.stamp;
    const own = targets[0];
    const ownX = x[own];
    const ownY = y[own];
    const gaze = this.gaze?.from(this.simulation, own);
    const isWithin = (i: number, reach: number): boolean =>
      box
        ? Math.max(Math.abs(x[i] - ownX) / box.width, Math.abs(y[i] - ownY) / box.height) * 2 * radius <= reach
        : (x[i] - ownX) ** 2 + (y[i] - ownY) ** 2 <= (reach + size[i]) ** 2;
    for (const i of pinned) stamps[i] = stamp;
    let kept = 0;
    for (let at = 0; at < known.length; at++) {
      const i = known[at];
      // The slot's former entity was deleted, which took it out of every view.
      if (bornAt[i] === patch) continue;
      let stays = isWithin(i, forgetRadius);
      if (stays && hides && i !== own) stays = isVisible(hp[i]);
      if (stays && gaze && i !== own) {
        const linger = gaze.lingerOf(i, x[i], y[i], size[i]);
        sightedAt[kept] = linger < 0 ? patch : sightedAt[at];
        stays = linger < 0 || patch - sightedAt[kept] <= linger;
      }
      if (stays) {
        stamps[i] = stamp;
        known[kept++] = i;
      } else {
        for (const view of views) view.remove(entities[i]);
      }
    }
    known.length = kept;
    for (const offset of NEIGHBOURS) {
      const cell = this.cells.get(this.cellOf[own] + offset);
      if (!cell) continue;
      for (const i of cell) {
        if (stamps[i] === stamp || !isWithin(i, radius)) continue;
        if (i !== own && ((hides && !isVisible(hp[i])) || (gaze && !gaze.reaches(i, x[i], y[i], size[i])))) continue;
        if (gaze) sightedAt[known.length] = patch;
        known.push(i);
        for (const view of views) view.add(entities[i]);
      }
    }
  }

  /** For a limit without other rules. The client's own entity has a score of 0, and comes on top. */
  private updateNearest({ targets: [own], views, known }: Watcher, limit: number): void {
    const { x, y } = this.simulation;
    const { stamps, bornAt, entities, patch, radius, forgetRadius, candidates, scores, ranked } = this;
    const stamp = ++this.stamp;
    let count = 0;
    for (const i of known) {
      if (bornAt[i] === patch) continue;
      const squared = (x[i] - x[own]) ** 2 + (y[i] - y[own]) ** 2;
      stamps[i] = stamp;
      candidates[count] = i;
      scores[count++] = squared <= forgetRadius ** 2 ? squared / HYSTERESIS ** 2 : Infinity;
    }
    const knownCount = count;
    // Once the view is full, only what beats its worst entity needs to be ranked.
    let worst = count > limit ? 0 : Infinity;
    for (let at = 0; at < count; at++) worst = Math.max(worst, scores[at]);
    const reach = Math.min(worst, radius ** 2);
    for (const offset of NEIGHBOURS) {
      for (const i of this.cells.get(this.cellOf[own] + offset) ?? NO_SLOTS) {
        const squared = (x[i] - x[own]) ** 2 + (y[i] - y[own]) ** 2;
        if (squared > reach || stamps[i] === stamp) continue;
        candidates[count] = i;
        scores[count++] = squared;
      }
    }
    for (let at = 0; at < count; at++) ranked[at] = scores[at];
    const cutoff = Math.min(count > limit + 1 ? ranked.subarray(0, count).sort()[limit] : Infinity, Number.MAX_VALUE);
    known.length = 0;
    for (let at = 0; at < count; at++) {
      const stays = scores[at] <= cutoff;
      if (stays) known.push(candidates[at]);
      if (stays === at < knownCount) continue;
      for (const view of views) view[stays ? "add" : "remove"](entities[candidates[at]]);
    }
  }

  /** One pass over each unit's cells both keeps and learns, and an entity that is settled is not measured again. */
  private updateArmy({ targets, views, known, sightedAt }: Watcher): void {
    const { x, y, size, hp } = this.simulation;
    const { hides } = this.simulation.scenario;
    const { stamps, bornAt, sightings, entities, patch, radius, forgetRadius } = this;
    const doubtful = ++this.stamp;
    const lingering = ++this.stamp;
    const settled = ++this.stamp;
    const { length } = known;
    for (let at = 0; at < length; at++) {
      if (bornAt[known[at]] !== patch) stamps[known[at]] = doubtful;
      if (this.gaze) sightings[known[at]] = sightedAt[at];
    }
    for (const own of targets) {
      const gaze = this.gaze?.from(this.simulation, own);
      for (const offset of NEIGHBOURS) {
        const cell = this.cells.get(this.cellOf[own] + offset);
        if (!cell) continue;
        for (const i of cell) {
          if (stamps[i] === settled) continue;
          const isKnown = stamps[i] >= doubtful;
          if ((x[i] - x[own]) ** 2 + (y[i] - y[own]) ** 2 > ((isKnown ? forgetRadius : radius) + size[i]) ** 2)
            continue;
          if (hides && i !== own && !isVisible(hp[i])) continue;
          if (gaze && i !== own) {
            const linger = isKnown
              ? gaze.lingerOf(i, x[i], y[i], size[i])
              : gaze.reaches(i, x[i], y[i], size[i])
                ? -1
                : 0;
            if (isKnown && patch - sightings[i] <= linger) stamps[i] = lingering;
            if (linger >= 0) continue;
          }
          stamps[i] = settled;
          if (gaze) sightings[i] = patch;
          if (isKnown) continue;
          known.push(i);
          for (const view of views) view.add(entities[i]);
        }
      }
    }
    let kept = 0;
    for (let at = 0; at < known.length; at++) {
      const i = known[at];
      if (at < length && bornAt[i] === patch) continue;
      if (this.gaze) sightedAt[kept] = sightings[i];
      if (stamps[i] >= lingering) known[kept++] = i;
      else for (const view of views) view.remove(entities[i]);
    }
    known.length = kept;
  }
}
