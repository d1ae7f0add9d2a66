import { type HostObject, refIdOf, type Tree } from "../host/instances.js";
import { DEFAULT_TAG } from "../host/views.js";
import { type Key, Node } from "../wire/graph.js";
import type { Shape } from "../wire/shapes.js";
import type { Route } from "./routes.js";

/** Which of a collection's instances a client gets. */
export enum Gate {
  Open,
  /** Those in its view: the collection's field has a `@view`. */
  View,
  /** The same, once the room uses views. */
  Stream,
}

/**
 * The stored copy of one instance or collection. An instance has one node however many places hold it.
 * Entities, parts and collections have one for each place, and these twins form a chain.
 */
export class Mirrored extends Node {
  readonly instance: HostObject;
  readonly hostId: number;
  twin: Mirrored | undefined = undefined;
  alive = true;
  /** One entry for each place that holds this node. */
  readonly parents: Mirrored[] = [];
  isShareable = false;
  /** Lies under a full-state-only field, so its changes are not announced. */
  frozen = false;
  gate: Gate = Gate.Open;
  /** The tag that the gate asks for. */
  tag = DEFAULT_TAG;
  /** The rest of the configured paths that run through this node. */
  route: Route | undefined = undefined;
  /** The id on the stock wire, or -1 until one is needed. */
  refId = -1;
  /** On the stock wire, by field index: who was ever sent a value. */
  sentTo: (WeakSet<object> | true | undefined)[] | undefined = undefined;
  /** The patch at which each patch-only field was last written, by rank. */
  writtenAt: number[] | undefined = undefined;

  /** For a filtered collection: its entities, by key or, in an array, by instance. */
  members: Map<unknown, Mirrored> | undefined = undefined;

  /** For an entity or a part: the entity's slot in the store. */
  slot = -1;
  /** For an entity: the filtered collection. */
  container: Mirrored | undefined = undefined;
  /** For an entity: the patch that added it. */
  bornAt = -1;
  /** For an entity: its map key, or its position in an array or a set. */
  key: Key = 0;
  /** For an entity: its priority function's result, and the patch that it is from. */
  priority = 1;
  priorityAt = -1;

  constructor(
    shape: Shape,
    readonly tree: Tree,
    /** Tells apart the nodes of rooms that share an instance. */
    readonly world: object,
    /** Counts up. Only its order is ever used: its value would reveal how much else was created. */
    readonly serial: number,
  ) {
    super(shape);
    this.instance = tree.ref;
    this.hostId = refIdOf(tree);
  }

  mirrors(tree: Tree): boolean {
    return this.alive && this.tree === tree && this.hostId === refIdOf(tree);
  }
}

/** Kept on the change tree itself: a lookup table would cost a hash and a cache miss for each changed entity. */
export function firstTwin(tree: Tree): Mirrored | undefined {
  return tree.interestNode ?? undefined;
}

export function wasEverMirrored(tree: Tree): boolean {
  return tree.interestNode !== undefined;
}

export function chain(node: Mirrored): void {
  let last = firstTwin(node.tree);
  while (last?.twin) last = last.twin;
  if (last) last.twin = node;
  else node.tree.interestNode = node;
}

/** Leaves `node.twin` alone, so that a walk along the chain can go on. */
export function unchain(node: Mirrored): void {
  let previous = firstTwin(node.tree);
  if (previous === node) node.tree.interestNode = node.twin ?? null;
  while (previous && previous.twin !== node) previous = previous.twin;
  if (previous) previous.twin = node.twin;
}

export function findTwin(tree: Tree | undefined, test: (node: Mirrored) => boolean): Mirrored | undefined {
  let node = tree && firstTwin(tree);
  while (node && !test(node)) node = node.twin;
  return node;
}

export function entityIn(world: object, tree: Tree | undefined): Mirrored | undefined {
  let node = tree && firstTwin(tree);
  while (node && !(node.container && node.world === world)) node = node.twin;
  return node;
}
