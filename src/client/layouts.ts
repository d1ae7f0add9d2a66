import { Scalar } from "../protocol/scalar.js";
import type { LayoutInfo } from "../protocol/table.js";

/** By field index: the field's lane, or the binding of the part in it. */
export type Binding = (number | Binding | undefined)[];

export interface Lane {
  readonly scalar: Scalar;
  /** Field indexes, from the entity down to the number's holder. The lanes of one holder share the array. */
  readonly above: readonly number[];
  readonly index: number;
  readonly name: string;
}

/** A layout of the type table, in the form that the readers loop over. */
export class Layout {
  readonly lanes: Lane[];
  readonly binding: Binding = [];
  /** For each lane's path, the length of its full turn or 0. */
  readonly periods = new Map<string, number>();

  constructor(readonly info: LayoutInfo) {
    const holders = new Map<string, number[]>();
    this.lanes = info.lanes.map(({ path, name, type, quantized, precision }, lane): Lane => {
      const scalar = new Scalar(type, quantized, precision);
      const steps = path.slice(0, -1);
      const above = holders.get(steps.join()) ?? steps;
      holders.set(above.join(), above);
      const index = path[above.length];
      let { binding } = this;
      for (const step of above) {
        binding[step] ??= [];
        binding = binding[step] as Binding;
      }
      binding[index] = lane;
      this.periods.set(name, scalar.period);
      return { scalar, above, index, name: name.split(".")[above.length] };
    });
  }
}
