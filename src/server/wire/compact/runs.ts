import { type BitWriter, golombBits } from "../../../protocol/bits.js";
import { INDEX_ORDER } from "../../../protocol/constants.js";
import type { Planned } from "../../schedule/plan.js";

/** With this many runs, their mean length is enough to tell that a mask is shorter. */
const MANY_RUNS = 16;
const USUAL_RUN_BITS = 5;

/** Says which entities of the known list have a delta: as runs, or as a mask if that is shorter. */
export class Runs {
  /** The length of what `write` will write. */
  bits = 0;
  private isMask = false;

  /** Exp-Golomb lengths are concave, so runs cost most when the updates are spread evenly. */
  static bound(known: number, count: number): number {
    const mask = golombBits(known, INDEX_ORDER) + known;
    if (8 * count >= known) return 1 + mask;
    return 1 + Math.min(mask, Math.ceil(count * (3 + 2 * Math.log2(known / count + 1))) + INDEX_ORDER);
  }

  /** Returns the number of runs. */
  find(plan: Planned): number {
    const { items, length } = plan.runs;
    if (length === 0) return 0;
    const end = items[length - 1];
    const maskBits = golombBits(end - 1, INDEX_ORDER) + end - 1;
    const isScattered = length >= 2 * MANY_RUNS && (length >> 1) * USUAL_RUN_BITS >= end;
    let bits = isScattered ? maskBits + 1 : 0;
    for (let i = 0, first = 0; !isScattered && i < length; first = items[i + 1] + 1, i += 2) {
      bits += golombBits(items[i] - first, 0) + golombBits(items[i + 1] - items[i] - 1, i === 0 ? INDEX_ORDER : 0) + 1;
    }
    this.isMask = maskBits < bits;
    this.bits = 1 + Math.min(bits, maskBits);
    return length >> 1;
  }

  write(out: BitWriter, { runs: { items, length } }: Planned): void {
    if (out.flag(this.isMask)) {
      // The last one is implied.
      const last = items[length - 1] - 1;
      out.golomb(last, INDEX_ORDER);
      for (let i = 0, at = 0; i < length; at = items[i + 1], i += 2) {
        const zeros = items[i] - at;
        const ones = Math.min(items[i + 1], last) - items[i];
        if (zeros + ones < 32) {
          out.write(~(-1 << ones) << zeros, zeros + ones);
        } else {
          repeat(out, 0, zeros);
          repeat(out, -1, ones);
        }
      }
      return;
    }
    // At least one entity lies between two runs.
    for (let i = 0, first = 0; i < length; first = items[i + 1] + 1, i += 2) {
      out.golomb(items[i] - first);
      out.golomb(items[i + 1] - items[i] - 1, i === 0 ? INDEX_ORDER : 0);
      out.flag(i + 2 < length);
    }
  }
}

function repeat(out: BitWriter, bits: 0 | -1, count: number): void {
  for (let left = count; left > 0; left -= 30) out.write(bits & ~(-1 << Math.min(left, 30)), Math.min(left, 30));
}
