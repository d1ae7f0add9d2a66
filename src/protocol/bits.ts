const scratch = new DataView(new ArrayBuffer(8));

/** A mask of no more bits is a small integer to every engine. */
export enum Mask {
  Bits = 28,
}

export function bitLength(value: number): number {
  return 32 - Math.clz32(value);
}

export function lowestBit(mask: number): number {
  return 31 - Math.clz32(mask & (0 - mask));
}

/** Interleaves signs, so that small magnitudes become small unsigned numbers. */
export function zigzag(value: number): number {
  return ((value << 1) ^ (value >> 31)) >>> 0;
}

export function unzigzag(value: number): number {
  return (value >>> 1) ^ -(value & 1);
}

export function golombBits(value: number, order: number): number {
  return 2 * bitLength((value >>> order) + 1) - 1 + order;
}

/** Packs bits from the lowest bit of each byte upwards. Setting `length` back undoes writes. */
export class PlainWriter {
  words: Int32Array = new Int32Array(256);
  length = 0;

  /** `value` must fit in `count` bits, 0 to 32. */
  write(value: number, count: number): void {
    const index = this.length >>> 5;
    const used = this.length & 31;
    if (index + 2 > this.words.length) this.reserve(64);
    const words = this.words;
    words[index] = (words[index] & ~(-1 << used)) | (value << used);
    words[index + 1] = (value >>> 1) >>> (31 - used);
    this.length += count;
  }

  float32(value: number): void {
    scratch.setFloat32(0, value, true);
    this.write(scratch.getInt32(0, true), 32);
  }

  float64(value: number): void {
    scratch.setFloat64(0, value);
    this.writeScratch();
  }

  bigint(value: bigint): void {
    scratch.setBigInt64(0, value);
    this.writeScratch();
  }

  /** Writes the low `width` bits of each character. */
  characters(text: string, width: number): void {
    for (let i = 0; i < text.length; i++) this.write(text.charCodeAt(i), width);
  }

  reserve(bits: number): void {
    const needed = ((this.length + bits) >>> 5) + 2;
    if (needed <= this.words.length) return;
    const grown = new Int32Array(Math.max(needed, this.words.length * 2));
    grown.set(this.words);
    this.words = grown;
  }

  /** A view of the bytes so far, valid until the next write. */
  bytes(): Uint8Array {
    this.write(0, 0);
    return new Uint8Array(this.words.buffer, 0, (this.length + 7) >>> 3);
  }

  private writeScratch(): void {
    this.write(scratch.getInt32(4), 32);
    this.write(scratch.getInt32(0), 32);
  }
}

/** Adds up bits by "Class.field". */
export interface Tally {
  add(label: string, bits: number): void;
}

/** Adds what the server needs. The client writes only stock bytes, and its bundle leaves this out. */
export class BitWriter extends PlainWriter {
  tally: Tally | undefined = undefined;

  /** Says that the bits from `start` on belong to this field. */
  count(field: { readonly label: string }, start: number): void {
    this.tally?.add(field.label, this.length - start);
  }

  flag(value: boolean): boolean {
    this.write(value ? 1 : 0, 1);
    return value;
  }

  /** Exp-Golomb code. With order 0, `value` must be below 2^32 - 1. */
  golomb(value: number, order = 0): void {
    const high = (value >>> order) + 1;
    const width = bitLength(high) - 1;
    const prefix = (((high ^ (1 << width)) << 1) | 1) >>> 0;
    const low = value & ~(-1 << order);
    if (2 * width + order < 31) {
      this.write((prefix | (low << (width + 1))) << width, 2 * width + 1 + order);
    } else {
      this.write(0, width);
      this.write(prefix, width + 1);
      this.write(low, order);
    }
  }

  /** A number from a short list, as that many zeros and a one. */
  unary(value: number): void {
    this.write(1 << value, value + 1);
  }

  /** Copies `count` bits of `source`, from the bit `from` on. */
  append(source: Int32Array, from: number, count: number): void {
    this.reserve(count + 32);
    const { words, length } = this;
    let at = length >>> 5;
    let pending = words[at] & ~(-1 << length);
    for (let word = from >>> 5, end = word + ((count + 31) >>> 5); word < end; word++) {
      const bits = (source[word] >>> from) | ((source[word + 1] << 1) << ~from);
      words[at++] = pending | (bits << length);
      pending = (bits >>> 1) >>> ~length;
    }
    words[at] = pending;
    this.length += count;
  }

  /** The same from the start of a word, which takes half the loads. */
  appendWords(source: Int32Array, first: number, count: number): void {
    this.reserve(count + 32);
    const { words, length } = this;
    let at = length >>> 5;
    let pending = words[at] & ~(-1 << length);
    for (let word = first, end = (first + ((count + 31) >> 5)) | 0; word < end; word = (word + 1) | 0) {
      const bits = source[word];
      words[at] = pending | (bits << length);
      at = (at + 1) | 0;
      pending = (bits >>> 1) >>> ~length;
    }
    words[at] = pending;
    this.length = length + count;
  }

  /** Pads with zeros, and returns the index of the next word. */
  alignToWord(): number {
    this.write(0, -this.length & 31);
    return this.length >>> 5;
  }
}

/** Reads what `BitWriter` wrote, and throws instead of reading past the end. */
export class BitReader {
  private cursor: number;
  private readonly end: number;
  private readonly view: DataView;

  constructor(
    private readonly bytes: Uint8Array,
    offset: number,
  ) {
    this.cursor = offset * 8;
    this.end = bytes.length * 8;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  get remaining(): number {
    return this.end - this.cursor;
  }

  read(count: number): number {
    if (count > 24) return (this.read(16) | (this.read(count - 16) << 16)) >>> 0;
    const value = this.peek() & ~(-1 << count);
    this.skip(count);
    return value;
  }

  flag(): boolean {
    const { cursor } = this;
    this.skip(1);
    return ((this.bytes[cursor >>> 3] >> (cursor & 7)) & 1) === 1;
  }

  /** Counts zeros up to the next one, which it consumes, or up to `limit` (at most 24) zeros. */
  zeros(limit: number): number {
    const count = lowestBit(this.peek() | (1 << limit));
    this.skip(count < limit ? count + 1 : limit);
    return count;
  }

  golomb(order = 0): number {
    const bits = this.peek();
    const zeros = lowestBit(bits | (1 << 24));
    if (2 * zeros + order > 24) return this.longGolomb(order);
    this.skip(2 * zeros + 1 + order);
    const rest = bits >> (zeros + 1);
    return ((((1 << zeros) | (rest & ~(-1 << zeros))) - 1) << order) | ((rest >> zeros) & ~(-1 << order));
  }

  private longGolomb(order: number): number {
    let width = this.zeros(24);
    if (width === 24) width += this.zeros(8);
    if (width + order > 32 || width > 31) throw new Error("a number is too long");
    const high = ((1 << width) | this.read(width)) - 1;
    return ((high << order) | this.read(order)) >>> 0;
  }

  /** Fewer than `limit` zeros, a one and `order` bits, with one look at the bytes. Otherwise -1, having read nothing. */
  rice(order: number, limit: number): number {
    const bits = this.peek();
    const high = lowestBit(bits | (1 << limit));
    if (high === limit || order > 20) return -1;
    this.skip(high + 1 + order);
    return (high << order) | ((bits >> (high + 1)) & ~(-1 << order));
  }

  float64(): number {
    return this.readScratch().getFloat64(0);
  }

  bigint(): bigint {
    return this.readScratch().getBigInt64(0);
  }

  characters(length: number, width: number, alphabet?: string): string {
    let text = "";
    for (let i = 0; i < length; i++) {
      const code = this.read(width);
      text += alphabet ? alphabet[code] : String.fromCharCode(code);
    }
    return text;
  }

  /** At least 25 valid bits. */
  private peek(): number {
    const bytes = this.bytes;
    const at = this.cursor >>> 3;
    return (at + 3 < bytes.length ? this.view.getInt32(at, true) : this.lastBytes(at)) >> (this.cursor & 7);
  }

  private lastBytes(at: number): number {
    let word = 0;
    for (let i = this.bytes.length - 1; i >= at; i--) word = (word << 8) | this.bytes[i];
    return word;
  }

  private skip(count: number): void {
    this.cursor += count;
    if (this.cursor > this.end) throw new Error("it ends too early");
  }

  private readScratch(): DataView {
    scratch.setUint32(4, this.read(32));
    scratch.setUint32(0, this.read(32));
    return scratch;
  }
}
