import type { Tree } from "../../model/handles.js";
import { failure } from "../../model/report.js";
import { annotate, firstNodeOf } from "../schema/annotations.js";
import { fieldsOf, METADATA } from "../schema/classes.js";
import { baseOf, copyOf } from "../schema/copies.js";
import { holdersOf } from "../schema/homes.js";
import { type HostObject, type HostTree, hostTreeOf, IS_SCHEMA_5, isAttached, schema } from "../schema/instances.js";
import { hasPublicWrites } from "../schema/logs.js";
import { LaneWrites, trackLanesOf } from "../schema/writes.js";
import { homesIn } from "../views/grants.js";

const QUEUES: readonly string[] = IS_SCHEMA_5 ? ["changes", "unreliableChanges"] : ["changes", "filteredChanges"];

/** Below this length, the host's copy of an array costs less than sparing it. */
const MIN_SPARED_LENGTH = 256;
/** The host pools a list node for each tree that was ever queued at once, which at first is the whole state. */
const MAX_IDLE_QUEUE_NODES = 4096;

function nothing(): void {}

/** A field that the game marked with `setDirty`. */
export interface Forced {
  tree: Tree;
  index: number;
}

interface Removal {
  tree: Tree;
  /** As they were. A schema 5 array forgets that it held an item which no patch has seen. */
  holders: Tree[];
  wasMirrored: boolean;
}

/** By the root of a filtered state. */
const forcedIn = new WeakMap<object, Forced[]>();
/** The prototypes that are wrapped. Each copy of the package has its own. */
const watched = new WeakSet<object>();

/** The host logs such a call as it logs a write, and a write of the same value is sent to nobody. */
function watchSetDirty(prototype: HostObject): void {
  if (watched.has(prototype)) return;
  watched.add(prototype);
  const { setDirty } = prototype;
  prototype.setDirty = function (this: HostObject, property: string | number, operation?: number): void {
    setDirty.call(this, property, operation);
    const tree = hostTreeOf(this);
    const index = typeof property === "number" ? property : this.constructor[METADATA][property];
    forcedIn.get(tree.root)?.push({ tree, index });
  };
}

/** `discardAllChanges` knows only of the host's own logs. */
function watchDiscards(prototype: HostObject): void {
  if (watched.has(prototype)) return;
  watched.add(prototype);
  const { discardAll } = prototype;
  prototype.discardAll = function (this: HostTree): void {
    discardAll.call(this);
    this.interestWrites?.discard(this);
    const forced = forcedIn.get(this.root) ?? [];
    for (let i = forced.length - 1; i >= 0; i--) if (forced[i].tree === this) forced.splice(i, 1);
  };
}

/** The state's one stock Encoder, used only for its logs and its reflection. */
export class Tracker {
  readonly root: HostObject;
  readonly writes = new LaneWrites();
  /** Trees that the host let go of since the last patch. Its reference counts are sometimes wrong about that. */
  private readonly detached: HostTree[] = [];
  /** The trees that this capture has attached. */
  private readonly attached: HostTree[] = [];
  private readonly encoder: HostObject;
  private readonly forced: Forced[] = [];
  /** The mirrored trees that were written to since the last capture. */
  private queue: HostTree[] = [];
  /** What the game has taken out of a place since the last patch. The last `unreadRemovals` are new to the capture. */
  private readonly removals: Removal[] = [];
  unreadRemovals = 0;
  /** The holders of the first `indexedRemovals` of them, once anything asks. */
  private readonly formerHolders = new Map<Tree, Tree[]>();
  private indexedRemovals = 0;
  onRemoval: ((tree: Tree) => void) | undefined = undefined;
  private detachedSeen = 0;
  private editedInPlace: HostObject[] = [];

  constructor(state: HostObject) {
    const tree = hostTreeOf(state);
    if (typeof state === "function") throw failure(`the state is a class. Pass an instance: new ${state.name}().`);
    if (!tree) {
      throw failure(
        "the room's state is not a Schema instance. If it extends Schema, two copies of @colyseus/schema are loaded: " +
          "check `npm ls @colyseus/schema`, and do not mix require and import.",
      );
    }
    // A second Encoder on one state would miss changes and hand out ids twice, so borrow the first one's root.
    this.encoder =
      tree.root && !tree.parent
        ? Object.assign(Object.create(schema.Encoder.prototype), { state, root: tree.root, context: tree.root.types })
        : new schema.Encoder(state);
    this.root = this.encoder.root;
    this.checkInternals(tree);
    this.watchQueues();
    this.watchRemovals();
    forcedIn.set(this.root, this.forced);
    watchDiscards(Object.getPrototypeOf(tree));
    for (const schemaClass of this.context.schemas.keys()) {
      watchSetDirty(baseOf(schemaClass).prototype);
      watchDiscards(Object.getPrototypeOf(hostTreeOf(new (copyOf(schemaClass).MapSchema)())));
      trackLanesOf(schemaClass);
    }
  }

  get context(): HostObject {
    return this.encoder.context;
  }

  get streamsArePublic(): boolean {
    return this.root.activeViews.size === 0;
  }

  reflection(): Uint8Array {
    // Schema 3, 4 and early 5 leave deprecated fields out, which would shift the indexes of the fields after them.
    const hidden: [metadata: object, index: number][] = [];
    for (const schemaClass of this.context.schemas.keys()) {
      for (const { deprecated, index } of fieldsOf(schemaClass))
        if (deprecated) hidden.push([schemaClass[METADATA], index]);
    }
    const expose = (enumerable: boolean): void => {
      for (const [metadata, index] of hidden)
        if (Object.hasOwn(metadata, index)) Object.defineProperty(metadata, index, { enumerable });
    };
    expose(true);
    const bytes = schema.Reflection.encode(this.encoder);
    expose(false);
    return bytes;
  }

  /** A second Encoder takes the state over, and its changes with it. The next tracker borrows that one's root. */
  checkRoot(state: HostObject): void {
    if (hostTreeOf(state).root === this.root) return;
    throw failure("a second Encoder was created on the room's state. To save the state, encode state.clone() instead.");
  }

  continueIdsOf(former: Tracker): void {
    this.root.nextUniqueId = Math.max(this.root.nextUniqueId, former.root.nextUniqueId);
  }

  /** An entity's collection, or else what has held the instance since the last patch. */
  recentHoldersOf(tree: Tree | undefined): Tree[] {
    const home = tree && isAttached(tree) && homesIn(this.root)?.homeOf(tree)?.holder;
    return home ? [home] : this.formerHoldersOf(tree as Tree);
  }

  /** What held the instance each time that the game took it out of a place, since the last patch. */
  formerHoldersOf(tree: Tree): Tree[] {
    const { formerHolders, removals } = this;
    for (; this.indexedRemovals < removals.length; this.indexedRemovals++) {
      const removal = removals[this.indexedRemovals];
      formerHolders.set(removal.tree, [...new Set([...(formerHolders.get(removal.tree) ?? []), ...removal.holders])]);
    }
    return formerHolders.get(tree) ?? [];
  }

  takeRemovals(): Removal[] {
    const fresh = this.removals.slice(this.removals.length - this.unreadRemovals);
    this.unreadRemovals = 0;
    return fresh;
  }

  endPatch(): void {
    this.removals.splice(0, this.removals.length - this.unreadRemovals);
    if (this.indexedRemovals > 0) this.formerHolders.clear();
    this.indexedRemovals = 0;
  }

  watch(): Set<Tree> {
    this.writes.touched = new Set(this.queue.concat(this.detached));
    return this.writes.touched;
  }

  takeQueue(): Tree[] {
    const { queue } = this;
    if (this.writes.touched) this.writes.touchedKeys.clear();
    this.writes.touched = undefined;

    this.queue = [];
    for (let i = 0; i < queue.length; i++) this.writes.unmarkQueued(queue[i]);
    return queue;
  }

  takeDetached(): Tree[] {
    const fresh = this.detached.slice(this.detachedSeen);
    this.detachedSeen = this.detached.length;
    return fresh;
  }

  takeForced(): Forced[] {
    return this.forced.splice(0);
  }

  /** Makes the host report an instance's writes. Schema 3 and 4 forget to after `unshift`, for one. */
  ensureAttached(tree: HostTree, parent: HostObject): void {
    if (tree.root === this.root) return;
    if (!tree.parent) tree.addParent(parent, 0);
    tree.root = this.root;
    this.root.add(tree);
    this.attached.push(tree);
    if (IS_SCHEMA_5) return;
    // Its earlier writes are discarded only if it is in the queue. They would pass for a later patch's.
    for (const queue of QUEUES) if (tree[queue]) this.root.enqueueChangeTree(tree, queue);
  }

  /**
   * Ends a capture, which may have attached the new children of an instance before it found that one deleted.
   * The host would keep them for ever, and count them twice if their holder returned.
   */
  detachUnmirrored(): void {
    const { root, attached } = this;
    if (attached.length === 0) return;
    const { remove } = root;
    // Each was attached without its children.
    root.remove = nothing;
    for (const tree of attached.splice(0))
      if (!firstNodeOf(tree) && tree.root === root) Object.getPrototypeOf(root).remove.call(root, tree);
    root.remove = remove;
  }

  /** For an array whose log has only overwritten and appended items, and was right about that. */
  noteEditedInPlace(array: HostObject): void {
    const { items, tmpItems } = array;
    if (items.length >= MIN_SPARED_LENGTH && tmpItems.length === items.length) this.editedInPlace.push(array);
  }

  discard(): void {
    const { _nodePool: idle } = this.root;
    if (idle?.length > MAX_IDLE_QUEUE_NODES) idle.length = MAX_IDLE_QUEUE_NODES;
    this.discardLogs();
    this.detached.length = 0;
    this.detachedSeen = 0;

    if (!IS_SCHEMA_5) return;
    this.encoder.discardUnreliableChanges();
    if (this.root.pendingFilterRefresh) this.root.pendingFilterRefresh.length = 0;
    // Only the stock encoder drains these.
    for (const { _stream: backlog } of this.root.streamTrees) backlog.broadcastPending.clear();
  }

  /**
   * The host copies each changed array into `tmpItems`. Where that is current already, it is given nothing to copy.
   * That gains 6x on `big-array`.
   */
  private discardLogs(): void {
    const arrays = this.editedInPlace.map((array) => ({ array, items: array.items, tmpItems: array.tmpItems }));
    for (const { array } of arrays) array.items = [];
    try {
      this.encoder.discardChanges();
    } finally {
      for (const { array, items, tmpItems } of arrays) Object.assign(array, { items, tmpItems });
    }
    if (arrays.length > 0) this.editedInPlace = [];
  }

  private checkInternals(tree: HostTree): void {
    const { root } = this;
    const hasChangeRecord = IS_SCHEMA_5 ? typeof tree.dirtyLow === "number" : Array.isArray(tree.changes?.operations);
    const hasQueues = QUEUES.every((queue) => root[queue] && "next" in root[queue]);
    if (hasChangeRecord && hasQueues && typeof root.nextUniqueId === "number" && root.types?.schemas) return;
    throw failure(
      "this version of @colyseus/schema tracks changes in a way the plugin does not know. " +
        "Install 3.0.76, 4.0.31 or 5.0.34, or a newer colyseus-interest.",
    );
  }

  /** The host's queues cannot tell what is new since a join's capture, and they lose trees that it detaches. */
  private watchQueues(): void {
    const { root, writes } = this;
    for (const method of IS_SCHEMA_5 ? ["enqueueChangeTree", "enqueueUnreliable"] : ["enqueueChangeTree"]) {
      const enqueue = Object.getPrototypeOf(root)[method];
      root[method] = (tree: HostTree, second: unknown, third: unknown): void => {
        annotate(tree);
        writes.touched?.add(tree);
        // When a private field was written must not show in the order of what others get.
        if (writes.timeOf(tree) === 0 && hasPublicWrites(tree)) writes.stamp(tree);
        if (firstNodeOf(tree) && writes.markQueued(tree)) this.queue.push(tree);
        enqueue.call(root, tree, second, third);
      };
    }
  }

  private watchRemovals(): void {
    const { root, writes, detached } = this;
    const remove = Object.getPrototypeOf(root).remove;
    // With a count that is too low, schema 3 and 4 would go round a cycle of references for ever.
    const underWay: HostTree[] = [];
    root.remove = (tree: HostTree): number => {
      if (underWay.includes(tree)) return 0;
      underWay.push(tree);
      annotate(tree);
      if (underWay.length === 1) {
        const holders = holdersOf(tree).map(({ holder }) => holder);
        this.removals.push({ tree, holders, wasMirrored: !!firstNodeOf(tree) });
        this.unreadRemovals++;
        this.onRemoval?.(tree);
      }
      writes.touched?.add(tree);
      try {
        return remove.call(root, tree);
      } finally {
        underWay.pop();
        if (tree.root !== root) {
          tree.interestPatch = 0;
          detached.push(tree);
        }
      }
    };
    // Queue order means nothing here. Keeping it costs a pass over the queue for each deletion,
    // and overflows the stack when entities refer to each other.
    root.recursivelyMoveNextToParent = nothing;
    root.moveNextToParent = nothing;
    root.updatePositionsAfterRemoval = nothing;
  }
}
