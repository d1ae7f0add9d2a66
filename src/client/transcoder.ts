import { BitReader } from "../wire/bits.js";
import { readBytes } from "../wire/codes.js";
import { Code, hashOf, MARKER, NAME, WIRE_VERSION } from "../wire/protocol.js";
import { Shapes } from "../wire/shapes.js";
import { ClassMatch, DecodeError, type SdkObject } from "./classes.js";
import { FrameReader } from "./frames.js";
import type { Motion } from "./motion.js";
import { type Entity, instanceOf } from "./nodes.js";
import { Output } from "./output.js";
import { PacketReader } from "./packets.js";
import { RecordReader } from "./records.js";
import { Tag } from "./tag.js";

function checkVersion(bytes: Uint8Array, offset: number): void {
  if (bytes[offset] !== MARKER || offset + 1 >= bytes.length)
    throw new DecodeError("the server sent a damaged header.");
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

const reported = new Set<string>();

/** The stock decoder would abandon the frame's other callbacks, and its clean-up, after one that throws. */
export function guarded(callback: (...values: unknown[]) => void): (a?: unknown, b?: unknown) => void {
  return (a, b) => {
    try {
      callback(a, b);
    } catch (cause) {
      if (reported.has(String(cause))) return;
      if (reported.size > 100) reported.clear();
      reported.add(String(cause));
      console.error(`${NAME}: a state callback threw.`, cause);
    }
  };
}

/** Reads a whole frame before the stock decoder sees any of it, so that a bad one changes nothing. */
export class Transcoder {
  /** The instances that went out of view. */
  readonly left = new Tag<true>();
  readonly settledCallbacks = new Set<() => void>();
  radius = 0;
  /** Set by `interestOf`, like `motion`. */
  sendAck: ((ack: Uint8Array) => void) | undefined = undefined;

  private motion: Motion | undefined = undefined;
  private readonly output = new Output();
  /** Undefined before the first full state, and after a bad frame. */
  private frames: FrameReader | undefined = undefined;
  private packets: PacketReader | undefined = undefined;
  private fullStateFrame = 0;

  constructor(private readonly host: { decoder: SdkObject }) {}

  fullState(bytes: Uint8Array, offset: number): unknown {
    this.frames = undefined;
    checkVersion(bytes, offset);
    const frames = this.attempt(() => this.readFullState(new BitReader(bytes, offset + 2)));
    this.frames = frames;
    this.packets = frames.records.shapes.table.datagrams ? new PacketReader(frames) : undefined;
    this.motion?.configure(frames.records.shapes.table);
    const changes = this.apply(frames);
    this.greet();
    return changes;
  }

  patch(bytes: Uint8Array, offset: number): unknown {
    const { frames, packets } = this;
    if (!frames) return [];
    if (offset >= 3 && bytes[0] & Code.Unreliable) {
      this.attempt(() => packets?.read(new BitReader(bytes, offset), bytes[offset - 2] | (bytes[offset - 1] << 8)));
      if (packets?.wantsAck) this.sendAck?.(packets.takeAck());
    } else if (offset < bytes.length) {
      this.attempt(() => frames.read(new BitReader(bytes, offset)));
    }
    return this.apply(frames);
  }

  /** Tells a server that offers datagrams that this client will acknowledge them. */
  greet(): void {
    if (this.frames && this.packets) this.sendAck?.(this.packets.takeAck());
  }

  startMotion(motion: Motion): void {
    const { frames } = this;
    this.motion = motion;
    if (!frames) return;
    motion.configure(frames.records.shapes.table);
    for (const entity of frames.known) this.follow(motion, frames, entity);
  }

  private follow(motion: Motion, { records }: FrameReader, entity: Entity): void {
    const instance = instanceOf(this.host.decoder, entity.node);
    if (!instance) return;
    const { lanes, collection } = entity.node.shape;
    const angles = lanes
      .filter(({ scalar }) => scalar.period)
      .map(({ path, scalar }) => ({ path, period: scalar.period }));
    entity.glide = motion.follow(instance, records.shapes.table.collections[collection].position, angles);
  }

  private attempt<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      this.frames = undefined;
      if (error instanceof DecodeError) throw error;
      throw new DecodeError(
        `the server sent a bad frame: ${(error as Error).message}. The state stays as it was until the client reconnects.`,
      );
    }
  }

  private readFullState(input: BitReader): FrameReader {
    const hash = input.read(32);
    const json = readBytes(input);
    if (hashOf(json) !== hash) throw new Error("its type table is damaged");
    const shapes = new Shapes(JSON.parse(json));
    const classes = new ClassMatch(shapes.table.classes, this.host.decoder);
    const records = new RecordReader(shapes, classes);
    const frames = new FrameReader(records, input.golomb() - 1);
    const formerFullState = input.golomb();
    const resumed = formerFullState > 0 ? [] : undefined;
    records.resumed = resumed;
    records.read(input, records.root, true);
    frames.read(input);
    records.resumed = undefined;

    const { decoder } = this.host;
    if (this.fullStateFrame === 0) guardCallbacks(decoder.root);
    this.output.restart(frames, classes, formerFullState === this.fullStateFrame ? resumed : undefined);
    this.fullStateFrame = frames.frame;
    return frames;
  }

  /** Everything goes through one `decode`, since Colyseus' React hooks learn of changes only from its result. */
  private apply(frames: FrameReader): unknown {
    const { entered, left, updated } = frames;
    const { decoder } = this.host;
    for (const entity of left) {
      const instance = instanceOf(decoder, entity.node);
      if (instance) this.left.set(instance, true);
    }
    left.length = 0;
    this.radius = frames.radius;
    this.motion?.startFrame();
    const changes = decoder.decode(this.output.transcode(frames));
    const { motion } = this;
    if (motion) {
      for (const entity of entered) this.follow(motion, frames, entity);
      for (const entity of updated) entity.glide?.update();
    }
    entered.length = 0;
    updated.length = 0;
    if (frames.hasSettled) {
      frames.hasSettled = false;
      for (const callback of Array.from(this.settledCallbacks)) guarded(callback)();
    }
    return changes;
  }
}

/** Guards the callbacks that are there already, and those to come. Their detach functions keep working. */
function guardCallbacks(root: SdkObject): void {
  const { addCallback, removeCallback } = root;
  const guards = new WeakMap<object, unknown>();
  const guardOf = (callback: () => void): unknown => {
    if (!guards.has(callback)) guards.set(callback, guarded(callback));
    return guards.get(callback);
  };
  for (const byField of Object.values<Record<string, SdkObject[]>>(root.callbacks)) {
    for (const list of Object.values(byField)) for (let i = 0; i < list.length; i++) list[i] = guardOf(list[i]);
  }
  root.addCallback = (refId: number, field: unknown, callback: () => void): unknown =>
    addCallback.call(root, refId, field, guarded(callback));
  root.removeCallback = (refId: number, field: unknown, callback: () => void): unknown =>
    removeCallback.call(root, refId, field, guards.get(callback) ?? callback);
}
