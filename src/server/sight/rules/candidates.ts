import type { Instance } from "../../colyseus/schema/instances.js";
import { Place } from "../../model/entity-table.js";
import { grown } from "../../tables/arrays.js";
import type { Verdict } from "./verdicts.js";

/** The columns of `Candidates.rows`. */
export enum Candidate {
  /** -1 for what is not in the entity table: `instance`, or without one a bare place. */
  Slot,
  Verdict,
  /** Only a verdict below this one is of use. */
  ToBeat,
  MayEnter,
  Stride,
}

/** What goes through the filters from one viewpoint. A candidate is an offset, the same in all three arrays. */
export class Candidates {
  end = 0;
  rows: Int32Array = new Int32Array(0);
  /** In `Place` columns. A group's member has none for its personal filters. */
  places: Float64Array = new Float64Array(0);
  distances: Float64Array = new Float64Array(0);
  instance: Instance | undefined = undefined;
  /** Those that the filter at hand is asked about. */
  asked: Int32Array = new Int32Array(0);
  askedCount = 0;
  /** That filter's verdict. */
  private verdict = 0;

  /** Makes room for this many more. */
  reserve(count: number): void {
    const length = this.end + count * Place.Stride;
    if (length <= this.rows.length) return;
    this.rows = grown(this.rows, length);
    this.places = grown(this.places, this.rows.length);
    this.distances = grown(this.distances, this.rows.length);
    this.asked = new Int32Array(this.rows.length / Candidate.Stride + 1);
  }

  add(slot: number, distance: number, mayEnter: boolean, verdict: Verdict, toBeat: Verdict): number {
    const { rows, end } = this;
    rows[end] = slot;
    rows[end | Candidate.Verdict] = verdict;
    rows[end | Candidate.ToBeat] = toBeat;
    rows[end | Candidate.MayEnter] = +mayEnter;
    this.distances[end] = distance;
    this.end = (end + Candidate.Stride) | 0;
    return end;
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

  /** What a filter answers cannot be predicted, so no branch depends on it. */
  answer(at: number, passes: boolean): void {
    const former = this.rows[at | Candidate.Verdict];
    this.rows[at | Candidate.Verdict] = former + Math.imul(+!passes, this.verdict - former);
  }
}
