import { hasPublicChanges } from "../capture/edits.js";
import { commitBaselines, commitKnownList } from "../frame/commit.js";
import type { Timing } from "../frame/format.js";
import { isTiered } from "../schedule/tiers.js";
import { IntList } from "../tables/arrays.js";
import { Verdict } from "../visibility/verdicts.js";
import type { ClientConnection } from "./client-connection.js";
import type { Pipeline } from "./pipeline.js";

/** Runs one client's phases: see, plan, assemble, commit. */
export class ClientPatcher {
  /** For each packet of the patch, its first word and its end in bytes, in the builder's output. */
  readonly packets = new IntList();

  /** If hooks need it: for each client, the slots that entered, and the complements of those that left. */
  readonly turnover = new IntList();

  constructor(
    private readonly pipeline: Pipeline,
    private readonly notesTurnover: boolean,
  ) {}

  begin(): void {
    this.pipeline.wire.builder.out.length = 0;
    this.packets.length = 0;
    this.turnover.length = 0;
  }

  see(connection: ClientConnection): void {
    const { settings, scanner, surveyor, requirements, retainer, isPatchedByHand } = this.pipeline;
    const { view } = connection;
    if (connection.needsFullState) connection.beginFullState();

    view.update(settings, isPatchedByHand, surveyor);
    if (connection.viewer.bytesPerTick > connection.budget) connection.pace.wakeAll(view.known);
    connection.budget = connection.viewer.bytesPerTick;
    connection.mayLag = isTiered(settings) || connection.budget < Infinity || !!connection.channel;
    scanner.scan(view);
    retainer?.judgeReturns(connection.view);
    if (requirements.exist) requirements.apply(connection.view);
    retainer?.retain(connection.view);
  }

  /** Turns what the client has just seen into its frame and its packets. */
  write(connection: ClientConnection, timing: Timing | undefined): void {
    const { pipeline, packets } = this;
    const { planner, datagrams, replicator, world } = pipeline;
    const { builder } = pipeline.wire;
    const { needsFullState, channel, stats } = connection;
    const { out } = builder;
    planner.plan(connection, needsFullState, !!timing);

    connection.frameStart = 4 * out.alignToWord();
    const hasBody = builder.build(connection, needsFullState, timing) || needsFullState;
    if (hasBody) connection.frames++;
    else if (!timing) out.length = 8 * connection.frameStart;
    connection.frameEnd = (out.length + 7) >>> 3;

    commitBaselines(pipeline, connection);
    if (world.hasPersonalPlaces) replicator.finish();
    pipeline.outOfView?.commit();
    pipeline.retainer?.commit(connection.view, pipeline.plan.entering);
    connection.firstPacket = packets.length;
    if (channel) {
      datagrams?.write(out, connection.frames, packets);
      datagrams?.commit(connection.frames);
    }
    connection.packetsEnd = packets.length;
    if (this.notesTurnover) this.noteTurnover(connection);
    commitKnownList(pipeline, connection, builder.regroups);
    if (needsFullState) connection.endFullState();
    pipeline.audience.invalidate();

    let bytes = connection.frameEnd - connection.frameStart;
    for (let i = connection.firstPacket; i < packets.length; i += 2)
      bytes += packets.items[i + 1] - 4 * packets.items[i];
    connection.bytes = bytes;
    stats.bytes = bytes;
    stats.totalBytes += bytes;
    if (bytes > connection.budget) stats.overBudget++;
    stats.known = connection.view.known.length;
    stats.entered = pipeline.plan.entering.length;
    stats.left = pipeline.sighting.leaving.length;
    stats.deferred = pipeline.plan.deferred;
  }

  private noteTurnover(connection: ClientConnection): void {
    const { turnover } = this;
    const { entering } = this.pipeline.plan;
    const { leaving, slots } = this.pipeline.sighting;
    connection.turnoverStart = turnover.length;
    for (let i = 0; i < entering.length; i++) turnover.push(slots[entering.items[i]]);
    for (let i = 0; i < leaving.length; i++) turnover.push(~connection.view.known.slot(leaving.items[i]));
    connection.turnoverEnd = turnover.length;
  }

  /** For a client that gets no frame in this patch: keeps what it will need to catch up. */
  holdBack(connection: ClientConnection): void {
    const { world, settings } = this.pipeline;
    const { view, replica, stats } = connection;
    const { known } = view;
    view.standBy(settings);
    known.materialize(world.tick);
    for (let row = 0; row < known.length; row++) {
      const { branch } = world.table.entity(known.slot(row));
      if (!world.journals.hasChanged(branch)) continue;
      // Personal places are all looked at again, and a private write must not make the entity count as delayed.
      const journal = replica.journalOf(branch);
      const isPublic = !!journal && hasPublicChanges(journal);
      if (branch.entity?.isAlive && !isPublic && !branch.journals.some(({ sharings }) => sharings)) continue;
      if (replica.postpone(branch)) known.setLagging(row, true);
    }
    replica.postponeBranches();
    replica.markAllDirty(world.tick);
    this.recall(connection);
    connection.frameEnd = connection.frameStart;
    connection.packetsEnd = connection.firstPacket;
    connection.bytes = 0;
    stats.bytes = 0;
    stats.entered = 0;
    stats.left = 0;
    stats.heldBack++;
  }

  /** Makes the client the one at hand, with what it knew after its last frame. */
  recall({ view }: ClientConnection): void {
    this.pipeline.sighting.begin(view.known, Verdict.InRange);
  }
}
