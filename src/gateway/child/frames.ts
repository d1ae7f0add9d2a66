const FINAL_BINARY = 0x82;
const MAX_SHORT = 125;
const MAX_MEDIUM = 0xffff;

function headBytes(length: number): number {
  return length <= MAX_SHORT ? 2 : length <= MAX_MEDIUM ? 4 : 10;
}

/**
 * Binary WebSocket frames in one buffer, as a server sends them (RFC 6455, section 5.2).
 * `ws` would make two pieces of each and gather them again, which costs more than this copy.
 */
export function frameAll(payloads: readonly Buffer[], allocate: (size: number) => Buffer): Buffer {
  let size = 0;
  for (const { length } of payloads) size += headBytes(length) + length;
  const out = allocate(size);
  let at = 0;
  for (const payload of payloads) {
    const { length } = payload;
    out[at] = FINAL_BINARY;
    if (length <= MAX_SHORT) {
      out[at + 1] = length;
    } else if (length <= MAX_MEDIUM) {
      out[at + 1] = 126;
      out.writeUInt16BE(length, at + 2);
    } else {
      out[at + 1] = 127;
      out.writeBigUInt64BE(BigInt(length), at + 2);
    }
    at += headBytes(length);
    out.set(payload, at);
    at += length;
  }
  return out;
}
