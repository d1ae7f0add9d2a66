/**
 * This folder owns the clients of a room: their connections, viewers, events and sockets. It takes Colyseus' list of
 * clients, and the frames that were written. It gives a `ClientConnection` for each, and the answers of `explain`.
 */

import { RESYNC_PATCHES, WIRE_VERSION } from "../../../protocol/constants.js";
import { type Confirmation, disconnect, type InterestClient, JOINED, versionNotice } from "../../colyseus/room/room.js";
import { drainView, liveView, viewIdOf } from "../../colyseus/views/views.js";
import type { Reporter } from "../../model/report.js";
import type { Settings } from "../../options/settings.js";
import { instancesInView } from "../../query/in-view.js";
import type { Pipeline } from "../pipeline.js";
import { ClientConnection, type ResumeState } from "./client-connection.js";
import { explain, sees } from "./explain.js";
import { pack } from "./locality.js";
import type { ViewerRegistry } from "./viewer-registry.js";

const ARRANGE_PATCHES = 64;
/** By then, the views of the first clients are full. */
const FIRST_ARRANGED = 10;
/** A suspended connection costs a look at its known list in each patch. */
const MAX_SUSPENDED_MS = 60_000;

/** A disconnected client stays in the room's list until its socket has closed. */
const expelled = new WeakSet<InterestClient>();

export function expel(client: InterestClient, reason: string, reporter: Reporter): void {
  reporter.once(`a client was disconnected, because ${reason}.`);
  expelled.add(client);
  disconnect(client, reason);
}

/** Those that joined without a decoder of this wire version. */
const stockClients = new WeakSet<InterestClient>();

/** For those that have reconnected with their state, until they are served: the last frame that each has read. */
const lastFrames = new WeakMap<InterestClient, number>();

/** Call when a client confirms its join. Returns false if it is refused. */
export function chooseWire(
  client: InterestClient,
  { version, lastFrame }: Confirmation,
  { wire }: Settings,
  reporter: Reporter,
): boolean {
  if (version === WIRE_VERSION) {
    if (lastFrame > 0) lastFrames.set(client, lastFrame);
    return true;
  }
  if (wire === "compact") {
    // A reason has room for 123 bytes.
    expel(
      client,
      'the room has wire: "compact". Call registerInterest() in the client, with the same release as the server',
      reporter,
    );
    return false;
  }
  stockClients.add(client);
  if (version !== undefined) client.raw(versionNotice());
  return true;
}

/** The connected clients of one pipeline. */
export class Connections {
  list: ClientConnection[] = [];
  /** Those of absent clients that may still resume. They are held back, and are in no other list but `byId`. */
  readonly suspended = new Set<ClientConnection>();
  private readonly byClient = new Map<InterestClient, ClientConnection>();
  private readonly byId = new Map<string, ClientConnection>();
  /** The connections in the order of the room's list at the last patch, which spares most clients a lookup. */
  private readonly roll: (ClientConnection | undefined)[] = [];

  private hasHadViews = false;
  private opened = 0;

  constructor(
    private readonly pipeline: Pipeline,
    private readonly registry: ViewerRegistry,
  ) {}

  get all(): readonly ClientConnection[] {
    return this.suspended.size > 0 ? [...this.list, ...this.suspended] : this.list;
  }

  of(client: InterestClient): ClientConnection | undefined {
    return this.byClient.get(client);
  }

  open(client: InterestClient): ClientConnection {
    const { pipeline, registry } = this;
    this.closeById(client.sessionId);
    const seat = registry.seatOf(client);
    const wire = pipeline.wireFor(
      pipeline.settings.wire === "schema" || stockClients.has(client) ? "schema" : "compact",
    );
    const connection = new ClientConnection(pipeline, client, wire, seat.viewer, this.opened++, seat.former);
    seat.former = undefined;
    this.attach(connection);
    return connection;
  }

  /** Goes on with the session's last connection, if the client holds what that has sent. Returns the frames that it lacks. */
  resume(client: InterestClient): Uint8Array[] | undefined {
    const connection = this.byId.get(client.sessionId);
    const lastFrame = lastFrames.get(client);
    lastFrames.delete(client);
    if (!connection?.sent || !lastFrame || connection.viewer.hasLeft) return undefined;
    this.suspend(connection);
    const missed = connection.resume(client, lastFrame);
    if (missed) this.attach(connection);
    return missed;
  }

  private attach(connection: ClientConnection): void {
    const { pipeline } = this;
    const { client, viewer, view, wire } = connection;
    viewer.client = client;
    viewer.connection = {
      sees: (entity) => sees(pipeline, view, entity),
      known: () => instancesInView(pipeline.world.table, view),
      explain: (entity) => explain(pipeline, view, entity),
    };
    this.registry.arrive(client.sessionId);
    // Each wire's clients are served in a row, so that its pieces stay in the CPU's cache. That gains 1.05x to 1.15x.
    const last = this.list.findLastIndex((other) => other.wire === wire);
    this.list = this.list.toSpliced(last < 0 ? this.list.length : last + 1, 0, connection);
    this.suspended.delete(connection);
    this.byClient.set(client, connection);
    this.byId.set(client.sessionId, connection);
    pipeline.audience.invalidate();
  }

  private detach(connection: ClientConnection): void {
    connection.viewer.connection = undefined;
    this.list = this.list.filter((other) => other !== connection);
    this.roll.length = 0;
    this.pipeline.audience.invalidate();
    this.byClient.delete(connection.client);
  }

  private suspend(connection: ClientConnection): void {
    this.detach(connection);
    connection.noteAbsence();
    this.suspended.add(connection);
  }

  closeById(sessionId: string): void {
    const connection = this.byId.get(sessionId);
    if (connection) this.close(connection);
  }

  /** What an expelled client knew is let go at once, because its size may be the reason. */
  close(connection: ClientConnection, isExpelled = false): void {
    if (this.byId.get(connection.client.sessionId) !== connection) return;
    const former = this.dismiss(connection, !isExpelled);
    if (isExpelled) former.known = [];
    connection.release();
  }

  /** For a pipeline that ends. Call it again if it throws. */
  dismissAll(haveAllFrames: boolean): void {
    for (const connection of this.all) this.dismiss(connection, haveAllFrames);
  }

  /** Without `hasAllFrames`, nothing is assumed about what its client holds. */
  private dismiss(connection: ClientConnection, hasAllFrames: boolean): ResumeState {
    const former = connection.handOver();
    if (!hasAllFrames || connection.refusedFrame) former.leftovers.delete(connection.client);
    this.registry.depart(connection.viewer, former);
    this.detach(connection);
    this.suspended.delete(connection);
    this.byId.delete(connection.client.sessionId);
    return former;
  }

  /** Returns false for a client that asks while its last request is still waiting, or that has the stock wire. */
  requestResync(client: InterestClient): boolean {
    const connection = this.of(client);
    if (!connection || connection.wantsResync || connection.wire.ids) return false;
    connection.wantsResync = true;
    return true;
  }

  /** Closes or suspends the connections of absent clients, and opens one for each joined client that lacks one or has asked. */
  takeAttendance(clients: readonly InterestClient[]): void {
    const { tick } = this.pipeline.world;
    const { roll } = this;
    let present = 0;
    for (let i = 0; i < clients.length; i++) {
      const client = clients[i];
      if (client.state !== JOINED) continue;
      let connection = roll[i]?.client === client ? roll[i] : this.of(client);
      if (!connection) {
        if (expelled.has(client) || this.isSuperseded(client, clients)) continue;
        connection = this.open(client);
      } else if (connection.wantsResync && tick >= connection.resyncsFrom && !connection.isHeldBack) {
        connection = this.open(client);
        connection.resyncsFrom = tick + RESYNC_PATCHES;
        this.pipeline.totals.resyncs++;
      }
      while (roll.length < i) roll.push(undefined);
      if (roll[i] !== connection) roll[i] = connection;
      connection.seenAt = tick;
      present++;
    }
    if (present < this.list.length) this.noteAbsentees(tick);
    const oldest = tick - MAX_SUSPENDED_MS / this.pipeline.typeTable.patchMs;
    for (const connection of this.suspended) if (connection.seenAt < oldest) this.close(connection);
  }

  private noteAbsentees(tick: number): void {
    for (const connection of this.list) {
      if (connection.seenAt === tick) continue;
      // A suspension is timed from here, also for one that no patch has seen.
      connection.seenAt = tick;
      if (connection.sent) this.suspend(connection);
      else this.close(connection);
    }
  }

  /** Notes whose grants changed. Clients may share a StateView, so each is drained once. */
  refreshGrants(): void {
    const { tracker, reporter, tick } = this.pipeline.world;
    const { list } = this;
    let changed: Set<object | undefined> | undefined;

    for (let i = 0; i < list.length; i++) {
      const { view } = list[i].client;
      if (view) this.hasHadViews = true;
      if (view && drainView(view, tracker.root, reporter)) changed = (changed ?? new Set()).add(view);
    }

    for (let i = 0; this.hasHadViews && i < list.length; i++) {
      const connection = list[i];
      const { view, replica } = connection;
      const grants = liveView(connection.client.view);
      if (grants === view.grants && viewIdOf(grants) === connection.grantsId && !changed?.has(grants)) continue;
      view.grants = grants;
      connection.grantsId = viewIdOf(grants);
      replica.markAllDirty(tick);
    }
  }

  /** Now and then, puts the clients' data in the order that is quickest to go through. */
  arrange(): void {
    if (this.pipeline.world.tick % ARRANGE_PATCHES === FIRST_ARRANGED) pack(this.list);
  }

  /** Whether a newer connection has taken this client's place. */
  private isSuperseded(client: InterestClient, clients: readonly InterestClient[]): boolean {
    const current = this.byId.get(client.sessionId);
    return !!current && clients.includes(current.client);
  }
}
