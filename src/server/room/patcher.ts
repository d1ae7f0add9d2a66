/**
 * This folder owns the order of a patch's phases, and the recovery when one throws. It takes the room's clients, once
 * for each patch. It gives their frames to the sender, and then the hooks' calls to the game.
 */

import { Code } from "../../protocol/constants.js";
import { bufferedBytes, type InterestClient, JOINED, lastInputOf } from "../colyseus/room/room.js";
import type { World } from "../model/world.js";
import type { Hooks } from "../query/hooks.js";
import { isTiered } from "../schedule/tiers.js";
import { ViewerState } from "../viewers/viewer.js";
import type { Timing } from "../wire/format.js";
import type { Wire } from "../wire/frame/wire.js";
import { ClientPatcher } from "./client-patcher.js";
import { ClientConnection } from "./clients/client-connection.js";
import { Connections } from "./clients/connections.js";
import type { Events } from "./clients/events.js";
import { prefetch } from "./clients/locality.js";
import { Sender } from "./clients/sender.js";
import type { ViewerRegistry } from "./clients/viewer-registry.js";
import { deepenIfNeeded } from "./history.js";
import { PhaseClock } from "./phase-clock.js";
import type { Pipeline } from "./pipeline.js";

/** A client whose socket holds more than this gets nothing until it has drained. */
const MAX_BUFFERED_BYTES = 32 << 10;
const PREFETCHED_CLIENTS = 16;

export interface HostTiming {
  sNow: number;
}

/** Runs the phases of a patch for one pipeline. */
export class Patcher {
  readonly connections: Connections;
  readonly clock = new PhaseClock();
  private readonly clientPatcher: ClientPatcher;
  private readonly sender: Sender;
  /** These two tell how far a patch had got when it failed. The second is -1 while no events are being handed out. */
  private atWork: ClientConnection | undefined = undefined;
  private haveHeard = -1;

  constructor(
    readonly pipeline: Pipeline,
    registry: ViewerRegistry,
    private readonly events: Events,
    private readonly hooks: Hooks | undefined,
    private readonly onSealed: (world: World) => void,
  ) {
    this.connections = new Connections(pipeline, registry);
    this.clientPatcher = new ClientPatcher(pipeline, events, this.clock, !!hooks);
    this.sender = new Sender(pipeline, this.connections, this.clientPatcher.packets);
  }

  patch(clients: readonly InterestClient[], timing: HostTiming | undefined): boolean {
    const { clock } = this;
    clock.run("collect", () => this.collect(clients, timing));
    clock.run("index", () => this.index());
    clock.run("encode", () => this.serveClients(timing));
    const sentAny = clock.run("send", () => this.sender.sendAll());
    this.pipeline.totals.addPatch(clock.times);
    return sentAny;
  }

  /** For a client that joins between two patches. */
  fullState(client: InterestClient, timing: HostTiming | undefined): Uint8Array {
    const { connections, pipeline } = this;
    const missed = connections.resume(client);
    if (missed) {
      for (const frame of missed) client.raw(frame);
      // The room sends this in place of a full state.
      return Uint8Array.of(Code.Patch);
    }
    const connection = connections.open(client);
    if (timing) pipeline.capture.primitives.ignoresPrecision = true;
    this.captureEarly(connections.all.length === 1);
    connections.refreshGrants();
    this.writeFrameAlone(connection, timing);
    return this.sender.takeFrame(connection);
  }

  /** The whole public state, for tools that show its size. It is sent to nobody. */
  inspect(): Uint8Array {
    const { pipeline } = this;
    const client: InterestClient = { sessionId: "", state: JOINED, raw() {} };
    const viewer = new ViewerState(client, pipeline.settings);
    const wire = pipeline.spareWire(pipeline.settings.wire === "schema" ? "schema" : "compact");
    const connection = new ClientConnection(pipeline, client, wire, viewer, 0, undefined);
    wire.refresh(false);
    viewer.seeAll = true;
    viewer.bytesPerTick = Infinity;
    pipeline.out.tally = undefined;
    this.writeFrameAlone(connection, undefined);
    connection.release();
    return this.sender.takeBytes();
  }

  /** After a failure: the client whose frame was being made, if any. */
  takeClientAtWork(): InterestClient | undefined {
    const client = this.atWork?.client;
    this.atWork = undefined;
    return client;
  }

  /**
   * Ends this pipeline, and may be called again if it throws. Its events go to those who knew their subjects here, with
   * the next pipeline's first frames.
   */
  retire(hasSentAll: boolean): void {
    const { connections, events, pipeline } = this;
    const { list } = connections;
    if (this.haveHeard < 0 && list.length > 0) {
      this.haveHeard = 0;
      events.begin(pipeline.world, list);
    }
    while (this.haveHeard >= 0 && this.haveHeard < list.length) {
      const connection = list[this.haveHeard++];
      this.clientPatcher.hearWithoutFrame(connection, connection.view.focus.followed);
    }
    connections.dismissAll(hasSentAll);
    pipeline.capture.dispose();
  }

  private captureEarly(isAlone: boolean): void {
    const { pipeline } = this;
    pipeline.capture.read(!isAlone);
    if (isAlone) this.seal();
    pipeline.updateIndex();
    pipeline.forgetEncoded();
    // With nobody to tell of the changes, the newcomer can start from a finished patch.
    if (isAlone) pipeline.capture.release();
  }

  private writeFrameAlone(connection: ClientConnection, timing: HostTiming | undefined): void {
    this.atWork = connection;
    this.clientPatcher.begin();
    this.clientPatcher.serve(connection, frameTiming(connection, timing), false);
    this.atWork = undefined;
  }

  private collect(clients: readonly InterestClient[], timing: HostTiming | undefined): void {
    const { connections } = this;
    const { capture, settings } = this.pipeline;
    connections.takeAttendance(clients);
    deepenIfNeeded(capture.table, settings, connections.all);
    if (timing) capture.primitives.ignoresPrecision = true;
    capture.read(false);
    this.seal();
    connections.refreshGrants();
  }

  private seal(): void {
    this.pipeline.capture.seal();
    this.onSealed(this.pipeline.world);
  }

  private index(): void {
    const { index, settings } = this.pipeline;
    index.fit(settings.radius);
    this.pipeline.updateIndex();
    this.pipeline.sight.retainer?.roster.step();
    this.connections.arrange();
  }

  private serveClients(timing: HostTiming | undefined): void {
    const { clientPatcher, pipeline, sender } = this;
    const { world } = pipeline;
    const { list, suspended } = this.connections;
    pipeline.forgetEncoded();
    this.haveHeard = 0;
    this.events.begin(world, list);
    clientPatcher.begin();
    sender.begin();
    for (let i = 0; i < list.length; i++) {
      if (i % PREFETCHED_CLIENTS === 0) prefetch(list, i, Math.min(i + PREFETCHED_CLIENTS, list.length));
      const connection = list[i];
      if (i === 0 || connection.wire !== list[i - 1].wire) this.publishDeltas(connection.wire);
      this.atWork = connection;
      const isBackedUp = connection.refusedFrame !== undefined || bufferedBytes(connection.client) > MAX_BUFFERED_BYTES;
      connection.isHeldBack = isBackedUp && !connection.needsFullState;
      if (connection.isHeldBack) clientPatcher.holdBack(connection);
      else clientPatcher.serve(connection, frameTiming(connection, timing), true);
      this.haveHeard = i + 1;
      sender.noteWritten(i + 1);
    }
    this.atWork = undefined;
    for (const connection of suspended) clientPatcher.keepChanges(connection);
    this.haveHeard = -1;
    this.hooks?.observe(world, list, clientPatcher.turnover.items);
    pipeline.index.forgetDisturbances();
    pipeline.sight.retainer?.lastPlaces?.endPatch();
    pipeline.capture.endPatch();
  }

  private publishDeltas(wire: Wire): void {
    const { settings, datagrams, world } = this.pipeline;
    this.atWork = undefined;
    const hasReliableClients = !datagrams || this.connections.list.some((it) => it.wire === wire && !it.channel);
    if (!isTiered(settings) && hasReliableClients)
      wire.deltas.publish(world.announced, wire.watchers, wire.encoder.inlinesLanes);
  }
}

function frameTiming({ client }: ClientConnection, timing: HostTiming | undefined): Timing | undefined {
  return timing && { now: timing.sNow, lastInput: lastInputOf(client) };
}
