import { Presence } from "../baselines/known-list.js";
import { hasPublicChanges } from "../model/edits.js";
import type { Entity } from "../model/nodes.js";
import { commitBaselines, commitKnownList } from "../planner/commit.js";
import { commitExactLanes } from "../planner/exact-lanes.js";
import type { Planned } from "../schedule/plan.js";
import { takesTurns } from "../schedule/tiers.js";
import type { RetentionState } from "../sight/retention/state.js";
import type { Sighted } from "../sight/sighting.js";
import { IntList, type ReadonlyList } from "../tables/arrays.js";
import type { Timing } from "../wire/format.js";
import type { ClientConnection } from "./clients/client-connection.js";
import type { Events } from "./clients/events.js";
import type { PhaseClock } from "./phase-clock.js";
import type { Pipeline } from "./pipeline.js";

const NOBODY: readonly Entity[] = [];

/** Runs one client's phases: see, plan, assemble, commit. */
export class ClientPatcher {
  /** For each packet of the patch, its first word and its end in bytes, in the builder's output. */
  readonly packets = new IntList();

  /** If hooks need it: for each client, the slots that entered, and the complements of those that left. */
  readonly turnover = new IntList();

  constructor(
    private readonly pipeline: Pipeline,
    private readonly events: Events,
    private readonly clock: PhaseClock,
    private readonly notesTurnover: boolean,
  ) {}

  begin(): void {
    this.pipeline.out.length = 0;
    this.packets.length = 0;
    this.turnover.length = 0;
  }

  /** `hears` is false for a full state between two patches. */
  serve(connection: ClientConnection, timing: Timing | undefined, hears: boolean): void {
    const { events, pipeline } = this;
    const hasEvents = hears && (events.hasCurrent || !!connection.waiting);
    const followed = hasEvents ? connection.view.focus.followed : NOBODY;
    const sighting = this.clock.isSampleDue() ? this.clock.sample(() => this.see(connection)) : this.see(connection);
    if (hasEvents) events.approach(pipeline, connection);
    const subjects = hasEvents ? events.subjectsFor(pipeline, connection, followed) : NOBODY;
    const plan = pipeline.planner.plan(connection, sighting, subjects, !!timing);
    if (hasEvents) events.distribute(pipeline, connection, followed, true);
    this.assemble(connection, plan, timing);
    const epilogueBytes = hasEvents ? this.assembleEpilogue(connection) : 0;
    if (this.notesTurnover) this.noteTurnover(connection, plan);
    this.commit(connection);
    this.count(connection, plan, epilogueBytes);
  }

  private see(connection: ClientConnection): Sighted {
    const { settings, sight, surveyor, isPatchedByHand } = this.pipeline;
    const { view } = connection;
    if (connection.needsFullState) connection.beginFullState();
    view.update(settings, isPatchedByHand, surveyor);
    if (connection.viewer.bytesPerTick > connection.budget) connection.pace.wakeAll(view.known);
    connection.budget = connection.viewer.bytesPerTick;
    connection.mayLag = takesTurns(settings, view) || connection.budget < Infinity || !!connection.channel;
    return sight.see(view);
  }

  private assemble(connection: ClientConnection, plan: Planned, timing: Timing | undefined): void {
    const { builder } = connection.wire;
    const { needsFullState } = connection;
    const { out } = builder;
    connection.frameStart = 4 * out.alignToWord();
    const hasBody = builder.build(connection, plan, timing) || needsFullState;
    if (hasBody) this.noteFrame(connection, connection.frameStart);
    else if (!timing) out.length = 8 * connection.frameStart;
    connection.frameEnd = (out.length + 7) >>> 3;
  }

  /** It waits among the client's events, after the last about a deleted entity. Returns its bytes. */
  private assembleEpilogue(connection: ClientConnection): number {
    const { builder } = connection.wire;
    const { out } = builder;
    connection.endings = connection.snaps = undefined;
    if (!builder.epilogue.exists) return 0;
    const start = 4 * out.alignToWord();
    builder.buildEpilogue();
    const bytes = Buffer.from(out.bytes().subarray(start));
    this.noteFrame(connection, start);
    out.length = 8 * start;
    connection.events.splice(connection.epilogueAt, 0, bytes);
    connection.eventBytes += bytes.length;
    return bytes.length;
  }

  private noteFrame(connection: ClientConnection, start: number): void {
    connection.frames++;
    if (!connection.needsFullState) connection.sent?.add(this.pipeline.out, start, this.pipeline.typeTable.patchMs);
  }

  /** The packets are written here, because a probe goes only if the frame has left its entity current. */
  private commit(connection: ClientConnection): void {
    const { pipeline, packets } = this;
    const { datagrams, replicator, world } = pipeline;
    const { builder } = connection.wire;
    if (connection.exact.size > 0) commitExactLanes(pipeline, connection);
    pipeline.planner.outOfView?.commit();
    commitBaselines(pipeline, connection);
    if (world.hasPersonalPlaces) replicator.finish();

    connection.firstPacket = packets.length;
    if (connection.channel) {
      datagrams?.write(builder.out, connection, packets);
      datagrams?.commit(connection.frames, builder.entered);
    }
    connection.packetsEnd = packets.length;
    commitKnownList(pipeline, connection, builder.entered);
    if (connection.view.retention) this.notePlaces(connection, connection.view.retention);
    if (connection.needsFullState) connection.endFullState();
    pipeline.audience.invalidate();
  }

  private notePlaces({ view: { known }, needsFullState }: ClientConnection, state: RetentionState): void {
    const { sight, world } = this.pipeline;
    const lastPlaces = sight.retainer?.lastPlaces;
    if (needsFullState) lastPlaces?.noteFullState(state, known);
    else if (known.currentAt <= world.tick || state.shownPlaces.size > 0) lastPlaces?.noteDelays(state, known, false);
  }

  private count(connection: ClientConnection, { entering, deferred, sighting }: Planned, epilogueBytes: number): void {
    const { packets } = this;
    const { stats } = connection;
    let bytes = connection.frameEnd - connection.frameStart + epilogueBytes;
    for (let i = connection.firstPacket; i < packets.length; i += 2)
      bytes += packets.items[i + 1] - 4 * packets.items[i];
    connection.bytes = bytes;
    stats.bytes = bytes;
    stats.totalBytes += bytes;
    if (bytes > connection.budget) stats.overBudget++;
    stats.known = connection.view.known.length + (connection.view.shelf?.count ?? 0);
    stats.entered = entering.length;
    stats.left = sighting.leaving.length;
    stats.deferred = deferred;
  }

  private noteTurnover(connection: ClientConnection, plan: Planned): void {
    const { turnover } = this;
    const { sighting } = plan;
    const note = ({ items, length }: ReadonlyList, comes: boolean): void => {
      for (let i = 0; i < length; i++) {
        const row = items[i];
        const wasInView = row < sighting.knownCount && sighting.known.isInView(row);
        const isInView = plan.presenceAt(row) <= Presence.Lingering;
        if (isInView !== wasInView && isInView === comes)
          turnover.push(comes ? sighting.slotAt(row) : ~sighting.slotAt(row));
      }
    };
    connection.turnoverStart = turnover.length;
    note(plan.entering, true);
    note(sighting.retained, true);
    note(sighting.retained, false);
    note(sighting.leaving, false);
    connection.turnoverEnd = turnover.length;
  }

  /** For a client whose socket is backed up. */
  holdBack(connection: ClientConnection): void {
    const { stats } = connection;
    const { followed } = connection.view.focus;
    this.keepChanges(connection);
    if (this.events.hasCurrent) this.hearWithoutFrame(connection, followed);
    connection.frameEnd = connection.frameStart;
    connection.packetsEnd = connection.firstPacket;
    connection.bytes = 0;
    stats.bytes = 0;
    stats.entered = 0;
    stats.left = 0;
    stats.heldBack++;
  }

  /** For a client that gets no frame in this patch: keeps what it will need to catch up. */
  keepChanges(connection: ClientConnection): void {
    const { world, settings } = this.pipeline;
    const { view, replica } = connection;
    const { known } = view;
    connection.noteUnseenEnds();
    view.standBy(settings);
    known.materialize(world.tick);
    for (let row = 0; row < known.length; row++) {
      const entity = world.table.entity(known.slot(row));
      const { branch } = entity;
      if (!world.journals.hasChanged(branch)) continue;
      // Personal places are all looked at again, and a private write must not make the entity count as delayed.
      const journal = replica.journalOf(branch);
      const isPublic = world.journals.texts.entryIn(branch) >= 0 || (!!journal && hasPublicChanges(journal));
      // If it has moved to another key, the client may come to remember it under the old one, which gets no more journals.
      const mayBeLeftBehind = branch.entity !== entity && entity.layout.settings.mayFreeze;
      if (branch.entity?.isAlive && !mayBeLeftBehind && !isPublic && !journal?.sharings) continue;
      if (replica.postpone(branch) || isPublic) known.setLagging(row, true);
    }
    this.pipeline.planner.outOfView?.holdBack(connection);
    replica.postponeBranches();
    replica.markAllDirty(world.tick);
  }

  /** Queues the events about what the client knew after its last frame. */
  hearWithoutFrame(connection: ClientConnection, followed: readonly Entity[]): void {
    const { pipeline } = this;
    pipeline.plan.begin(pipeline.sight.replay(connection.view), undefined);
    this.events.approach(pipeline, connection);
    this.events.distribute(pipeline, connection, followed, false);
  }
}
