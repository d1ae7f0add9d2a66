import { Kind, type ValueType } from "../../../protocol/shapes.js";
import type { Tree } from "../../model/handles.js";
import { type Contents, childOf, Edge, type Key, type Node, type Stored, UNKNOWN } from "../../model/nodes.js";
import type { Primitives } from "../entities/primitives.js";
import { mirrors } from "../entities/twins.js";
import { itemsOf, keepRestoredKeys, streamState, toBytes, treeOf } from "../schema/instances.js";
import { KEEPS_WRITE_ORDER, keyedLog, loggedIndexes } from "../schema/logs.js";
import type { LaneWrites } from "../schema/writes.js";
import { type Graph, type GraphContext, routeOf } from "./graph.js";
import type { Members } from "./members.js";

export interface MirrorContext extends GraphContext {
  writes: LaneWrites;
  graph: Graph;
  members: Members;
  primitives: Primitives;
}

/** Reads the host's instances, maps and sets into their nodes. */
export class Mirror {
  constructor(private readonly world: MirrorContext) {}

  readFields(node: Node, isWhole: boolean): void {
    const { writeBits } = node;
    const { fields } = node.shape;
    const logged = isWhole ? undefined : loggedIndexes(node.tree);
    // The order seldom changes, and keeping each new list would promote it to the old generation.
    if (KEEPS_WRITE_ORDER && logged && !isSameOrder(logged, node.extras?.writeOrder)) node.extend().writeOrder = logged;
    for (let i = 0; i < (logged ?? fields).length; i++) {
      const type = fields[logged ? logged[i] : i];
      if (!type) continue;
      const bit = writeBits?.[type.index] ?? 0;
      const entity = bit !== 0 && node.entity?.isAlive ? node.entity : undefined;
      if (bit === 0 || (bit < 0 && (isWhole || !entity))) this.readField(node, type);
      else if (entity && bit > 0) this.world.writes.mark(entity.slot, bit);
      else if (entity) this.world.writes.markText(entity.slot, type.index, node.tree);
    }
  }

  readField(node: Node, type: ValueType): void {
    const { graph, primitives, placement } = this.world;
    const { index, info } = type;
    const previous = node.values[index];
    const raw = primitives.fieldOf(node.instance, type);
    const isPrivate = info.tag !== undefined || info.delivery !== undefined;
    if (node.binding?.places[index] && node.entity?.isAlive) placement.invalidate(node.entity.slot);
    // Its writes may never be reported, so clients must know to ask for it.
    if (info.delivery) graph.makePersonal(node, index);
    let next: Stored;
    if (type.kind < Kind.Schema) {
      const value = primitives.read(type, raw, node.binding?.scalars[index]);
      if (Object.is(value, typeof previous === "object" ? previous.value : previous)) return;
      next = isPrivate && value !== undefined ? this.edgeTo(node, index, index, value) : value;
    } else {
      const tree = treeOf(raw);
      if (holds(previous, tree)) return;
      next = tree && graph.connect(node, index, index, tree);
    }
    if (isPrivate) graph.makePersonal(node, index);
    this.setField(node, index, next);
  }

  setField(node: Node, index: number, next: Stored): void {
    const previous = node.values[index];
    this.noteChange(node, index, previous);
    // A child may give way to a reference, which some clients see as nothing.
    const mayBeEmpty = typeof previous === "object" ? !previous.link : previous !== undefined && next === undefined;
    if (mayBeEmpty) node.noteUnset(index);
    node.setField(index, next);
    this.stampText(node, index);
    this.world.graph.cut(previous);
  }

  /** Makes clients get a public primitive again. */
  resend(node: Node, index: number): void {
    this.world.journals.noteUnknown(node, index, UNKNOWN);
    this.stampText(node, index);
  }

  private stampText(node: Node, index: number): void {
    const { entity } = node;
    if (entity?.isAlive && node.isOwnText(index))
      this.world.journals.texts.stamp(entity.slot, index, this.world.tick, node.values[index] as string | undefined);
  }

  readKeyed(node: Node, isWhole: boolean): void {
    const { journals, members, streams, tick } = this.world;
    const contents = node.contents as Contents;
    const isMap = node.shape.kind === Kind.Map;
    const log = keyedLog(node.tree, isMap);
    const keys = isWhole ? undefined : log.keys;
    const wasCleared = log.wasCleared && contents.clearedIn !== tick;
    if (log.wasCleared) contents.clearedIn = tick;
    if (isMap) keepRestoredKeys(node.instance);
    if (streams.has(node)) streams.set(node, streamState(node.instance));
    if (contents.members && isMap) {
      members.readMap(node, keys, wasCleared);
      return;
    }

    const items = contents.items as Map<Key, Edge>;
    const source = itemsOf(node.instance);
    if (keys) {
      for (const key of keys) this.readItem(node, wireKey(key), source.get(key));
    } else {
      const live = new Map(Array.from(source, ([key, raw]) => [wireKey(key), raw]));
      for (const key of items.keys()) if (wasCleared || !live.has(key)) this.readItem(node, key, live.get(key));
      for (const [key, raw] of live) this.readItem(node, key, raw);
      if (wasCleared) contents.items = new Map([...live.keys()].flatMap((key) => entryOf(items, key)));
    }
    if (node.bornAt === journals.capture) return;
    const old = journals.previousValuesOf(node);
    if (!old) return;
    old.wasCleared ||= wasCleared;
    old.swapped = log.swapped.length > 0 ? new Set(log.swapped.map(wireKey)) : undefined;
    if (wasCleared && contents.isPersonal) journals.notePersonal(node);
  }

  setItem(node: Node, key: Key, next: Edge | undefined): void {
    const { items, members } = node.contents as Contents;
    const previous = items?.get(key);
    this.noteChange(node, key, previous);
    if (next) items?.set(key, next);
    else items?.delete(key);
    this.world.graph.cut(previous);
    if (members && previous) this.world.members.count(previous, -1);
    if (members && next) this.world.members.count(next, 1);
  }

  private readItem(node: Node, key: Key, raw: unknown): void {
    const contents = node.contents as Contents;
    const type = node.shape.item as ValueType;
    const previous = contents.items?.get(key);
    const value = type.kind === Kind.Schema ? undefined : this.world.primitives.read(type, raw);
    const tree = type.kind === Kind.Schema ? treeOf(raw) : undefined;
    if (type.kind === Kind.Schema ? holds(previous, tree) : Object.is(previous?.value, value)) {
      // Keeps the key's place in the order of the game's writes.
      if (node.bornAt < this.world.journals.capture) this.world.journals.notePrevious(node, key, previous);
      return;
    }
    if (value === undefined && !tree) {
      this.setItem(node, key, undefined);
      return;
    }
    const slot = typeof key === "number" ? key : (previous?.slot ?? contents.nextSlot++);
    this.setItem(
      node,
      key,
      tree ? this.world.graph.connect(node, key, slot, tree) : this.edgeTo(node, key, slot, value),
    );
  }

  edgeTo(holder: Node, key: Key, slot: number, value: Edge["value"]): Edge {
    const edge = new Edge(holder, key, slot, undefined, this.world.tick);
    edge.value = value;
    return edge;
  }

  private noteChange(node: Node, key: Key, previous: Stored): void {
    const { journals } = this.world;
    // Whatever put a new node in its place has noted that.
    if (node.bornAt === journals.capture && !journals.isSilent) return;
    journals.notePrevious(node, key, previous);
    if (!node.isPersonalAt(key)) return;
    if (node.referenceAt(key)) journals.noteReference(node);
    else journals.notePersonal(node);
  }
}

/** Whether the place holds this instance already, in its present life and on the same path. */
export function holds(stored: Stored, tree: Tree | undefined): boolean {
  if (typeof stored !== "object") return tree === undefined;
  const child = childOf(stored);
  if (!child) return stored.tree === tree;
  const route = routeOf(stored);
  return mirrors(child, tree) && (!route || child.route === route);
}

function isSameOrder(logged: readonly number[], kept: readonly number[] | undefined): boolean {
  if (!kept || kept.length !== logged.length) return false;
  for (let i = 0; i < logged.length; i++) if (kept[i] !== logged[i]) return false;
  return true;
}

function entryOf(items: Map<Key, Edge>, key: Key): [Key, Edge][] {
  const edge = items.get(key);
  return edge ? [[key, edge]] : [];
}

function wireKey(key: Key): Key {
  return typeof key === "string" ? toBytes(key) : key;
}
