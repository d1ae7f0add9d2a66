import { BitReader } from "../protocol/bits.js";
import { readBytes } from "../protocol/codes.js";
import { Code, checkByte, hashOf, MARKER, NAME, WIRE_VERSION } from "../protocol/constants.js";
import { Kind, Shape } from "../protocol/shapes.js";
import type { Motion } from "./drawing/motion.js";
import { FrameReader } from "./frames.js";
import { type Entity, Node } from "./nodes.js";
import { Output } from "./output.js";
import { PacketReader } from "./packets.js";
import { Presence } from "./presence.js";
import { reconcile } from "./reconcile.js";
import { guardCallbacks } from "./sdk/callbacks.js";
import { ClassMatch, DecodeError, type SdkObject } from "./sdk/classes.js";
import { Tag } from "./sdk/tag.js";
import { ValueReader } from "./values.js";

/** The instances that went out of view. */
export const leftView = new Tag<true>();

function checkVersion(bytes: Uint8Array, offset: number): void {
  if (bytes[offset] !== MARKER || offset + 1 >= bytes.length)
    throw new DecodeError("the server sent a damaged header.", true);
  if (bytes[offset + 1] === WIRE_VERSION) return;
  throw new DecodeError(
    `the server sends wire version ${bytes[offset + 1]} and this client reads version ${WIRE_VERSION}. ` +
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
  radius = 0;
  settled = false;
  /** Reliable frames that had nothing to build on, since the last good full state. */
  skipped = 0;
  /** Set by `interestOf`, like `motion`. */
  sendAck?: (ack: Uint8Array) => void;
  /** Undefined before the first full state, and after a bad frame. */
  frames?: FrameReader;

  private tracked?: Presence;
  private motion?: Motion;
  private readonly output = new Output();
  private packets?: PacketReader;
  /** What the stock decoder holds. */
  private root?: Node;

  constructor(private readonly host: { decoder: SdkObject }) {}

  fullState(bytes: Uint8Array, offset: number): unknown {
    this.frames = undefined;
    checkVersion(bytes, offset);
    const frames = this.attempt(() => this.readFullState(bytes, offset));
    const { table } = frames.values;
    this.frames = frames;
    this.skipped = 0;
    this.packets = table.datagrams ? new PacketReader(frames) : undefined;
    this.motion?.configure(table);
    const changes = this.apply(frames);
    this.greet();
    return changes;
  }

  patch(bytes: Uint8Array, offset: number): unknown {
    const { frames, output } = this;
    const isPacket = offset >= 3 && (bytes[0] & Code.Unreliable) !== 0;
    if (!frames) {
      if (!isPacket) this.skipped++;
      return [];
    }
    output.begin(this.host.decoder);
    if (isPacket) {
      this.readPacket(bytes, offset);
    } else if (offset < bytes.length) {
      this.attempt(() => {
        verify(bytes, offset, frames.frame + 1);
        frames.read(new BitReader(bytes, offset + 1), false);
        output.fill();
      });
    }
    return this.apply(frames);
  }

  /** Tells a server that offers datagrams that this client will acknowledge them. */
  greet(): void {
    if (this.frames && this.packets) this.sendAck?.(this.packets.takeAck());
  }

  get presence(): Presence {
    if (!this.tracked) {
      this.tracked = new Presence(this.output.assignments);
      this.tracked.note(this.frames?.values.known ?? []);
    }
    return this.tracked;
  }

  start(motion: Motion): void {
    const { frames } = this;
    this.motion = motion;
    if (!frames) return;
    motion.configure(frames.values.table);
    for (const entity of frames.values.known) this.follow(motion, entity);
  }

  private follow(motion: Motion, entity: Entity): void {
    const instance = this.output.assignments.instanceOf(entity.node);
    const { info, angles, paths } = entity.layout;
    entity.glide = instance && motion.follow(instance, info.position, angles);
    entity.glide?.findLanes(paths);
    entity.glide?.update();
  }

  private writeLanes(frames: FrameReader, changes: SdkObject[]): void {
    const { updated, updatedCount } = frames;
    frames.updatedCount = 0;
    for (let i = 0; i < updatedCount; i++) {
      const entity = updated[i];
      const written = this.output.assignments.writeLanes(entity, changes);
      entity.glide?.update(this.output.assignments.written, written, entity.placed);
      entity.placed = 0;
    }
  }

  private attempt<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      this.frames?.undo.rollBack();
      this.frames = undefined;
      if (error instanceof DecodeError) throw error;
      throw new DecodeError(
        `the server sent a bad frame: ${(error as Error).message}. The state stays as it was until the next full state.`,
        true,
      );
    }
  }

  /** A damaged packet counts as a lost one. */
  private readPacket(bytes: Uint8Array, offset: number): void {
    const { packets } = this;
    if (!packets || xorFrom(bytes, 0) !== 0) return;
    this.attempt(() => packets.read(new BitReader(bytes, offset + 1), bytes[offset - 2] | (bytes[offset - 1] << 8)));
    if (packets.wantsAck) this.sendAck?.(packets.takeAck());
  }

  private readFullState(bytes: Uint8Array, offset: number): FrameReader {
    const { output } = this;
    const { decoder } = this.host;
    const input = new BitReader(bytes, offset + 3);
    const hash = input.read(32);
    const json = readBytes(input);
    if (hashOf(json) !== hash) throw new Error("its type table is damaged");
    const frame = input.golomb();
    verify(bytes, offset, frame);
    const isSameState = input.flag();
    const values = new ValueReader(JSON.parse(json));
    const frames = new FrameReader(values, output, frame - 1, input.golomb());
    const deleted = new Set<number>();
    for (let count = input.golomb(), number = -1; count > 0; count--) {
      number += input.golomb() + 1;
      deleted.add(number);
    }
    output.begin(decoder);
    output.classes = new ClassMatch(values.table.classes, decoder);
    output.countsSetItems = values.table.countsSetItems;
    frames.read(input, true);

    const blank = new Node(new Shape(Kind.Schema, 0, [], undefined));
    blank.id = 0;
    for (const entity of reconcile(output, this.root ?? blank, values.root, isSameState))
      if (!deleted.has(entity.number)) frames.left.push(entity);
    if (!this.root) guardCallbacks(decoder.root);
    this.root = values.root;
    return frames;
  }

  /** Everything goes through one `decode`, since Colyseus' React hooks learn of changes only from its result. */
  private apply(frames: FrameReader): unknown {
    const { entered, left, switched } = frames;
    const { output } = this;
    const { decoder } = this.host;
    frames.undo.commit();
    for (const entity of left) {
      const instance = output.assignments.instanceOf(entity.node);
      if (instance) leftView.set(instance, true);
      entity.isKnown = false;
    }
    if (left.length > 0) left.length = 0;
    this.radius = frames.radius;
    this.settled = frames.settled;
    this.motion?.startFrame();
    const changes = output.decode(decoder, (listed) => {
      this.writeLanes(frames, listed);
      this.tracked?.note(entered.concat(switched));
    });
    const { motion } = this;
    if (motion) for (const entity of entered) this.follow(motion, entity);
    for (const list of [entered, switched]) if (list.length > 0) list.length = 0;
    this.tracked?.announce();
    if (frames.hasSettled) {
      frames.hasSettled = false;
      for (const callback of Array.from(this.onSettled)) callback();
    }
    return changes;
  }
}
