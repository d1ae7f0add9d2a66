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
 *   Updates  (skipped, count, more)+, deltas, regroup: ends the frame
 *   End      ends a frame without updates
 */
import { BitWriter } from "../wire/bits.js";
import { writeAbsolute, writeBytes } from "../wire/codes.js";
import { Command, hashOf, ID_ORDER, MARKER, WIRE_VERSION } from "../wire/protocol.js";
import type { ScalarValue } from "../wire/scalar.js";
import { Kind, type ValueType } from "../wire/shapes.js";
import type { IntList } from "../world/arrays.js";
import type { Mirrored } from "../world/node.js";
import { DeltaCache } from "./deltas.js";
import { type Connection, Encoder, type Timing } from "./encoder.js";
import type { Held } from "./holdings.js";
import { LaneWriter } from "./lanes.js";
import { RecordWriter, writeCommand, writeScalar } from "./records.js";

/** Moving updated entities to the front makes their runs long. It costs a pass over the list, so it is paced. */
const REGROUP_RUNS = 3;
const REGROUP_FRAMES = 8;

export class CompactEncoder extends Encoder {
  readonly sink: RecordWriter = new RecordWriter(this.out, this);
  readonly deltas: DeltaCache = new DeltaCache(this.world.entities, new LaneWriter(this.world.entities), true);
  private readonly deltaBits = new BitWriter();
  private readonly table: string = asciiJson(this.world.shapes.table);
  private readonly tableHash: number = hashOf(this.table);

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
    out.write(MARKER, 8);
    out.write(WIRE_VERSION, 8);
    out.write(this.tableHash, 32);
    writeBytes(out, this.table);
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
    const { out, connection, runs, deltaBits } = this;
    deltaBits.length = 0;
    this.writeDeltas(deltaBits, indexes);
    if (runs.length === 0) {
      if (this.hasBody) writeCommand(out, Command.End);
      return;
    }
    writeCommand(out, Command.Updates);
    // At least one entity lies between two runs.
    for (let i = 0, first = 0; i < runs.length; first = runs.items[i + 1] + 1, i += 2) {
      out.golomb(runs.items[i] - first);
      out.golomb(runs.items[i + 1] - runs.items[i] - 1);
      out.flag(i + 2 < runs.length);
    }
    out.append(deltaBits.words, 0, deltaBits.length);
    if (out.flag(++connection.framesSinceRegroup >= REGROUP_FRAMES && runs.length >= 2 * REGROUP_RUNS)) {
      connection.known.moveToFront(runs);
      connection.framesSinceRegroup = 0;
    }
  }

  /** Exp-Golomb lengths are concave, so runs cost most when the updates are spread evenly. */
  overheadBits(count: number): number {
    const { length } = this.connection.known;
    const runBits = count === 0 ? 0 : Math.min(count * (3 + 2 * Math.log2(length / count + 1)), 2 * length + 2);
    return Command.End + 1 + Math.ceil(runBits);
  }
}

function asciiJson(value: unknown): string {
  return JSON.stringify(value).replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
