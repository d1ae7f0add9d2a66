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
    const classes = new Map<string, Map<string, number>>();
    for (const [label, bits] of this.totals) {
      // A class's name may end in its path, in brackets.
      const className = label.slice(0, label.indexOf(".", label.indexOf(")")));
      const [field] = label.slice(className.length + 1).split("\n");
      const fields = classes.get(className) ?? new Map<string, number>();
      classes.set(className, fields.set(field, (fields.get(field) ?? 0) + bits / 8));
    }
    return Object.fromEntries(Array.from(classes, ([name, fields]) => [name, Object.fromEntries(fields)]));
  }
}
