/**
 * This folder owns what each client holds of personal data: `@view` fields, references and shared instances. It takes
 * the journals, the client's grants, and what enters and leaves. It gives the edits that only this client gets.
 */

import { Op } from "../../protocol/constants.js";
import { Kind } from "../../protocol/shapes.js";
import { type Change, type Edit, isEmpty } from "../model/edits.js";
import {
  type ArrayOrder,
  type Branch,
  branchOf,
  type Edge,
  type Entity,
  isFilteredArray,
  type Journal,
  type Link,
  NONE,
  type Node,
  type PreviousValues,
  type ReplicaItem,
} from "../model/nodes.js";
import type { World } from "../model/world.js";
import type { Plan } from "../schedule/plan.js";
import type { ClientView } from "../sight/client-view.js";
import { byNode } from "./canonical-order.js";
import type { ClientReplica, DirtyPlaces, PersonalPlace, ReplicaBranch, ReplicaNode } from "./client-replica.js";
import { Freezer } from "./freezer.js";
import { listEdit, listingOf, takeListing } from "./listing.js";
import { ReferenceReplicator } from "./reference-replicator.js";
import { canHide, type Difference, isArray, Selection } from "./selection.js";
import { Splitter } from "./splitter.js";
import { Sweeper } from "./sweeper.js";

/** Past this many referrers for each entity that a client knows, looking through what it holds is quicker. */
const REFERRERS_PER_KNOWN = 4;
/** When more of a filtered array's entities come or go, the client's copy is listed whole. */
const MAX_MENDED_ENTITIES = 256;

/** Decides what the client at hand gets of personal data, and keeps its replica in step with that. */
export class Replicator {
  readonly selection: Selection;
  readonly freezer: Freezer;
  readonly references: ReferenceReplicator;
  /** The results, in the order in which a frame needs them. `cuts` go ahead of the public records. */
  readonly splitter = new Splitter();
  cuts: Edit[] = [];
  edits: Edit[] = [];
  /** The branches, other than entities, that the client gets whole in this frame. */
  readonly arriving = new Set<Branch>();
  /** The handles of the branches that this frame drops, which it may still have to name. */
  readonly dropped = new Map<Branch, number>();
  private replica!: ClientReplica;
  private readonly sweeper: Sweeper;
  private isAllDirty = false;
  /** Those that have an edit. */
  private edited: ReplicaNode[] = [];
  /** Whether any class has a patch-only or a full-state-only field. */
  private readonly usesDelivery: boolean;

  constructor(
    private readonly world: World,
    private readonly plan: Plan,
  ) {
    this.selection = new Selection(world, plan);
    this.freezer = new Freezer(world, this);
    this.references = new ReferenceReplicator(world, plan, this.selection, this);
    this.usesDelivery = world.classes.list.some(({ fields }) => fields.some(({ delivery }) => delivery));
    this.sweeper = new Sweeper(world, this);
  }

  begin(replica: ClientReplica, view: ClientView, isFullState: boolean): void {
    const { selection, world } = this;
    this.replica = replica;
    selection.view = view;
    selection.replica = replica;
    selection.isFullState = isFullState;
    if (isFullState) {
      replica.baseline = world.journals.capture;
      replica.joinedAt = replica.baseline;
      replica.subscribe(world.global).count = Infinity;
    }
    if (!world.hasPersonalPlaces) {
      replica.allDirtySince = -1;
      return;
    }
    this.splitter.begin();
    if (this.cuts.length > 0) this.cuts = [];
    if (this.edits.length > 0) this.edits = [];
    this.references.begin();
    if (this.arriving.size > 0) this.arriving.clear();
    if (this.dropped.size > 0) this.dropped.clear();
    this.isAllDirty = replica.allDirtySince >= 0;
    if (isFullState) this.arrive(world.global);
    else if (world.global.personalNodes) this.review(world.global);
    replica.orderChanged();
    for (let i = 0; i < replica.changedBranches.length; i++) this.review(replica.changedBranches[i]);
  }

  /** Whether the client has this branch after the current frame. */
  holds(branch: Branch): boolean {
    const { entity } = branch;
    return entity ? entity.isAlive && this.plan.knows(entity.slot) : this.replica.branches.has(branch);
  }

  /** Call for each changed branch that the client has had so far, even if its public changes are to wait. */
  review(branch: Branch): void {
    const { replica } = this;
    if (replica.frozen.size > 0 && replica.frozen.has(branch)) return;
    const { firstReference } = branch;
    if (firstReference && this.holds(branch)) this.references.mark(firstReference, firstReference.slot);
    if (branch.journals.length === 0) return;
    const recent = this.world.journals.since(branch, replica.baseline);
    const journal = replica.backlogs.size > 0 ? replica.journalOf(branch) : recent;
    if (journal?.sharings) this.share(journal);
    // What these places hold may be in a record that the client has yet to get, and that now leaves them out.
    if (recent?.sharings && recent !== journal)
      for (const { holder } of recent.sharings) if (holder.isAlive) this.markWhole(holder);
    if (!recent?.personal) return;
    for (const node of recent.personal) {
      if (!node.isAlive) this.sweeper.isNeeded = true;
      else if (node.bornAt > replica.baseline) this.mark(node, undefined).isNew = true;
      else this.markChanged(node, recent.byNode.get(node));
    }
  }

  /** For a branch that has been frozen since this capture. */
  resume(branch: Branch, baseline: number): void {
    const journal = this.replica.journalOf(branch);
    if (journal?.sharings) this.share(journal, baseline);
    this.markPlaces(branch, true);
    this.sweeper.isNeeded = true;
  }

  /** Marks all personal places of a branch. */
  markPlaces({ personalNodes, firstReference }: Branch, isNew: boolean): void {
    this.references.mark(firstReference, firstReference?.slot as number);
    if (personalNodes) for (const node of personalNodes) this.markWhole(node, isNew);
  }

  markWhole(holder: Node, isNew = false): void {
    this.mark(holder, undefined).isNew ||= isNew;
  }

  /** Marks the entity's places in its own collection, if that is an array. */
  markMember({ container, branch, key }: Entity): void {
    if (key !== undefined || !isArray(container) || !container.isAlive) return;
    const dirty = this.mark(container, NONE);
    if (dirty.members.length === MAX_MENDED_ENTITIES) dirty.places = undefined;
    else if (dirty.members === NONE) dirty.members = [branch.root];
    else if (!dirty.members.includes(branch.root)) dirty.members.push(branch.root);
  }

  /** Call `markReferrers` once all are noted, because a referrer may be a child that outlives one of them. */
  noteLeaving(entity: Entity): void {
    const { branch, slot } = entity;
    this.markMember(entity);
    this.references.mark(branch.firstReference, slot);
    if (branch.personalNodes) {
      this.review(branch);
      this.sweeper.isNeeded = true;
    }
  }

  /** `hasMoved` says that the client has the instance already, under another key. */
  noteEntering(entity: Entity, hasMoved: boolean): void {
    const { branch, slot } = entity;
    this.markMember(entity);
    this.references.mark(branch.firstReference, slot);
    // Between its two keys it did not count as held, so it has missed the news of its targets.
    if (branch.personalNodes) for (const node of branch.personalNodes) this.markWhole(node, !hasMoved);
    this.markReferrers(branch);
  }

  /** The places that refer to this branch's entity, in what the client holds. */
  heldReferrers(branch: Branch): readonly Edge[] {
    const { link } = branch;
    if (!link) return NONE;
    const held: Edge[] = [];
    for (const edge of link.edges) {
      const owner = branchOf(edge.holder);
      if (owner === branch || this.holds(owner)) held.push(edge);
    }
    return held;
  }

  /** Turns `isAllDirty` into dirty places. Call it before pricing them. */
  spreadDirty(): void {
    if (!this.isAllDirty) return;
    const { replica, world } = this;
    const since = replica.allDirtySince < 0 ? world.tick : replica.allDirtySince;
    const hasMissedPatches = since < world.tick;
    this.isAllDirty = false;
    replica.allDirtySince = -1;
    this.sweeper.isNeeded = true;
    const markAllDirty = ({ personalNodes }: Branch): void => {
      for (const node of personalNodes ?? []) {
        // Grants and referrers, which may be hidden, have no say here. Marking it would change the order of its edit.
        if (!hasMissedPatches && node.contents && !canHide(node)) continue;
        const dirty = this.mark(node, undefined);
        dirty.since = Math.min(dirty.since, since);
        dirty.isNew ||= hasMissedPatches && node.bornAt > replica.baseline;
      }
    };
    for (const branch of replica.branches.keys()) markAllDirty(branch);
    for (const slot of this.selection.knownSlots(false)) {
      const { branch } = world.table.entity(slot);
      this.references.mark(branch.firstReference, slot);
      markAllDirty(branch);
    }
  }

  /** Settles all dirty places. Call it once the frame's entries are decided, and the records that wait are postponed. */
  decide(): void {
    const { replica } = this;
    this.spreadDirty();
    this.references.settle(replica);
    if (replica.frozen.size > 0) this.settleFromAbove();
    else if (replica.dirtyNodes.size > 0) this.settleDirty();
    const { sighting } = this.plan;
    for (let i = 0; replica.frozenReferrers.size > 0 && i < sighting.leaving.length; i++)
      this.freezer.cutReferencesTo(replica, this.world.table.entity(sighting.slotAt(sighting.leaving.items[i])).branch);
    this.sweeper.sweep(replica);
  }

  /** Call once the frame is written. */
  finish(): void {
    if (this.edited.length === 0) return;
    for (const replicaNode of this.edited) {
      const { holder } = replicaNode.edit as Edit;
      replicaNode.edit = undefined;
      replicaNode.formerList = replicaNode.list;
      if (!holder.contents && replicaNode.items.size === 0) this.replica.replicaNodes.delete(holder);
    }
    this.edited = [];
  }

  /** Whether the branch's public changes are to wait for a later frame. */
  isDelayed(branch: Branch): boolean {
    const { postponed, withheld, sighting } = this.plan;
    const row = branch.entity ? sighting.rowOf(branch.entity.slot) : -1;
    for (let i = 0; row >= 0 && i < postponed.length; i++) if (postponed.items[i] === row) return true;
    return withheld.includes(branch);
  }

  /** For a place that gets a private or shared instance. */
  acquire(branch: Branch): ReplicaBranch {
    const { replica } = this;
    if (replica.frozen.size > 0) this.splitter.extract(replica, branch);
    let held = replica.branches.get(branch);
    if (!held) {
      held = replica.subscribe(branch);
      this.arrive(branch);
    }
    held.count++;
    return held;
  }

  release({ value }: ReplicaItem): void {
    const held = typeof value === "object" ? this.replica.branches.get(value.branch as Branch) : undefined;
    if (!held) return;
    held.count--;
    if (held.references === 0) this.sweeper.suspect((value as Node).branch as Branch);
  }

  private arrive(branch: Branch): void {
    this.arriving.add(branch);
    for (const node of branch.personalNodes ?? []) this.mark(node, undefined).isNew = true;
  }

  private mark(holder: Node, places: Iterable<PersonalPlace> | undefined): DirtyPlaces {
    let dirty = this.replica.dirtyNodes.get(holder);
    if (!dirty) {
      dirty = { places: places && new Set(), members: NONE, isNew: false, since: this.world.tick };
      const { frozen } = this.replica;
      if (frozen.size === 0 || !frozen.has(branchOf(holder))) this.replica.addDirty(holder, dirty);
    }
    if (!places) dirty.places = undefined;
    else for (const place of places) dirty.places?.add(place);
    return dirty;
  }

  private markChanged(holder: Node, image: PreviousValues | undefined): void {
    const { contents } = holder;
    if (contents?.order) this.markRearranged(holder, contents.order);
    else if (!image || isArray(holder)) this.mark(holder, undefined);
    // A filtered set's changes are the whole world's, and looking at all of it takes only a look at the view.
    else if (contents?.members && image.previous.size > this.plan.sighting.count) this.mark(holder, undefined);
    else {
      const { places } = this.mark(holder, NONE);
      for (let i = 0; i < image.previous.size; i++) {
        const key = image.previous.keyAt(i);
        if (contents || holder.personalFields?.includes(key as number)) places?.add(key);
      }
    }
  }

  /** What merely came or went is marked when it enters or leaves. */
  private markRearranged(array: Node, { reorderedIn, rearranged }: ArrayOrder): void {
    if (reorderedIn === this.world.tick || rearranged.length > this.plan.sighting.count) this.mark(array, undefined);
    else for (const entity of rearranged) if (this.holds(entity.branch)) this.markMember(entity);
  }

  private hasTooManyEdges({ edgeCount }: Link): boolean {
    return (
      edgeCount >
      REFERRERS_PER_KNOWN *
        (this.plan.sighting.count + this.replica.branches.size + (this.selection.view.shelf?.count ?? 0))
    );
  }

  markReferrers(branch: Branch): void {
    const { link } = branch;
    if (!link || link.edgeCount === 0) return;
    if (this.hasTooManyEdges(link)) {
      this.isAllDirty = true;
      return;
    }
    this.references.markReferrers(link);
    if (link.edgeCount === link.referrerCount + link.homeCount) return;

    for (const edge of this.heldReferrers(branch))
      if (!edge.holder.referenceAt(edge.key) && !isFilteredArray(edge.holder)) this.mark(edge.holder, [edge]);
  }

  private share(journal: Journal, frozenSince?: number): void {
    const { replica } = this;
    const baseline = frozenSince ?? replica.baseline;
    const lens = this.plan.formerLensOf(journal.branch);
    const isBehind = frozenSince !== undefined || this.isBehindOn(journal.branch);
    for (const sharing of journal.sharings ?? []) {
      const { holder, edges, at } = sharing;
      if (at <= baseline || lens?.hides(holder, edges[0].key)) continue;
      for (const branch of this.splitter.splitOff(replica, journal, sharing, isBehind)) {
        replica.noteChanged(branch);
        if (frozenSince === undefined) this.review(branch);
        else this.resume(branch, frozenSince);
      }
      if (holder.isAlive) this.mark(holder, undefined);
      else this.sweeper.isNeeded = true;
    }
  }

  private isBehindOn(branch: Branch): boolean {
    if (!branch.entity) return this.splitter.missed.has(branch);
    const { sighting, transfers } = this.plan;
    const newRow = sighting.rowOf(branch.entity.slot);
    const row = transfers.get(newRow) ?? newRow;
    return row < 0 || row >= sighting.knownCount || sighting.known.lags(row) || !sighting.known.isInView(row);
  }

  /** Whether a shared instance is frozen depends on what holds it after this frame. */
  private settleFromAbove(): void {
    const { replica } = this;
    const { freezer } = this;
    if (replica.dirtyNodes.size > 0) this.settleDirty(new Set([this.world.global]));
    const hasChanged = this.edits.length > 0 || this.sweeper.isNeeded || this.plan.sighting.leaving.length > 0;
    if (replica.dirtyNodes.size === 0 && !hasChanged) return;
    if (replica.dirtyNodes.size > 0 && freezer.isAllLive(replica)) this.settleDirty();
    if (!freezer.isAllLive(replica)) freezer.refreeze(replica);
  }

  /** With `live`, only those of entities and of these branches. */
  settleDirty(live?: ReadonlySet<Branch>): void {
    const { replica } = this;
    const unsettled: [Node, DirtyPlaces][] = [];
    // Settling brings new branches, and with them new dirty places.
    while (replica.dirtyNodes.size > 0) {
      const taken = replica.takeDirty().sort(([a], [b]) => byNode(this.world.table, replica.branches, a, b));
      for (const [holder, dirty] of taken) {
        const waits = live && !branchOf(holder).entity && !live.has(branchOf(holder));
        const remainder = waits ? dirty : this.settleIfHeld(holder, dirty);
        if (remainder) unsettled.push([holder, remainder]);
      }
    }
    for (const [holder, dirty] of unsettled) replica.addDirty(holder, dirty);
  }

  /** Returns what is left dirty for the next frame. */
  private settleIfHeld(holder: Node, dirty: DirtyPlaces): DirtyPlaces | undefined {
    const branch = branchOf(holder);
    if (!holder.isAlive || !this.holds(branch)) return undefined;
    // The client has yet to get this node. One that has just joined may count as delayed, and lack nothing.
    const missed = this.isDelayed(branch) ? this.replica.journalOf(branch) : undefined;
    if (missed && holder.bornAt >= missed.opensAt) return dirty;
    this.settle(holder, dirty);
    // Patch-only fields were left out, and pending writes to them belong in the next patch.
    const hasLeftOut = this.selection.isFullState && this.hasDelivery(holder, "patchOnly");
    return hasLeftOut ? { places: undefined, members: NONE, isNew: false, since: dirty.since } : undefined;
  }

  private settle(holder: Node, dirty: DirtyPlaces): void {
    const { replica, world } = this;
    if (this.hasDelivery(holder, "fullStateOnly") && !dirty.places) world.refresh(holder);
    const isInStep = replica.baseline <= world.journals.released && !dirty.isNew;
    const image =
      holder.contents && isInStep && !this.selection.conceals(holder)
        ? world.journals.previousValuesOf(holder)
        : undefined;
    const edit = isArray(holder) ? this.settleList(holder, dirty, image) : this.settleItems(holder, dirty, image);
    if (!edit || isEmpty(edit)) return;
    const replicaNode = replica.replicaNodeOf(holder);
    if (!replicaNode.edit) this.edited.push(replicaNode);
    replicaNode.edit = edit;
    this.edits.push(edit);
  }

  private settleList(holder: Node, dirty: DirtyPlaces, image: PreviousValues | undefined): Edit | undefined {
    const listing = listingOf(this.selection, holder, this.replica.replicaNodes.get(holder), dirty);
    const { items, added, removed, isReordered } = listing;
    if (added.length === 0 && removed.length === 0 && !isReordered) return undefined;
    const replicaNode = this.replica.replicaNodeOf(holder);
    const before = replicaNode.list;
    const former = this.replica.former?.get(holder);
    const formerSlots = former && new Map(former.list.map(({ edge, slot }) => [edge, slot]));
    for (const at of added) {
      const item = items[at] as Difference;
      items[at] = this.adopt(item, formerSlots?.get(item.edge as Edge) ?? replicaNode.nextSlot++);
    }
    if (!holder.contents?.members) for (const at of removed) this.release(before[at]);
    takeListing(replicaNode, listing);
    return listEdit(holder, before, listing, image);
  }

  private settleItems(holder: Node, dirty: DirtyPlaces, image: PreviousValues | undefined): Edit | undefined {
    const { replica } = this;
    const refills = !!image?.wasCleared && !!replica.replicaNodes.get(holder)?.items.size && !holder.contents?.members;
    const differences = this.selection.differences(holder, replica.replicaNodes.get(holder), dirty, refills);
    if (differences.length === 0 && !refills) return undefined;
    const replicaNode = replica.replicaNodeOf(holder);
    const changes: Change[] = [];
    for (const held of refills ? replicaNode.all() : []) changes.push(this.remove(replicaNode, held));
    for (const difference of differences) {
      const { edge, value } = difference;
      let { held } = difference;
      if (held && (value === undefined || holder.shape.kind === Kind.Set)) {
        changes.push(this.remove(replicaNode, held));
        held = undefined;
      }
      if (value === undefined) continue;
      const { key } = edge as Edge;
      const former = replica.former?.get(holder)?.items.get(key);
      const slot = holder.contents
        ? (held?.slot ?? (former?.edge === edge ? former?.slot : undefined))
        : (key as number);
      const next = this.adopt(difference, slot ?? replicaNode.nextSlot++);
      if (held) this.release(held);
      replicaNode.items.set(key, next);
      changes.push({ op: held && holder.contents ? Op.Swap : Op.Add, at: next.slot, next, previous: held });
    }
    return { holder, changes };
  }

  private remove(replicaNode: ReplicaNode, held: ReplicaItem): Change {
    replicaNode.items.delete(held.key);
    this.release(held);
    return { op: Op.Remove, at: held.slot, next: undefined, previous: held };
  }

  private adopt({ edge, value }: Difference, slot: number): ReplicaItem {
    const branch = typeof value === "object" ? (value.branch as Branch) : undefined;
    if (branch && !branch.entity) this.acquire(branch);
    return { edge: edge as Edge, key: (edge as Edge).key, slot, value };
  }

  private hasDelivery({ shape }: Node, delivery: string): boolean {
    return this.usesDelivery && shape.fields.some((type) => type?.info.delivery === delivery);
  }
}
