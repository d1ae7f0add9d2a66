import { type BitWriter, golombBits, zigzag } from "../../protocol/bits.js";
import { PACKET_TIME_BITS } from "../../protocol/constants.js";
import type { PatchClock } from "../colyseus/room/clock.js";

/** After a longer gap, a client could misread a packet's short time. So many patches' packets then have all of it. */
const MAX_PACKET_GAP_MS = 250;
const WHOLE_PATCHES = 4;
/** In case they are all lost. */
const WHOLE_EVERY = 64;

/** Tells one client the server's time, as the difference from what it can work out. */
export class Stamps {
  /** What its last reliable frame said, and the time between patches that this showed. */
  time = 0;
  private patch = 0;
  private step = 0;
  private packetTime = -Infinity;
  private wholeUntil = 0;

  constructor(private readonly clock: PatchClock) {}

  /** What a patch's stamp takes. */
  get bits(): number {
    return golombBits(this.skipped, 0) + golombBits(this.miss, 0);
  }

  writeToFullState(out: BitWriter, patchMs: number): void {
    out.write(this.clock.time >>> 0, 32);
    this.time = this.clock.time;
    this.patch = this.clock.patch;
    this.step = Math.floor(patchMs);
  }

  /** Call `commit` if the frame is sent. */
  write(out: BitWriter): void {
    out.golomb(this.skipped);
    out.golomb(this.miss);
  }

  commit(): void {
    const { time, patch } = this.clock;
    this.step = Math.floor(((time - this.time) | 0) / (this.skipped + 1));
    this.time = time;
    this.patch = patch;
  }

  writeToPacket(out: BitWriter): void {
    const { time, patch } = this.clock;
    if (Math.abs(time - this.packetTime) > MAX_PACKET_GAP_MS) this.wholeUntil = patch + WHOLE_PATCHES;
    this.packetTime = time;
    if (out.flag(patch < this.wholeUntil || patch % WHOLE_EVERY === 0)) out.write(time >>> 0, 32);
    else out.write(time & ~(-1 << PACKET_TIME_BITS), PACKET_TIME_BITS);
  }

  private get skipped(): number {
    return this.clock.patch - this.patch - 1;
  }

  private get miss(): number {
    return zigzag((this.clock.time - this.time - (this.skipped + 1) * this.step) | 0) >>> 0;
  }
}
