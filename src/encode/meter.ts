import { BitWriter } from "../wire/bits.js";
import { MAX_LANES, type Shape } from "../wire/shapes.js";
import type { DeltaWriter } from "./deltas.js";

/** Adds up the bits sent for each class and field. It encodes deltas again, so it runs only on request. */
export class Meter {
  private readonly totals = new Map<string, number>();
  /** The current frame's entries, which the budget may still take back. */
  private readonly entries: [name: string, bits: number][] = [];
  private readonly scratch = new BitWriter();
  private readonly sizes = new Int32Array(MAX_LANES);

  get mark(): number {
    return this.entries.length;
  }

  rewind(mark: number): void {
    this.entries.length = mark;
  }

  /** `name` is "Class.field". */
  add(name: string, bits: number): void {
    if (bits > 0) this.entries.push([name, bits]);
  }

  addDelta(writer: DeltaWriter, shape: Shape, slot: number, key: number): void {
    this.scratch.length = 0;
    writer.write(this.scratch, slot, key, this.sizes.fill(0));
    for (const [lane, { path }] of shape.lanes.entries()) this.add(`${shape.name}.${path}`, this.sizes[lane]);
  }

  commit(): void {
    for (const [name, bits] of this.entries.splice(0)) this.totals.set(name, (this.totals.get(name) ?? 0) + bits);
  }

  bytesByClass(): Record<string, Record<string, number>> {
    const classes = new Map<string, Record<string, number>>();
    for (const [name, bits] of this.totals) {
      const className = name.slice(0, name.indexOf("."));
      classes.set(className, { ...classes.get(className), [name.slice(className.length + 1)]: bits / 8 });
    }
    return Object.fromEntries(classes);
  }
}

export interface Metered {
  meter: Meter | undefined;
}
