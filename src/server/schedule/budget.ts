import { Pair } from "../baselines/known-list.js";
import { Hot } from "../model/entity-table.js";
import type { World } from "../model/world.js";
import type { ClientView } from "../sight/client-view.js";
import { Verdict } from "../sight/rules/verdicts.js";
import type { Sighted } from "../sight/sighting.js";
import { grown } from "../tables/arrays.js";
import { Claim, claimFactor, claimOf } from "./claims.js";
import { EntryQueue } from "./entry-queue.js";
import { type Pace, restFor } from "./pace.js";
import type { Plan } from "./plan.js";
import type { Priorities } from "./priorities.js";

/** When what cannot wait fills this many patches in a row, one claim goes through regardless. */
const MAX_BLOCKED_PATCHES = 8;
/** About what a frame takes that only moves the client's own entity. */
const BASIC_FRAME_BITS = 128;
/** No entry is shorter. */
const MIN_ENTRY_BITS = 8;
/** After a frame that uses less of the budget, no entity rests. */
const MIN_USED_SHARE = 0.7;
/** In `Budget.totals`, each update adds this to its bits. */
const ONE_UPDATE = 2 ** 31;

/** What the budget needs to know of the frame. All lengths are upper bounds, in bits. */
export interface Prices {
  /** Everything that goes into the frame whatever the budget. */
  readonly fixedBits: number;
  /** Of all updates that are due. */
  readonly updateBits: number;
  /** What it takes to say which entities these updates are for. Without a count: exactly, for all that are due. */
  framingBits(bits: number, count?: number): number;
  entryBits(row: number): number;
  admit(row: number): void;
  /** The last word on the order of the entries, if the room has streams. */
  readonly reorder: ((rows: number[]) => number[]) | undefined;
  /** Call before reading `Plan.due`, or the costs or distances of its rows. */
  detail(): void;
}

export interface BudgetedClient {
  readonly view: ClientView;
  readonly pace: Pace;
}

/**
 * Fills a frame, best claim first. A claim grows with each patch since the entity's last update, so none starves.
 * Claims are small integers, so a total for each takes the place of a sort.
 */
export class Budget {
  /** By claim: the bits and the number of its updates. All are 0 between frames. */
  private readonly totals = new Float64Array(Claim.Granted + 1);
  /** By position in `Plan.due`. */
  private claims: Int32Array = new Int32Array(0);
  private lowest = 0;
  /** The framing if all updates went. */
  private mostFraming = 0;
  private readonly queue: EntryQueue;
  private prices!: Prices;
  private limit = 0;
  /** The bits and the number of the updates that go so far, and the bits of everything else. */
  private bits = 0;
  private count = 0;
  private otherBits = 0;
  /** How many claims have gone through. */
  private granted = 0;
  private isFull = false;
  /** Whether the best claim is an entry that does not fit. */
  private isBlocked = false;
  private isOverdue = false;

  constructor(
    private readonly world: World,
    private readonly sighting: Sighted,
    private readonly plan: Plan,
    private readonly priorities: Priorities,
  ) {
    this.queue = new EntryQueue(world, sighting, plan, priorities);
  }

  /** Admits the entries that fit, and cuts the plan down to the updates that do. */
  spend({ view, pace }: BudgetedClient, prices: Prices, limit: number): void {
    const { plan, queue } = this;
    this.prices = prices;
    this.limit = limit;
    const whole = pace.floor === 0 ? this.wholeBits() : limit + 1;
    // Most patches fit whole and need no claims.
    if (whole <= limit && this.admitAll(whole)) {
      view.waiting = undefined;
      pace.blockedFor = 0;
      return;
    }

    // Entries must be able to compete, so they keep half for themselves.
    const takesAll = whole <= limit / 2 && pace.blockedFor === 0;
    this.otherBits = takesAll ? whole : prices.fixedBits;
    this.bits = 0;
    this.count = 0;
    this.granted = 0;
    this.isFull = false;
    this.isBlocked = false;
    this.isOverdue = pace.blockedFor >= MAX_BLOCKED_PATCHES;
    const highest = takesAll ? -1 : this.fileClaims(view, pace);
    queue.fill(view);
    if (prices.reorder) queue.reorder(2 * Math.ceil(limit / MIN_ENTRY_BITS), prices.reorder);
    const cutoff = this.serve(view, highest);
    const turnedAway = cutoff < 0 ? 0 : this.cut(view, cutoff);
    const used = this.total(0, 0);
    plan.spareBits = limit - used;
    plan.delayedCount += turnedAway;
    plan.deferred += plan.delayedCount + queue.noteWaiting(view);
    pace.blockedFor = this.isBlocked || (this.isFull && this.granted === 0) ? pace.blockedFor + 1 : 0;
    if (this.granted === 0) pace.wakeAll(view.known);
    else if (turnedAway > 0) pace.adapt(cutoff, this.count);
    else if (plan.delayedCount > 0 && used >= limit * MIN_USED_SHARE) pace.adapt(pace.floor - 1, this.count);
    else pace.wakeAll(view.known);
  }

  /** The frame without the entries that can wait. */
  private wholeBits(): number {
    const { prices } = this;
    const bits = prices.fixedBits + prices.updateBits;
    // The exact framing takes a pass over the updates. No bound is above that for all rows.
    const bound = prices.framingBits(prices.updateBits, this.sighting.knownCount);
    return bits + (2 * (bits + bound) <= this.limit ? bound : prices.framingBits(prices.updateBits));
  }

  /** Returns false, having done nothing, unless all entries fit on top of `bits`. */
  private admitAll(bits: number): boolean {
    const { prices, limit } = this;
    const { items, length } = this.plan.candidates;
    let total = bits;
    if (total + length * MIN_ENTRY_BITS > limit) return false;
    for (let i = 0; i < length && total <= limit; i++) total += prices.entryBits(items[i]);
    if (total > limit) return false;
    for (let i = 0; i < length; i++) prices.admit(items[i]);
    this.plan.spareBits = limit - total;
    return true;
  }

  /**
   * Turns what one patch of waiting is worth into claims, and decides when each entity will next be looked at.
   * Returns the highest claim, or -1.
   */
  private fileClaims(view: ClientView, { floor }: Pace): number {
    this.prices.detail();
    const { due, costs, dueCount, hurried } = this.plan;
    const hasHurried = hurried.size > 0;
    this.claims = grown(this.claims, dueCount);
    const { claims, totals } = this;
    this.priorities.claimAll(view, this.sighting, due, dueCount, claims);
    const { known } = view;
    const { pairs } = known;
    const { verdicts } = this.sighting;
    const { hot } = this.world.table;
    const tick = this.world.tick | 0;
    const least = floor | 0;
    let highest = -1;
    let lowest: number = Claim.Granted;
    for (let i = 0; i < dueCount; i++) {
      const row = due[i];
      const at = row << 2;
      const cost = costs[i];

      if (cost === 0 || verdicts[row] === Verdict.Followed || (hasHurried && hurried.has(row))) {
        known.setRest(row, 0);
        claims[i] = Claim.Granted;
        this.take(cost, +(cost > 0));
        continue;
      }
      const urgency = claims[i];
      const waited = Math.max(1, (tick - pairs[at | Pair.SentAt]) | 0);
      const claim = Math.min(Claim.Highest, (urgency + claimFactor(waited)) | 0);
      known.setRest(row, restFor((least - urgency) | 0, hot[(pairs[at] << 2) | Hot.Phase]));
      claims[i] = claim;
      totals[claim] += cost + ONE_UPDATE;
      if (claim > highest) highest = claim;
      if (claim < lowest) lowest = claim;
    }
    this.lowest = lowest;
    this.mostFraming = this.prices.framingBits(this.prices.updateBits, dueCount);
    return highest;
  }

  /** Takes entries, and the updates of one claim after the other. Returns the first claim that does not fit, or -1. */
  private serve(view: ClientView, highest: number): number {
    const { totals, queue } = this;
    let cutoff = -1;
    for (let claim = highest; claim >= this.lowest; claim--) {
      const count = (totals[claim] / ONE_UPDATE) | 0;
      const bits = (totals[claim] - count * ONE_UPDATE) | 0;
      totals[claim] = 0;
      if (count === 0 || cutoff >= 0) continue;
      while (!this.isFull && queue.first >= 0 && claimOf(queue.scoreOf(view, queue.first)) >= claim)
        this.tryEntry(queue.take());
      if (this.isFull || !this.fits(bits, count)) {
        cutoff = claim;
      } else {
        this.take(bits, count);
        this.granted += count;
      }
    }
    while (!this.isFull && cutoff < 0 && queue.first >= 0) this.tryEntry(queue.take());
    return cutoff;
  }

  private take(bits: number, count: number): void {
    this.bits += bits;
    this.count += count;
  }

  private tryEntry(row: number): void {
    const bits = this.prices.entryBits(row);
    if (this.grant(bits, this.total(0, 0) + bits <= this.limit)) {
      this.otherBits += bits;
      this.prices.admit(row);
    } else if (this.granted === 0) {
      // An empty frame would not make room for it, so the updates have this one.
      this.isBlocked = true;
      this.isFull = false;
      this.queue.clear();
    }
  }

  private tryUpdate(bits: number): boolean {
    if (this.isFull || !this.grant(bits, this.fits(bits, 1))) return false;
    this.take(bits, 1);
    return true;
  }

  /** The first claim that does not fit ends the frame, so order is kept. */
  private grant(bits: number, fits: boolean): boolean {
    if (!fits) {
      this.isFull = true;
      const isOversized = bits > this.limit - Math.min(BASIC_FRAME_BITS, this.limit / 8);
      if (this.granted > 0 || !(isOversized || this.isOverdue)) return false;
    }
    this.granted++;
    return true;
  }

  private fits(moreBits: number, moreUpdates: number): boolean {
    const isAmple = this.otherBits + this.bits + moreBits + this.mostFraming <= this.limit;
    return isAmple || this.total(moreBits, moreUpdates) <= this.limit;
  }

  private total(moreBits: number, moreUpdates: number): number {
    const bits = this.bits + moreBits;
    return this.otherBits + bits + this.prices.framingBits(bits, this.count + moreUpdates);
  }

  /** Keeps the updates with a better claim, and those with this one that fit. Returns how many it turned away. */
  private cut({ known }: ClientView, cutoff: number): number {
    const { plan, claims } = this;
    const { due, deltas, keys, costs, dueCount, recorded, postponed } = plan;
    let kept = 0;
    for (let i = 0; i < dueCount; i++) {
      if (claims[i] > cutoff || (claims[i] === cutoff && this.tryUpdate(costs[i]))) {
        due[kept] = due[i];
        deltas[kept] = deltas[i];
        costs[kept] = costs[i];
        keys[kept++] = keys[i];
      } else {
        known.setOverdue(due[i], true);
      }
    }
    plan.dueCount = kept;

    const count = recorded.length;
    recorded.length = 0;
    for (let i = 0, at = 0; i < count; i++) {
      const row = recorded.items[i];
      while (at < kept && due[at] < row) at++;
      (at < kept && due[at] === row ? recorded : postponed).push(row);
    }
    return dueCount - kept;
  }
}
