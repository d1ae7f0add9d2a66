/**
 * This folder owns the class that a room holds, and the package's entries. It takes the options, and Colyseus' calls
 * for a full state or a patch. It gives frames to the clients' sockets, and the API of viewers, groups, queries and
 * events.
 */

import { Inspection } from "../inspector/inspection.js";
import { type Question, ROOM_METHOD } from "../inspector/protocol.js";
import { NAME, SEAM } from "../protocol/constants.js";
import { HostRoom, type InterestClient, isRoomClient } from "./colyseus/room/room.js";
import { AngleWatch } from "./colyseus/schema/angles.js";
import { type HostObject, treeOf } from "./colyseus/schema/instances.js";
import { failure, Reporter, show } from "./model/report.js";
import { withChanges } from "./options/changes.js";
import { checkPaths } from "./options/paths.js";
import { readOptions, type Settings } from "./options/settings.js";
import type { EntityAt, InterestOptions, OptionChanges, PathIn } from "./options/types.js";
import { Hooks } from "./query/hooks.js";
import type { ClientStats } from "./room/clients/client-connection.js";
import { chooseWire } from "./room/clients/connections.js";
import { type EventScope, Events } from "./room/clients/events.js";
import { ViewerRegistry } from "./room/clients/viewer-registry.js";
import type { HostTiming, Patcher } from "./room/patcher.js";
import type { PhaseTimes } from "./room/phase-clock.js";
import { surviveReloads } from "./room/reload.js";
import { Seam } from "./room/seam.js";
import { Supervisor } from "./room/supervisor.js";
import type { RoomTotals } from "./room/totals.js";
import { type Group, GroupRegistry } from "./viewers/group.js";
import type { Viewer } from "./viewers/viewer.js";
import type { Point } from "./viewers/watchlist.js";
import { Meter } from "./wire/meter.js";

const DEFAULT_PATCH_MS = 50;

export interface InterestStats {
  /** Patches since the state was set. */
  patches: number;
  entities: number;
  phases: PhaseTimes;
  totals: RoomTotals;
  /** By session id. */
  clients: Record<string, ClientStats>;
  /** Bytes by class and field, over all clients, since they were first asked for. */
  fields?: Record<string, Record<string, number>>;
}

/** A Colyseus serializer that sends each client only what is near it. */
export class InterestSerializer<State = HostObject, Path extends PathIn<State> = PathIn<State>, Data = HostObject> {
  private readonly settings: Settings;
  private readonly reporter = new Reporter();
  private readonly events = new Events();
  private readonly inspection = new Inspection(() => this.seam.zone);
  private readonly registry: ViewerRegistry;
  private readonly groups = new GroupRegistry();
  private readonly hooks: Hooks | undefined;
  /** As the game gave them, with the changes of `configure`. */
  private options: object;
  /** Settings that wait for the patch under way to end. */
  private nextSettings: Settings | undefined;
  private isPatching = false;
  private room: HostRoom | undefined;
  private roomClock: HostObject;
  private readonly supervisor: Supervisor;
  private readonly seam: Seam;
  private angles: AngleWatch | undefined;
  private cachedHandshake: Uint8Array | undefined;

  constructor(options: InterestOptions<State, Path, Data>) {
    this.settings = readOptions(options);
    this.registry = new ViewerRegistry(this.settings);
    this.hooks = this.settings.hooks && new Hooks(this.settings.hooks, this.reporter);
    this.options = { ...options };
    this.supervisor = new Supervisor(this.settings, this.reporter, this.registry, this.events, this.hooks, (world) =>
      this.seam.listener?.onSealed(world),
    );
    this.seam = new Seam(this.settings, this.registry, () => this.current);
    Object.defineProperty(this, Symbol.for(SEAM), { value: this.seam });
  }

  /** Clients pick their decoder by this. In a room it is the stock one's, whose place `registerInterest` takes. */
  get id(): string {
    return this.room || this.settings.wire === "schema" ? "schema" : NAME;
  }

  /** Colyseus' monitor shows a room's state size only if its serializer has this. */
  get state(): State | undefined {
    return this.supervisor.state;
  }

  /** Installs the serializer, before or after the room's state is set. It stays when the state is replaced. */
  attach(room: object): this {
    if (this.room) throw failure("this serializer already belongs to a room. Create one for each room.");
    const host = new HostRoom(room);
    this.room = host;
    this.cachedHandshake = undefined;
    this.roomClock = (room as HostObject).clock;
    host.install(this);
    host.onDisposed(() => {
      this.inspection.close();
      this.supervisor.dispose();
    });
    surviveReloads(room, this.registry, () => this.current);
    host.expose(ROOM_METHOD, (question?: Question) => this.inspection.answer(this.current, question));
    host.holdMessagesFor(() => this.current?.connections.list);
    host.onLeave((sessionId) => {
      this.supervisor.attempt(() => this.current?.connections.closeById(sessionId));
      this.registry.forget(sessionId);
      this.hooks?.dismiss(sessionId);
      if (!this.isPatching) this.hooks?.call();
    });
    if (this.settings.packetBytes) {
      host.onAck((client, bytes, at) => {
        const connection = this.current?.connections.of(client);
        return connection?.channel?.acknowledge(bytes, at, connection.frames) ?? false;
      });
    }
    if (this.settings.wire !== "schema") {
      host.onConfirmation((client, confirmation) => chooseWire(client, confirmation, this.settings, this.reporter));
      host.onResync((client) => this.current?.connections.requestResync(client) ?? false);
    }
    return this;
  }

  viewer(client: InterestClient): Viewer<Data> {
    if (typeof client?.sessionId !== "string") {
      throw failure(`viewer() got ${show(client)}. Pass the client that onJoin or a message handler gives you.`);
    }
    if (isRoomClient(client)) this.warnIfUnused();
    return this.registry.seatOf(client).viewer;
  }

  /** The group of this name, which the first call creates. */
  group(name: string): Group {
    return this.groups.named(name);
  }

  /** The entities within `radius` of an entity or a point, nearest first, in the state as it is now. */
  near<Name extends Path = Path>(at: object | Point, radius: number, collection?: Name): EntityAt<State, Name>[] {
    return this.patcher.pipeline.neighbours.near(at, radius, collection) as EntityAt<State, Name>[];
  }

  /** The viewers that have an entity in view, as of the last patch. */
  viewersOf(entity: object): Viewer<Data>[] {
    if (!treeOf(entity)) throw failure(`viewersOf() got ${show(entity)}. Pass an entity of a filtered collection.`);
    return this.current?.pipeline.audience.of(entity, this.current.connections.list) ?? [];
  }

  /** Changes options from the next patch on. `undefined` restores an option's default. */
  configure(changes: OptionChanges<State, Path, Data>): void {
    const options = withChanges(this.options, changes);
    const { collections, firstRadius, revision } = this.settings;
    const settings = { ...readOptions(options), collections, firstRadius, revision: revision + 1 };
    if (this.current) checkPaths(this.current.pipeline.world.classes.list, settings);
    this.seam.listener?.onSettings(settings);
    this.options = options;
    this.nextSettings = settings;
    if (!this.isPatching) this.adoptSettings();
  }

  /** Sends a message to the clients in `scope`, after the next patch. It arrives at `room.onMessage(type)`. */
  emit(type: string | number, payload: unknown, scope: EventScope): void {
    this.events.add(this.current?.pipeline.world, type, payload, scope);
    this.seam.listener?.onEvent(type, payload, scope);
    this.warnIfUnused();
  }

  /** Says that the entity's move in this patch is a teleport, however short, so that `sample` does not glide there. */
  snap(entity: object): void {
    this.events.addSnap(this.current?.pipeline.world, entity);
    this.seam.listener?.onEvent(undefined, undefined, { at: entity });
  }

  /** `{ fields: true }` starts counting bytes by class and field, which slows patches, and `false` stops it. */
  stats({ fields }: { fields?: boolean } = {}): InterestStats {
    const { pipeline, connections, clock } = this.patcher;
    const { world } = pipeline;
    if (fields !== undefined) pipeline.meter = fields ? (pipeline.meter ?? new Meter()) : undefined;
    return {
      patches: world.tick,
      entities: world.table.count,
      phases: { ...clock.times },
      totals: pipeline.totals.copy(),
      clients: Object.fromEntries(connections.list.map(({ client, stats }) => [client.sessionId, { ...stats }])),
      ...(fields && { fields: pipeline.meter?.bytesByClass() }),
    };
  }

  reset(state: State): void {
    if (this.current && state === this.state) return;
    this.supervisor.replaceState(state);
    this.angles = new AngleWatch(state, this.settings.collections, this.reporter);
    this.cachedHandshake = undefined;
  }

  handshake(): Uint8Array {
    this.cachedHandshake ??= this.patcher.pipeline
      .spareWire(this.id === NAME ? "compact" : "schema")
      .encoder.handshake();
    return this.cachedHandshake;
  }

  getFullState(client?: InterestClient, timing?: HostTiming): Uint8Array {
    const write = (): Uint8Array => {
      this.noteTime(timing, false);
      if (client) this.inspection.greet(client);
      return client ? this.patcher.fullState(client, timing) : this.patcher.inspect();
    };
    // The SDK ignores an empty frame, and the next patch brings the full state.
    return this.supervisor.attempt(write) ?? new Uint8Array(0);
  }

  applyPatches(clients: readonly InterestClient[], _state?: State, timing?: HostTiming): boolean {
    // Colyseus starts a room's patch timer before it sets the state, and leaves it running if that throws.
    const { supervisor } = this;
    if (supervisor.refusal && !this.current && clients.length === 0) {
      this.reporter.once("a room did not start, because its state was refused.", supervisor.refusal);
      return false;
    }
    this.isPatching = true;
    try {
      return supervisor.patch(clients, (served) => {
        this.noteTime(timing, true);
        this.registry.prune(clients, (sessionId) => this.room?.holdsSeat(sessionId) ?? false);
        this.angles?.check();
        return this.inspection.watch(this.patcher, () => this.patcher.patch(served, timing));
      });
    } finally {
      this.isPatching = false;
      this.adoptSettings();
      this.hooks?.call();
    }
  }

  /** Every part of the room reads the one settings object, so it changes in place. */
  private adoptSettings(): void {
    if (!this.nextSettings) return;
    Object.assign(this.settings, this.nextSettings);
    this.nextSettings = undefined;
    this.current?.pipeline.adapt();
    for (const connection of this.current?.connections.list ?? []) connection.adapt();
  }

  /** A room often sets its rate after its state. */
  private noteTime(timing: HostTiming | undefined, isPatch: boolean): void {
    const { pipeline } = this.patcher;
    const patchMs = this.room?.patchMs ?? DEFAULT_PATCH_MS;
    pipeline.isPatchedByHand = this.room?.isPatchedByHand ?? false;
    pipeline.typeTable.patchMs = patchMs;
    pipeline.clock.read(this.roomClock, timing?.sNow, isPatch ? patchMs : 0);
  }

  private warnIfUnused(): void {
    if (this.room || this.current) return;
    this.reporter.once(
      "this serializer has no room and no state, so it filters nothing. Call attach(this) in the room.",
    );
  }

  private get current(): Patcher | undefined {
    return this.supervisor.current;
  }

  private get patcher(): Patcher {
    return this.supervisor.patcher;
  }
}
