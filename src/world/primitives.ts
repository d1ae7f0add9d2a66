import { encodeCustom, toBytes } from "../host/instances.js";
import type { Reporter } from "../host/report.js";
import type { Value } from "../wire/graph.js";
import { rounded } from "../wire/quantize.js";
import { Kind, type Shape, type ValueType } from "../wire/shapes.js";

export const MAX_STRING_BYTES = 1 << 24;

/** Turns the host's primitive values into the form in which they are compared and sent. */
export class Primitives {
  /** Input rooms need a client's own entity exact, so there precision applies to lanes alone. */
  ignoresPrecision = false;

  constructor(private readonly reporter: Reporter) {}

  read(holder: Shape, type: ValueType, raw: unknown): Value {
    if (raw === undefined || raw === null) return undefined;
    if (type.scalar) return rounded(this.ignoresPrecision ? type.scalar.exact : type.scalar, raw as number);
    try {
      if (type.kind === Kind.BigInt) return BigInt.asIntN(64, raw as bigint);
      const bytes = type.kind === Kind.Text ? toBytes(String(raw)) : encodeCustom(type.name, raw);
      if (bytes.length <= MAX_STRING_BYTES) return bytes;
      throw new RangeError(`It has ${bytes.length} bytes and the limit is ${MAX_STRING_BYTES}. Split it up.`);
    } catch (cause) {
      this.reporter.once(`a "${type.name}" value in ${holder.name} cannot be sent, so clients read undefined.`, cause);
      return undefined;
    }
  }
}
