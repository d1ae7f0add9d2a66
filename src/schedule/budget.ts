import { Row } from "../capture/entity-table.js";
import type { World } from "../capture/world.js";
import { grown, IntList } from "../tables/arrays.js";
import type { ClientView } from "../visibility/client-view.js";
import { Pair, State } from "../visibility/known-list.js";
import type { Sighting } from "../visibility/sighting.js";
import { Verdict } from "../visibility/verdicts.js";
import type { Plan } from "./plan.js";
import type { Priorities } from "./priorities.js";

/** When what cannot wait fills this many patches in a row, one claim goes through regardless. */
const MAX_BLOCKED_PATCHES = 8;
/** An expansion that has not settled by now stops insisting on nearest first, which could starve far entities. */
const MAX_ORDERED_PATCHES = 200;
/** About what a frame takes that only moves the client's own entity. */
const BASIC_FRAME_BITS = 128;
/** No entry is shorter. */
const MIN_ENTRY_BITS = 8;
/** A claim is the logarithm of a score, in eighths of a doubling. */
const CLAIMS = 384;
const CLAIM_OFFSET = (127 - 13) * 8;

const score = new Float32Array(1);
const scoreBits = new Int32Array(score.buffer);

function claimOf(value: number): number {
  score[0] = value;
  return Math.max(0, Math.min(CLAIMS - 1, (scoreBits[0] >> 20) - CLAIM_OFFSET));
}

/** What the budget needs to know of the frame. All lengths are upper bounds, in bits. */
export interface Prices {
  /** Everything that goes into the frame whatever the budget. */
  readonly fixedBits: number;
  /** By position in `Plan.due`. */
  readonly updateBits: Int32Array;
  /** What it takes to say which entities these updates are for. Without a count: exactly, for all that are due. */
  framingBits(bits: number, count?: number): number;
  entryBits(row: number): number;
  admit(row: number): void;
}

export interface BudgetedClient {
  readonly view: ClientView;
  /** Patches in a row in which the budget let nothing through. */
  blockedFor: number;
}

/**
 * Fills a frame, best claim first. A claim grows with each patch that it waits, so none starves. Claims are small
 * integers, so a threshold over their counts takes the place of a sort.
 */
export class Budget {
  private readonly counts = new Int32Array(CLAIMS);
  private readonly lengths = new Int32Array(CLAIMS);
  /** By position in `Plan.due`. Those above the threshold go, and so does -1. */
  private claims: Int32Array = new Int32Array(0);
  /** By row: the patch since which an entry has waited, and its rank. Higher goes first. */
  private since: Int32Array = new Int32Array(0);
  private ranks: Float64Array = new Float64Array(0);
  private prices!: Prices;
  private limit = 0;
  private bits = 0;
  private count = 0;
  private entryBits = 0;
  private granted = 0;
  private isFull = false;
  private isOverdue = false;

  constructor(
    private readonly world: World,
    private readonly sighting: Sighting,
    private readonly plan: Plan,
    private readonly priorities: Priorities,
  ) {}

  /** Admits the entries that fit, and cuts the plan down to the updates that do. */
  spend(client: BudgetedClient, prices: Prices, limit: number): void {
    const { plan, sighting } = this;
    const { view } = client;
    this.prices = prices;
    this.limit = limit;
    this.entryBits = 0;
    this.granted = 0;
    this.isFull = false;
    this.isOverdue = client.blockedFor >= MAX_BLOCKED_PATCHES;

    let all = 0;
    for (let i = 0; i < plan.dueCount; i++) all += prices.updateBits[i];
    const whole = prices.fixedBits + all + prices.framingBits(all);
    // Most patches fit whole and need no claims. Entries must be able to compete, so they keep half for themselves.
    const takesAll = whole <= (sighting.candidates.length > 0 ? limit / 2 : limit);
    this.bits = takesAll ? whole - prices.fixedBits : 0;
    this.count = 0;
    let claim = takesAll ? -1 : this.fileClaims(view);

    const entries = sighting.candidates.length > 0 ? this.rankEntries(view) : NO_ROWS;
    let next = 0;
    while (!this.isFull && (claim >= 0 || next < entries.length)) {
      if (next < entries.length && (claim < 0 || this.entryClaim(view, entries[next]) >= claim)) {
        this.tryEntry(entries[next++], takesAll);
      } else if (this.counts[claim] === 0 || this.tryUpdates(claim)) {
        claim--;
      }
    }
    plan.spareBits = limit - this.total(0, 0, takesAll);
    if (!takesAll) this.cut(view, claim);
    this.noteWaiting(view);
    client.blockedFor = this.isFull && this.granted === 0 ? client.blockedFor + 1 : 0;
  }

  /** Returns the highest claim. */
  private fileClaims({ known: { pairs }, viewer: { radius } }: ClientView): number {
    const { counts, lengths, priorities } = this;
    const { due, dueCount } = this.plan;
    const { verdicts, distances } = this.sighting;
    const { updateBits } = this.prices;
    const { tick } = this.world;
    this.claims = grown(this.claims, dueCount);
    const { claims } = this;
    counts.fill(0);
    lengths.fill(0);
    let highest = -1;
    for (let i = 0; i < dueCount; i++) {
      const row = due[i];
      if (verdicts[row] === Verdict.Followed || updateBits[i] === 0) {
        claims[i] = -1;
        this.bits += updateBits[i];
        this.count++;
        continue;
      }
      const at = row * Pair.Stride;
      const overdue = (pairs[at + Pair.State] >> State.OverdueShift) & State.CountMask;
      const waited = overdue < State.CountMask ? overdue : tick - pairs[at + Pair.SentAt];
      const claim = claimOf(priorities.urgency(pairs[at], distances[row], radius) * (waited + 1));
      claims[i] = claim;
      counts[claim]++;
      lengths[claim] += updateBits[i];
      highest = Math.max(highest, claim);
    }
    return highest;
  }

  /** Returns false at the threshold, where as many go as still fit. */
  private tryUpdates(claim: number): boolean {
    const { claims, counts, lengths } = this;
    if (this.total(lengths[claim], counts[claim], false) <= this.limit) {
      this.bits += lengths[claim];
      this.count += counts[claim];
      this.granted += counts[claim];
      return true;
    }
    const { updateBits } = this.prices;
    for (let i = 0; i < this.plan.dueCount && !this.isFull; i++) {
      if (claims[i] !== claim || !this.grant(updateBits[i], this.total(updateBits[i], 1, false))) continue;
      claims[i] = -1;
      this.bits += updateBits[i];
      this.count++;
    }
    return !this.isFull;
  }

  private tryEntry(row: number, takesAll: boolean): void {
    const bits = this.prices.entryBits(row);
    if (!this.grant(bits, this.total(0, 0, takesAll) + bits)) return;
    this.entryBits += bits;
    this.prices.admit(row);
  }

  /** The first claim that does not fit ends the frame, so order is kept. */
  private grant(bits: number, total: number): boolean {
    if (total > this.limit) {
      this.isFull = true;
      const isOversized = bits > this.limit - Math.min(BASIC_FRAME_BITS, this.limit / 8);
      if (this.granted > 0 || !(isOversized || this.isOverdue)) return false;
    }
    this.granted++;
    return true;
  }

  private total(moreBits: number, moreUpdates: number, takesAll: boolean): number {
    const bits = this.bits + moreBits;
    const framing = takesAll ? 0 : this.prices.framingBits(bits, this.count + moreUpdates);
    return this.prices.fixedBits + this.entryBits + bits + framing;
  }

  private cut({ known: { pairs } }: ClientView, threshold: number): void {
    const { plan, claims } = this;
    const { due, deltas, keys, dueCount } = plan;
    let kept = 0;
    for (let i = 0; i < dueCount; i++) {
      if (claims[i] > threshold || claims[i] < 0) {
        due[kept] = due[i];
        deltas[kept] = deltas[i];
        keys[kept++] = keys[i];
        continue;
      }
      const at = due[i] * Pair.Stride + Pair.State;
      if (((pairs[at] >> State.OverdueShift) & State.CountMask) < State.CountMask) pairs[at] += 1 << State.OverdueShift;
    }
    plan.deferred += dueCount - kept;
    plan.dueCount = kept;

    const { recorded, postponed } = plan;
    const count = recorded.length;
    recorded.length = 0;
    for (let i = 0, at = 0; i < count; i++) {
      const row = recorded.items[i];
      while (at < kept && due[at] < row) at++;
      (at < kept && due[at] === row ? recorded : postponed).push(row);
    }
  }

  /** Returns the best candidates in order: at least as many as can fit. Ties go by age, never by slot. */
  private rankEntries(view: ClientView): number[] {
    const { sighting } = this;
    const { table, tick } = this.world;
    const { candidates, slots, distances } = sighting;
    this.since = grown(this.since, sighting.count);
    this.ranks = grown(this.ranks, sighting.count);
    const { since, ranks } = this;
    for (let i = 0; i < candidates.length; i++) since[candidates.items[i]] = tick;
    for (let i = 0; view.waiting && i < view.waiting.length; i += 2) {
      const { items } = view.waiting;
      const row = sighting.rowOf(items[i]);
      // The slot may have gone to another entity since.
      if (row >= 0 && table.rows[items[i] * Row.Stride + Row.AddedIn] <= items[i + 1]) since[row] = items[i + 1];
    }

    const { serials } = table;
    const { radius } = view.viewer;
    const isOrdered = keepsOrder(view);
    const room = Math.floor(this.limit / MIN_ENTRY_BITS) + 1;
    const compare = (a: number, b: number): number =>
      ranks[b] - ranks[a] || distances[a] - distances[b] || serials[slots[a]] - serials[slots[b]];
    const best: number[] = [];
    let worst = -1;
    for (let i = 0; i < candidates.length; i++) {
      const row = candidates.items[i];
      ranks[row] = isOrdered
        ? 0
        : this.priorities.urgency(slots[row], distances[row], radius) * (tick - since[row] + 1);
      if (worst >= 0 && compare(row, worst) > 0) continue;
      if (best.push(row) < 2 * room) continue;
      best.sort(compare).length = room;
      worst = best[room - 1];
    }
    return best.sort(compare);
  }

  private entryClaim(view: ClientView, row: number): number {
    if (!keepsOrder(view)) return claimOf(this.ranks[row]);
    const { slots, distances } = this.sighting;
    return claimOf(this.priorities.urgency(slots[row], distances[row], view.viewer.radius) * (view.expansionAge + 1));
  }

  private noteWaiting(view: ClientView): void {
    const { candidates, slots, verdicts } = this.sighting;
    let waiting: IntList | undefined;
    if (view.waiting) view.waiting.length = 0;
    for (let i = 0; i < candidates.length; i++) {
      const row = candidates.items[i];
      if (verdicts[row] !== Verdict.Waiting) continue;
      waiting ??= view.waiting ?? new IntList();
      waiting.push(slots[row]);
      waiting.push(this.since[row]);
      this.plan.deferred++;
    }
    view.waiting = waiting;
  }
}

const NO_ROWS: readonly number[] = [];

function keepsOrder({ isExpanding, expansionAge }: ClientView): boolean {
  return isExpanding && expansionAge < MAX_ORDERED_PATCHES;
}
