import { type BitReader, unzigzag } from "../protocol/bits.js";
import { readBytes } from "../protocol/codes.js";
import { COMMAND_COUNT, Command, ENTRY_MASK, INDEX_ORDER, Op, SMALL_ORDER } from "../protocol/constants.js";
import { Kind } from "../protocol/shapes.js";
import type { Stamp } from "./drawing/timeline.js";
import { readScalar } from "./lanes.js";
import { Layout } from "./layouts.js";
import { Entity, expect, Node, valueIn } from "./nodes.js";
import type { Output } from "./output.js";
import { RecordReader } from "./records.js";
import { Undo } from "./undo.js";
import type { ValueReader } from "./values.js";

export function expectEnd(input: BitReader): void {
  if (input.remaining >= 8 || input.read(input.remaining) !== 0) throw new Error("it goes on after its end");
}

/** Reads the updates and commands of one connection's reliable frames. */
export class FrameReader {
  readonly undo = new Undo();
  /** The entities with unwritten lanes, up to the count. Emptying the array would make it grow again in each frame. */
  readonly updated: Entity[] = [];
  updatedCount = 0;
  /** The entities that came in the current frame, and those that went out of view rather than being deleted. */
  readonly entered: Entity[] = [];
  readonly left: Entity[] = [];
  /** Those that went for any reason. */
  readonly gone: Entity[] = [];
  /** Those that the game has teleported, each with whether it may have only put it back where it was. */
  readonly snapped: [Entity, boolean][] = [];
  /** Those that stay, and whose being in view the frame has named. */
  readonly switched: Entity[] = [];
  /** One that left stays until its handle is reused, for packets that are still on their way. */
  readonly byHandle: Entity[] = [];
  readonly stamp: Stamp;
  radius = 0;
  settled = false;
  /** Set by the frame that ends an expansion. */
  hasSettled = false;
  private readonly records: RecordReader;
  private readonly layouts: Layout[];
  private readonly released: number[] = [];
  /** What the last entry named. */
  private container?: Node;
  private layout?: Layout;
  private hasLeaves = false;
  /** Whether the next frame has the rest of the last one's commands, and what that one has left to do at their end. */
  private isPaused = false;
  private formerCount = 0;
  private regroupedIn = 0;

  constructor(
    readonly values: ValueReader,
    private readonly output: Output,
    /** The number of the last frame read. */
    public frame: number,
    time: number,
    private nextEntry: number,
  ) {
    this.stamp = { time, step: values.table.patchMs, lost: 0 };
    this.records = new RecordReader(values, output, this.undo);
    this.layouts = values.table.layouts.map((info) => new Layout(info));
  }

  read(input: BitReader, isFullState: boolean): void {
    const { values } = this;
    this.frame++;
    if (!this.isPaused) {
      if (isFullState) values.readSnapshots(input, values.root);
      else this.readUpdates(input);
      this.formerCount = values.known.length;
    }
    let command = input.zeros(COMMAND_COUNT);
    for (; command !== Command.End && command !== Command.Pause; command = input.zeros(COMMAND_COUNT)) {
      if (command === Command.Record) this.records.read(input);
      else if (command === Command.Enter) this.readEntry(input, isFullState);
      else if (command === Command.Leave) this.readLeave(input);
      else if (command === Command.Exact) this.readExact(input);
      else if (command === Command.Share) this.readShare(input);
      else if (command === Command.Presence) this.readPresence(input);
      else if (command === Command.Snap)
        this.snapped.push([expect(values.readBranch(input).entity, "entity"), input.flag()]);
      else if (command === Command.Far) this.readFar(input);
      else if (expect(command === Command.Status, "command")) this.readStatus(input);
    }
    expectEnd(input);
    this.isPaused = command === Command.Pause;
    if (this.isPaused) return;
    if (values.table.datagrams) this.passHandles(this.formerCount);
    if (this.regroupedIn || this.hasLeaves) this.rearrange();
  }

  update(entity: Entity, lanes: number): void {
    if (entity.unwritten === 0 && lanes !== 0) this.updated[this.updatedCount++] = entity;
    entity.unwritten |= lanes;
  }

  private show(entity: Entity, lanes: number): void {
    entity.overridden &= ~lanes;
    entity.anchorFrame = this.frame;
    this.update(entity, lanes);
  }

  private readUpdates(input: BitReader): void {
    const { stamp } = this;
    const patches = input.golomb() + 1;
    const elapsed = (patches * Math.floor(stamp.step) + unzigzag(input.golomb())) | 0;
    stamp.time += elapsed;
    stamp.step = elapsed / patches;
    stamp.isCrowded = false;
    if (this.values.shelved.size > 0) this.readRecalls(input);
    if (!input.flag()) return;
    const { known } = this.values;
    const bounds: number[] = [];
    if (input.flag()) {
      const last = input.golomb(INDEX_ORDER);
      for (let index = 0; index <= last; index++) if (index === last || input.flag()) bounds.push(index, index + 1);
    } else {
      for (let first = 0, hasMore = true; hasMore; hasMore = input.flag()) {
        const start = first + input.golomb();
        const end = start + input.golomb(bounds.length === 0 ? INDEX_ORDER : 0) + 1;
        bounds.push(start, end);
        first = end + 1;
      }
    }
    expect(bounds[bounds.length - 1] <= known.length, "entity");
    for (let run = 0; run < bounds.length; run += 2) {
      for (let index = bounds[run]; index < bounds[run + 1]; index++) {
        const entity = known[index];
        entity.updatedIn = this.frame;
        this.show(entity, entity.readDelta(input));
      }
    }
    if (input.flag()) this.regroupedIn = this.frame;
    stamp.isCrowded = input.flag();
  }

  /** They join the list, and go back to the shelf at the frame's end unless they have returned to view or left. */
  private readRecalls(input: BitReader): void {
    const { values } = this;
    for (let count = input.golomb(); count > 0; count--) {
      const entity = values.readShelved(input);
      values.shelved.delete(entity);
      values.known.push(entity);
      entity.anchorFrame = this.frame;
      this.hasLeaves = true;
      if (values.table.datagrams) this.giveHandle(entity);
    }
  }

  private readFar(input: BitReader): void {
    for (let count = input.golomb(); count >= 0; count--) {
      const entity = this.values.readShelved(input);
      this.show(entity, entity.readSome(input));
    }
  }

  private readEntry(input: BitReader, isFullState: boolean): void {
    const { values, output } = this;
    let former: Entity | undefined;
    if (input.flag()) {
      if (input.flag()) this.container = values.readAddress(input);
      this.layout = this.layouts[input.golomb(SMALL_ORDER)];
      if (input.flag()) former = values.readEntity(input);
    }
    const container = expect(this.container, "collection");
    const layout = expect(this.layout, "layout");
    const classId = layout.info.class;
    expect(values.isA(classId, expect(container.shape.item, "collection").classId), "class");
    expect(!former || former.node.shape.classId === classId, "entity");
    const entity = new Entity(former?.node ?? new Node(values.shapes[classId]), layout, container);
    entity.entry = this.nextEntry++ & ENTRY_MASK;
    entity.isSurvivor = isFullState && input.flag();
    const key = container.shape.kind === Kind.Map ? readBytes(input) : undefined;
    if (!former) values.readSnapshots(input, entity.node);
    entity.readAll(input);
    entity.anchorFrame = this.frame;
    if (former) this.update(entity, ~(-1 << layout.lanes.length));
    values.known.push(entity);
    this.entered.push(entity);

    // An array or a set gets its entities in records of its own.
    if (key === undefined || !container.items) return;
    const previous = container.items.get(key);
    entity.item = { slot: key, key, value: entity.node, stockSlot: 0 };
    this.undo.put(container.items, key, entity.item);
    if (output.has(container)) output.writeItem(container, previous ? Op.Swap : Op.Add, entity.item, previous);
  }

  private readLeave(input: BitReader): void {
    const entity = this.values.readEntity(input);
    const { container, item } = entity;
    const isDeleted = input.flag();
    const isReplaced = isDeleted && input.flag();
    if (!isDeleted) this.left.push(entity);
    this.gone.push(entity);
    entity.isKnown = false;
    this.hasLeaves = true;
    if (isReplaced || !item || container.items?.get(item.slot) !== item) return;
    this.undo.put(container.items, item.slot, undefined);
    if (this.output.has(container)) this.output.writeItem(container, Op.Remove, item);
  }

  private readExact(input: BitReader): void {
    const entity = this.values.readEntity(input);
    entity.anchorFrame = this.frame;
    entity.layout.lanes.forEach(({ scalar }, lane) => {
      if (!input.flag()) return;
      entity.override(lane, readScalar(input, scalar.exact));
      this.update(entity, 1 << lane);
    });
  }

  private readPresence(input: BitReader): void {
    const entity = this.values.readEntity(input);
    const isInView = input.flag();
    if (isInView !== entity.isInView) this.switched.push(entity);
    entity.isInView = isInView;
    if (!isInView) this.values.branches[input.golomb(INDEX_ORDER)] = entity.node;
    this.hasLeaves ||= !isInView;
    if (input.flag()) this.show(entity, entity.readSome(input));
  }

  /** A child becomes a branch of its own, and so stops being a part. */
  private readShare(input: BitReader): void {
    const { values } = this;
    const child = values.readChild(input, values.readAddress(input));
    const former = child.top;
    values.branches[input.golomb()] = child;
    for (const stack = [child]; stack.length > 0; ) {
      const node = stack.pop() as Node;
      node.top = child;
      const { binding } = node;
      this.undo.add(() => {
        node.binding = binding;
      });
      node.binding = undefined;
      for (const value of node.items ? node.contents() : node.values.map(valueIn)) {
        if (value instanceof Node && value !== former && value.top === former) stack.push(value);
      }
    }
  }

  private readStatus(input: BitReader): void {
    this.hasSettled = input.flag();
    if (this.hasSettled || input.flag()) this.settled = this.hasSettled;
    if (input.flag()) this.radius = input.float64();
  }

  /** Both ends free the handles of what left, and then give handles to what entered. */
  private passHandles(count: number): void {
    const { known } = this.values;
    for (let i = 0; this.hasLeaves && i < count; i++)
      if (!known[i].isKnown || !known[i].isInView) this.released.push(known[i].handle);
    for (let i = count; i < known.length; i++) if (known[i].isInView) this.giveHandle(known[i]);
  }

  private giveHandle(entity: Entity): void {
    entity.handle = this.released.pop() ?? this.byHandle.length;
    this.byHandle[entity.handle] = entity;
  }

  private rearrange(): void {
    const { regroupedIn } = this;
    const front: Entity[] = [];
    const back: Entity[] = [];
    for (const entity of this.values.known) {
      if (entity.isKnown && !entity.isInView) this.values.shelved.add(entity);
      else if (entity.isKnown) (!regroupedIn || entity.updatedIn === regroupedIn ? front : back).push(entity);
    }
    this.values.known = regroupedIn ? front.concat(back) : front;
    this.regroupedIn = 0;
    this.hasLeaves = false;
  }
}
