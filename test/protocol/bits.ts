// The sections "Codes" and "Numbers" of docs/wire-format.md. Like the reader, this imports nothing from the package.
const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

export const signed = (zigzagged) => (zigzagged % 2 ? -(zigzagged + 1) / 2 : zigzagged / 2);
export const hash = (bytes) => bytes.reduce((sum, byte) => Math.imul(sum ^ byte, 0x01000193), 0x811c9dc5) >>> 0;
export const xor = (bytes) => bytes.reduce((sum, byte) => sum ^ byte, 0);
export const isNumber = (type) => /^(u?int\d+|float\d+|number|boolean|quantized)$/.test(type);

export class Bits {
  at = 0;

  constructor(readonly data) {}

  flag() {
    if (this.at >= 8 * this.data.length) throw new Error("The frame ends early.");
    return ((this.data[this.at >> 3] >> (this.at++ & 7)) & 1) === 1;
  }

  u(count) {
    let value = 0;
    for (let bit = 0; bit < count; bit++) if (this.flag()) value += 2 ** bit;
    return value;
  }

  u64() {
    return Buffer.from(Array.from({ length: 8 }, () => this.u(8)));
  }

  unary(limit = Infinity) {
    let zeros = 0;
    while (zeros < limit && !this.flag()) zeros++;
    return zeros;
  }

  g(k) {
    const w = this.unary();
    return (2 ** w + this.u(w) - 1) * 2 ** k + this.u(k);
  }

  miss(k) {
    const h = this.unary(3);
    return (h < 3 ? h : 3 + this.g(1)) * 2 ** k + this.u(k);
  }

  bytes() {
    const length = this.g(3);
    const width = 6 + this.unary(2);
    return Buffer.from(Array.from({ length }, () => (width === 6 ? ALPHABET.charCodeAt(this.u(6)) : this.u(width))));
  }

  /** Gives `{ code }`, or `{ raw }` for a value without a code. */
  absolute() {
    const form = this.unary(3);
    if (form > 1) return { raw: form === 2 ? undefined : this.u64().readDoubleLE() };
    if (form === 1) return { code: 0 };
    const w = this.u(5);
    return { code: signed(2 ** w + this.u(w)) };
  }

  end() {
    const left = 8 * this.data.length - this.at;
    if (left >= 8 || this.u(left) !== 0) throw new Error("The frame goes on after its end.");
  }
}

function fitted(value, type) {
  const [, unsigned, bits] = type.match(/^(u?)int(\d+)$/) ?? [];
  if (!bits) return type === "float32" ? Math.fround(value) : value;
  const lowest = unsigned ? 0 : -(2 ** (bits - 1));
  return Math.min(Math.max(Math.round(value), lowest), lowest + 2 ** bits - 1);
}

export function numberOf({ code, raw }, { type, quantized, precision }) {
  if (code === undefined) return raw;
  const isInteger = type.includes("int");
  if (precision?.turn) {
    const steps = 2 ** precision.angleBits;
    return fitted(((code + steps) % steps) / (steps / precision.turn), type) % precision.turn;
  }
  if (precision?.angleBits) return fitted(code / (2 ** precision.angleBits / (2 * Math.PI)), type);
  if (precision > (isInteger ? 1 : 0)) return fitted(code / (1 / precision), type);
  if (type === "boolean") return code !== 0;
  if (isInteger) return code;
  if (quantized) {
    const level = (code >>> 0) % 2 ** (quantized.wrap ? quantized.bits : 32);
    return quantized.min + (level / quantized.span) * quantized.range;
  }
  if (type !== "float32" && Math.abs(code) < 2 ** 29) return code;
  return new Float32Array(Int32Array.of(code < 0 ? code ^ 0x7fffffff : code).buffer)[0];
}
