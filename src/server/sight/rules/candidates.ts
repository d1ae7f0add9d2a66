import type { Instance } from "../../colyseus/schema/instances.js";
import type { CellStore } from "../../spatial/cells.js";
import { grown } from "../../tables/arrays.js";
import type { Verdict } from "./verdicts.js";

/** The columns of `Candidates.rows`. */
export enum Candidate {
  /** -1 for what is not in the entity table: `instance`, or without one a bare place. */
  Slot,
  Verdict,
  /** Only a verdict below this one is of use. */
  ToBeat,
  /** Its record in `store`. A group's member has none for its personal filters. */
  Record,
  Stride,
}

/** What goes through the filters from one viewpoint. A candidate is an offset in `rows`. */
export class Candidates {
  end = 0;
  rows: Int32Array = new Int32Array(0);
  instance: Instance | undefined = undefined;
  /** For a lone one: the slot of the entity that is at its place or was last seen there, or -1. */
  subject = -1;
  /** Those that the filter at hand is asked about. */
  asked: Int32Array = new Int32Array(0);
  askedCount = 0;
  /** That filter's verdict. */
  private verdict = 0;

  /** `store` has their places, as the spatial index files them. */
  constructor(readonly store: Pick<CellStore, "coordinates" | "sizes" | "slots">) {}

  /** Makes room for this many more. */
  reserve(count: number): void {
    const length = this.end + count * Candidate.Stride;
    if (length <= this.rows.length) return;
    this.rows = grown(this.rows, length);
    this.asked = new Int32Array(this.rows.length / Candidate.Stride + 1);
  }

  add(slot: number, record: number, verdict: Verdict, toBeat: Verdict): void {
    const { rows, end } = this;
    rows[end] = slot;
    rows[end | Candidate.Verdict] = verdict;
    rows[end | Candidate.ToBeat] = toBeat;
    rows[end | Candidate.Record] = record;
    this.end = (end + Candidate.Stride) | 0;
  }

  /** Lists as `asked` those that are still of use, and whose verdict this one would raise. */
  ask(verdict: Verdict): void {
    const { rows, asked, end } = this;
    let count = 0;
    for (let at = 0; at < end; at = (at + Candidate.Stride) | 0) {
      const former = rows[at | Candidate.Verdict];
      asked[count] = at;
      count = (count + (+(former < verdict) & +(former < rows[at | Candidate.ToBeat]))) | 0;
    }
    this.askedCount = count;
    this.verdict = verdict;
  }

  /** The same for the first filter, which all are of use to. No store waits for a load here, so it is far quicker. */
  askAll(verdict: Verdict): void {
    const { asked } = this;
    this.askedCount = this.end >> 2;
    for (let i = 0, count = this.askedCount; i < count; i++) asked[i] = i << 2;
    this.verdict = verdict;
  }

  /** Lets the entities of the layouts that are marked with 1 pass unasked. */
  exempt(layouts: readonly { readonly id: number }[], isExempt: Uint8Array): void {
    const { rows, asked, askedCount } = this;
    let count = 0;
    for (let i = 0; i < askedCount; i++) {
      asked[count] = asked[i];
      count += 1 - isExempt[layouts[rows[asked[i]]].id];
    }
    this.askedCount = count;
  }

  answer(at: number, passes: boolean): void {
    if (!passes) this.rows[at | Candidate.Verdict] = this.verdict;
  }

  /** The same without a branch, for answers that are as good as random. */
  answerEither(at: number, passes: boolean): void {
    const former = this.rows[at | Candidate.Verdict];
    this.rows[at | Candidate.Verdict] = former + Math.imul(+!passes, this.verdict - former);
  }
}
