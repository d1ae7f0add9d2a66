/**
 * This folder owns what both ends share: constants, bit codes, the type table and the writer of stock bytes. It takes
 * nothing from the server or the client. It gives the parts from which the frames of docs/wire-format.md are made.
 */

export const NAME = "colyseus-interest";
export const WIRE_VERSION = 3;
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

/** Each command is written as that many zeros and a one. */
export enum Command {
  End,
  Record,
  Enter,
  Leave,
  Exact,
  Share,
  Status,
  Presence,
  Snap,
  /** As End, but the commands go on in the next frame. */
  Pause,
  Far,
}
export const COMMAND_COUNT = 11;

/** What a record does to a field or an item. */
export enum Op {
  End,
  /** Fills an empty place. In a field, it also overwrites. */
  Add,
  /** Overwrites an item without releasing it: a new primitive, or an instance from elsewhere in its array. */
  Replace,
  Remove,
  /** A removal and an addition in one place. */
  Swap,
  /** Says that a field's lane fires its callbacks here. */
  Lane,
  Clear,
  Insert,
  Reverse,
  /** An array's new contents, in terms of its old ones. */
  Rewrite,
}

/** How an instance or a collection gets into a place. Each is written as that many zeros and a one. */
export enum Source {
  /** New, as part of the holder's branch. */
  Child,
  Entity,
  /** New, as a branch of its own. */
  NewBranch,
  ReplicaBranch,
  /** It was in this collection before the record. */
  Kept,
}
export const SOURCE_COUNT = 5;

export enum Departure {
  Left,
  Deleted,
  /** Deleted, and an entry in this frame takes its key. */
  Replaced,
}

/** A session's entries are counted modulo 2^31. */
export const ENTRY_MASK = 0x7fffffff;

/** Exp-Golomb orders. */
export const INDEX_ORDER = 5;
export const SLOT_ORDER = 4;
export const SMALL_ORDER = 2;

/** Session ids and most keys use only these characters, which take six bits each. */
export const KEY_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

export const ACK_TYPE = "__interest";
export const ACK_BYTES = 10;
/** Tells a decoder of another version the server's. This and the confirmation of a join must stay alike in all releases. */
export const VERSION_TYPE = "__interest_version";
export const RESYNC_TYPE = "__interest_resync";
export const RESYNC_BYTES = 1;
/** The messages between a zone and a client that crosses its border. */
export const CROSSING_TYPE = "__interest_zone";
/** Names the symbol under which a serializer has its `Seam`. */
export const SEAM = "colyseus-interest.seam";
/** A client gets a full state on request at most once in this many patches. */
export const RESYNC_PATCHES = 20;
/** Patches for which both ends keep the values that a datagram can be encoded against. */
export const BASELINE_PATCHES = 32;
/** A packet has this many of the low bits of its patch's number, and mostly this many of its time. */
export const PACKET_TICK_BITS = 6;
export const PACKET_TIME_BITS = 9;

/** FNV-1a. */
export function hashOf(data: string | Uint8Array): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < data.length; i++) {
    hash = Math.imul(hash ^ (typeof data === "string" ? data.charCodeAt(i) : data[i]), 0x01000193);
  }
  return hash >>> 0;
}

/** The bytes of a frame's body, XORed together, come to this. So both a gap and a damaged byte show. */
export function checkByte(frameNumber: number): number {
  return (frameNumber + (frameNumber >>> 8)) & 0xff;
}
