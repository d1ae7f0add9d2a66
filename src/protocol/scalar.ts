export type ScalarValue = number | boolean;
export type Precision = number | { angleBits: number; turn?: number };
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
export const UNCODED = -0x7fffffff;
export const LAST_SPECIAL = -0x7fffff80;
export const CODE_LIMIT = 0x7fffff80;
/** In "number" codes, integers below this stand for themselves, in the place of floats too tiny to matter. */
export const INTEGER_LIMIT = 1 << 29;
const TURN = 2 * Math.PI;

export enum Storage {
  Boolean,
  Integer,
  Float32,
  Float64,
  Number,
  Quantized,
}

export enum Coding {
  Plain,
  Step,
  Angle,
}

const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** Neighbouring floats get neighbouring integers, so that unquantized movement can be predicted too. */
export function orderedBits(value: number): number {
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

/** How a numeric field's values map to 32-bit codes. Two values with one code are the same to a client. */
export class Scalar {
  readonly storage: Storage;
  /** Width on the stock wire, for integers and quantized types. */
  readonly bits: number;
  /** Codes are compared modulo 2^(32 - shift), so that angles take the short way round. */
  readonly shift: number = 0;
  /** The same field without its precision. */
  readonly exact: Scalar = this;
  readonly signed: boolean;
  readonly coding: Coding = Coding.Plain;
  readonly codesPerUnit: number = 1;
  /** For an angle that runs from 0 up to this, and not around 0. */
  private readonly turn: number = 0;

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
      this.turn = precision.turn ?? 0;
      this.codesPerUnit = 2 ** precision.angleBits / this.period;
    } else if (this.storage !== Storage.Integer || precision > 1) {
      this.coding = Coding.Step;
      this.codesPerUnit = 1 / precision;
    }
    this.exact = new Scalar(type, quantized);
  }

  /** The length of a full turn, or 0 if the value does not wrap. */
  get period(): number {
    return this.coding === Coding.Angle ? this.turn || TURN : this.quantized?.wrap ? this.quantized.range : 0;
  }

  /** For codes above `LAST_SPECIAL`. */
  value(code: number): ScalarValue {
    if (this.turn) return this.fit(((code << this.shift) >>> this.shift) / this.codesPerUnit) % this.turn;
    if (this.coding !== Coding.Plain) return this.fit(code / this.codesPerUnit);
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

  /** A quantized value's integer on the stock wire. */
  level(value: number): number {
    const { min, range, span } = this.quantized as Quantized;
    return Math.round(((value - min) / range) * span);
  }

  private fit(value: number): number {
    if (this.storage === Storage.Float32) return Math.fround(value);
    if (this.storage !== Storage.Integer) return value;
    // The nearest step may lie just outside the type's range.
    const size = 2 ** this.bits;
    const lowest = this.signed ? -size / 2 : 0;
    return Math.max(lowest, Math.min(lowest + size - 1, Math.round(value)));
  }
}
