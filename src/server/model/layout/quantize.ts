/** From values to codes. Only the server goes this way, so it is apart from `Scalar` and out of the client bundle. */
import {
  CODE_LIMIT,
  Coding,
  INTEGER_LIMIT,
  LAST_SPECIAL,
  orderedBits,
  type Scalar,
  type ScalarValue,
  Storage,
  UNCODED,
} from "../../../protocol/scalar.js";

/** The value as the stock serializer would deliver it. */
export function delivered(scalar: Scalar, value: number): number {
  switch (scalar.storage) {
    case Storage.Float32:
      return Math.fround(value);
    case Storage.Number:
      if (!Number.isFinite(value)) return Number.isNaN(value) ? 0 : Math.sign(value) * Number.MAX_SAFE_INTEGER;
      if (value === (value | 0)) return value | 0;
      return Math.abs(Math.fround(value) - value) < 1e-4 ? Math.fround(value) : value;
    case Storage.Integer: {
      if (scalar.bits === 64) {
        const high = scalar.signed ? Math.floor(value / 2 ** 32) | 0 : (value / 2 ** 32) >>> 0;
        return high * 2 ** 32 + (value >>> 0);
      }
      const unused = 32 - scalar.bits;
      return scalar.signed ? (value << unused) >> unused : (value << unused) >>> unused;
    }
    default:
      return value;
  }
}

export function codeOf(scalar: Scalar, value: number): number {
  if (scalar.coding === Coding.Plain) return plainCode(scalar, value);
  const source = scalar.storage === Storage.Integer ? delivered(scalar, value) : value;
  const scaled = source * scalar.codesPerUnit + 0.5;
  return scaled < CODE_LIMIT && scaled >= 1 - CODE_LIMIT
    ? (Math.floor(scaled) << scalar.shift) >> scalar.shift
    : UNCODED;
}

/** The value as a client will hold it. */
export function rounded(scalar: Scalar, value: number): ScalarValue {
  const code = codeOf(scalar, value);
  return code === UNCODED ? delivered(scalar, value) : scalar.value(code);
}

function plainCode(scalar: Scalar, raw: number): number {
  if (scalar.storage === Storage.Boolean) return raw ? 1 : 0;
  const value = delivered(scalar, raw);
  if (scalar.storage === Storage.Float32) return Number.isNaN(value) ? UNCODED : orderedBits(value);
  if (scalar.storage === Storage.Integer) return Math.abs(value) < CODE_LIMIT ? value | 0 : UNCODED;
  if (scalar.storage === Storage.Quantized) {
    const code = (scalar.level(value) << scalar.shift) >> scalar.shift;
    return code > LAST_SPECIAL ? code : UNCODED;
  }
  if (Object.is(value, value | 0) && Math.abs(value) < INTEGER_LIMIT) return value | 0;
  const code = orderedBits(value);
  return Math.fround(value) === value && Math.abs(code) >= INTEGER_LIMIT ? code : UNCODED;
}
