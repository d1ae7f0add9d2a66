import type { KnownList } from "../interest/known.js";
import type { BitWriter } from "../wire/bits.js";
import type { IntList } from "../world/arrays.js";

interface Section {
  known: Int32Array;
  runs: Int32Array;
  words: Int32Array;
  bits: number;
}

/** The update sections of one patch, for clients whose known lists are identical: a crowd, an arena, spectators. */
export class SharedUpdates {
  /** By a digest of the list. A section is stored only once a second client has the same digest. */
  private readonly sections = new Map<number, Section | undefined>();
  private tick = -1;

  /** Copies the section and its runs if there is one for this list. */
  copy(tick: number, known: KnownList, out: BitWriter, runs: IntList): boolean {
    if (tick !== this.tick) this.sections.clear();
    this.tick = tick;
    const section = this.sections.get(known.digest);
    if (section?.known.length !== known.length) return false;
    const { words, length } = known;
    const expected = section.known;
    for (let i = 0; i < length; i++) if (words[i] !== expected[i]) return false;
    out.append(section.words, 0, section.bits);
    runs.reserve(section.runs.length);
    runs.items.set(section.runs);
    runs.length = section.runs.length;
    return true;
  }

  offer(known: KnownList, section: BitWriter, runs: IntList): void {
    if (!this.sections.has(known.digest)) {
      this.sections.set(known.digest, undefined);
    } else if (!this.sections.get(known.digest)) {
      this.sections.set(known.digest, {
        known: known.words.slice(0, known.length),
        runs: runs.view().slice(),
        words: section.words.slice(0, (section.length + 31) >> 5),
        bits: section.length,
      });
    }
  }
}
