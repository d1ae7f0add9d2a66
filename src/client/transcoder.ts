import { BitReader } from "../protocol/bits.js";
import { readBytes } from "../protocol/codes.js";
import { Code, checkByte, hashOf, MARKER, NAME, WIRE_VERSION } from "../protocol/constants.js";
import { Kind, Shape } from "../protocol/shapes.js";
import { createMotion, type Motion } from "./drawing/motion.js";
import type { Stamp } from "./drawing/timeline.js";
import { FrameReader } from "./frames.js";
import { Node } from "./nodes.js";
import { Output } from "./output.js";
import { PacketReader } from "./packets.js";
import { type PairItems, reconcile } from "./reconcile.js";
import { fireAll, guardCallbacks } from "./sdk/callbacks.js";
import { DecodeError, matchClasses, type SdkObject } from "./sdk/classes.js";
import { Tag } from "./sdk/tag.js";
import { ValueReader } from "./values.js";

/** The instances that went out of view. */
export const leftView = new Tag<true>();

function checkVersion(bytes: Uint8Array, offset: number): void {
  if (bytes[offset] !== MARKER || bytes[offset + 1] === undefined)
    throw new DecodeError("the server sent a damaged header.", true);
  if (bytes[offset + 1] === WIRE_VERSION) return;
  throw new DecodeError(
    `the server has wire version ${bytes[offset + 1]} and this client reads version ${WIRE_VERSION}. ` +
      `Install the same version of ${NAME} on both.`,
  );
}

/** Returns where the stock reflection starts. Its decoder trusts what it reads, so damage must be caught here. */
export function checkHandshake(bytes: Uint8Array, offset: number): number {
  checkVersion(bytes, offset);
  const start = offset + 6;
  if (start <= bytes.length && new BitReader(bytes, offset + 2).read(32) === hashOf(bytes.subarray(start)))
    return start;
  throw new DecodeError("the server sent a damaged handshake.");
}

function xorFrom(bytes: Uint8Array, offset: number): number {
  let sum = 0;
  for (let i = offset; i < bytes.length; i++) sum ^= bytes[i];
  return sum;
}

function verify(bytes: Uint8Array, offset: number, frame: number): void {
  if (xorFrom(bytes, offset) !== checkByte(frame)) throw new Error("it is damaged, or one before it was lost");
}

/** Reads a whole frame before the stock decoder sees any of it, so that a bad one changes nothing. */
export class Transcoder {
  readonly onSettled = new Set<() => void>();
  readonly onViewChange = new Set<(entity: object, isInView: boolean) => void>();
  radius = 0;
  settled = false;
  /** Reliable frames that had nothing to build on, since the last good full state. */
  skipped = 0;
  /** These two are set by `interestOf`. */
  sendAck?: (ack: Uint8Array) => void;
  motion?: Motion;
  /** Set by `followWorld`. */
  pairItems?: PairItems;
  /** Undefined before the first full state, and after a bad frame. */
  frames?: FrameReader;

  private hasInputs = false;
  private readonly output = new Output();
  private packets?: PacketReader;
  /** What the stock decoder holds. */
  private held?: Node;

  constructor(readonly host: { decoder: SdkObject }) {}

  /** Call it with no `frames`. */
  fullState(bytes: Uint8Array, offset: number): void {
    checkVersion(bytes, offset);
    const frames = this.attempt(() => this.readFullState(bytes, offset));
    const { table } = frames.values;
    this.frames = frames;
    this.skipped = 0;
    this.packets = table.datagrams ? new PacketReader(frames) : undefined;
    this.hasInputs = offset > 1 && bytes[0] >= Code.Timed;
    this.apply(frames, "full");
    this.greet();
  }

  patch(bytes: Uint8Array, offset: number): unknown {
    const { frames, output } = this;
    const isPacket = offset >= 3 && (bytes[0] & Code.Unreliable) !== 0;
    if (!frames) {
      if (!isPacket) this.skipped++;
      return [];
    }
    output.begin(this.host.decoder);
    let stamp: Stamp | undefined;
    if (isPacket) {
      stamp = this.readPacket(bytes, offset);
    } else if (offset < bytes.length) {
      this.attempt(() => {
        verify(bytes, offset, frames.frame + 1);
        frames.read(new BitReader(bytes, offset + 1), false);
        output.fill();
      });
      stamp = frames.stamp;
    }
    return this.apply(frames, stamp);
  }

  /** Tells a server that offers datagrams that this client will acknowledge them. */
  greet(): void {
    if (this.frames && this.packets) this.sendAck?.(this.packets.takeAck());
  }

  startDrawing(room: SdkObject): Motion {
    const { frames, output } = this;
    this.motion = createMotion(room, ({ node }) => output.assignments.instanceOf(node));
    if (frames) {
      const { known, shelved } = frames.values;
      this.motion.take(frames, "full", known.concat(Array.from(shelved)), this.hasInputs);
    }
    return this.motion;
  }

  private attempt<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      this.frames?.undo.rollBack();
      this.frames = undefined;
      if (error instanceof DecodeError) throw error;
      throw new DecodeError(
        `the server sent a bad frame: ${(error as Error).message}. The state waits for a full state.`,
        true,
      );
    }
  }

  /** A damaged packet counts as a lost one. */
  private readPacket(bytes: Uint8Array, offset: number): Stamp | undefined {
    const { packets } = this;
    if (!packets || xorFrom(bytes, 0) !== 0) return undefined;
    const sequence = bytes[offset - 2] | (bytes[offset - 1] << 8);
    const stamp = this.attempt(() => packets.read(new BitReader(bytes, offset + 1), sequence));
    if (packets.wantsAck) this.sendAck?.(packets.takeAck());
    return stamp;
  }

  private readFullState(bytes: Uint8Array, offset: number): FrameReader {
    const { output } = this;
    const { decoder } = this.host;
    const input = new BitReader(bytes, offset + 3);
    const hash = input.read(32);
    const json = readBytes(input);
    if (hashOf(json) !== hash) throw new Error("its table is damaged");
    const frame = input.golomb();
    verify(bytes, offset, frame);
    const time = input.read(32);
    const isSameState = input.flag();
    const values = new ValueReader(JSON.parse(json));
    const frames = new FrameReader(values, output, frame - 1, time, input.golomb());
    const deleted = new Set<number>();
    for (let count = input.golomb(), number = -1; count > 0; count--) {
      number += input.golomb() + 1;
      deleted.add(number);
    }
    output.begin(decoder);
    output.findClass = matchClasses(values.table.classes, decoder);
    output.countsSetItems = values.table.countsSetItems;
    frames.read(input, true);

    const blank = new Node(new Shape(Kind.Schema, 0, [], undefined));
    blank.id = 0;
    for (const entity of reconcile(output, this.held ?? blank, values.root, isSameState, this.pairItems)) {
      frames.gone.push(entity);
      if (!deleted.has(entity.entry)) frames.left.push(entity);
    }
    if (!this.held) guardCallbacks(decoder.root);
    this.held = values.root;
    return frames;
  }

  /** Everything goes through one `decode`, since Colyseus' React hooks learn of changes only from its result. */
  private apply(frames: FrameReader, stamp: Stamp | "full" | undefined): unknown {
    const { entered, left, gone, switched, snapped, updated } = frames;
    const { output } = this;
    const { decoder } = this.host;
    frames.undo.commit();
    for (const entity of left) {
      const instance = output.assignments.instanceOf(entity.node);
      if (instance) leftView.set(instance, true);
      entity.isKnown = false;
    }
    this.radius = frames.radius;
    this.settled = frames.settled;
    const changes = output.decode(decoder, (listed) => {
      for (let i = 0; i < frames.updatedCount; i++) output.assignments.writeLanes(updated[i], listed);
      if (stamp) this.motion?.take(frames, stamp, entered, this.hasInputs);
      frames.updatedCount = 0;
    });
    for (const list of [entered, left, gone, switched, snapped]) if (list.length > 0) list.length = 0;
    for (const change of this.motion?.viewChanges.splice(0) ?? [])
      fireAll(this.onViewChange, change.instance, change.isInView);
    if (frames.hasSettled) {
      frames.hasSettled = false;
      fireAll(this.onSettled);
    }
    return changes;
  }
}
