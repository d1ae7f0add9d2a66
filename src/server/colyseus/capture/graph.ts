import { Kind, type Shape, type ValueType } from "../../../protocol/shapes.js";
import { DEFAULT_TAG, type Tree } from "../../model/handles.js";
import type { Layouts } from "../../model/layout/layouts.js";
import { type Route, WILDCARD } from "../../model/layout/routes.js";
import {
  Branch,
  branchOf,
  type ChildEdge,
  type Contents,
  childOf,
  Edge,
  Gate,
  isFilteredArray,
  type Key,
  type Link,
  Node,
  Reference,
  referencesOf,
  type Stored,
  storedIn,
  Trait,
} from "../../model/nodes.js";
import type { JournalWriter } from "../entities/journal-writer.js";
import { type PartBinder, rewatch } from "../entities/parts.js";
import type { Placement } from "../entities/placement.js";
import { chain, entitiesOf, firstTwin, mirrors, unchain } from "../entities/twins.js";
import { wasEverMirrored } from "../schema/annotations.js";
import type { Classes } from "../schema/classes.js";
import { instanceOf, refIdOf } from "../schema/instances.js";
import { COUNTS_SET_ITEMS } from "../schema/logs.js";
import type { ReferenceRules } from "./reference-rules.js";
import { References } from "./references.js";
import type { Tracker } from "./tracker.js";

export interface GraphContext {
  tracker: Tracker;
  classes: Classes;
  shapes: readonly Shape[];
  layouts: Layouts;
  journals: JournalWriter;
  parts: PartBinder;
  placement: Placement;
  referenceRules: ReferenceRules;
  hasStockClients: boolean;
  /** Streams bypass the host's queue. Each is listed with its `streamState` at the last read. */
  streams: Map<Node, string>;
  hasPersonalPlaces: boolean;
  tick: number;
}

/** Makes, connects and destroys nodes. It works through queues, so that no depth of nesting can overflow the stack. */
export class Graph {
  readonly references: References;
  /** Nodes that have yet to be read whole. */
  readonly unread: Node[] = [];
  /** New edges to instances. Those on the configured paths go first, since they decide what is an entity. */
  readonly routedEdges: ChildEdge[] = [];
  readonly otherEdges: ChildEdge[] = [];
  readonly orphans: Node[] = [];
  routesChanged = false;

  constructor(private readonly world: GraphContext) {
    this.references = new References(world.referenceRules);
  }

  create(shape: Shape, tree: Tree, holder: Node | undefined): Node {
    const { tracker, journals } = this.world;
    if (holder) tracker.ensureAttached(tree, holder.instance);
    const node = new Node(tree, instanceOf(tree), refIdOf(tree), tracker.writes, shape, journals.capture);
    if (wasEverMirrored(tree)) node.traits |= Trait.NeedsOwnId;
    const hasTwin = firstTwin(tree) !== undefined;
    chain(node);
    if (hasTwin) rewatch(tree);
    this.unread.push(node);
    return node;
  }

  /** An edge to an instance or a collection. It gets its value in `resolve`, once all entities are known. */
  connect(holder: Node, key: Key, slot: number, tree: Tree): Edge {
    const edge = new Edge(holder, key, slot, tree, this.world.tick) as ChildEdge;
    if (holder.contents?.members)
      this.link(edge, this.references.linkTo(tree, entitiesOf(holder.owner, instanceOf(tree))));
    else (routeOf(edge) ? this.routedEdges : this.otherEdges).push(edge);
    return edge;
  }

  cut(stored: Stored): void {
    if (typeof stored !== "object" || stored.isCut) return;
    const { link } = stored;
    const child = childOf(stored);
    if (child?.branch) removeEdge(child.branch, stored);
    stored.place = -1;
    stored.holder.referenceAt(stored.key)?.follow(undefined);
    if (link) {
      link.edges.delete(stored);
      link.edgeCount--;
      countHome(link, stored, -1);
      this.world.referenceRules.noteReference(stored as ChildEdge);
    }
    if (!child) return;
    if (child.route) this.routesChanged = true;
    this.world.parts.detach(child);
    this.orphans.push(child);
  }

  resolve(edge: ChildEdge): void {
    const { holder, key, tree } = edge;
    if (edge.isCut) return;
    const { classes, shapes, parts, placement } = this.world;
    const type = holder.shape.typeAt(key as number);
    const route = routeOf(edge);
    if (route) this.routesChanged = true;
    if (type.shape) {
      this.hold(edge, this.createCollection(holder, type, tree, route));
      return;
    }
    const link = this.references.resolve(edge, entitiesOf(holder.owner, instanceOf(tree)));
    const isNamedPart = parts.isNamed(edge);
    if (link) {
      if (isNamedPart && holder.entity) placement.tether(holder.entity);
      this.makeReferring(holder, key);
      this.link(edge, link);
      return;
    }

    const shared = isNamedPart || this.world.journals.isSilent ? undefined : findShareable(holder, tree, route);
    const child = shared ?? this.create(shapes[classes.idOf(instanceOf(tree), type.classId)], tree, holder);
    if (!isNamedPart) child.traits |= Trait.Shareable;
    if (route && !child.route) {
      child.extend().route = route;
      if (shared) this.unread.push(shared);
    }
    if (shared) this.share(edge, shared);
    else this.hold(edge, child);
    if (!shared) parts.bindChild(edge, child);
  }

  /** From now on each client gets this field, or this whole collection, for itself. Instances there become branches. */
  makePersonal(holder: Node, key: Key): void {
    if (holder.isPersonalAt(key)) return;
    const { journals } = this.world;
    const isSet = holder.shape.kind === Kind.Set;
    const edgesIn = (stored: readonly Stored[]): Edge[] =>
      (holder.contents ? stored : [stored[key as number]]).filter((edge): edge is Edge =>
        isSet ? (edge as Edge).value !== undefined : !!childOf(edge),
      );
    const sharings = journals
      .open(holder)
      .filter(({ opensAt }) => holder.bornAt < opensAt)
      .map((journal) => ({ journal, edges: edgesIn(storedIn(holder, journal.byNode.get(holder))) }));
    if (holder.contents) holder.contents.isPersonal = true;
    else holder.extend().personalFields = [...(holder.personalFields ?? []), key as number].sort((a, b) => a - b);
    holder.traits |= Trait.Personal;
    this.enlist(holder);

    const edges = [...edgesIn(storedIn(holder)), ...sharings.flatMap((sharing) => sharing.edges)];
    this.promote(edges.flatMap((edge) => childOf(edge) ?? []));
    for (const { journal, edges } of sharings) {
      if (edges.length === 0) continue;
      journal.sharings = [...(journal.sharings ?? []), { holder, edges, at: journals.capture }];
      journals.split(journal, edges);
    }
  }

  /** Destruction comes last in a capture, so that a moved instance keeps its node. */
  destroyOrphans(): void {
    const { orphans } = this;
    for (let node = orphans.pop(); node; node = orphans.pop()) {
      const { branch, edge } = node;
      if (branch ? branch.edges.length === 0 && !branch.entity?.isAlive && edge !== ROOT_EDGE : edge?.isCut)
        this.destroy(node);
    }
  }

  createRoot(tree: Tree, route: Route): Node {
    const root = this.create(this.world.shapes[0], tree, undefined);
    root.traits |= Trait.Shareable;
    root.edge = ROOT_EDGE;
    root.branch = new Branch(root);
    root.extend().route = route;
    return root;
  }

  /** Parts the node from its instance. */
  release(node: Node): void {
    unchain(node);
    rewatch(node.tree, node.owner);
    node.traits &= ~Trait.Alive;
  }

  private destroy(node: Node): void {
    if (!node.isAlive) return;
    this.release(node);
    if (node.contents) this.world.streams.delete(node);
    if (node.personalFields || node.contents?.isPersonal) {
      this.world.journals.notePersonal(node);
      branchOf(node).personalNodes?.delete(node);
    }
    for (const stored of storedIn(node)) this.cut(stored);
  }

  /** Makes the place a `Reference` if it can be one, and else personal. */
  private makeReferring(holder: Node, key: Key): void {
    if (holder.isPersonalAt(key)) return;
    const { branch } = holder;
    if (!branch?.entity || holder.extras?.unsetFields?.includes(key as number)) {
      this.makePersonal(holder, key);
      return;
    }
    const references = [...referencesOf(branch), new Reference(holder, key as number)].sort(
      (a, b) => a.index - b.index,
    );
    references.forEach((reference, i) => {
      reference.first = references[0];
      reference.next = references[i + 1];
    });
    branch.firstReference = references[0];
    holder.traits |= Trait.Personal;
    this.world.hasPersonalPlaces = true;
    this.world.journals.noteReference(holder);
  }

  private link(edge: ChildEdge, link: Link): void {
    if (edge.holder.contents) edge.holder.contents.hasHeldLinks = true;
    edge.link = link;
    this.world.referenceRules.noteReference(edge);
    link.edges.add(edge);
    link.edgeCount++;
    countHome(link, edge, 1);
    edge.holder.referenceAt(edge.key)?.follow(link);
  }

  private hold(edge: Edge, child: Node): void {
    const { holder, key } = edge;
    edge.value = child;
    child.edge = edge;
    if (holder.has(Trait.Frozen) || holder.shape.typeAt(key as number).info.delivery === "fullStateOnly")
      child.traits |= Trait.Frozen;
    if (holder.isPersonalAt(key)) {
      child.branch = new Branch(child);
      child.branch.edges = [edge];
    }
    if (child.contents?.isPersonal) this.enlist(child);
  }

  /** Gives an existing node a further place. */
  private share(edge: Edge, child: Node): void {
    const first = child.edge as Edge;
    if (!child.branch && first.isCut && first.holder === edge.holder && edge.holder.shape.kind === Kind.Array) {
      edge.slot = first.slot;
      edge.value = child;
      child.edge = edge;
      return;
    }
    if (!child.branch) this.makePersonal(first.holder, first.key);
    this.promote([child]);
    this.makeReferring(edge.holder, edge.key);
    edge.value = child;
    edge.place = (child.branch as Branch).edges.push(edge) - 1;
  }

  private promote(nodes: readonly Node[]): void {
    const fresh = nodes.filter((node) => !node.branch);
    if (fresh.length === 0) return;
    const former = branchOf(fresh[0]);
    for (const node of fresh) this.world.parts.unbind(node);
    for (const node of fresh) {
      node.branch ??= new Branch(node);
      node.branch.edges = node.edge?.isCut === false ? [node.edge] : [];
    }
    for (const node of former.personalNodes ?? []) {
      if (branchOf(node) !== former && former.personalNodes?.delete(node)) addPersonalNode(node);
    }
  }

  private enlist(node: Node): void {
    this.world.hasPersonalPlaces = true;
    addPersonalNode(node);
    this.world.journals.notePersonal(node);
  }

  private createCollection(holder: Node, { shape, info }: ValueType, tree: Tree, route: Route | undefined): Node {
    const node = this.create(shape as Shape, tree, holder);
    const contents = node.contents as Contents;
    if (route) node.extend().route = route;
    if (route && route.collection >= 0) contents.members = new Map();
    if (info.stream) this.world.streams.set(node, "");
    if (node.shape.item?.kind === Kind.Schema) {
      if (info.tag === DEFAULT_TAG) contents.gate = Gate.View;
      else if (info.stream) contents.gate = contents.members ? Gate.Open : Gate.Stream;
      else if (info.tag !== undefined) Object.assign(contents, { gate: Gate.View, tag: info.tag });
    }
    const hasUnnamedItems = node.shape.kind === Kind.Set && this.world.hasStockClients && COUNTS_SET_ITEMS;
    // A filtered map needs no record for each client: its known list is one.
    contents.isPersonal = contents.members
      ? node.shape.kind !== Kind.Map
      : contents.gate !== Gate.Open || !!info.stream || hasUnnamedItems;
    return node;
  }
}

/** Marks the root, which nothing needs to hold. */
const ROOT_EDGE = { isCut: false } as Edge;

export function routeOf({ holder, key }: Pick<Edge, "holder" | "key">): Route | undefined {
  return holder.route?.next.get(holder.contents ? WILDCARD : holder.shape.typeAt(key as number).info.name);
}

/** A branch may have many thousands, so the last one takes its place. */
function removeEdge({ edges }: Branch, edge: Edge): void {
  if (edges[edge.place] !== edge) return;
  const last = edges.pop() as Edge;
  last.place = edge.place;
  if (last !== edge) edges[edge.place] = last;
}

function countHome(link: Link, edge: Edge, change: 1 | -1): void {
  if (!isFilteredArray(edge.holder)) return;
  link.homeCount += change;
  link.home = link.homeCount === 1 && change > 0 ? edge : undefined;
}

function addPersonalNode(node: Node): void {
  const branch = branchOf(node);
  branch.personalNodes = (branch.personalNodes ?? new Set<Node>()).add(node);
}

function findShareable({ owner }: Node, tree: Tree, route: Route | undefined): Node | undefined {
  let node = firstTwin(tree);
  const fits = ({ traits, owner: room, route: own }: Node): boolean =>
    (traits & Trait.Shareable) !== 0 && room === owner && (!route || !own || own === route);
  while (node && !(mirrors(node, tree) && fits(node))) node = node.twin;
  return node;
}
