import { type Scalar, Storage } from "../../../protocol/scalar.js";
import { Kind, type ValueType } from "../../../protocol/shapes.js";
import type { Primitive } from "../../../protocol/stock.js";
import { rounded } from "../../model/layout/quantize.js";
import type { Reporter } from "../../model/report.js";
import { encodeCustom, type Instance, readField, toBytes } from "../schema/instances.js";

const MAX_STRING_BYTES = 1 << 24;

/** Turns the host's primitive values into the form in which they are compared and sent. */
export class Primitives {
  ignoresPrecision = false;

  constructor(private readonly reporter: Reporter) {}

  /** `stepped` is the type's scalar with a precision, if the options give the field one. */
  read(type: ValueType, raw: unknown, stepped?: Scalar): Primitive | undefined {
    if (raw === undefined || raw === null) return undefined;
    if (!type.scalar) return this.convert(type, raw);
    const value = typeof raw === "number" || type.scalar.storage === Storage.Boolean ? raw : this.convert(type, raw);
    return value === undefined
      ? value
      : rounded(stepped && !this.ignoresPrecision ? stepped : type.scalar, value as number);
  }

  /** This is where a value of the wrong kind throws, as a bigint does in place of a number. */
  private convert(type: ValueType, raw: unknown): Primitive | undefined {
    try {
      if (type.scalar) return +(raw as number);
      if (type.kind === Kind.BigInt) return BigInt.asIntN(64, raw as bigint);
      const bytes = type.kind === Kind.Text ? toBytes(String(raw)) : encodeCustom(type.name, raw);
      if (bytes.length <= MAX_STRING_BYTES) return bytes;
      throw new RangeError(`It has ${bytes.length} bytes and the limit is ${MAX_STRING_BYTES}. Split it up.`);
    } catch (cause) {
      return this.refuse(type, cause);
    }
  }

  /** The game may have put an accessor of its own over the field's. */
  fieldOf(instance: Instance, type: ValueType): unknown {
    try {
      return readField(instance, type.index, type.info.name);
    } catch (cause) {
      return this.refuse(type, cause);
    }
  }

  private refuse({ name, label }: ValueType, cause: unknown): undefined {
    this.reporter.once(`a "${name}" value in ${label} cannot be sent, so clients read undefined.`, cause);
    return undefined;
  }
}
