import { deserialize, serialize } from "node:v8";
import type { Op } from "./ops.js";

/** In patches. */
const RESEND = 5;
export const SILENT = 10;
const WINDOW = 20;
/** After this long without a word, a zone's ghosts vanish. */
export const LOST_MS = 5000;
/** Frames, events and handoffs wait or stop at the first, which leaves the rest to calls. */
const BUSY_BYTES = 2 << 20;
const FULL_BYTES = 4 << 20;

export type Phase = "open" | "closing" | "closed";

/** One publish. Presence carries JSON, so the operations are in base64. */
export interface Message {
  from: number;
  epoch: number;
  /** The newest epoch of the receiver's that the sender knows. */
  to: number;
  /** Of the grid and the classes. */
  signature: number;
  phase: Phase;
  wantsReply: boolean;
  /** The last batch that the sender has received, and the last of its own that it knows to be. */
  ack: number;
  acked: number;
  batches: [number: number, ops: string[]][];
}

export interface Encoded {
  text: string;
  /** Whether the peer's successor must get it, if the peer never acknowledges it. */
  isDurable: boolean;
}

export function encode(op: Op): Encoded {
  return { text: serialize(op).toString("base64"), isDurable: op.is === "handoff" || op.is === "call" };
}

/** An ordered, acknowledged stream of operations to one other zone, and from it. */
export class Link {
  /** The peer's, or 0 until it has been heard. */
  epoch = 0;
  phase: Phase = "open";
  /** The last batch received, and the last whose acknowledgement the peer is known to have. */
  received = 0;
  confirmed = 0;
  /** Publishes that the presence has not finished. */
  inFlight = 0;
  bytes = 0;
  /** How long it has not answered although the presence works, so that the fault is the peer's. */
  msDead = 0;
  private waiting: Encoded[] = [];
  private unacked: Encoded[][] = [];
  private acked = 0;
  private patchesUnheard = Infinity;
  private patchesUnacked = 0;
  private msUnanswered = 0;
  private isWanted = false;
  private owesReply = false;

  constructor(
    readonly peer: number,
    private readonly isNeighbour: boolean,
  ) {}

  get isAlive(): boolean {
    return this.patchesUnheard <= SILENT && this.phase !== "closed";
  }

  get isLost(): boolean {
    return this.msUnanswered >= LOST_MS || this.phase === "closed";
  }

  get isBusy(): boolean {
    return this.bytes > BUSY_BYTES;
  }

  /** Whether it keeps up with what is sent. */
  get isFlowing(): boolean {
    return this.isAlive && this.unacked.length < WINDOW && !this.isBusy;
  }

  get owesDelivery(): boolean {
    return [this.waiting, ...this.unacked].some((ops) => ops.some(({ isDurable }) => isDurable));
  }

  /** `share` scales the limit. */
  isFull(share = 1): boolean {
    return this.bytes > FULL_BYTES * share;
  }

  /** A link to a zone that is no neighbour is silent, unless this is called in each patch. */
  keepAwake(): void {
    this.isWanted = true;
  }

  takesEntities(): boolean {
    this.keepAwake();
    return this.isFlowing && this.phase === "open";
  }

  send(op: Op | Encoded): void {
    const encoded = "is" in op ? encode(op) : op;
    this.waiting.push(encoded);
    this.bytes += encoded.text.length;
  }

  /** For a peer that has been replaced, or is heard for the first time. */
  restart(epoch: number): void {
    const ops = [...this.unacked.flat(), ...this.waiting].filter(({ isDurable }) => isDurable || this.epoch === 0);
    Object.assign(this, {
      epoch,
      phase: "open",
      received: 0,
      confirmed: 0,
      acked: 0,
      bytes: 0,
      waiting: [],
      unacked: [],
    });
    this.patchesUnheard = Infinity;
    for (const op of ops) this.send(op);
  }

  /** Makes the next patch tell the peer which epochs are current. */
  greet(): void {
    this.owesReply = true;
  }

  /** Returns the operations that are new, in order. */
  receive({ phase, wantsReply, ack, acked, batches }: Message): Op[] {
    if (this.phase !== "closed") this.phase = phase;
    this.patchesUnheard = this.msUnanswered = this.msDead = 0;
    this.owesReply ||= wantsReply;
    this.confirmed = Math.max(this.confirmed, acked);
    for (; this.acked < ack; this.acked++) {
      for (const { text } of this.unacked.shift() ?? []) this.bytes -= text.length;
      this.patchesUnacked = 0;
    }
    const ops: Op[] = [];
    for (const [number, texts] of batches) {
      if (number !== this.received + 1) continue;
      this.received = number;
      for (const text of texts) ops.push(deserialize(Buffer.from(text, "base64")));
    }
    return ops;
  }

  /** Ends a patch. Returns what to publish, if anything. */
  flush(
    elapsedMs: number,
    hasPresence: boolean,
  ): Pick<Message, "to" | "wantsReply" | "ack" | "acked" | "batches"> | undefined {
    const { unacked, acked } = this;
    const wantsReply = this.isNeighbour || this.isWanted || this.bytes > 0;
    const speaks = wantsReply || this.owesReply;
    let first = unacked.length;
    if (first === 0) this.patchesUnacked = 0;
    else if (++this.patchesUnacked >= RESEND && this.isAlive) first = this.patchesUnacked = 0;
    if (this.waiting.length > 0 && this.isAlive && unacked.length < WINDOW) unacked.push(this.waiting.splice(0));
    this.patchesUnheard++;
    if (wantsReply) this.msUnanswered += elapsedMs;
    if (wantsReply && hasPresence) this.msDead += elapsedMs;
    this.isWanted = this.owesReply = false;
    if (!speaks) return undefined;
    const batches = unacked
      .slice(first)
      .map((ops, at): [number, string[]] => [acked + first + at + 1, ops.map(({ text }) => text)]);
    return { to: this.epoch, wantsReply, ack: this.received, acked, batches };
  }
}
