/**
 * Makes a StateView's grants stop at references to entities.
 *
 * The host's `add` and `remove` walk down through every child and up through the newest holder, and a reference is
 * both. A view is often filled before any client has it, so the methods are wrapped on the class. For the length of
 * one call on a filtered state, the host is shown that state without its references. Other states pass through.
 */
import { DEFAULT_TAG } from "../../model/handles.js";
import { wasEverWatched } from "../schema/annotations.js";
import { copyOf } from "../schema/copies.js";
import { childrenOf, Homes, type HostEdge, holdersOf, isCollection } from "../schema/homes.js";
import { type HostObject, type HostTree, hostTreeOf, IS_SCHEMA_5, refIdOf, schema } from "../schema/instances.js";
import { type HostView, mark, unmark, untagAll } from "./marks.js";

/** Ends the way round a cycle that the host has miscounted. */
const MAX_INHERITANCE = 64;
/** Schema 5 sets this on a tree whose visibility flags wait for the stock encoder to refresh them. */
export const STALE_FLAGS = 256;

type Visit = (child: HostTree, index: number) => void;

/** Whether this place only refers to the instance, which was an entity and has been deleted. */
export type RefersTo = (holder: HostTree, index: number, instance: HostTree) => boolean;

/** One filtered state. */
class FilteredState {
  /** Instances that some view got through a holder. */
  readonly inherited = new WeakSet<HostTree>();
  /** Weak, because schema 5 never frees a state that can reach a view. */
  private views: WeakRef<HostView>[] = [];

  constructor(
    private readonly state: HostObject,
    private readonly paths: readonly string[],
    readonly refersTo: RefersTo,
  ) {}

  homes(): Homes {
    return new Homes(this.state, this.paths);
  }

  enrol(view: HostView): void {
    this.views = this.views.filter((other) => (other.deref() ?? view) !== view);
    this.views.push(new WeakRef(view));
  }

  liveViews(): HostView[] {
    return this.views.flatMap((view) => view.deref() ?? []);
  }
}

/** What a view holds beyond the host's own marks. */
class ViewGrants {
  /** By collection, the references in it that a grant reached. */
  readonly references = new WeakMap<HostTree, WeakSet<HostTree>>();
  /** Instances that were granted only through a holder. */
  readonly inherited = new WeakSet<HostTree>();

  constructor(
    public filtered: FilteredState,
    /** Schema 5 gives a disposed view a new id when it is used again. */
    public viewId: number | undefined,
  ) {}
}

const filteredStates = new WeakMap<object, FilteredState>();
const grantsByView = new WeakMap<HostView, ViewGrants>();
/** The views that were used since they were last drained. Each patch asks for all, so it is kept apart and small. */
const used = new WeakSet<HostView>();
let lastCovered: unknown;
const wrapped = new WeakSet<object>();
let current: Call | undefined;

/** One call of a view's method, on `top`. */
class Call {
  readonly homes: Homes;
  private readonly grants: ViewGrants;
  private readonly walked: HostTree[];

  constructor(
    private readonly view: HostView,
    private readonly filtered: FilteredState,
    private readonly top: HostTree,
    private readonly isGrant: boolean,
  ) {
    this.homes = filtered.homes();
    this.grants = grantsOf(view, filtered);
    this.walked = [top];
  }

  run<Result>(action: () => Result): Result {
    const outer = current;
    current = this;
    try {
      return action();
    } finally {
      current = outer;
      used.add(this.view);
      this.grants.viewId = this.view.id;
    }
  }

  /** Leaves out references, and children that lead back to where the walk has been. */
  forEachChild(holder: HostTree, visit: Visit): void {
    const { walked, homes } = this;
    // `remove` starts at the values of private fields by itself.
    if (walked.length === 1 && holder !== this.top && homes.homeOf(holder)) return;
    walked.push(holder);
    const isHome = homes.collections.has(holder) && walked.every((tree) => homes.isOnPath(tree));
    for (const [child, index] of childrenOf(holder)) {
      // The host can forget that a shared instance still has a holder, and then refuses to grant it.
      if (child.root && !child.parent) child.addParent(holder.ref, index);
      if (!isHome && (homes.homeOf(child) || this.onlyRefers(holder, child))) this.noteReference(holder, child);
      else if (!walked.includes(child)) this.enter(child, isHome, () => visitFrom({ holder, index }, child, visit));
    }
    walked.pop();
  }

  /** For a deleted entity. A holder may have picked it up into one field, and still refer to it in another. */
  private onlyRefers(holder: HostTree, child: HostTree): boolean {
    if (!this.homes.couldHold(child.ref)) return false;
    const { refersTo } = this.filtered;
    let refers = true;
    if (isCollection(holder)) return refersTo(holder, -1, child);
    holder.interestForEachChild((other: HostTree, field: number) => {
      refers &&= other !== child || refersTo(holder, field, child);
    });
    return refers;
  }

  /** Runs `visit`, which may or may not grant the child. */
  enter(child: HostTree, isHome: boolean, visit: () => void): void {
    const wasGranted = this.view.has(child.ref);
    visit();
    if (isHome || wasGranted || !this.view.has(child.ref)) return;
    this.grants.inherited.add(child);
    this.filtered.inherited.add(child);
  }

  noteReference(holder: HostTree, entity: HostTree): void {
    const { references } = this.grants;
    if (!this.isGrant) references.get(holder)?.delete(entity);
    else if (isCollection(holder)) references.set(holder, (references.get(holder) ?? new WeakSet()).add(entity));
  }

  /** Runs `action` while each tree above `top` has its owner for a parent, and none is its own ancestor. */
  withOwners<Result>(action: () => Result): Result {
    const above = new Set<HostTree>([this.top]);
    const undo: (() => void)[] = [];
    for (const tree of above) {
      // Schema 3 and 4 pass a tag up to the first holder that the view has, so each needs what it inherits by now.
      if (this.isGrant && !IS_SCHEMA_5 && tree !== this.top) viewSees(this.view, tree);
      const isRoot = refIdOf(tree) === 0 && this.homes.isOnPath(tree);
      const edge = isRoot ? undefined : (this.homes.ownerOf(tree) ?? this.holderOf(tree, above));
      if (edge?.holder !== hostTreeOf(tree.parent) || edge?.index !== tree.parentIndex) undo.push(reparent(tree, edge));
      if (edge) above.add(edge.holder);
      if (this.isGrant) this.grants.inherited.delete(tree);
    }
    try {
      return action();
    } finally {
      for (const restore of undo) restore();
    }
  }

  /** For what is no entity now. A deleted one may have nothing but referrers, and the host insists on some holder. */
  private holderOf(tree: HostTree, above: ReadonlySet<HostTree>): HostEdge | undefined {
    const holders = holdersOf(tree).filter(({ holder }) => !above.has(holder));
    if (holders.length === 0 || !this.homes.couldHold(tree.ref)) return holders[0];
    const owner = holders.find(
      ({ holder }) =>
        !this.homes.collections.has(holder) && !this.onlyRefers(holder, tree) && childrenOf(holder).has(tree),
    );

    return owner ?? { holder: hostTreeOf(new schema.MapSchema()), index: 0 };
  }

  /** `remove` unmarks the values of private fields directly. Returns what puts the entities among them back. */
  spareReferences(): () => void {
    const { view, top } = this;
    const entities = isCollection(top) ? [] : [...childrenOf(top).keys()].filter((child) => this.homes.homeOf(child));
    const before = entities
      .filter((entity) => entity !== top)
      .map((entity) => ({ entity, wasGranted: view.has(entity.ref), queued: view.changes.get(refIdOf(entity)) }));
    return () => {
      for (const { entity, wasGranted, queued } of before) {
        if (wasGranted) mark(view, entity);
        if (queued) view.changes.set(refIdOf(entity), queued);
      }
    };
  }
}

/** The host only queues a child whose parent is a stream, and a stream stays the parent of what has left it. */
function visitFrom(edge: HostEdge, child: HostTree, visit: Visit): void {
  const parent = hostTreeOf(child.parent);
  const restore = parent?.isStreamCollection && parent !== edge.holder ? reparent(child, edge) : undefined;
  try {
    visit(child, edge.index);
  } finally {
    restore?.();
  }
}

/** Returns what undoes it. */
function reparent(tree: HostTree, edge: HostEdge | undefined): () => void {
  const next = IS_SCHEMA_5
    ? { parentRef: edge?.holder.ref, _parentIndex: edge?.index }
    : { parentChain: edge && { ref: edge.holder.ref, index: edge.index, next: tree.parentChain } };
  const former = Object.fromEntries(Object.keys(next).map((key) => [key, tree[key]]));
  Object.assign(tree, next);
  return () => void Object.assign(tree, former);
}

function liveGrants(view: HostView): ViewGrants | undefined {
  const grants = grantsByView.get(view);
  return current || grants?.viewId === view.id ? grants : undefined;
}

function grantsOf(view: HostView, filtered: FilteredState): ViewGrants {
  const known = liveGrants(view);
  const grants = known ?? new ViewGrants(filtered, view.id);
  if (known?.filtered !== filtered) filtered.enrol(view);
  grants.filtered = filtered;
  grantsByView.set(view, grants);
  return grants;
}

/** A deleted instance has no root, yet may still refer to entities. */
function filteredStateOf(view: HostView, tree: HostTree | undefined): FilteredState | undefined {
  return tree?.root ? filteredStates.get(tree.root) : tree && grantsByView.get(view)?.filtered;
}

function walk(tree: HostTree, visit: (tree: HostTree) => void): void {
  visit(tree);
  tree.forEachChild((child: HostTree) => walk(child, visit));
}

function wrapMethod(prototype: HostObject, name: string, isGrant: boolean): void {
  const original = prototype[name];
  if (!original) return;
  prototype[name] = function (this: HostView, ...args: unknown[]): unknown {
    const top = hostTreeOf(args[0]);
    const filtered = current ? undefined : filteredStateOf(this, top);
    if (!filtered) return original.apply(this, args);
    const call = new Call(this, filtered, top, isGrant);
    // The host takes back the elements that it has sent, and it has sent none.
    const emptiesStream = !isGrant && top.isStreamCollection && (name === "remove" || this.isSubscribed(top));
    return call.run(() => {
      const restore = isGrant ? undefined : call.spareReferences();
      try {
        if (emptiesStream) walk(top, (tree) => unmark(this, tree));
        return call.withOwners(() => original.apply(this, args));
      } finally {
        restore?.();
      }
    });
  };
}

/** Schema 5 marks each new item of a collection for its subscribers, outside any call of theirs. */
function wrapSubscriptions(prototype: HostObject): void {
  const original = prototype.markVisible;
  if (!original) return;
  prototype.markVisible = function (this: HostView, tree: HostTree): void {
    const filtered = current ? undefined : filteredStates.get(tree.root);
    if (!filtered) {
      original.call(this, tree);
      return;
    }
    const call = new Call(this, filtered, tree, true);
    const { homes } = call;
    const isHome = holdersOf(tree).some(({ holder }) => homes.collections.has(holder) && this.isSubscribed(holder));
    if (isHome || !homes.homeOf(tree)) call.enter(tree, isHome, () => original.call(this, tree));
  };
}

/** Returns false if the views of this class were not covered until now. */
export function coverViews(view: HostView): boolean {
  if (view.constructor === lastCovered) return true;
  lastCovered = view.constructor;
  let prototype = view;
  while (!Object.hasOwn(prototype, "isChangeTreeVisible")) prototype = Object.getPrototypeOf(prototype);
  if (wrapped.has(prototype)) return true;
  wrapped.add(prototype);
  for (const name of ["add", "subscribe"]) wrapMethod(prototype, name, true);
  for (const name of ["remove", "unsubscribe"]) wrapMethod(prototype, name, false);
  wrapSubscriptions(prototype);
  return false;
}

function coverTrees(prototype: HostObject): void {
  if (wrapped.has(prototype)) return;
  wrapped.add(prototype);
  const original = prototype.forEachChild;
  prototype.interestForEachChild ??= original;
  prototype.forEachChild = function (this: HostTree, visit: Visit): void {
    if (current) current.forEachChild(this, visit);
    else original.call(this, visit);
  };
}

/** From now on, grants in this state stop at references to the items of these collections. It needs its Encoder. */
export function confineGrants(state: HostObject, paths: readonly string[], refersTo: RefersTo): void {
  const tree = hostTreeOf(state);
  coverViews(schema.StateView.prototype);
  coverTrees(Object.getPrototypeOf(tree));
  for (const schemaClass of tree.root.types.schemas.keys()) {
    const { MapSchema, StateView } = copyOf(schemaClass);
    coverViews(StateView.prototype);
    coverTrees(Object.getPrototypeOf(hostTreeOf(new MapSchema())));
  }
  filteredStates.set(tree.root, new FilteredState(state, paths, refersTo));
}

/** The filtered collections, as they are now, of the state with this root. */
export function homesIn(root: object | undefined): Homes | undefined {
  return root && filteredStates.get(root)?.homes();
}

/** Call for each new entity. What views got of it through a holder, such as a dead target's, ends here. */
export function endInheritedGrants(entity: HostTree): void {
  const filtered = filteredStates.get(entity.root);
  if (!filtered?.inherited.delete(entity)) return;
  for (const view of filtered.liveViews()) {
    if (!liveGrants(view)?.inherited.delete(entity)) continue;
    new Call(view, filtered, entity, false).run(() =>
      walk(entity, (tree) => {
        unmark(view, tree);
        untagAll(view, tree);
      }),
    );
  }
}

/** `view.add` only queues a stream's item. This is what the stock encoder does with it next. */
export function grantQueuedItem(view: HostView, stream: HostTree, item: HostTree): void {
  const call = new Call(view, filteredStates.get(stream.root) as FilteredState, item, true);
  if (!call.homes.collections.has(stream) && call.homes.homeOf(item)) call.noteReference(stream, item);
  else call.run(() => call.withOwners(() => view._addImmediate(item.ref)));
}

/** The host passes a grant on to each new child as it encodes that, so here it may have to come down several levels. */
export function viewSees(view: HostView | undefined, tree: HostTree, depth = 0): boolean {
  if (!view) return false;
  if (view.has(tree.ref)) return true;
  if (!tree.isVisibilitySharedWithParent || tree.flags & STALE_FLAGS) return false;
  const holders = holdersOf(tree);
  const isOwned = holders.length === 1 && !wasEverWatched(tree) && depth < MAX_INHERITANCE;
  const isReached = isOwned
    ? viewSees(view, holders[0].holder, depth + 1)
    : holders.some(({ holder }) => view.has(holder.ref));
  return isReached && inheritGrant(view, tree);
}

/** Grants an instance what its holder has, as the host does when it first asks. */
function inheritGrant(view: HostView, tree: HostTree): boolean {
  const filtered = filteredStates.get(tree.root);
  if (!filtered) return false;
  const call = new Call(view, filtered, tree, true);
  const home = call.homes.homeOf(tree)?.holder;
  if (!home) call.enter(tree, false, () => view.isChangeTreeVisible(tree));
  else if (view.has(home.ref) && sharesGrants(home)) call.run(() => mark(view, tree));
  // Its other places have been judged without this grant.
  if (view.has(tree.ref) && holdersOf(tree).length > 1) used.add(view);
  return view.has(tree.ref);
}

function sharesGrants(collection: HostTree): boolean {
  const tag: number | undefined = hostTreeOf(collection.parent)?.metadata?.[collection.parentIndex]?.tag;
  return collection.isFiltered && !collection.isStreamCollection && tag !== DEFAULT_TAG;
}

/** Whether a grant reached this reference in this collection. It tells nothing of the entity's private fields. */
export function grantReaches(view: HostView, collection: HostTree, entity: HostTree): boolean {
  return liveGrants(view)?.references.get(collection)?.has(entity) ?? false;
}

/** Whether the view was used since the last call. The host's own queue misses some of its changes. */
export function takeChange(view: HostView): boolean {
  return used.has(view) && used.delete(view);
}
