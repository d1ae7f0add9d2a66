import { grown } from "../world/arrays.js";

/** A max-heap of claims on the budget. Most are never taken, so a heap beats sorting them all. */
export class Claims {
  length = 0;
  private scores: Float64Array = new Float64Array(64);
  private ids: Int32Array = new Int32Array(64);

  /** Call `arrange` after the last one. */
  add(id: number, score: number): void {
    if (this.length === this.ids.length) {
      this.ids = grown(this.ids, this.length + 1);
      this.scores = grown(this.scores, this.ids.length);
    }
    this.ids[this.length] = id;
    this.scores[this.length++] = score;
  }

  arrange(): void {
    for (let at = (this.length >> 1) - 1; at >= 0; at--) this.sink(at, this.ids[at], this.scores[at]);
  }

  get bestScore(): number {
    return this.length > 0 ? this.scores[0] : -Infinity;
  }

  get best(): number {
    return this.ids[0];
  }

  pop(): void {
    const last = --this.length;
    this.sink(0, this.ids[last], this.scores[last]);
  }

  private sink(from: number, id: number, score: number): void {
    const { ids, scores, length } = this;
    let at = from;
    for (let child = 2 * at + 1; child < length; child = 2 * at + 1) {
      if (child + 1 < length && scores[child + 1] > scores[child]) child++;
      if (scores[child] <= score) break;
      ids[at] = ids[child];
      scores[at] = scores[child];
      at = child;
    }
    ids[at] = id;
    scores[at] = score;
  }
}
