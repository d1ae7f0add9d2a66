export type ScalarValue = number | boolean;
export type Precision = number | { angleBits: number };
/** A schema 5 quantized type. */
export interface Quantized {
  min: number;
  range: number;
  span: number;
  bits: number;
  wrap: boolean;
}

/** The code of a field that holds nothing. */
export const UNSET = -0x80000000;
/** The code of a value that has no 32-bit form and travels as a float64. The codes up to `LAST_SPECIAL` mean the same. */
export const ODD = -0x7fffffff;
export const LAST_SPECIAL = -0x7fffff80;
const CODE_LIMIT = 0x7fffff80;
/** In "number" codes, integers below this stand for themselves, in the place of floats too tiny to matter. */
const INTEGER_LIMIT = 1 << 29;
const TURN = 2 * Math.PI;

export enum Storage {
  Boolean,
  Integer,
  Float32,
  Float64,
  Number,
  Quantized,
}

enum Coding {
  Plain,
  Step,
  Angle,
}

const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** Neighbouring floats get neighbouring integers, so that unquantized movement can be predicted too. */
function orderedBits(value: number): number {
  float[0] = value;
  return floatBits[0] ^ ((floatBits[0] >> 31) & 0x7fffffff);
}

function orderedFloat(code: number): number {
  floatBits[0] = code ^ ((code >> 31) & 0x7fffffff);
  return float[0];
}

const STORAGES: Record<string, Storage | undefined> = {
  boolean: Storage.Boolean,
  float32: Storage.Float32,
  float64: Storage.Float64,
  number: Storage.Number,
  quantized: Storage.Quantized,
};

export function storageOf(type: string): Storage | undefined {
  return /^u?int(8|16|32|64)$/.test(type) ? Storage.Integer : STORAGES[type];
}

/** Maps a numeric field's values to 32-bit codes and back. Two values with one code are the same to a client. */
export class Scalar {
  readonly storage: Storage;
  /** Width on the stock wire, for integers and quantized types. */
  readonly bits: number;
  /** Codes are compared modulo 2^(32 - shift), so that angles take the short way round. */
  readonly shift: number = 0;
  /** The same field without its precision. */
  readonly exact: Scalar = this;
  private readonly signed: boolean;
  private readonly coding: Coding = Coding.Plain;
  private readonly codesPerUnit: number = 1;

  constructor(
    type: string,
    private readonly quantized?: Quantized,
    precision?: Precision,
  ) {
    this.storage = storageOf(type) as Storage;
    this.signed = type[0] !== "u";
    this.bits = quantized?.bits ?? Number(type.replace(/\D/g, ""));
    if (quantized?.wrap) this.shift = 32 - quantized.bits;
    if (precision === undefined) return;
    if (typeof precision !== "number") {
      this.coding = Coding.Angle;
      this.shift = 32 - precision.angleBits;
      this.codesPerUnit = 2 ** precision.angleBits / TURN;
    } else if (this.storage !== Storage.Integer || precision > 1) {
      this.coding = Coding.Step;
      this.codesPerUnit = 1 / precision;
    }
    this.exact = new Scalar(type, quantized);
  }

  /** The length of a full turn, or 0 if the value does not wrap. */
  get period(): number {
    return this.coding === Coding.Angle ? TURN : this.quantized?.wrap ? this.quantized.range : 0;
  }

  /** The value as the stock serializer would deliver it. */
  delivered(value: number): number {
    switch (this.storage) {
      case Storage.Float32:
        return Math.fround(value);
      case Storage.Number:
        if (!Number.isFinite(value)) return Number.isNaN(value) ? 0 : Math.sign(value) * Number.MAX_SAFE_INTEGER;
        if (value === (value | 0)) return value | 0;
        return Math.abs(Math.fround(value) - value) < 1e-4 ? Math.fround(value) : value;
      case Storage.Integer: {
        if (this.bits === 64) {
          const high = this.signed ? Math.floor(value / 2 ** 32) | 0 : (value / 2 ** 32) >>> 0;
          return high * 2 ** 32 + (value >>> 0);
        }
        const unused = 32 - this.bits;
        return this.signed ? (value << unused) >> unused : (value << unused) >>> unused;
      }
      default:
        return value;
    }
  }

  code(value: number): number {
    if (this.coding === Coding.Plain) return this.plainCode(value);
    const source = this.storage === Storage.Integer ? this.delivered(value) : value;
    const code = Math.floor(source * this.codesPerUnit + 0.5);
    return Math.abs(code) < CODE_LIMIT ? (code << this.shift) >> this.shift : ODD;
  }

  /** The inverse of `code`, for codes above `LAST_SPECIAL`. */
  value(code: number): ScalarValue {
    if (this.coding !== Coding.Plain) return this.steppedValue(code / this.codesPerUnit);
    switch (this.storage) {
      case Storage.Boolean:
        return code !== 0;
      case Storage.Integer:
        return code;
      case Storage.Float32:
        return orderedFloat(code);
      case Storage.Quantized: {
        const { min, range, span } = this.quantized as Quantized;
        return min + (((code << this.shift) >>> this.shift) / span) * range;
      }
      default:
        return Math.abs(code) < INTEGER_LIMIT ? code : orderedFloat(code);
    }
  }

  /** The value as a client will hold it. */
  rounded(value: number): ScalarValue {
    const code = this.code(value);
    return code === ODD ? this.delivered(value) : this.value(code);
  }

  /** A quantized value's integer on the stock wire. */
  level(value: number): number {
    const { min, range, span } = this.quantized as Quantized;
    return Math.round(((value - min) / range) * span);
  }

  private plainCode(raw: number): number {
    if (this.storage === Storage.Boolean) return raw ? 1 : 0;
    const value = this.delivered(raw);
    if (this.storage === Storage.Float32) return Number.isNaN(value) ? ODD : orderedBits(value);
    if (this.storage === Storage.Integer) return Math.abs(value) < CODE_LIMIT ? value | 0 : ODD;
    if (this.storage === Storage.Quantized) {
      const code = (this.level(value) << this.shift) >> this.shift;
      return code > LAST_SPECIAL ? code : ODD;
    }
    if (Object.is(value, value | 0) && Math.abs(value) < INTEGER_LIMIT) return value | 0;
    const code = orderedBits(value);
    return Math.fround(value) === value && Math.abs(code) >= INTEGER_LIMIT ? code : ODD;
  }

  private steppedValue(value: number): number {
    if (this.storage === Storage.Float32) return Math.fround(value);
    if (this.storage !== Storage.Integer) return value;
    // The nearest step may lie just outside the type's range.
    const size = 2 ** this.bits;
    const lowest = this.signed ? -size / 2 : 0;
    return Math.max(lowest, Math.min(lowest + size - 1, Math.round(value)));
  }
}
