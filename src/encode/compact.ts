/**
 * A compact frame, after Colyseus' code byte and optional timing prefix:
 *
 *   full state  marker, version, type table, frame number, resumed [former frame number], root record, commands
 *   patch       commands
 *
 *   Leave    (index gap, deleted, more)+
 *   Record   node, record
 *   Enter    collection, class, [key], absolute lanes, record
 *   Exact    entity, (changed [value]) for each lane
 *   Status   settled, changed [radius]
 *   Updates  (skipped, count, more)+, deltas, reorder [by key]: ends the frame
 *   End      ends a frame without updates
 */
import { BitWriter, golombBits } from "../wire/bits.js";
import { writeAbsolute, writeBytes } from "../wire/codes.js";
import { Command, hashOf, ID_ORDER, MARKER, WIRE_VERSION } from "../wire/protocol.js";
import type { ScalarValue } from "../wire/scalar.js";
import { Kind, type ValueType } from "../wire/shapes.js";
import type { IntList } from "../world/arrays.js";
import type { Mirrored } from "../world/node.js";
import { DeltaCache } from "./deltas.js";
import { type Connection, Encoder, REGROUP_FRAMES, type Timing } from "./encoder.js";
import type { Held } from "./holdings.js";
import { LaneWriter } from "./lanes.js";
import { RecordWriter, writeCommand, writeScalar } from "./records.js";
import { SharedUpdates } from "./shared-updates.js";

/** A long list that has stayed the same for a while is sorted, so that clients with the same view can share updates. */
const SORT_FRAMES = 20;
const SORT_LENGTH = 48;

export class CompactEncoder extends Encoder {
  readonly sink: RecordWriter = new RecordWriter(this.out, this);
  readonly deltas: DeltaCache = new DeltaCache(this.world.entities, new LaneWriter(this.world.entities), true);
  private readonly deltaBits = new BitWriter();
  private readonly section = new BitWriter();
  private readonly shared = new SharedUpdates();
  private table = { patchMs: Number.NaN, text: "", hash: 0 };

  handshake(): Uint8Array {
    const reflection = this.world.tracker.reflection();
    const header = Buffer.of(MARKER, WIRE_VERSION, 0, 0, 0, 0);
    header.writeUInt32LE(hashOf(reflection), 2);
    return Buffer.concat([header, reflection]);
  }

  override begin(connection: Connection, isFullState: boolean, timing: Timing | undefined): void {
    super.begin(connection, isFullState, timing);
    if (!isFullState) return;
    const { out } = this;
    const { table } = this.world.shapes;
    if (table.patchMs !== this.table.patchMs) {
      const text = asciiJson(table);
      this.table = { patchMs: table.patchMs, text, hash: hashOf(text) };
    }
    out.write(MARKER, 8);
    out.write(WIRE_VERSION, 8);
    out.write(this.table.hash, 32);
    writeBytes(out, this.table.text);
    out.golomb(connection.frames + 1);
    out.golomb(connection.formerFullState ?? 0);
  }

  override rewind(bits: number): void {
    super.rewind(bits);
    this.connection.lastContainer = undefined;
  }

  leave(indexes: IntList, entities: readonly Held[]): void {
    const { out } = this;
    writeCommand(out, Command.Leave);
    for (let i = 0, previous = -1; i < indexes.length; previous = indexes.items[i++]) {
      out.golomb(indexes.items[i] - previous - 1, i === 0 ? ID_ORDER : 0);
      out.flag(!entities[i].node.alive);
      out.flag(i + 1 < indexes.length);
    }
  }

  enter(entity: Held): void {
    const { out, connection, meter } = this;
    const { entities } = this.world;
    const { slot, shape, key } = entity.node;
    const container = entity.replica.copyOf(entity.node.container as Mirrored);
    let start = out.length;
    writeCommand(out, Command.Enter);
    if (out.flag(container !== connection.lastContainer)) {
      out.golomb(container.handle);
      out.golomb(shape.collection);
      connection.lastContainer = container;
    }
    this.sink.announce(entity, (container.node.shape.item as ValueType).classId);
    if (container.node.shape.kind === Kind.Map) writeBytes(out, key as string);
    meter?.add(container.node.shape.name, out.length - start);
    const row = entities.row(slot, 0);
    for (let lane = 0; lane < shape.lanes.length; lane++) {
      start = out.length;
      writeAbsolute(out, entities.history[row + lane], entities.oddValue(slot, lane));
      meter?.add(`${shape.name}.${shape.lanes[lane].path}`, out.length - start);
    }
  }

  exact(entity: Held, values: readonly (ScalarValue | undefined)[], changed: number): void {
    const { out } = this;
    const { shape } = entity.node;
    writeCommand(out, Command.Exact);
    out.golomb(entity.handle);
    shape.lanes.forEach(({ scalar, path }, lane) => {
      if (!out.flag((changed & (1 << lane)) !== 0)) return;
      const start = out.length;
      writeScalar(out, scalar.exact, values[lane]);
      this.meter?.add(`${shape.name}.${path}`, out.length - start);
    });
  }

  status(radius: number | undefined, settled: boolean): void {
    const { out } = this;
    writeCommand(out, Command.Status);
    out.flag(settled);
    if (out.flag(radius !== undefined)) out.float64(radius as number);
  }

  updates(indexes: IntList | undefined): void {
    const { out, runs, section, shared } = this;
    const { known } = this.connection;
    const start = out.length;
    if (indexes || !this.isSorted) {
      this.writeUpdates(out, indexes);
    } else if (!shared.copy(this.world.tick, known, out, runs)) {
      section.length = 0;
      this.usedOwnBaseline = false;
      this.writeUpdates(section, undefined);
      if (!this.usedOwnBaseline) shared.offer(known, section, runs);
      out.append(section.words, 0, section.length);
    }
    if (out.length > start) this.writeOrder(indexes === undefined);
    else if (this.hasBody) writeCommand(out, Command.End);
  }

  override runBits(skipped: number, length: number): number {
    return golombBits(skipped, 0) + golombBits(length, 0) + 1;
  }

  /** Exp-Golomb lengths are concave, so runs cost most when the updates are spread evenly. */
  overheadBits(count: number): number {
    const { length } = this.connection.known;
    const runBits = count === 0 ? 0 : Math.min(count * (3 + 2 * Math.log2(length / count + 1)), 2 * length + 2);
    return Command.End + 1 + Math.ceil(runBits);
  }

  private get isSorted(): boolean {
    const { stableFrames, length } = this.connection.known;
    return stableFrames >= SORT_FRAMES && length >= SORT_LENGTH;
  }

  private writeUpdates(out: BitWriter, indexes: IntList | undefined): void {
    const { runs, deltaBits } = this;
    deltaBits.length = 0;
    this.writeDeltas(deltaBits, indexes);
    if (runs.length === 0) return;
    writeCommand(out, Command.Updates);
    // At least one entity lies between two runs.
    for (let i = 0, first = 0; i < runs.length; first = runs.items[i + 1] + 1, i += 2) {
      out.golomb(runs.items[i] - first);
      out.golomb(runs.items[i + 1] - runs.items[i] - 1);
      out.flag(i + 2 < runs.length);
    }
    out.append(deltaBits.words, 0, deltaBits.length);
  }

  /** Both choices depend on this client's view alone, so that they reveal nothing of the others'. */
  private writeOrder(mayShare: boolean): void {
    const { out, connection } = this;
    const { known } = connection;
    const sorts = mayShare && ++known.stableFrames === SORT_FRAMES && this.isSorted;
    connection.framesSinceRegroup++;
    // Sorted lists regroup on the same patches, or they would drift apart.
    const isTurn = this.isSorted
      ? this.world.tick % REGROUP_FRAMES === 0
      : connection.framesSinceRegroup >= REGROUP_FRAMES;
    if (!out.flag(sorts || this.regroupIsDue(isTurn))) return;
    if (out.flag(sorts)) known.sortByKey();
    else this.regroup();
  }
}

function asciiJson(value: unknown): string {
  return JSON.stringify(value).replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
