import { performance } from "node:perf_hooks";
import type { Timing } from "../encode/encoder.js";
import { bufferedBytes, disconnect, type InterestClient, JOINED, lastInputOf } from "../host/room.js";
import { sendTogether } from "../host/socket.js";
import { ViewerState } from "../interest/viewer.js";
import { Composer } from "./composer.js";
import type { Events } from "./events.js";
import type { Roster } from "./roster.js";
import { Session } from "./session.js";
import { Sessions } from "./sessions.js";
import type { Stage } from "./stage.js";

/** A client whose socket holds more than this gets nothing until it has drained. */
export const MAX_BUFFERED_BYTES = 32 << 10;
export const MAX_WAITING_EVENT_BYTES = 1 << 20;
export const MAX_FRAME_BYTES = 64 << 20;
/** Reading the clock costs as much as a tenth of a scan, so only some clients are timed. */
const TIMED_CLIENTS_MASK = 7;

/** Milliseconds that the last patch took. */
export interface PhaseTimes {
  /** Reading, quantizing and comparing the changes. */
  collect: number;
  /** Updating the spatial hash. */
  index: number;
  /** Finding what enters, leaves and changes. Its share of the per-client time is sampled. */
  interest: number;
  /** Scheduling and writing frames. */
  encode: number;
  /** Inside `client.raw`. */
  send: number;
  total: number;
}

export interface HostTiming {
  sNow: number;
}

/** A disconnected client stays in the room's list until its socket has closed. */
const expelled = new WeakSet<InterestClient>();

/** Runs the phases of a patch for one stage. */
export class Patcher {
  readonly sessions: Sessions;
  readonly times: PhaseTimes = { collect: 0, index: 0, interest: 0, encode: 0, send: 0, total: 0 };
  private readonly composer: Composer;

  constructor(
    readonly stage: Stage,
    roster: Roster,
    private readonly events: Events,
  ) {
    this.sessions = new Sessions(stage, roster);
    this.composer = new Composer(stage);
  }

  fullState(client: InterestClient, timing: HostTiming | undefined): Uint8Array {
    const session = this.sessions.open(client);
    this.collect(true, timing);
    this.stage.grid.update();
    this.sessions.refreshViews();
    this.writeFullState(session, timing);
    return this.takeFrame(session) as Uint8Array;
  }

  /** The whole public state as of the last patch, for tools that show its size. It is sent to nobody. */
  inspect(): Uint8Array {
    const { stage } = this;
    const { meter } = stage.encoder;
    const client: InterestClient = { sessionId: "", state: JOINED, raw() {} };
    const viewer = new ViewerState(client, stage.settings.radius);
    viewer.seeAll = true;
    const session = new Session(stage, client, viewer, 0, undefined);
    session.ignoresBudget = true;
    stage.encoder.meter = undefined;
    this.writeFullState(session, undefined);
    stage.encoder.meter = meter;
    session.close();
    return session.frame as Uint8Array;
  }

  patch(clients: readonly InterestClient[], timing: HostTiming | undefined): boolean {
    const { sessions, times, events } = this;
    const { world, grid, encoder } = this.stage;
    const start = performance.now();
    const newcomers = this.takeAttendance(clients);
    this.collect(newcomers.length > 0, timing);
    sessions.refreshViews();
    const collected = performance.now();
    grid.update();
    sessions.sortByPlace();
    const indexed = performance.now();

    events.noteDeletions(world, sessions.list, sessions.holding);
    encoder.deltas.startPatch(!this.stage.isScheduled);
    for (const session of newcomers) this.writeFullState(session, timing);
    const scanShare = this.writePatches(timing);
    events.distribute(sessions.list, sessions.holding, this.stage.sight);
    encoder.deltas.endPatch();
    grid.endPatch();
    world.endPatch();
    const written = performance.now();

    const sentAny = this.send();
    const end = performance.now();
    times.collect = collected - start;
    times.index = indexed - collected;
    times.interest = (written - indexed) * scanShare;
    times.encode = (written - indexed) * (1 - scanShare);
    times.send = end - written;
    times.total = end - start;
    return sentAny;
  }

  /** Ends this stage. Its events go to those who knew their subjects here, with the next stage's first frames. */
  retire(): void {
    const { sessions, events } = this;
    if (sessions.list.length > 0) {
      events.noteDeletions(this.stage.world, sessions.list, sessions.holding);
      events.distribute(sessions.list, sessions.holding, this.stage.sight);
    }
    for (const session of sessions.list) sessions.close(session);
    this.stage.world.dispose();
  }

  private collect(forFullState: boolean, timing: HostTiming | undefined): void {
    const { world } = this.stage;
    if (timing) world.primitives.ignoresPrecision = true;
    world.collect(forFullState);
  }

  /** Closes the sessions of absent clients. Joined clients without one, as after a replaced state, get a full state. */
  private takeAttendance(clients: readonly InterestClient[]): Session[] {
    const { sessions } = this;
    const { tick } = this.stage.world;
    const newcomers: Session[] = [];
    let present = 0;
    for (const client of clients) {
      if (client.state !== JOINED) continue;
      let session = sessions.of(client);
      if (!session) {
        if (expelled.has(client) || sessions.isSuperseded(client, clients)) continue;
        session = sessions.open(client);
        newcomers.push(session);
      }
      session.seenAt = tick;
      present++;
    }
    if (present !== sessions.list.length) {
      for (const session of sessions.list) if (session.seenAt !== tick) sessions.close(session);
    }
    return newcomers;
  }

  private writeFullState(session: Session, timing: HostTiming | undefined): void {
    const { holdings } = session;
    holdings.isWritingFullState = true;
    // The shared deltas are those of a patch, and a full state may come between two.
    session.known.mayLag = true;
    session.findNamesakes();
    this.composer.scan(session);
    this.composer.assemble(session, true, frameTiming(session, timing));
    holdings.isWritingFullState = false;
    holdings.formerOrdinals = undefined;
    session.survivors = undefined;
    session.formerFullState = undefined;
    session.leftovers = undefined;
    // Patch-only fields were left out, and pending writes to them belong in the next patch.
    for (const held of holdings.all()) if (held.node.shape.hasDelivery) held.replica.markDirty(held);
  }

  /** Returns the share of the time that scans took. */
  private writePatches(timing: HostTiming | undefined): number {
    const { composer } = this;
    const { list } = this.sessions;
    let scanTime = 0;
    let sampledTime = 0;
    for (let i = 0; i < list.length; i++) {
      const session = list[i];
      if (session.frame) continue;
      session.isHeldBack = bufferedBytes(session.client) > MAX_BUFFERED_BYTES;
      if (session.isHeldBack) {
        Object.assign(session.stats, { entered: 0, left: 0, heldBack: session.stats.heldBack + 1 });
        session.focus.update();
        session.nearby.invalidate();
        if (!session.known.mayLag) session.known.fallBehind();
        continue;
      }
      const isTimed = (i & TIMED_CLIENTS_MASK) === 0;
      const start = isTimed ? performance.now() : 0;
      composer.scan(session);
      if (isTimed) scanTime += performance.now() - start;
      composer.assemble(session, false, frameTiming(session, timing));
      if (isTimed) sampledTime += performance.now() - start;
    }
    return sampledTime > 0 ? scanTime / sampledTime : 0;
  }

  /** One client's failure must not cost the others their frames, which the next ones build on. */
  private send(): boolean {
    const failures: unknown[] = [];
    let sentAny = false;
    for (const session of this.sessions.list) {
      try {
        if (this.deliver(session)) sentAny = true;
      } catch (error) {
        failures.push(error);
        this.sessions.close(session);
      }
    }
    if (failures.length > 0) throw failures[0];
    return sentAny;
  }

  private deliver(session: Session): boolean {
    const { client, packets, events } = session;
    const frame = this.takeFrame(session);
    const frames = frame?.length ? [frame] : [];
    if (!session.isHeldBack && events.length > 0) {
      session.eventBytes = 0;
      for (const event of events.splice(0)) frames.push(event);
    }
    sendTogether(client, frames);
    if (packets.length > 0) for (const packet of packets.splice(0)) client.rawUnreliable?.(packet);
    if (session.isHeldBack && session.eventBytes > MAX_WAITING_EVENT_BYTES) {
      this.expel(session, `over ${MAX_WAITING_EVENT_BYTES} bytes of events are waiting for its backed-up socket`);
    }
    return session.stats.bytes > 0;
  }

  private takeFrame(session: Session): Uint8Array | undefined {
    const { frame, packets, stats } = session;
    session.frame = undefined;
    stats.bytes = frame ? frame.length : 0;
    for (let i = 0; i < packets.length; i++) stats.bytes += packets[i].length;
    stats.totalBytes += stats.bytes;
    if (stats.bytes > this.stage.settings.bytesPerTick) stats.overBudget++;
    if (stats.bytes <= MAX_FRAME_BYTES) return frame;
    this.expel(session, `its frame is over ${MAX_FRAME_BYTES} bytes; set bytesPerTick or a smaller radius`);
    return frame?.subarray(0, 0);
  }

  private expel(session: Session, reason: string): void {
    this.stage.world.reporter.once(`a client was disconnected, because ${reason}.`);
    session.events.length = 0;
    this.sessions.close(session);
    expelled.add(session.client);
    disconnect(session.client, reason);
  }
}

function frameTiming(session: Session, timing: HostTiming | undefined): Timing | undefined {
  return timing && { now: timing.sNow, lastInput: lastInputOf(session.client) };
}
