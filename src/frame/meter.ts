import type { EntityTable } from "../capture/entity-table.js";
import { MAX_LANES } from "../layout/layouts.js";

import type { DeltaWriter } from "./deltas.js";

/** Adds up the bits sent for each class and field. It encodes everything again, so it runs only on request. */
export class Meter {
  private readonly totals = new Map<string, number>();
  private readonly sizes = new Int32Array(MAX_LANES);

  /** `label` is "Class.field". */
  add(label: string, bits: number): void {
    if (bits > 0) this.totals.set(label, (this.totals.get(label) ?? 0) + bits);
  }

  addDelta(writer: DeltaWriter, table: EntityTable, slot: number, key: number): void {
    writer.encode(slot, key, this.sizes.fill(0));
    for (const [lane, { label }] of table.layouts[slot].lanes.entries()) this.add(label, this.sizes[lane]);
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
