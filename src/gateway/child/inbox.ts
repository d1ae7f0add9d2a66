import type { WebSocket } from "ws";
import { Kind } from "../protocol.js";
import type { Uplink } from "./uplink.js";

/** A message weighs 1, and 1 more for each whole KiB. */
const SHARE_WEIGHT = 16;
/** With two, a client never waits as long as the room keeps up. */
const MAX_OPEN_SHARES = 2;

/**
 * Passes one client's input to the room, no faster than the room takes it.
 * Past its shares the socket is not read, so a flood stays in the sender's own TCP window and nothing is dropped.
 */
export class Inbox {
  private weight = 0;
  private openShares = 0;
  /** The rest of what `ws` had read when it was paused. */
  private waiting: [kind: Kind, payload: Buffer][] = [];
  private next = 0;

  constructor(
    private readonly id: number,
    private readonly socket: WebSocket,
    private readonly uplink: Uplink,
  ) {}

  get isBlocked(): boolean {
    return this.openShares >= MAX_OPEN_SHARES;
  }

  get isEmpty(): boolean {
    return this.next === this.waiting.length;
  }

  add(kind: Kind, payload: Buffer): void {
    if (this.isBlocked) this.waiting.push([kind, payload]);
    else this.pass(kind, payload);
  }

  onReceipt(): void {
    this.openShares--;
    while (!this.isBlocked && !this.isEmpty) this.pass(...this.waiting[this.next++]);
    if (this.isEmpty) this.clear();
    if (!this.isBlocked && this.socket.isPaused) this.socket.resume();
  }

  clear(): void {
    this.waiting = [];
    this.next = 0;
  }

  private pass(kind: Kind, payload: Buffer): void {
    // Answered here and not by `ws`, so that pings are rationed too.
    if (kind === Kind.Ping) this.socket.pong(payload);
    this.uplink.post(kind, this.id, payload);
    this.weight += 1 + (payload.length >> 10);
    if (this.weight < SHARE_WEIGHT) return;
    this.weight = 0;
    this.openShares++;
    this.uplink.post(Kind.Receipt, this.id);
    if (!this.isBlocked) return;
    this.uplink.post(Kind.Hurry, this.id);
    this.socket.pause();
  }
}
