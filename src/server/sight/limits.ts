import { Place } from "../model/entity-table.js";
import type { CollectionSettings } from "../model/layout/routes.js";
import type { World } from "../model/world.js";
import type { ClientView } from "./client-view.js";
import type { Requirements } from "./requirements.js";
import type { Rules } from "./rules/rules.js";
import { Verdict } from "./rules/verdicts.js";
import type { Sighting } from "./sighting.js";

/** An entity in view counts as this many times nearer. */
const HYSTERESIS = 1.25;
/** A search goes this much further than the last one had to. */
const MARGIN = 1.06;
const BINS = 64;

function counts(verdict: Verdict): boolean {
  return verdict === Verdict.InRange || verdict === Verdict.Lingering;
}

/**
 * The collection option `limit`: of what a scan has left in view, keeps the entities with the lowest scores. A score
 * is the distance over the priority. A view that is full gets a horizon, beyond which the next scan need not search.
 */
export class Limits {
  /** The rows that compete, and their scores. */
  private rows = new Int32Array(0);
  private scores = new Float64Array(0);
  /** Positions in those two: the ones whose bin the limit runs through. */
  private doubtful = new Int32Array(0);
  private readonly bins = new Int32Array(BINS + 1);
  /** By collection: its highest priority, and the capture that this is from. */
  private readonly highest: { weight: number; capture: number }[];
  private hasDemoted = false;

  constructor(
    private readonly world: World,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
    private readonly requirements: Requirements,
    private readonly priorities: { weightOf(slot: number): number },
  ) {
    this.highest = world.collections.map(() => ({ weight: 1, capture: -1 }));
  }

  /**
   * The client counts as having the rows before `heldEnd`. `wasNarrowed` says that the scan kept to the view's horizons.
   * Returns false if one was too near: it is then twice as far, and the scan must be repeated.
   */
  apply(view: ClientView, heldEnd: number, wasNarrowed: boolean): boolean {
    const { collections } = this.world;
    let isFull = false;
    this.hasDemoted = false;
    if (this.requirements.exist) this.exemptRequired(view);
    for (let i = 0; i < collections.length; i++) {
      const { limit } = collections[i];
      if (limit === Infinity) continue;
      const searched = wasNarrowed && view.horizons ? view.horizons[i] : Infinity;
      const count = this.sighting.count < limit ? 0 : this.score(view, collections[i], heldEnd);
      const binds = count > limit || (count === limit && searched < Infinity);
      const needed = binds ? this.select(count, limit) * HYSTERESIS * this.highestWeightOf(i) : Infinity;
      if (binds) view.horizons ??= new Float64Array(collections.length).fill(Infinity);
      if (view.horizons) view.horizons[i] = needed > searched ? 2 * searched : needed * MARGIN;
      if (needed > searched) return false;
      isFull ||= binds;
    }
    if (!isFull) view.horizons = undefined;
    if (this.hasDemoted) this.sighting.dropRefused();
    return true;
  }

  /** For a patch between two scans that forget: all that the client has stays, and others get what room is left. */
  fill(view: ClientView): void {
    const { sighting } = this;
    this.hasDemoted = false;
    for (const collection of this.world.collections) {
      if (sighting.count === sighting.knownCount || sighting.count <= collection.limit) continue;
      const count = this.score(view, collection, 0);
      let known = 0;
      while (known < count && this.rows[known] < sighting.knownCount) this.scores[known++] = 0;
      this.select(count, Math.min(count, Math.max(known, collection.limit)));
    }
    if (this.hasDemoted) sighting.dropRefused();
  }

  /**
   * Refuses what is required by an entity that needs no place, which then brings it in on top. What a competitor
   * requires competes too, or pairs that require each other would escape the limit.
   */
  private exemptRequired(view: ClientView): void {
    const { sighting } = this;
    const { verdicts } = sighting;
    const { layouts } = this.world.table;
    const competes = (row: number): boolean =>
      counts(verdicts[row]) && layouts[sighting.slotAt(row)].settings.limit < Infinity;
    const certain: number[] = [];
    for (let row = 0; row < sighting.count; row++) {
      const slot = sighting.slotAt(row);
      if (verdicts[row] <= Verdict.Lingering && layouts[slot].settings.requires && !competes(row)) certain.push(slot);
    }
    for (const slot of this.requirements.closureOf(view, certain)) {
      const row = sighting.rowOf(slot);
      if (row < 0 || !competes(row)) continue;
      verdicts[row] = Verdict.OverLimit;
      this.hasDemoted = true;
    }
  }

  /** Lists the rows that count against the collection's limit. Returns their number. */
  private score(view: ClientView, collection: CollectionSettings, heldEnd: number): number {
    const { sighting, priorities } = this;
    const { verdicts, slots, knownCount, count: end } = sighting;
    if (end > this.rows.length) {
      this.rows = new Int32Array(slots.length);
      this.doubtful = new Int32Array(slots.length);
      this.scores = new Float64Array(slots.length);
    }
    const { rows, scores } = this;
    const { layouts, places } = this.world.table;
    const { pairs } = view.known;
    const from = view.groups.length === 0 ? view.focus.loneViewpoint : undefined;
    const isWeighted = typeof collection.priority === "function";
    let count = 0;
    for (let row = 0; row < end; row++) {
      if (!counts(verdicts[row])) continue;
      const slot = row < knownCount ? pairs[row << 2] : slots[row];
      if (layouts[slot].settings !== collection) continue;
      const at = slot << 2;
      let score = from
        ? Math.sqrt(from.distanceSquared(places[at], places[at | Place.Y], places[at | Place.Z])) -
          places[at | Place.Size]
        : this.rules.distance(view, slot);
      if (isWeighted) score /= priorities.weightOf(slot);
      if (row < heldEnd) score *= 1 / HYSTERESIS;
      // With `scanEvery`, a known entity may have lost its place. Among those at no distance, the known ones stay.
      if (!(score > 0 && score < Infinity))
        score = score <= 0 ? (row < heldEnd ? 0 : Number.MIN_VALUE) : Number.MAX_VALUE;
      rows[count] = row;
      scores[count++] = score;
    }
    return count;
  }

  /** Refuses all but the best `limit` of the listed rows. Returns the worst score that stays. */
  private select(count: number, limit: number): number {
    const { rows, scores, doubtful, bins } = this;
    const { verdicts } = this.sighting;
    let worst = 0;
    for (let i = 0; i < count; i++) if (scores[i] > worst) worst = scores[i];
    if (count === limit) return worst;
    // Comparisons of scores cannot be predicted, so a histogram settles all but a few.
    const scale = BINS / Math.max(worst, Number.EPSILON);
    for (let bin = 0; bin <= BINS; bin++) bins[bin] = 0;
    for (let i = 0; i < count; i++) bins[(scores[i] * scale) | 0]++;
    let border = 0;
    let left = limit;
    for (; bins[border] < left; border++) left -= bins[border];
    let length = 0;
    for (let i = 0; i < count; i++) {
      const bin = (scores[i] * scale) | 0;
      if (bin < border) continue;
      if (bin === border) doubtful[length++] = i;
      else verdicts[rows[i]] = Verdict.OverLimit;
    }
    if (left > 0) this.partition(length, left - 1);
    for (let i = left; i < length; i++) verdicts[rows[doubtful[i]]] = Verdict.OverLimit;
    this.hasDemoted = true;
    return left > 0 ? scores[doubtful[left - 1]] : 0;
  }

  /** Quickselect: puts the doubtful one of this rank in its place, with the better ones before it. */
  private partition(length: number, rank: number): void {
    const { doubtful } = this;
    for (let low = 0, high = length - 1; low < high; ) {
      const pivot = doubtful[(low + high) >> 1];
      let i = low;
      let j = high;
      while (i <= j) {
        while (this.isBetter(doubtful[i], pivot)) i++;
        while (this.isBetter(pivot, doubtful[j])) j--;
        if (i > j) break;
        const moved = doubtful[i];
        doubtful[i++] = doubtful[j];
        doubtful[j--] = moved;
      }
      if (j < rank) low = i;
      if (rank < i) high = j;
    }
  }

  /** The older one wins a tie, because hidden entities have a say in the order of the rows. */
  private isBetter(a: number, b: number): boolean {
    const { scores, rows, sighting } = this;
    if (scores[a] !== scores[b]) return scores[a] < scores[b];
    const { serials } = this.world.table;
    return serials[sighting.slotAt(rows[a])] < serials[sighting.slotAt(rows[b])];
  }

  /** An entity beyond the horizon might have it. A constant priority is left out of the scores. */
  private highestWeightOf(index: number): number {
    const { collections, table, journals } = this.world;
    const highest = this.highest[index];
    if (typeof collections[index].priority !== "function" || highest.capture === journals.capture)
      return highest.weight;
    highest.capture = journals.capture;
    highest.weight = 0;
    for (const entity of table.entities) {
      if (entity?.isAlive && entity.layout.settings === collections[index])
        highest.weight = Math.max(highest.weight, this.priorities.weightOf(entity.slot));
    }
    return highest.weight;
  }
}
