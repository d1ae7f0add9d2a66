import type { BitReader } from "../wire/bits.js";
import { readBytes } from "../wire/codes.js";
import { byKey } from "../wire/graph.js";
import { COMMAND_COUNT, Command, ID_ORDER } from "../wire/protocol.js";
import { Kind, type ValueType } from "../wire/shapes.js";
import { readScalar } from "./lanes.js";
import { Entity, type Received } from "./nodes.js";
import { expect, type RecordReader } from "./records.js";

export function expectEnd(input: BitReader): void {
  if (input.remaining >= 8 || input.read(input.remaining) !== 0) throw new Error("it goes on after its end");
}

/** Reads the commands of one connection's reliable frames. */
export class FrameReader {
  /** In the server's order. */
  known: Entity[] = [];
  /** The entities with unwritten lanes. */
  readonly updated: Entity[] = [];
  /** The entities that came in the current frame. */
  readonly entered: Entity[] = [];
  /** The entities that went out of view, rather than being deleted, in the current frame. */
  readonly left: Entity[] = [];
  radius = 0;
  /** Set by the frame that ends an expansion. */
  hasSettled = false;
  private readonly freeHandles: number[] = [];
  private container: Received | undefined = undefined;
  private collection = 0;

  constructor(
    readonly records: RecordReader,
    /** The number of the last frame read. */
    public frame: number,
  ) {}

  read(input: BitReader): void {
    this.frame++;
    for (;;) {
      const command = input.zeros(COMMAND_COUNT);
      if (command === Command.Updates) this.readUpdates(input);
      if (command === Command.Updates || command === Command.End) break;
      if (command === Command.Enter) this.readEntry(input);
      else if (command === Command.Record) this.records.read(input, this.records.select(input), false);
      else if (command === Command.Leave) this.readLeaves(input);
      else if (command === Command.Exact) this.readExact(input);
      else if (expect(command === Command.Status, "command")) this.readStatus(input);
    }
    expectEnd(input);
  }

  markUpdated(entity: Entity, lanes: number): void {
    if (entity.unwritten === 0 && lanes !== 0) this.updated.push(entity);
    entity.unwritten |= lanes;
  }

  private readUpdates(input: BitReader): void {
    const { known } = this;
    const bounds: number[] = [];
    for (let first = 0, hasMore = true; hasMore; hasMore = input.flag()) {
      const start = first + input.golomb();
      const end = start + input.golomb() + 1;
      expect(end <= known.length, "entity");
      bounds.push(start, end);
      first = end + 1;
    }
    for (let run = 0; run < bounds.length; run += 2) {
      for (let index = bounds[run]; index < bounds[run + 1]; index++) {
        const entity = known[index];
        const lanes = entity.lanes.readDelta(input);
        entity.show(entity.lanes, lanes);
        entity.anchorFrame = this.frame;
        entity.updatedIn = this.frame;
        this.markUpdated(entity, lanes);
      }
    }
    if (!input.flag()) return;
    if (input.flag()) {
      known.sort(byKey);
      return;
    }
    const isUpdated = (entity: Entity): boolean => entity.updatedIn === this.frame;
    this.known = known.filter(isUpdated).concat(known.filter((entity) => !isUpdated(entity)));
  }

  private readEntry(input: BitReader): void {
    const { records } = this;
    if (input.flag()) {
      this.container = records.nodes.get(input.golomb());
      this.collection = input.golomb();
    }
    const container = expect(this.container, "collection");
    const { kind, item } = container.shape;
    expect(item?.kind === Kind.Schema && records.shapes.table.collections[this.collection], "collection");
    const classId = records.readClass(input, (item as ValueType).classId, container.isSkipped);
    const node = records.create(input, records.shapes.entity(this.collection, classId));
    node.isSkipped = container.isSkipped;
    const key = kind === Kind.Map ? readBytes(input) : -node.ordinal;
    const entity = new Entity(node, this.freeHandles.pop() ?? records.entities.length, container, key);
    entity.lanes.readAll(input);
    entity.show(entity.lanes, entity.allLanes);
    entity.anchorFrame = this.frame;
    records.entities[entity.handle] = entity;
    this.known.push(entity);
    this.entered.push(entity);
    // An array's order comes in a record of its own.
    if (container.items) {
      container.items.set(key, node);
      records.keysChangedIn(container).push(key);
    }
    records.read(input, node, true);
  }

  private readLeaves(input: BitReader): void {
    let index = -1;
    do {
      index += input.golomb(index < 0 ? ID_ORDER : 0) + 1;
      const entity = expect(this.known[index], "entity");
      const { container, key } = entity;
      if (!input.flag()) this.left.push(entity);
      entity.isKnown = false;
      this.freeHandles.push(entity.handle);
      if (container.items?.delete(key)) this.records.keysChangedIn(container).push(key);
    } while (input.flag());
    this.known = this.known.filter((entity) => entity.isKnown);
  }

  private readExact(input: BitReader): void {
    const entity = expect(this.records.entities[input.golomb()], "entity");
    entity.anchorFrame = this.frame;
    entity.node.shape.lanes.forEach(({ scalar }, lane) => {
      if (!input.flag()) return;
      entity.values[lane] = readScalar(input, scalar.exact);
      this.markUpdated(entity, 1 << lane);
    });
  }

  private readStatus(input: BitReader): void {
    if (input.flag()) this.hasSettled = true;
    if (input.flag()) this.radius = input.float64();
  }
}
