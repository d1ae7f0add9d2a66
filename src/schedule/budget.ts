import { Row } from "../capture/entity-table.js";
import type { World } from "../capture/world.js";
import { grown, IntList } from "../tables/arrays.js";
import type { ClientView } from "../visibility/client-view.js";
import { Pair, State } from "../visibility/known-list.js";
import type { Sighting } from "../visibility/sighting.js";
import { Verdict } from "../visibility/verdicts.js";
import { DeltaKey } from "./delta-keys.js";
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
const GRANTED = -1;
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
  /** For a position in `Plan.due`. It encodes the update if nobody has yet. */
  updateBits(position: number): number;
  /** For all of them. Not for a tight client, whose updates are encoded only as their turn comes. */
  allBits(): number;
  /** What it takes to say which entities these updates are for. Without a count: exactly, for all that are due. */
  framingBits(bits: number, count?: number): number;
  entryBits(row: number): number;
  admit(row: number): void;
  /** Call before reading `Plan.due`. */
  itemize(): void;
  /** Call before reading the distances of known entities. */
  measure(): void;
}

export interface BudgetedClient {
  readonly view: ClientView;
  /** Patches in a row in which the budget let nothing through. */
  blockedFor: number;
  /** Whether the budget turned updates away in its last frame. */
  isTight: boolean;
}

/**
 * Fills a frame, best claim first. A claim grows with each patch that it waits, so none starves. Claims are small
 * integers, so a list for each takes the place of a sort.
 */
export class Budget {
  /** By claim: its first position in `Plan.due` plus 1, or 0. */
  private readonly heads = new Int32Array(CLAIMS);
  /** By position: its claim, or `GRANTED`, and the next position with that claim plus 1. */
  private claims: Int32Array = new Int32Array(0);
  private links: Int32Array = new Int32Array(0);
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

    const all = client.isTight ? 0 : prices.allBits();
    const whole = client.isTight ? Infinity : prices.fixedBits + all + prices.framingBits(all);
    // Most patches fit whole and need no claims. Entries must be able to compete, so they keep half for themselves.
    const takesAll = sighting.candidates.length > 0 ? whole <= limit / 2 && client.blockedFor === 0 : whole <= limit;
    this.bits = takesAll ? whole - prices.fixedBits : 0;
    this.count = 0;
    let claim = takesAll ? -1 : this.fileClaims(view);

    const entries = sighting.candidates.length > 0 ? this.rankEntries(view) : NO_ROWS;
    let next = 0;
    while (!this.isFull && (claim >= 0 || next < entries.length)) {
      if (next < entries.length && (claim < 0 || this.entryClaim(view, entries[next]) >= claim)) {
        this.tryEntry(entries[next++], takesAll);
      } else if (this.heads[claim] === 0 || this.tryUpdates(claim)) {
        claim--;
      }
    }
    plan.spareBits = limit - this.total(0, 0, takesAll);
    if (!takesAll) this.cut(view);
    client.isTight = plan.deferred > 0;
    this.noteWaiting(view);
    client.blockedFor = this.isFull && this.granted === 0 ? client.blockedFor + 1 : 0;
  }

  /** Returns the highest claim. */
  private fileClaims(view: ClientView): number {
    this.prices.itemize();
    const { dueCount, keys } = this.plan;
    this.claims = grown(this.claims, dueCount);
    this.links = grown(this.links, dueCount);
    this.prices.measure();
    this.findClaims(view);
    const { heads, claims, links } = this;
    // A change that comes to nothing must not make a later one more urgent.
    for (let i = 0; i < dueCount && this.plan.recorded.length > 0; i++) {
      if (keys[i] === DeltaKey.None && this.prices.updateBits(i) === 0) claims[i] = GRANTED;
    }
    heads.fill(0);
    let highest = -1;
    for (let i = dueCount - 1; i >= 0; i--) {
      const claim = claims[i];
      if (claim === GRANTED) {
        this.take(i, this.prices.updateBits(i));
        continue;
      }
      links[i] = heads[claim];
      heads[claim] = i + 1;
      if (claim > highest) highest = claim;
    }
    return highest;
  }

  private findClaims({ known: { pairs }, viewer: { radius } }: ClientView): void {
    const { claims, priorities } = this;
    const { due, dueCount } = this.plan;
    const { verdicts, distances } = this.sighting;
    for (let i = 0; i < dueCount; i++) {
      const row = due[i];
      const at = row << 2;
      const overdue = (pairs[at | Pair.State] >> State.OverdueShift) & State.CountMask;
      const waited = overdue < State.CountMask ? overdue : this.world.tick - pairs[at | Pair.SentAt];
      claims[i] =
        verdicts[row] === Verdict.Followed
          ? GRANTED
          : claimOf(priorities.urgency(pairs[at], distances[row], radius) * (waited + 1));
    }
  }

  /** Returns false once the frame is full. */
  private tryUpdates(claim: number): boolean {
    const { links, prices } = this;
    let bits = 0;
    let count = 0;
    for (let next = this.heads[claim]; next !== 0 && bits <= this.limit; next = links[next - 1], count++)
      bits += prices.updateBits(next - 1);
    const allFit = this.total(bits, count, false) <= this.limit;
    for (let next = this.heads[claim]; next !== 0 && !this.isFull; next = links[next - 1]) {
      const own = prices.updateBits(next - 1);
      if (own === 0 || this.grant(own, allFit ? 0 : this.total(own, 1, false))) this.take(next - 1, own);
    }
    return !this.isFull;
  }

  private take(position: number, bits: number): void {
    this.claims[position] = GRANTED;
    this.bits += bits;
    if (bits > 0) this.count++;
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

  private cut({ known: { pairs } }: ClientView): void {
    const { plan, claims } = this;
    const { due, deltas, keys, dueCount } = plan;
    let kept = 0;
    for (let i = 0; i < dueCount; i++) {
      if (claims[i] === GRANTED) {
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
