import { lowestBit, PlainWriter } from "../wire/bits.js";
import { Copy, holderOf, type Key, Node, type Value } from "../wire/graph.js";
import { Replica } from "../wire/replica.js";
import type { ScalarValue } from "../wire/scalar.js";
import { type Field, Kind } from "../wire/shapes.js";
import { StockSink, writeScalarField } from "../wire/stock.js";
import type { ClassMatch } from "./classes.js";
import type { FrameReader } from "./frames.js";
import type { Entity, Received } from "./nodes.js";

class ClientSink extends StockSink {
  classes!: ClassMatch;

  /** Nothing for a field that the client's class lacks. */
  ownIndex({ shape }: Node, index: number): number | undefined {
    return this.classes.of(shape.classId)?.indexes[index];
  }

  /** A holder without a copy is new, and gets its lanes with its other fields. */
  lanes(entity: Entity): void {
    const { node, values } = entity;
    for (let left = entity.unwritten; left !== 0; left &= left - 1) {
      const lane = node.shape.lanes[lowestBit(left)];
      const holder = holderOf(node, lane);
      const index = holder?.copies.length ? this.ownIndex(holder, lane.index) : undefined;
      if (!holder || index === undefined) continue;
      this.select(holder.copies[0].id);
      writeScalarField(this.out, index, lane.scalar, values[lowestBit(left)]);
    }
    entity.unwritten = 0;
  }

  protected laneValue({ node }: Copy, field: Field): ScalarValue | undefined {
    return this.ownIndex(node, field.index) === undefined ? undefined : (node as Received).entity?.values[field.lane];
  }

  protected override typeId(classId: number): number {
    return this.classes.of(classId)?.typeId as number;
  }

  protected override fieldIndex({ node }: Copy, field: Field): number {
    return this.ownIndex(node, field.index) as number;
  }
}

/** What the stock decoder holds. Turns a frame's changes into the stock bytes that apply them. */
export class Output extends Replica {
  private readonly dirty: Copy[] = [];
  private root: Copy | undefined = undefined;
  /** Ids are never reused: the stock decoder and its callbacks would take a new instance for the old one. */
  private nextRefId = 0;

  constructor(protected override readonly sink: ClientSink = new ClientSink(new PlainWriter())) {
    super(sink);
  }

  markDirty(copy: Copy): void {
    if (!copy.dirty) this.dirty.push(copy);
    copy.dirty = true;
  }

  /** The result is valid until the next call. */
  transcode(frames: FrameReader): Uint8Array {
    const { sink, dirty } = this;
    const { changed } = frames.records;
    sink.out.length = 0;
    sink.selected = 0;
    for (const entity of frames.updated) sink.lanes(entity);
    if (changed.size > 0) {
      for (const [node, keys] of changed) node.changed(keys);
      changed.clear();
    }
    if (dirty.length > 0) {
      this.flush(dirty);
      dirty.length = 0;
    }
    this.sweep();
    return sink.out.bytes();
  }

  /**
   * Takes over a full state. Nodes that the stock decoder already holds keep their instances and callbacks.
   * `resumed` lists the new nodes if the server says which old ones they are; otherwise names and keys decide.
   */
  restart(frames: FrameReader, classes: ClassMatch, resumed: readonly Received[] | undefined): void {
    const { root } = frames.records;
    const successors = new Map<Node, Node>();
    const pairs = new Map<Node, Copy>();
    const pair = (before: Value, after: Value): void => {
      if (!(before instanceof Node && after instanceof Node) || successors.has(before) || pairs.has(after)) return;
      const [from, to] = [before.shape, after.shape];
      const fields = ({ treeFields }: typeof from): string => treeFields.map((field) => field.index).join();
      if (
        from.kind !== to.kind ||
        this.sink.classes.of(from.classId)?.typeId !== classes.of(to.classId)?.typeId ||
        fields(from) !== fields(to)
      )
        return;
      successors.set(before, after);
      pairs.set(after, this.copyOf(before));
    };

    if (!this.root) {
      this.root = this.create(root);
      this.root.anchored = true;
      this.root.announced = true;
    }
    successors.set(this.root.node, root);
    pairs.set(root, this.root);
    if (resumed) {
      const byOrdinal = new Map(Array.from(this.copies.keys(), (node) => [(node as Received).ordinal, node]));
      for (const node of resumed) if (node.shape.kind === Kind.Schema) pair(byOrdinal.get(node.formerOrdinal), node);
    }
    for (const [node, copy] of pairs) {
      for (const { rank, shape } of node.shape.treeFields)
        if (!resumed || shape) pair(copy.values[rank], node.values[rank]);
      if (resumed || node.shape.kind !== Kind.Map) continue;
      for (const [key, item] of copy.items ?? []) pair(item.value, node.items?.get(key));
    }

    this.sink.classes = classes;
    for (const { entity } of this.copies.keys() as Iterable<Received>) {
      if (entity && !successors.has(entity.node) && !pairs.has(entity.node)) frames.left.push(entity);
    }
    this.rebind(pairs, successors);
    for (const node of pairs.keys() as Iterable<Received>) {
      if (node.entity) frames.markUpdated(node.entity, node.entity.allLanes);
    }
  }

  protected override wantedField({ node }: Copy, field: Field): Value {
    return this.sink.ownIndex(node, field.index) === undefined ? undefined : node.values[field.rank];
  }

  protected newCopy(node: Node): Copy {
    const copy = new Copy(node, this);
    copy.id = this.nextRefId++;
    return copy;
  }

  private rebind(pairs: Map<Node, Copy>, successors: Map<Node, Node>): void {
    const successorOf = (value: Value): Value => successors.get(value as Node) ?? value;
    this.dirty.length = 0;
    for (const [node, copy] of pairs) {
      this.copies.delete(copy.node);
      this.copies.set(node, copy);
      copy.node = node;
      copy.revision = -2;
      copy.dirty = false;
      node.copies[0] = copy;
      this.markDirty(copy);
    }
    for (const copy of this.copies.values()) {
      const isPaired = pairs.has(copy.node);
      copy.dirty = isPaired;
      copy.values = copy.values.map(successorOf);
      if (!copy.items) continue;
      // A set's keys mean nothing on a new connection, so its items are found again by value.
      const newKeys = isPaired && copy.node.shape.kind === Kind.Set ? new Map<Value, Key>() : undefined;
      for (const [key, value] of copy.node.items ?? []) newKeys?.set(value, key);
      const items = Array.from(copy.items);
      copy.items.clear();
      for (const [key, { slot, value: before }] of items) {
        const value = successorOf(before);
        copy.items.set(newKeys ? (newKeys.get(value) ?? `${slot}`) : key, { slot, value });
        newKeys?.delete(value);
      }
    }
  }
}
