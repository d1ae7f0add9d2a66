/**
 * This folder owns the Capture and Seal phases, and so all writes to the nodes. It takes what the host has logged
 * since the last patch. It gives the `World`, with one new version for each changed entity.
 */

import { Kind, type Shape, shapesOf, type ValueType } from "../../../protocol/shapes.js";
import type { ClassInfo } from "../../../protocol/table.js";
import { hasPublicChanges } from "../../model/edits.js";
import type { Ending } from "../../model/ending.js";
import { Hot, News } from "../../model/entity-table.js";
import type { Tree } from "../../model/handles.js";
import { Layouts } from "../../model/layout/layouts.js";
import { type CollectionSettings, Route } from "../../model/layout/routes.js";
import {
  type Branch,
  childOf,
  collectionOf,
  type Edge,
  type Entity,
  type Journal,
  type Node,
  storedIn,
  Trait,
} from "../../model/nodes.js";
import type { Reporter } from "../../model/report.js";
import type { World } from "../../model/world.js";
import { IntList } from "../../tables/arrays.js";
import { JournalWriter } from "../entities/journal-writer.js";
import { LaneReader } from "../entities/lanes.js";
import { LastValues } from "../entities/last-values.js";
import type { Deletions } from "../entities/lives.js";
import { PartBinder } from "../entities/parts.js";
import { Placement } from "../entities/placement.js";
import { Primitives } from "../entities/primitives.js";
import { TableWriter } from "../entities/table-writer.js";
import { TextReader } from "../entities/texts.js";
import { entitiesOf, firstTwin, twinsOf } from "../entities/twins.js";
import { Classes, hasShadowedFields } from "../schema/classes.js";
import { type Instance, refIdOf, streamState, treeOf } from "../schema/instances.js";
import { COUNTS_SET_ITEMS } from "../schema/logs.js";
import type { LaneWrites } from "../schema/writes.js";
import { confineGrants } from "../views/grants.js";
import { inheritViews } from "../views/views.js";
import { ArrayMirror } from "./array-mirror.js";
import { Graph } from "./graph.js";
import { Members } from "./members.js";
import { Mirror } from "./mirror.js";
import type { ReferenceRules } from "./reference-rules.js";
import { Tracker } from "./tracker.js";

export interface CaptureSettings {
  /** Whether any client still has the entity in this slot. */
  isKnown(slot: number): boolean;
  collections: readonly CollectionSettings[];
  /** Versions kept of each lane: a power of two. */
  historyDepth: number;
  hasStockClients: boolean;
  referenceRules: ReferenceRules;
  /** Checks the options against the user's classes. */
  checkPaths(classes: ClassInfo[]): { isGuarded: boolean; declared: number[][] };
}

/** Keeps the model of one state current from the host's changes. Nothing else writes it. */
export class Capture implements World {
  readonly tracker: Tracker;
  readonly classes: Classes;
  readonly shapes: Shape[];
  readonly layouts: Layouts;
  readonly collections: readonly CollectionSettings[];
  readonly table: TableWriter;
  readonly journals = new JournalWriter();
  readonly placement: Placement;
  readonly deletions: Deletions;
  readonly primitives: Primitives;
  readonly lanes: LaneReader;
  readonly texts: TextReader;
  readonly parts: PartBinder;
  readonly graph: Graph;
  readonly members: Members;
  readonly root: Node;
  readonly global: Branch;
  readonly writes: LaneWrites;
  readonly referenceRules: ReferenceRules;
  /** Once set, it stays so. */
  hasStockClients: boolean;
  readonly isGuarded: boolean;
  readonly announced = new IntList();
  readonly newKeys = new Set<unknown>();
  readonly streams = new Map<Node, string>();
  readonly returned: Entity[] = [];
  containers = new Set<Node>();
  tick = 0;
  hasPersonalPlaces = false;
  hasDoubles = false;
  hasMoves = false;
  private expectsStockClients = false;
  private readonly isKnown: (slot: number) => boolean;
  private readonly lastValues: LastValues;
  private readonly mirror: Mirror;
  private readonly arrays: ArrayMirror;
  private readonly refreshedAt = new WeakMap<Node, number>();

  constructor(
    readonly state: Instance,
    { collections, historyDepth, hasStockClients, referenceRules, checkPaths, isKnown }: CaptureSettings,
    readonly reporter: Reporter,
  ) {
    this.tracker = new Tracker(state);
    if (hasShadowedFields(state)) {
      reporter.once('Colyseus cannot see changes to the state. Set "useDefineForClassFields": false in tsconfig.json.');
    }
    const { writes } = this.tracker;
    this.writes = writes;
    this.referenceRules = referenceRules;
    this.deletions = referenceRules.deletions;
    this.hasStockClients = hasStockClients;
    this.classes = new Classes(this.tracker.context, reporter);
    const { isGuarded, declared } = checkPaths(this.classes.list);
    this.isGuarded = isGuarded;
    this.isKnown = isKnown;
    this.collections = collections;
    this.shapes = shapesOf(this.classes.list);
    this.layouts = new Layouts(this.classes.list, this.shapes, collections, declared);
    this.table = new TableWriter(historyDepth);
    this.placement = new Placement(this.table, collections, reporter, this);
    this.primitives = new Primitives(reporter);
    this.lastValues = new LastValues(this, this.primitives);
    this.tracker.onRemoval = (tree) => this.lastValues.noteRemoval(tree);
    this.lanes = new LaneReader(this.table, writes, this.placement, this.primitives, reporter);
    this.texts = new TextReader(this.table, writes, this.primitives, this.journals.texts);
    this.parts = new PartBinder(this.table, this.lanes, writes, this.journals, this.primitives);
    this.graph = new Graph(this);
    this.members = new Members(this);
    this.mirror = new Mirror(this);
    this.arrays = new ArrayMirror(this, this.tracker);
    // The root counts as born in the first capture, which reads it.
    this.journals.capture = 1;
    this.root = this.graph.createRoot(treeOf(state) as Tree, Route.of(collections));
    this.journals.capture = 0;
    this.global = this.root.branch as Branch;
  }

  /** Takes over what outlives a replaced state. Call it before the first capture. */
  succeed(former: Capture): void {
    inheritViews(this.tracker.root, former.tracker.root);
    if (former.state === this.state) this.tracker.continueIdsOf(former.tracker);

    this.primitives.ignoresPrecision = former.primitives.ignoresPrecision;
    if (former.state === this.state) this.tick = former.tick + 1;
  }

  /** The host keeps the function for as long as the state, so it must not lead to the room. */
  confineGrants(): void {
    const rules = this.referenceRules;
    confineGrants(
      this.state,
      this.collections.map(({ path }) => path),
      rules.refersTo.bind(rules),
    );
  }

  /** From the next capture on, the model has what only the stock wire needs. */
  expectStockClients(): void {
    this.expectsStockClients = true;
  }

  entitiesOf(instance: unknown): Entity[] {
    return entitiesOf(this.writes, instance);
  }

  endingOf(entity: Entity): Ending {
    return this.lastValues.watch(entity, this.tracker.formerHoldersOf(entity.branch.root.tree).length > 0);
  }

  wasEntity(instance: object): boolean {
    return this.deletions.wasEntity(treeOf(instance) as Tree);
  }

  recentContainerOf(instance: object): Node | undefined {
    return this.containerAmong(this.tracker.recentHoldersOf(treeOf(instance)));
  }

  collectionFor(instance: object): number {
    for (const container of this.containers) {
      if (this.classes.isA(instance, (container.shape.item as ValueType).classId)) return collectionOf(container);
    }
    return -1;
  }

  /** Reads what changed. `isEarly` says that the patch is not over, so the host's logs must stay as they are. */
  read(isEarly: boolean): void {
    const { tracker } = this;
    tracker.checkRoot(this.state);
    this.journals.capture++;
    this.arrays.isEarly = isEarly;
    if (this.expectsStockClients && !this.hasStockClients) this.prepareForStockClients();
    this.readQueue(tracker.takeQueue());
    for (const [stream, seen] of this.streams) if (streamState(stream.instance) !== seen) this.readNode(stream, true);
    this.settle();
    for (const tree of tracker.takeDetached()) this.recover(tree);
    this.settle();
    tracker.detachUnmirrored();
    this.lanes.read(this.journals.capture);
    this.texts.read(this.mirror, isEarly, this.tick);
    for (const { tree, index } of tracker.takeForced()) this.force(tree, index);
    this.deletions.endLives(this.writes, false);
    this.placement.update(this.lanes);
    if (!isEarly) tracker.discard();
  }

  /** Gives each changed entity one version, and tells the holders of each changed branch. */
  seal(): void {
    this.table.seal(this.tick);
    this.journals.takeOverTexts();
    this.announceTexts();
    const { changed } = this.journals;
    for (let i = 0; i < changed.length; i++) {
      const branch = changed[i];
      if (branch.entity) this.announce(branch);
      // Each client looks at the global state by itself.
      else if (branch !== this.global)
        for (const subscriber of branch.subscribers ?? []) subscriber.noteChanged(branch);
    }
  }

  /** Forgets the changes that every client has been given, or has a journal for. */
  release(): void {
    const { announced, table } = this;
    for (let i = 0; i < announced.length; i++) table.hot[announced.items[i] * Hot.Stride + Hot.News] = 0;
    announced.length = 0;
    this.journals.release();
    this.members.endPatch();
    this.returned.length = 0;
    this.table.recycle(this.isKnown);
    this.writes.endPatch();
  }

  /** For a state that has just been set, so that nobody needs its changes. */
  skipAhead(): void {
    this.placement.isTentative = true;
    this.read(false);
    this.placement.isTentative = false;
    this.seal();
    this.release();
  }

  endPatch(): void {
    this.deletions.endLives(this.writes, true);
    this.release();
    this.referenceRules.endPatch();
    this.tracker.endPatch();
    this.lastValues.endPatch();
    this.tick++;
  }

  refresh(holder: Node): void {
    const { journals } = this;
    if (this.refreshedAt.get(holder) === journals.capture) return;
    this.refreshedAt.set(holder, journals.capture);
    journals.isSilent = true;
    const types = holder.shape.fields.filter((type) => type?.info.delivery === "fullStateOnly") as ValueType[];
    for (const type of types) this.mirror.readField(holder, type);
    const nodes = new Set(types.map(({ index }) => childOf(holder.values[index])));
    for (const node of nodes) {
      if (!node?.has(Trait.Frozen)) continue;
      // A stream's items come and go in patches all the same.
      if (!this.streams.has(node)) this.readNode(node, true);
      for (const stored of storedIn(node)) nodes.add(childOf(stored));
    }
    this.settle();
    journals.isSilent = false;
  }

  /** Lets go of the instances, which may live on in the next world. It relies on nothing that a failed capture leaves. */
  dispose(): void {
    const { graph, table } = this;
    this.tracker.onRemoval = undefined;
    this.noteShortLived();
    const nodes = new Set([this.root, ...graph.orphans, ...graph.unread]);
    for (const entity of table.entities) {
      if (!entity) continue;
      nodes.add(entity.branch.root);
      if (!entity.branch.root.isAlive) continue;
      this.deletions.note(entity.branch.root.tree, entity.branch.root.hostId);
      if (entity.isAlive) table.remove(entity);
      entity.isAlive = false;
      this.placement.placed.push(entity.slot);
    }
    for (const node of nodes) {
      for (const stored of storedIn(node)) nodes.add(childOf(stored) ?? node);
      graph.release(node);
    }
    this.tracker.detachUnmirrored();
    this.referenceRules.endPatch();
    this.containers.clear();
  }

  /** Where the stock decoder numbers a set's items by itself, each client has other numbers for them. */
  private prepareForStockClients(): void {
    this.hasStockClients = true;
    if (!COUNTS_SET_ITEMS || !this.shapes.some(({ fields }) => fields.some((type) => type?.kind === Kind.Set))) return;
    const nodes = new Set([this.root]);
    for (const entity of this.table.entities) if (entity?.isAlive) nodes.add(entity.branch.root);
    for (const node of nodes) for (const stored of storedIn(node)) nodes.add(childOf(stored) ?? node);
    for (const node of nodes) if (node.shape.kind === Kind.Set) this.graph.makePersonal(node, 0);
  }

  private readQueue(queue: readonly Tree[]): void {
    for (let i = 0; i < queue.length; i++) {
      for (let node = firstTwin(queue[i]); node; node = node.twin)
        if (node.owner === this.writes) this.readNode(node, false);
    }
  }

  private announceTexts(): void {
    const { announced } = this;
    const { hot } = this.table;
    const { items, length } = this.journals.texts.slots;
    for (let i = 0; i < length; i++) {
      hot[items[i] * Hot.Stride + Hot.News] |= News.Text;
      announced.push(items[i]);
    }
  }

  private announce(branch: Branch): void {
    const { entity } = branch;
    const journal = entity?.isAlive && this.journals.since(branch, this.journals.released);
    if (!entity || !journal) return;
    this.table.hot[entity.slot * Hot.Stride + Hot.News] = newsOf(branch, journal);
    this.table.hot[entity.slot * Hot.Stride + Hot.JournaledIn] = this.tick;
    this.announced.push(entity.slot);
  }

  private readNode(node: Node, isWhole: boolean): void {
    if (!node.isAlive) return;
    if (node.shape.kind === Kind.Schema) this.mirror.readFields(node, isWhole);
    else if (node.shape.kind === Kind.Array) this.arrays.read(node, isWhole);
    else this.mirror.readKeyed(node, isWhole);
  }

  /** Follows up what the reads found. Each step runs only when those above it have nothing left. */
  private settle(): void {
    const { graph, members } = this;
    for (;;) {
      if (graph.unread.length > 0) {
        for (const node of graph.unread.splice(0)) this.readNode(node, true);
      } else if (graph.routedEdges.length > 0) {
        for (const edge of graph.routedEdges.splice(0)) graph.resolve(edge);
      } else if (graph.routesChanged) {
        graph.routesChanged = false;
        members.followRoutes(this.root);
      } else if (members.hasWork) {
        members.settle();
        for (const edge of [...members.overtaken.splice(0)]) this.reconnect(edge);
      } else if (this.tracker.unreadRemovals > 0) {
        this.noteShortLived();
      } else if (graph.references.hasReceivers) {
        for (const edge of graph.references.takeReceivers(this.tick)) this.reconnect(edge);
      } else if (graph.otherEdges.length > 0) {
        for (const edge of graph.otherEdges.splice(0)) graph.resolve(edge);
      } else if (graph.orphans.length > 0) {
        graph.destroyOrphans();
      } else {
        return;
      }
    }
  }

  /** An entity that came and went since the last capture is a deleted one like any other. */
  private noteShortLived(): void {
    for (const { tree, holders, wasMirrored } of this.tracker.takeRemovals()) {
      if (!wasMirrored && this.containerAmong(holders)) this.deletions.note(tree, refIdOf(tree));
    }
  }

  private containerAmong(trees: readonly Tree[]): Node | undefined {
    return trees.flatMap((tree) => twinsOf(this.writes, tree)).find((node) => this.containers.has(node));
  }

  /** For a place whose instance has become an entity, or has stopped being one. */
  private reconnect(edge: Edge): void {
    const { holder, key } = edge;
    if (edge.isCut) return;
    const next = this.graph.connect(holder, key, edge.slot, edge.tree as Tree);
    if (holder.shape.kind === Kind.Schema) this.mirror.setField(holder, key as number, next);
    else if (holder.shape.kind === Kind.Array) this.arrays.replace(edge, next);
    else this.mirror.setItem(holder, key, next);
  }

  /** A node that outlived its detachment was put back, or detached by mistake. Writes may have gone unreported. */
  private recover(tree: Tree): void {
    for (const node of twinsOf(this.writes, tree)) {
      const holder = node.branch?.entity?.container ?? (node.branch?.edges[0] ?? node.edge)?.holder;
      this.tracker.ensureAttached(tree, holder?.instance);
      this.graph.unread.push(node);
    }
  }

  /** The game called `setDirty`, so clients get the field although it has not changed. */
  private force(tree: Tree, index: number): void {
    for (const node of twinsOf(this.writes, tree)) {
      const lane = node.laneBits?.[index] ?? 0;
      const stored = node.values[index];
      if (lane !== 0) this.table.force((node.entity as Entity).slot, lane, this.journals.capture);
      else if (stored === undefined || (typeof stored === "object" && stored.tree)) continue;
      else if (typeof stored !== "object") this.mirror.resend(node, index);
      else this.mirror.setField(node, index, this.mirror.edgeTo(node, index, index, stored.value));
    }
  }
}

/** A client that joined in this patch has a later journal, in which a write that was undone is a change. */
function newsOf({ journals }: Branch, first: Journal): number {
  const isPublic =
    first === journals[journals.length - 1]
      ? hasPublicChanges(first)
      : journals.slice(journals.indexOf(first)).some(hasPublicChanges);
  return (isPublic ? News.Public : 0) | (first.personal || first.hasChangedReferences ? News.Personal : 0);
}
