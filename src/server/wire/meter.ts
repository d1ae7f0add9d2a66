import type { Tally } from "../../protocol/bits.js";

/** The bits of each class and field: in all frames since counting began, or in one piece. */
export class Meter implements Tally {
  private readonly totals = new Map<string, number>();

  add(label: string, bits: number): void {
    if (bits > 0) this.totals.set(label, (this.totals.get(label) ?? 0) + bits);
  }

  addTo(tally: Tally): void {
    for (const [label, bits] of this.totals) tally.add(label, bits);
  }

  bytesByClass(): Record<string, Record<string, number>> {
    const classes = new Map<string, Record<string, number>>();
    for (const [label, bits] of this.totals) {
      // A class's name may end in its path, in brackets.
      const className = label.slice(0, label.indexOf(".", label.indexOf(")")));
      classes.set(className, { ...classes.get(className), [label.slice(className.length + 1)]: bits / 8 });
    }
    return Object.fromEntries(classes);
  }
}
