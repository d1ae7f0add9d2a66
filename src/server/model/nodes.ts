/** The server's copy of the state. It is a graph, cut into branches that all their holders get alike. */

import type { Op } from "../../protocol/constants.js";
import { Kind, type Shape } from "../../protocol/shapes.js";
import type { Primitive } from "../../protocol/stock.js";
import { ListMap } from "../tables/list-map.js";
import { DEFAULT_TAG, type Tree } from "./handles.js";
import type { Binding, Layout } from "./layout/layouts.js";
import type { Route } from "./layout/routes.js";

/** Spares most nodes their own empty arrays. Those are replaced, never edited. */
export const NONE: never[] = [];

/** A field's index, a map's key as bytes, the host's position in a set, or a number that ascends along an array. */
export type Key = string | number;

/** What fills a place, as writers see it. */
export interface Item {
  readonly key: Key;
  /** Names the item within its collection. For a field, its index. */
  readonly slot: number;
  readonly value: Primitive | Node | undefined;
}

/** Public primitives in fields and arrays stand for themselves. All else is an edge. */
export type Stored = Primitive | Edge | undefined;

/** One value in one place. A new value makes a new edge, so comparing edges tells what the game did. */
export class Edge implements Item {
  /** Undefined for a reference. */
  value: Primitive | Node | undefined = undefined;
  link: Link | undefined = undefined;
  /** Its position in the `edges` of the branch that it holds, or -1 once it is cut. */
  place = 0;

  constructor(
    readonly holder: Node,
    public key: Key,
    public slot: number,
    /** The host's, if the value is an instance or a collection. */
    readonly tree: Tree | undefined,
    /** The patch in which it was made. */
    readonly tick: number,
  ) {}

  get isCut(): boolean {
    return this.place < 0;
  }
}

export type ChildEdge = Edge & { readonly tree: Tree };

/** Stands for an instance wherever the state refers to it as an entity. Each client sees the entity, or nothing. */
export class Link {
  /** The living ones. There are several if several filtered collections hold the instance. */
  entities: Entity[] = [];
  readonly edges = new Set<Edge>();
  /** How many edges there are, and how many of them a `Reference` stands for. Those form a chain. */
  edgeCount = 0;
  referrerCount = 0;
  firstReferrer: Reference | undefined = undefined;
  /** How many are places in filtered arrays, and mostly that edge if there is just one. */
  homeCount = 0;
  home: Edge | undefined = undefined;
}

/** What a client has in one personal place. For an entity, `value` is the root of its branch. */
export interface ReplicaItem extends Item {
  edge: Edge;
  slot: number;
}

/** As `Reference.target`, in place of a slot. */
export enum Target {
  /** The field has changed since. */
  Unknown = -1,
  Shared = -2,
}

/**
 * A public field of an entity that first held another entity or a shared instance, and so never a child of its own.
 * A client has its value while it knows the holder, and the target if that is an entity.
 * It repeats what a client's frame needs of its holder and its target, whose objects would each be a cache miss.
 */
export class Reference {
  /** Its holder's newest slot, or -1 once that is deleted. */
  slot: number;
  /** The chain of the holder's references, by index. */
  first: Reference = this;
  next: Reference | undefined = undefined;
  /** What each client has, if anything. The clients that a change concerns come in a row, so this stays in the cache. */
  readonly held = new Map<Subscriber, ReplicaItem>();
  /** The item that was last made for it, and that entity's slot and serial. */
  item: ReplicaItem | undefined = undefined;
  target: number = Target.Unknown;
  targetSerial = 0;
  /** Its place in the chain of that edge's link. */
  link: Link | undefined = undefined;
  nextReferrer: Reference | undefined = undefined;
  private previousReferrer: Reference | undefined = undefined;

  constructor(
    readonly holder: Node,
    readonly index: number,
  ) {
    const { entity } = holder.branch as Branch;
    this.slot = entity?.isAlive ? entity.slot : -1;
  }

  /** Call when the field gets an edge with a link, or loses any edge. */
  follow(link: Link | undefined): void {
    const { link: former, previousReferrer, nextReferrer } = this;
    if (former) former.referrerCount--;
    if (nextReferrer) nextReferrer.previousReferrer = previousReferrer;
    if (previousReferrer) previousReferrer.nextReferrer = nextReferrer;
    else if (former) former.firstReferrer = nextReferrer;
    this.target = Target.Unknown;
    this.link = link;
    this.previousReferrer = undefined;
    this.nextReferrer = link?.firstReferrer;
    if (!link) return;
    if (link.firstReferrer) link.firstReferrer.previousReferrer = this;
    link.firstReferrer = this;
    link.referrerCount++;
  }
}

/** Which of a collection's instances a client gets. */
export enum Gate {
  Open,
  /** Those in its view: the collection's field has a `@view`. */
  View,
  /** The same, once the room uses views. */
  Stream,
}

/** What has happened to the places of a filtered array. */
export class ArrayOrder {
  /** The entities that gained or lost a place in this patch, and that it has before and after. */
  rearranged: Entity[] = NONE;
  /** The last patch that changed the order of what it kept. */
  reorderedIn = -1;
  /** Counts the times that its edges have got new keys. */
  numbering = 0;

  constructor(
    /** What the game has taken out since the last read. */
    readonly taken: Set<unknown>,
  ) {}
}

/** What only collections have. */
export class Contents {
  /** For a map or a set. */
  items: Map<Key, Edge> | undefined = undefined;
  /** For an array: the host's items as of the last read. */
  raw: unknown[] | undefined = undefined;
  /** For an array: whether it has items that cannot be sent, so that a client's indexes differ. */
  hasGaps = false;
  nextSlot = 0;
  gate: Gate = Gate.Open;
  /** The tag that the gate asks for. */
  tag = DEFAULT_TAG;
  hasHeldLinks = false;
  /** For a filtered array, from its first read. */
  order: ArrayOrder | undefined = undefined;
  /** Whether each client gets a selection of its own. All instances in it are then branches. */
  isPersonal = false;
  /** For a filtered collection: its entities, by key in a map and otherwise by instance. */
  members: Map<unknown, Entity> | undefined = undefined;
  /** For a map with `remember`: by key, the deleted entities that still have a slot. */
  graves: Map<unknown, Entity[]> | undefined = undefined;
  /** The patch whose clearing has been read. */
  clearedIn = -1;
}

/** What few nodes have. A large state has hundreds of thousands, so each field of theirs costs megabytes. */
class Extras {
  twin: Node | undefined = undefined;
  /** The rest of the configured paths that run through the node. */
  route: Route | undefined = undefined;
  /** Ascending: the fields that have held a private value, a shared instance or a reference, and have no `Reference`. */
  personalFields: readonly number[] | undefined = undefined;
  /** The indexes of the public fields that have lost a value. */
  unsetFields: readonly number[] | undefined = undefined;
  /** On lines that keep it: the order in which the game wrote the fields in their last patch. */
  writeOrder: readonly number[] | undefined = undefined;
}

/** The bits of `Node.traits`. */
export enum Trait {
  Alive = 1,
  Shareable = 2,
  /** Lies under a full-state-only field, so its changes are not announced. */
  Frozen = 4,
  /** No personal place lies between it and its entity. Otherwise its numbers travel in records. */
  CarriesLanes = 8,
  /** An earlier node has stood for its instance. */
  NeedsOwnId = 16,
  /** It has a personal field or a `Reference`. */
  Personal = 32,
}

/** By length: the values of all nodes that have none yet. */
const BLANKS: Stored[][] = [];

/**
 * The copy of one instance or collection. An instance has one node however many places hold it.
 * Entities, named parts and collections have one for each place, and these twins form a chain.
 */
export class Node {
  traits: number = Trait.Alive;
  readonly contents: Contents | undefined;
  /** Set if it is the root of a branch. */
  branch: Branch | undefined = undefined;
  extras: Extras | undefined = undefined;
  /** Fields by index, or an array's items. */
  values: Stored[];
  /** The place that it was first put in. While it is no branch of its own, that is its only one. */
  edge: Edge | undefined = undefined;
  /** For an entity or a part. */
  entity: Entity | undefined = undefined;
  binding: Binding | undefined = undefined;

  constructor(
    readonly tree: Tree,
    readonly instance: object,
    /** The host's id for the instance when the node was made. */
    readonly hostId: number,
    /** Tells apart the nodes of rooms that share an instance. */
    readonly owner: object,
    readonly shape: Shape,
    /** The capture that made it. */
    readonly bornAt: number,
  ) {
    const { length } = shape.fields;
    BLANKS[length] ??= Array.from({ length }, () => undefined);
    this.values = BLANKS[length];
    this.contents = shape.kind === Kind.Schema ? undefined : new Contents();
    if (this.contents && shape.kind !== Kind.Array) this.contents.items = new Map();
  }

  get isAlive(): boolean {
    return (this.traits & Trait.Alive) !== 0;
  }

  get laneBits(): Int32Array | undefined {
    return this.traits & Trait.CarriesLanes ? (this.binding as Binding).laneBits : undefined;
  }

  get writeBits(): Int32Array | undefined {
    return this.traits & Trait.CarriesLanes ? (this.binding as Binding).writeBits : undefined;
  }

  /** Whether the field is one of an entity's own strings, which the text log follows. */
  isOwnText(index: number): boolean {
    return (this.writeBits?.[index] ?? 0) < 0;
  }

  get twin(): Node | undefined {
    return this.extras?.twin;
  }

  get route(): Route | undefined {
    return this.extras?.route;
  }

  get personalFields(): readonly number[] | undefined {
    return this.extras?.personalFields;
  }

  has(trait: Trait): boolean {
    return (this.traits & trait) !== 0;
  }

  /** Its extras, for writing. */
  extend(): Extras {
    this.extras ??= new Extras();
    return this.extras;
  }

  setField(index: number, stored: Stored): void {
    if (this.values === BLANKS[this.values.length]) this.values = this.values.slice();
    this.values[index] = stored;
  }

  noteUnset(index: number): void {
    const unset = this.extras?.unsetFields;
    if (!unset?.includes(index)) this.extend().unsetFields = unset?.concat(index) ?? [index];
  }

  /** Whether the place is left out of what all clients get alike. */
  isPersonalAt(key: Key): boolean {
    if (this.contents) return this.contents.isPersonal;
    return this.has(Trait.Personal) && (!!this.personalFields?.includes(key as number) || !!this.referenceAt(key));
  }

  referenceAt(key: Key): Reference | undefined {
    for (let reference = this.branch?.firstReference; reference; reference = reference.next)
      if (reference.index === key) return reference;
    return undefined;
  }

  storedAt(key: Key): Stored {
    return this.contents?.items ? this.contents.items.get(key) : this.values[key as number];
  }
}

/** One operation from the host's log of an array. */
export interface ArrayOp {
  op: Op;
  /** Removed items leave holes until the last operation, as in the stock decoder. */
  at: number;
  /** Where its value stands in the array afterwards, or -1. */
  position: number;
}

/** What a node held when a journal opened, as far as that has changed. */
export class PreviousValues {
  /** In the order of the first writes. */
  readonly previous = new ListMap<Key, Stored>();
  /** For an array whose items have moved: its items, apart from `previous`. */
  list: Stored[] | undefined = undefined;
  /** The rest describe the game's own operations, and are set only in a patch's first journal. */
  raw: unknown[] | undefined = undefined;
  ops: ArrayOp[] | undefined = undefined;
  wasCleared = false;
  /** The keys that were deleted and set again. */
  swapped: Set<Key> | undefined = undefined;
}

/** As a previous value: the client must be sent the field, whatever it holds. */
export const UNKNOWN = Number.MIN_VALUE;

/** A place that became personal, with the instances, or the values of a set, that a journal's clients hold there. */
export interface Sharing {
  holder: Node;
  edges: Edge[];
  /** The capture in which it happened. */
  at: number;
}

/** What brings a client up to date that holds a branch as it was before the capture `opensAt`. */
export class Journal {
  readonly byNode = new ListMap<Node, PreviousValues>();
  /** The nodes whose personal places changed, or that died with some. */
  personal: Set<Node> | undefined = undefined;
  hasChangedReferences = false;
  sharings: Sharing[] | undefined = undefined;
  /** The journals of the branches that were split off since it opened. */
  offshoots: Journal[] | undefined = undefined;
  /** Past its own patch, a journal is kept only while a delayed client needs it. */
  users = 0;

  constructor(
    readonly branch: Branch,
    readonly opensAt: number,
  ) {}
}

/** Hears of changes to the branches, other than entities, that it holds. */
export interface Subscriber {
  noteChanged(branch: Branch): void;
}

let branchCount = 0;

/** A node and all that it holds in public places: the global state, an entity, or a private or shared instance. */
export class Branch {
  /** No other has it. */
  readonly id = branchCount++;
  /** Oldest first. */
  journals: Journal[] = NONE;
  /** The nodes that have personal places. */
  personalNodes: Set<Node> | undefined = undefined;
  /** For an entity's branch: its newest entity. */
  entity: Entity | undefined = undefined;
  /** For an entity's branch: the chain of its own references, and what stands for it in others'. */
  firstReference: Reference | undefined = undefined;
  link: Link | undefined = undefined;
  /** For other branches: the places that hold it, and the clients that do. */
  edges: Edge[] = NONE;
  subscribers: Subscriber[] | undefined = undefined;
  changedIn = -1;
  /** Counts changes, so that a cached snapshot can tell that it is old. */
  revision = 0;

  constructor(readonly root: Node) {}
}

/** A branch's membership of a filtered collection. Moving to another key or collection makes a new one. */
export class Entity {
  isAlive = true;
  /** Its row in the entity table. */
  slot = -1;
  /** In an array or a set: how many places hold it. */
  places = 0;
  /** The entity that it took the key from, in the patch that added it. */
  replaced: Entity | undefined = undefined;
  /** When the game added or deleted it: the patch and the time on the clock of writes, and its rank among such changes. */
  changedIn = -1;
  time = 0;
  rank = 0;
  /** Set once an absent client has it in view. Its deletion fills it in, since the game may reuse the instance. */
  end: { x: number; y: number; z: number; size: number; layer: unknown } | undefined = undefined;

  constructor(
    readonly branch: Branch,
    readonly container: Node,
    readonly layout: Layout,
    /** Its map key as bytes, or undefined. */
    readonly key: string | undefined,
  ) {}

  get instance(): object {
    return this.branch.root.instance;
  }
}

export function branchOf(node: Node): Branch {
  let top = node;
  while (!top.branch) top = (top.edge as Edge).holder;
  return top.branch;
}

export function referencesOf({ firstReference }: Branch): Reference[] {
  const references: Reference[] = [];
  for (let reference = firstReference; reference; reference = reference.next) references.push(reference);
  return references;
}

export function childOf(stored: Stored | Item): Node | undefined {
  return typeof stored === "object" && typeof stored.value === "object" ? stored.value : undefined;
}

/** A node's fields or items, as they are now or as they were. */
export function storedIn(node: Node, old?: PreviousValues): Stored[] {
  const items = node.contents?.items;
  if (items) {
    if (!old) return [...items.values()];
    const untouched = [...items.values()].filter(({ key }) => !old.previous.has(key));
    const edges = [...untouched, ...old.previous.entries().flatMap(([, edge]) => (edge as Edge | undefined) ?? [])];
    return edges.sort((a, b) => a.slot - b.slot);
  }
  const list = old?.list ?? node.values;
  if (!old?.previous.size) return list;
  const values = list.slice();
  for (const [index, value] of old.previous.entries()) values[index as number] = value;
  // Items that were pushed since had no previous value.
  while (node.contents && values.length > 0 && values.at(-1) === undefined) values.pop();
  return values;
}

export function isFilteredArray({ shape, contents }: Node): boolean {
  return shape.kind === Kind.Array && !!contents?.members;
}

export function collectionOf(container: Node): number {
  return (container.route as Route).collection;
}
