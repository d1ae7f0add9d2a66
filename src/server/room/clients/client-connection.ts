import { Code } from "../../../protocol/constants.js";
import { Handles } from "../../baselines/handles.js";
import { KnownList } from "../../baselines/known-list.js";
import { Shelf } from "../../baselines/shelf.js";
import { type InterestClient, takesDatagrams } from "../../colyseus/room/room.js";
import { fromBytes } from "../../colyseus/schema/instances.js";
import type { Ending, Hearing } from "../../model/ending.js";
import { usesRemember } from "../../model/layout/routes.js";
import type { Lens } from "../../model/lens.js";
import { Location } from "../../model/location.js";
import type { Entity, Node } from "../../model/nodes.js";
import type { Observed } from "../../query/hooks.js";
import { ClientReplica, type ReplicaNode } from "../../replica/client-replica.js";
import { Pace } from "../../schedule/pace.js";
import { ClientView } from "../../sight/client-view.js";
import { RetentionState } from "../../sight/retention/state.js";
import { Extent } from "../../sight/rules/rules.js";
import { Verdict } from "../../sight/rules/verdicts.js";
import type { Focus } from "../../viewers/focus.js";
import type { ViewerState } from "../../viewers/viewer.js";
import { DatagramChannel } from "../../wire/datagram/datagram-channel.js";
import { EntryLog } from "../../wire/entry-log.js";
import type {} from "../../wire/far-pieces.js";
import type { ExactLanes, Resumption } from "../../wire/format.js";
import type { Wire, WireName } from "../../wire/frame/wire.js";
import type { FrameState } from "../../wire/parts.js";
import { Stamps } from "../../wire/stamps.js";
import type { Pipeline } from "../pipeline.js";
import { SentFrames } from "./sent-frames.js";

export interface ClientStats {
  wire: WireName;
  known: number;
  /** These four are for the last patch. */
  entered: number;
  left: number;
  /** Entries and updates that were due but did not fit in the budget. */
  deferred: number;
  bytes: number;
  /** These three are totals since the client's last full state. */
  totalBytes: number;
  /** Patches that exceeded the budget for something that could not wait or be split. */
  overBudget: number;
  /** Patches skipped because the socket was backed up. */
  heldBack: number;
}

/** What a connection leaves for the next one of the same session. */
export interface ResumeState {
  frames: number;
  stateNumber: number;
  /** After a dev-mode reload, only their keys are left. Only the compact wire numbers entries, which are otherwise -1. */
  known: { entity: Entity | undefined; key: string | undefined; entry: number; isOutOfView: boolean }[];
  entries: EntryLog;
  /** Where it looked from. */
  foci: readonly Focus[];
  replicaNodes: ReadonlyMap<Node, ReplicaNode>;
  /** Those that were waiting to be sent. */
  events: Uint8Array[];
  /** They are exact only for this very client object, which has lost no frames. */
  leftovers: WeakMap<InterestClient, object>;
  /** The patch from which the client may ask for a full state again. */
  resyncsFrom: number;
}

const UNKNOWN_PLACE = Object.assign(new Location(), { x: Number.NaN });

/** One connection to one state. */
export class ClientConnection implements FrameState, Observed {
  // What every frame reads comes first, so that it shares cache lines.
  /** The patch in which the room last listed this client as joined. */
  seenAt = -1;
  wantsResync = false;
  isHeldBack = false;
  /** What its socket threw on. The next frames build on it, so the client is held back until it has gone out. */
  refusedFrame: Uint8Array | undefined = undefined;
  /** Where this patch's frame lies in the builder's bytes, which of the patch's packets are this client's, and all their bytes. */
  frameStart = 0;
  frameEnd = 0;
  firstPacket = 0;
  packetsEnd = 0;
  bytes = 0;
  turnoverStart = 0;
  turnoverEnd = 0;
  eventBytes = 0;
  needsFullState = true;
  frames = 0;
  regroupedIn = 0;
  lastContainer: Node | undefined = undefined;
  lastLayout = -1;
  readonly entries: EntryLog;
  readonly stamps: Stamps;
  /** While it is held back: the events about entities that it has yet to get. */
  waiting: Hearing[] | undefined = undefined;
  endings: readonly Ending[] | undefined = undefined;
  snaps: readonly number[] | undefined = undefined;
  wasCurrent = false;
  /** Where among its events the removals of the endings belong. */
  epilogueAt = 0;
  readonly pace = new Pace();
  readonly stats: ClientStats = {
    wire: "compact",
    known: 0,
    entered: 0,
    left: 0,
    deferred: 0,
    bytes: 0,
    totalBytes: 0,
    overBudget: 0,
    heldBack: 0,
  };

  readonly exact = new Map<Entity, ExactLanes>();
  setIds: WeakMap<Node, number> | undefined = undefined;
  sentRadius = Number.NaN;
  /** The id that the client's StateView had at the last look. */
  grantsId: number | undefined = undefined;
  /** Whether tiers, a budget or datagrams can delay its updates. */
  mayLag = false;
  readonly view: ClientView;
  readonly replica: ClientReplica;
  readonly wire: Wire;
  readonly channel: DatagramChannel | undefined;
  /** Only on the compact wire, in a room with `remember`. */
  readonly sent: SentFrames | undefined;
  events: Uint8Array[];
  budget: number;
  resumption: Resumption | undefined;
  resyncsFrom: number;
  private former: ResumeState | undefined;
  private readonly handles = new Handles();

  constructor(
    private readonly pipeline: Pipeline,
    public client: InterestClient,
    wire: Wire,
    readonly viewer: ViewerState,
    phase: number,
    former: ResumeState | undefined,
  ) {
    const { world } = pipeline;
    const isSameState = former?.stateNumber === pipeline.stateNumber;
    const isSameSocket = !!former?.leftovers.has(client);
    this.view = new ClientView(
      world,
      new KnownList(world.table, wire.watchers),
      viewer,
      phase,
      !!former && (!isSameState || isSameSocket),
    );
    this.replica = new ClientReplica(world.journals, world.global, this.handles);
    this.wire = wire;
    this.adapt();
    wire.clients++;
    if (wire.ids) this.stats.wire = "schema";
    this.budget = viewer.bytesPerTick;
    this.frames = former?.frames ?? 0;
    this.stamps = new Stamps(pipeline.clock);
    this.entries = new EntryLog(former?.entries.next, former?.entries.deleted.slice());
    this.channel = this.getsPackets(client) ? new DatagramChannel(this.frames + 1) : undefined;
    this.sent = !wire.ids && usesRemember(world.collections) ? new SentFrames() : undefined;
    this.events = former?.events ?? [];
    this.eventBytes = bytesOf(this.events);
    this.resyncsFrom = isSameState ? (former?.resyncsFrom ?? 0) : 0;
    this.former = former;
    const hasLeftovers = isSameSocket && !isSameState && wire.ids;
    this.resumption = former && { isSameState, leftovers: hasLeftovers ? former.leftovers.get(client) : undefined };
    if (isSameState && !wire.ids) this.replica.former = former?.replicaNodes;
  }

  private getsPackets(client: InterestClient): boolean {
    return !!this.pipeline.settings.packetBytes && !this.wire.ids && takesDatagrams(client);
  }

  /** Call when the pipeline has adapted to new settings. */
  adapt(): void {
    const { sight, world } = this.pipeline;
    if (!sight.retainer || this.view.shelf) return;
    this.view.shelf = new Shelf(sight.retainer.roster, this.handles, world, this.wire.watchers);
    this.view.retention = new RetentionState();
  }

  lensOf(entity: Entity | undefined): Lens | undefined {
    return this.pipeline.plan.lensOf(entity);
  }

  /** Finds what the last connection knew. After a replaced state, an entity survives if a map has its key. */
  beginFullState(): void {
    const { former, view } = this;
    if (!former) return;
    view.survivors = this.survivorsOf(former.known);
    view.survivorsOutOfView = this.survivorsOf(former.known.filter(({ isOutOfView }) => isOutOfView));
  }

  private survivorsOf(known: ResumeState["known"]): Entity[] {
    const { containers } = this.pipeline.world;
    if (this.resumption?.isSameState) return known.flatMap(({ entity }) => (entity?.isAlive ? entity : []));
    const keys = known.flatMap(({ key }) => (key === undefined ? [] : fromBytes(key)));
    return [...containers].flatMap(({ contents }) => keys.flatMap((key) => contents?.members?.get(key) ?? []));
  }

  deletedEntries(): number[] {
    const { former, entries } = this;
    for (const { entity, entry, isOutOfView } of (this.resumption?.isSameState && former?.known) || []) {
      if (entry < 0 || isOutOfView) continue;
      if (entity && !entity.isAlive && this.wouldHaveSeenEnd(entity, (former as ResumeState).foci))
        entries.deleted.push(entry);
    }
    return [...new Set(entries.deleted)];
  }

  /** The entity must have ended both within `foci`, which the absent client last looked from, and within its present view. */
  private wouldHaveSeenEnd(entity: Entity, foci: readonly Focus[]): boolean {
    const { view } = this;
    const { world, rules } = this.pipeline;
    const { instance, container, layout } = entity;
    if (world.isGuarded && !rules.isGranted(view, container, instance)) return false;
    if (view.source.seeAll || foci.some(({ followed, pinned }) => followed.includes(entity) || pinned.includes(entity)))
      return true;
    const isSeenFrom = (from: readonly Focus[]): boolean =>
      rules.judgeAt(view, instance, entity.end as Location, layout.settings, Extent.Forget, from) === Verdict.InRange;
    if (!isSeenFrom(foci)) return false;
    return view.foci.every(({ viewpoints }) => viewpoints.length === 0) || isSeenFrom(view.foci);
  }

  endFullState(): void {
    this.needsFullState = false;
    this.former = undefined;
    this.resumption = undefined;
    this.view.survivors = undefined;
    this.view.survivorsOutOfView = undefined;
    this.replica.former = undefined;
  }

  /** From now on, the deletion of an entity that it has notes where that was. */
  private watchEnds(): void {
    for (const slot of this.view.slots()) this.pipeline.world.table.entity(slot).end ??= UNKNOWN_PLACE;
  }

  /** Call when its client is gone. */
  noteAbsence(): void {
    this.watchEnds();
    // An epilogue that its socket refused is among the sent frames, and of no use after a full state.
    this.events = this.events.filter(([code]) => code !== Code.Patch);
    this.eventBytes = bytesOf(this.events);
  }

  /** Call in each patch that brings it no frame, before its view moves on. */
  noteUnseenEnds(): void {
    const { view } = this;
    const { table, tracker } = this.pipeline.world;
    if (!view.unseenEnds) {
      // The first such patch deletes only what the client had in view a moment ago.
      view.unseenEnds = [];
      this.watchEnds();
      return;
    }
    for (let row = 0; table.deleted.length > 0 && row < view.known.length; row++) {
      const entity = table.entity(view.known.slot(row));
      const hasEnded = !entity.isAlive && entity.changedIn === tracker.writes.patch;
      if (hasEnded && !this.wouldHaveSeenEnd(entity, view.foci)) view.unseenEnds.push(entity.slot);
    }
  }

  /** Moves it to a client that has read up to this frame, and returns the rest. Undefined if that cannot be done. */
  resume(client: InterestClient, lastFrame: number): Uint8Array[] | undefined {
    const fits = !!this.channel === this.getsPackets(client);
    const missed = fits ? this.sent?.last(this.frames - lastFrame) : undefined;
    if (!missed) return undefined;
    this.client = client;
    this.refusedFrame = undefined;
    this.pipeline.totals.bytes += bytesOf(missed);
    return missed;
  }

  /** What the next connection starts from. It changes no table, so a failed patch may have left those half done. */
  handOver(): ResumeState {
    this.noteAbsence();
    const { frames, entries, events, replica, resyncsFrom } = this;
    const { world, stateNumber } = this.pipeline;
    const { known: list, foci } = this.view;
    const slots = this.view.slots();
    const numbers = this.wire.ids ? undefined : entries.fold(slots);
    const known = slots.map((slot, i) => {
      const entity = world.table.entity(slot);
      return { entity, key: entity.key, entry: numbers?.[slot] ?? -1, isOutOfView: i >= list.length };
    });
    const leftovers = new WeakMap([[this.client, this.wire.writer.leftoversOf?.(this) ?? {}]]);
    const { replicaNodes } = replica;
    return this.former ?? { frames, stateNumber, known, entries, foci, replicaNodes, events, leftovers, resyncsFrom };
  }

  /** Gives up its claims on entities and journals, in a pipeline that goes on. */
  release(): void {
    const { replica, view } = this;
    const { known, shelf } = view;
    const slots = view.slots();
    for (const slot of slots.slice(known.length)) {
      const journal = shelf?.recall(slot, known);
      if (journal) replica.adoptBacklog(journal);
    }
    known.clear();
    this.wire.clients--;
    replica.dispose(slots.map((slot) => this.pipeline.world.table.entity(slot).branch));
  }
}

function bytesOf(frames: readonly Uint8Array[]): number {
  return frames.reduce((sum, frame) => sum + frame.length, 0);
}
