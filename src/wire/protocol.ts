/** Constants that both ends share. docs/wire-format.md describes the frames they appear in. */

export const NAME = "colyseus-interest";
export const WIRE_VERSION = 1;
/** Stock handshakes and full states start with a byte of 0x80 or more, so this tells ours apart. */
export const MARKER = 0x49;

/** The first byte of a Colyseus frame. */
export enum Code {
  Join = 10,
  Message = 13,
  FullState = 14,
  Patch = 15,
  MessageBytes = 17,
  Unreliable = 0x40,
  Timed = 0x80,
}

/** A frame is a run of commands. Each is written as that many zeros and a one. */
export enum Command {
  Updates,
  Enter,
  End,
  Record,
  Leave,
  Exact,
  Status,
}
export const COMMAND_COUNT = 7;

/** What a record does to a map or a set, in two bits. */
export enum ItemOp {
  End,
  Add,
  Replace,
  Remove,
}

export const ID_ORDER = 4;
/** Session ids and most keys use only these characters, which take six bits each. */
export const KEY_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

export const ACK_TYPE = "__interest";
export const ACK_BYTES = 10;
/** Patches for which both ends keep the values that a datagram can be encoded against. */
export const BASELINE_PATCHES = 32;

/** FNV-1a. */
export function hashOf(data: string | Uint8Array): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < data.length; i++) {
    hash = Math.imul(hash ^ (typeof data === "string" ? data.charCodeAt(i) : data[i]), 0x01000193);
  }
  return hash >>> 0;
}
