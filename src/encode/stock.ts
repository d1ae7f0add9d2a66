/** Frames in Colyseus' own format, for clients with no plugin. */

import { IS_SCHEMA_5 } from "../host/instances.js";
import type { BitWriter } from "../wire/bits.js";
import { holderOf, type Value } from "../wire/graph.js";
import { delivered } from "../wire/quantize.js";
import { LAST_SPECIAL, type Scalar, type ScalarValue, Storage, UNSET } from "../wire/scalar.js";
import { type Field, Kind } from "../wire/shapes.js";
import { Op, StockSink, writeScalarField, writeSelect } from "../wire/stock.js";
import { grown, type IntList } from "../world/arrays.js";
import { Mirrored } from "../world/node.js";
import type { World } from "../world/world.js";
import { ABSOLUTE, GAP_MASK, NOT_READY } from "./delta-layout.js";
import { DeltaCache, type DeltaWriter } from "./deltas.js";
import { type Connection, Encoder, REGROUP_FRAMES, type Timing } from "./encoder.js";
import type { Held, WireSink } from "./holdings.js";
import { type Leftover, noteSent, noteSentToAll, wasSent } from "./leftovers.js";

/** Reference ids for the stock wire. All clients share them, so that they can share deltas too. */
export class RefIds {
  /** The ids of the entities that a client has had, which spares the delta writer a visit to their nodes. */
  bySlot: Int32Array = new Int32Array(0);
  /** A replaced state numbers its instances from zero again, while clients still hold the old ones. */
  private readonly offset: number = 0;
  private readonly inherited = new Map<Mirrored, number>();

  constructor(
    private readonly world: World,
    previous: RefIds | undefined,
  ) {
    if (!previous) return;
    world.collect(false);
    this.inherit(previous, previous.world.root, world.root);
    this.offset = previous.fresh();
  }

  of(node: Mirrored): number {
    if (node.refId === 0) return 0;
    if (node.refId < 0) node.refId = this.world.tracker.nextRefId();
    return (this.inherited.size > 0 ? this.inherited.get(node) : undefined) ?? node.refId + this.offset;
  }

  remember(entity: Mirrored): void {
    this.bySlot = grown(this.bySlot, entity.slot + 1);
    this.bySlot[entity.slot] = this.of(entity);
  }

  fresh(): number {
    return this.world.tracker.nextRefId() + this.offset;
  }

  /** Keeps the ids along the root's own fields, and with them the callbacks that clients put there. */
  private inherit(previous: RefIds, before: Mirrored, after: Mirrored): void {
    after.sentTo = before.sentTo;
    for (const { rank } of after.shape.treeFields) {
      const [from, to] = [before.values[rank], after.values[rank]];
      if (!(from instanceof Mirrored && to instanceof Mirrored) || from.parents.length > 1 || to.parents.length > 1)
        continue;
      if (from.shape.classId !== to.shape.classId || to.refId === 0) continue;
      this.inherited.set(to, previous.of(from));
      this.inherit(previous, from, to);
    }
  }
}

/** A "number" that precision has rounded would take nine bytes. The stock encoder's own rounding makes it five. */
function forStock(scalar: Scalar, value: ScalarValue | undefined): ScalarValue | undefined {
  return scalar.storage === Storage.Number && value !== undefined ? delivered(scalar, value as number) : value;
}

function isInStream(held: Held): boolean {
  let top = held;
  while (!top.anchored && !top.parents[0].node.shape.isStream) top = top.parents[0] as Held;
  const { container } = top.node;
  return !top.anchored || (!!container && (container.shape.isStream || isInStream(held.replica.copyOf(container))));
}

class StockDeltaWriter implements DeltaWriter {
  constructor(
    private readonly world: World,
    private readonly refIds: RefIds,
  ) {}

  short(): number {
    return NOT_READY;
  }

  write(out: BitWriter, slot: number, key: number, sizes?: Int32Array): void {
    const { entities } = this.world;
    const { lanes } = entities.shapes[slot];
    const now = entities.row(slot, 0);
    const gap = key & GAP_MASK;
    const base = entities.row(slot, gap);
    let selected = -1;
    for (let lane = 0; lane < lanes.length; lane++) {
      const code = entities.history[now + lane];
      if (key !== ABSOLUTE && code === entities.history[base + lane] && !this.mayHaveStrayed(slot, lane, gap)) continue;
      const { scalar, index, parts } = lanes[lane];
      let refId = this.refIds.bySlot[slot];
      if (parts.length > 0) {
        const part = holderOf(entities.node(slot), lanes[lane]);
        if (!part) continue;
        refId = this.refIds.of(part);
      }
      if (code !== UNSET && (key === ABSOLUTE || entities.history[base + lane] === UNSET)) {
        noteSentToAll(holderOf(entities.node(slot), lanes[lane]) as Mirrored, index);
      }
      if (refId !== selected) writeSelect(out, refId);
      selected = refId;
      const value = code > LAST_SPECIAL ? scalar.value(code) : entities.value(slot, lane, scalar);
      const start = out.length;
      writeScalarField(out, index, scalar, forStock(scalar, value));
      if (sizes) sizes[lane] += out.length - start;
    }
  }

  /** A replaced child can be sent ahead of its entity's turn, with the values of any version in the gap. */
  private mayHaveStrayed(slot: number, lane: number, gap: number): boolean {
    const { entities } = this.world;
    if (gap < 2 || entities.shapes[slot].lanes[lane].parts.length === 0) return false;
    const code = entities.history[entities.row(slot, 0) + lane];
    for (let back = 1; back < gap; back++) if (entities.history[entities.row(slot, back) + lane] !== code) return true;
    return false;
  }
}

/**
 * A full state may land on a client that reconnected with its old state, and nothing tells the server so.
 * It therefore overwrites: it deletes the empty fields that were once sent, clears collections and releases what
 * fields held. After a replaced state the client's holdings are known, and only those are removed.
 */
class ServerStockSink extends StockSink implements WireSink {
  private start = 0;

  constructor(
    private readonly encoder: StockEncoder,
    private readonly world: World,
  ) {
    super(encoder.out);
  }

  idOf({ node, replica }: Held): number {
    if (node.container) this.encoder.refIds.remember(node);
    // Before schema 5 a set numbers its own items, and an old client's count is unknown.
    const needsNewSet = replica.isWritingFullState && node.shape.kind === Kind.Set && !IS_SCHEMA_5;
    return needsNewSet ? this.encoder.refIds.fresh() : this.encoder.refIds.of(node);
  }

  override open(held: Held): void {
    this.start = this.out.length;
    super.open(held);
    if (held.filled || !held.replica.isWritingFullState) return;
    const { kind } = held.node.shape;
    const { leftovers } = this.encoder.connection;
    if (leftovers) {
      const leftover = leftovers.get(held.id);
      if (leftover) this.empty(held.id, kind, leftover.slots);
      held.nextSlot = leftover?.nextSlot ?? 0;
      return;
    }
    // Schema 5 prunes maps by itself, which spares their survivors an onRemove and an onAdd. It skips streams.
    const isPruned = kind === Kind.Map && IS_SCHEMA_5 && !isInStream(held);
    const isNewSet = kind === Kind.Set && !IS_SCHEMA_5;
    if (kind !== Kind.Schema && !isPruned && !isNewSet) this.operation(held, Op.Clear);
  }

  override close(held: Held): void {
    const { shape } = held.node;
    if (shape.kind !== Kind.Schema) this.encoder.meter?.add(shape.name, this.out.length - this.start);
    const { isReturning, leftovers, viewer } = this.encoder.connection;
    if (held.filled || !held.replica.isWritingFullState || !isReturning) return;
    for (const field of shape.fields) {
      if (!field || (field.lane < 0 ? held.values[field.rank] : this.laneValue(held, field)) !== undefined) continue;
      const former = leftovers?.get(held.id)?.fields[field.index];
      if (field.info.delivery === "patchOnly" || !(leftovers ? former : wasSent(held.node, field.index, viewer)))
        continue;
      this.release(former);
      this.operation(held, Op.Delete | field.index);
    }
  }

  override field(held: Held, field: Field, value: Value, previous: Value): void {
    const start = this.out.length;
    if (value !== undefined) noteSent(held.node, field, value, this.encoder.connection.viewer);
    if (field.kind >= Kind.Schema && value !== undefined && !held.filled && held.replica.isWritingFullState) {
      this.overwriteChild(held, field, value as Mirrored);
    } else {
      super.field(held, field, field.scalar ? forStock(field.scalar, value as number) : value, previous);
    }
    this.encoder.meter?.add(`${held.node.shape.name}.${field.info.name}`, this.out.length - start);
  }

  protected override refIdOf(holder: Held, node: Mirrored): number {
    return node.container ? this.encoder.refIds.of(node) : super.refIdOf(holder, node);
  }

  protected laneValue({ node }: Held, field: Field): ScalarValue | undefined {
    const scalar = field.scalar as Scalar;
    const exact = this.encoder.exactValues(node.slot);
    const value = exact
      ? exact[field.lane]
      : forStock(scalar, this.world.entities.value(node.slot, field.lane, scalar));
    if (value !== undefined) noteSentToAll(node, field.index);
    return value;
  }

  /** A child that the client is known to hold is not named again, or Unity would attach its callbacks again. */
  private overwriteChild(held: Held, field: Field, child: Mirrored): void {
    const { leftovers } = this.encoder.connection;
    const former = leftovers?.get(held.id)?.fields[field.index];
    if (typeof former === "object" && !child.container) {
      const copy = held.replica.copyOf(child);
      // The set's count is known here, so it needs no new id.
      if (field.kind === Kind.Set && !IS_SCHEMA_5 && copy.parents.length === 1) copy.id = former.id;
      if (copy.id === former.id) return;
    }
    this.release(former);
    this.setField(held, field, child, !leftovers || former !== undefined);
  }

  private release(former: Leftover | true | undefined): void {
    if (typeof former === "object") this.empty(former.id, former.kind, former.slots);
  }
}

export class StockEncoder extends Encoder {
  readonly sink: ServerStockSink = new ServerStockSink(this, this.world);
  readonly deltas: DeltaCache;

  constructor(
    world: World,
    readonly refIds: RefIds,
  ) {
    super(world);
    this.deltas = new DeltaCache(world.entities, new StockDeltaWriter(world, refIds), false);
  }

  handshake(): Uint8Array {
    return Buffer.from(this.world.tracker.reflection());
  }

  exactValues(slot: number): (ScalarValue | undefined)[] | undefined {
    return this.connection.exactValues(slot);
  }

  override begin(connection: Connection, isFullState: boolean, timing: Timing | undefined): void {
    super.begin(connection, isFullState, timing);
    // The plugin's decoder knows a stock full state by its first byte, so that must be a selection.
    this.sink.selected = isFullState ? -1 : 0;
  }

  override rewind(bits: number): void {
    super.rewind(bits);
    this.sink.selected = -1;
  }

  /** An array's entities are references, which are already gone. */
  leave(_indexes: IntList, entities: readonly Held[]): void {
    for (const entity of entities) {
      const container = entity.replica.copyOf(entity.node.container as Mirrored);
      if (container.items) this.sink.remove(container, entity.itemSlot);
    }
  }

  enter(entity: Held): void {
    const { node, replica } = entity;
    const container = replica.copyOf(node.container as Mirrored);
    // An array's entity is introduced by the first reference to it, once its place in the array is known.
    if (!container.items) return;
    this.sink.add(container, node.key, entity.itemSlot, node);
    entity.announced = true;
  }

  exact(entity: Held, values: readonly (ScalarValue | undefined)[], changed: number): void {
    entity.node.shape.lanes.forEach((lane, index) => {
      const holder = changed & (1 << index) ? holderOf(entity.node, lane) : undefined;
      if (!holder) return;
      if (values[index] !== undefined) noteSentToAll(holder, lane.index);
      this.sink.select(this.refIds.of(holder));
      writeScalarField(this.out, lane.index, lane.scalar, values[index]);
    });
  }

  status(): void {}

  updates(indexes: IntList | undefined): void {
    this.writeDeltas(this.out, indexes);
    // Stock clients do not know the list's order, but the loop over it runs faster with the movers together.
    if (this.regroupIsDue(++this.connection.framesSinceRegroup >= REGROUP_FRAMES)) this.regroup();
  }

  overheadBits(): number {
    return 0;
  }
}
