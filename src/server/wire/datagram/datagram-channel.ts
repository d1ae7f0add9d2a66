import { BASELINE_PATCHES } from "../../../protocol/constants.js";
import { grown, int32At } from "../../tables/arrays.js";

/** Without an acknowledgement for this many patches, an entity or the whole client goes back to reliable frames. */
export const STALL_PATCHES = 20;
export const NEVER = -1;
/** A stalled reliable channel releases its acknowledgements in a burst. */
const MAX_ACK_CREDIT = 256;

/** The columns of `DatagramChannel.baselines`. */
export enum Baseline {
  /** Its slot plus 1, or 0 for a free handle. */
  Entity,
  /** The newest version that the client is sure to have. */
  Version,
  /** The patch whose packet carried that version, or minus the number of the reliable frame that did. */
  Source,
  UnconfirmedSince,
  Stride,
}

/** A packet in `DatagramChannel.sent`. A handle and a version follow for each update that can become a baseline. */
enum Sent {
  Sequence,
  Tick,
  Frame,
  Count,
  Updates,
}

/** What one client has confirmed of the packets that it was sent. Packets name entities by handles, which last. */
export class DatagramChannel {
  baselines: Int32Array = new Int32Array(0);
  handleCount = 0;
  isActive = false;
  isWelcome = false;
  confirmedFrames = 0;
  /** A ring of the packets that await an answer, oldest first. Its length is a power of two. */
  sent: Int32Array = new Int32Array(64);
  sequence = 0;
  private sentStart = 0;
  private sentLength = 0;
  private wantsActive = false;
  private readonly freeHandles: number[] = [];
  private unansweredSince = NEVER;
  private ackCredit = MAX_ACK_CREDIT;
  /** The last acknowledgement waits for the client's next patch, which needs the same memory anyway. */
  private newest = NEVER;
  private applied = 0;

  /** Acknowledgements from before `firstFrame` belong to an earlier state. */
  constructor(private readonly firstFrame: number) {}

  /** Returns false when acknowledgements come faster than packets can explain. Their content is never trusted. */
  acknowledge(bytes: Uint8Array, at: number, framesSent: number): boolean {
    if (this.ackCredit < 1) return false;
    this.ackCredit--;
    const frames = int32At(bytes, at);
    if (frames < this.firstFrame || frames > framesSent) return true;
    this.confirmedFrames = Math.max(this.confirmedFrames, frames);
    this.wantsActive ||= !this.isWelcome;
    this.isWelcome = true;
    if (this.newest !== NEVER) this.settle();
    this.newest = bytes[at + 4] | (bytes[at + 5] << 8);
    this.applied = int32At(bytes, at + 6);
    // The SDK drops whatever is not newer than the last packet it saw, which may be a stray one.
    if (lead(this.newest, this.sequence) > 0) this.sequence = this.newest;
    return true;
  }

  startPatch(tick: number): void {
    this.ackCredit = Math.min(MAX_ACK_CREDIT, this.ackCredit + 2);
    if (this.newest !== NEVER) this.settle();
    while (this.sentLength > 0 && tick - this.oldest(Sent.Tick) > BASELINE_PATCHES) this.dropOldest();
    if (this.unansweredSince !== NEVER && tick - this.unansweredSince > STALL_PATCHES) this.wantsActive = false;
    if (this.wantsActive === this.isActive) return;
    this.isActive = this.wantsActive;
    this.unansweredSince = NEVER;
    if (!this.isActive) this.sentLength = 0;
  }

  take(slot: number): number {
    const handle = this.freeHandles.pop() ?? this.handleCount++;
    this.baselines = grown(this.baselines, this.handleCount * Baseline.Stride);
    this.baselines[handle * Baseline.Stride] = slot + 1;
    return handle;
  }

  free(handle: number): void {
    this.baselines[handle * Baseline.Stride] = 0;
    this.freeHandles.push(handle);
  }

  /** Notes that this reliable frame sets the entity's lanes. */
  anchor(handle: number, version: number, frame: number): void {
    const { baselines } = this;
    const at = handle * Baseline.Stride;
    baselines[at + Baseline.Version] = version;
    baselines[at + Baseline.Source] = -frame;
    baselines[at + Baseline.UnconfirmedSince] = NEVER;
  }

  /** Whether the client may show other values than its anchor. */
  hasStrayed(handle: number): boolean {
    const at = handle * Baseline.Stride;
    return this.baselines[at + Baseline.Source] >= 0 || this.baselines[at + Baseline.UnconfirmedSince] !== NEVER;
  }

  /** Takes the next sequence number. Returns where in `sent` the caller puts the `count` updates. */
  notePacket(tick: number, frame: number, count: number): number {
    const length = Sent.Updates + 2 * count;
    if (this.sentLength + length > this.sent.length) this.widen(this.sentLength + length);
    const { sent } = this;
    const at = (this.sentStart + this.sentLength) & (sent.length - 1);
    const wrap = sent.length - 1;
    this.sequence = (this.sequence + 1) & 0xffff;
    sent[at] = this.sequence;
    sent[(at + Sent.Tick) & wrap] = tick;
    sent[(at + Sent.Frame) & wrap] = frame;
    sent[(at + Sent.Count) & wrap] = count;
    this.sentLength += length;
    if (this.isActive && this.unansweredSince === NEVER) this.unansweredSince = tick;
    return (at + Sent.Updates) & wrap;
  }

  /** A client acknowledges a long burst in parts. */
  noteBurst(packets: number): void {
    this.ackCredit += packets >> 3;
  }

  /** The client takes no packet that is older than its newest, so each of those has been applied or is lost. */
  private settle(): void {
    for (; this.sentLength > 0; this.dropOldest()) {
      const back = lead(this.newest, this.oldest(Sent.Sequence));
      if (back < 0) break;
      if (back < 32 && (this.applied >>> back) & 1) this.confirmOldest();
      if (back > 0) continue;
      this.wantsActive = true;
      this.unansweredSince = NEVER;
    }
    this.newest = NEVER;
  }

  private confirmOldest(): void {
    const { baselines, sent } = this;
    const wrap = (sent.length - 1) | 0;
    const tick = this.oldest(Sent.Tick);
    const lastAnchor = (0 - this.oldest(Sent.Frame)) | 0;
    const first = (this.sentStart + Sent.Updates) | 0;
    const end = (first + 2 * this.oldest(Sent.Count)) | 0;
    for (let i = first; i < end; i = (i + 2) | 0) {
      const at = sent[i & wrap] << 2;
      // A later frame has set the lanes, or has given the handle to another entity.
      if (baselines[at | Baseline.Source] < lastAnchor) continue;
      baselines[at | Baseline.Version] = sent[(i & wrap) | 1];
      baselines[at | Baseline.Source] = tick;
      baselines[at | Baseline.UnconfirmedSince] = NEVER;
    }
  }

  private oldest(column: Sent): number {
    return this.sent[(this.sentStart + column) & (this.sent.length - 1)];
  }

  private dropOldest(): void {
    const length = Sent.Updates + 2 * this.oldest(Sent.Count);
    this.sentStart = (this.sentStart + length) & (this.sent.length - 1);
    this.sentLength -= length;
  }

  private widen(length: number): void {
    const { sent, sentStart } = this;
    this.sent = new Int32Array(2 << (31 - Math.clz32(length)));
    this.sent.set(sent.subarray(sentStart));
    this.sent.set(sent.subarray(0, sentStart), sent.length - sentStart);
    this.sentStart = 0;
  }
}

/** How far one sequence number is ahead of another. */
function lead(sequence: number, other: number): number {
  return ((sequence - other) << 16) >> 16;
}
