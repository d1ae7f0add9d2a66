import type { ClientStats } from "./connection/client-connection.js";
import { type EventScope, Events } from "./connection/events.js";
import { type HostTiming, Patcher, type PhaseTimes } from "./connection/patcher.js";
import { Pipeline } from "./connection/pipeline.js";
import { ViewerRegistry } from "./connection/viewer-registry.js";
import { Meter } from "./frame/meter.js";
import { AngleWatch } from "./host/angles.js";
import { type HostObject, treeOf } from "./host/instances.js";
import { failure, Reporter, show } from "./host/report.js";
import { HostRoom, type InterestClient, isRoomClient } from "./host/room.js";
import { Inspection } from "./inspector/inspection.js";
import { type Question, ROOM_METHOD } from "./inspector/protocol.js";
import { withChanges } from "./options/changes.js";
import { checkPaths } from "./options/paths.js";
import { readOptions, type Settings } from "./options/settings.js";
import type { EntityAt, InterestOptions, OptionChanges, PathIn } from "./options/types.js";
import { NAME } from "./protocol/constants.js";
import { Hooks } from "./query/hooks.js";
import { type Group, GroupRegistry } from "./visibility/group.js";
import type { Viewer } from "./visibility/viewer.js";
import type { Point } from "./visibility/watchlist.js";

const DEFAULT_PATCH_MS = 50;

export interface InterestStats {
  /** Patches since the state was set. */
  patches: number;
  entities: number;
  phases: PhaseTimes;
  /** By session id. */
  clients: Record<string, ClientStats>;
  /** Bytes by class and field, over all clients, since they were first asked for. */
  fields?: Record<string, Record<string, number>>;
}

/** A Colyseus serializer that sends each client only what is near it. */
export class InterestSerializer<State = HostObject, Path extends PathIn<State> = PathIn<State>> {
  /** Clients pick their decoder by this. */
  readonly id: string;
  private readonly settings: Settings;
  private readonly reporter = new Reporter();
  private readonly events = new Events();
  private readonly inspection = new Inspection();
  private readonly registry: ViewerRegistry;
  private readonly groups = new GroupRegistry();
  private readonly hooks: Hooks | undefined;
  /** As the game gave them, with the changes of `configure`. */
  private options: object;
  /** Settings that wait for the patch under way to end. */
  private nextSettings: Settings | undefined;
  private isPatching = false;
  private room: HostRoom | undefined;
  private current: Patcher | undefined;
  private angles: AngleWatch | undefined;
  private cachedHandshake: Uint8Array | undefined;
  private hasClientsToResync = false;
  private refusal: unknown;

  constructor(options: InterestOptions<State, Path>) {
    this.settings = readOptions(options);
    this.id = this.settings.wire === "schema" ? "schema" : NAME;
    this.registry = new ViewerRegistry(this.settings);
    this.hooks = this.settings.hooks && new Hooks(this.settings.hooks, this.reporter);
    this.options = { ...options };
  }

  /** Colyseus' monitor shows a room's state size only if its serializer has this. */
  get state(): State | undefined {
    return this.current?.pipeline.world.state;
  }

  /** Installs the serializer, before or after the room's state is set. It stays when the state is replaced. */
  attach(room: object): this {
    if (this.room) throw failure("this serializer already belongs to a room. Create one for each room.");
    const host = new HostRoom(room);
    this.room = host;
    host.install(this);
    host.expose(ROOM_METHOD, (question?: Question) => this.inspection.answer(this.current, question));
    host.onLeave((sessionId) => {
      // A room may be disposed before its next patch, and schema 5 never frees a state that can reach a view.
      this.current?.connections.closeById(sessionId);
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
    if (this.settings.wire === "compact")
      host.onResync((client) => this.current?.connections.requestResync(client) ?? false);
    return this;
  }

  viewer(client: InterestClient): Viewer {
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
  viewersOf(entity: object): Viewer[] {
    if (!treeOf(entity)) throw failure(`viewersOf() got ${show(entity)}. Pass an entity of a filtered collection.`);
    return this.current?.pipeline.audience.of(entity, this.current.connections.list) ?? [];
  }

  /** Changes options from the next patch on. `undefined` restores an option's default. */
  configure(changes: OptionChanges<State, Path>): void {
    const options = withChanges(this.options, changes);
    const { collections, revision } = this.settings;
    const settings = { ...readOptions(options), collections, revision: revision + 1 };
    if (this.current) checkPaths(this.current.pipeline.world.classes.list, settings);
    this.options = options;
    this.nextSettings = settings;
    if (!this.isPatching) this.adoptSettings();
  }

  /** Sends a message to the clients in `scope`, after the next patch. It arrives at `room.onMessage(type)`. */
  emit(type: string | number, payload: unknown, scope: EventScope): void {
    this.events.add(this.current?.pipeline.world, type, payload, scope);
    this.warnIfUnused();
  }

  /** `{ fields: true }` starts counting bytes by class and field, which slows patches, and `false` stops it. */
  stats({ fields }: { fields?: boolean } = {}): InterestStats {
    const { pipeline, connections, times } = this.patcher;
    const { format, world } = pipeline;
    if (fields !== undefined) format.meter = fields ? (format.meter ?? new Meter()) : undefined;
    return {
      patches: world.tick,
      entities: world.table.count,
      phases: { ...times },
      clients: Object.fromEntries(connections.list.map(({ client, stats }) => [client.sessionId, { ...stats }])),
      ...(fields && { fields: format.meter?.bytesByClass() }),
    };
  }

  reset(state: State): void {
    const previous = this.current;
    if (previous && state === this.state) return;
    const isOtherClass = previous && (state as object)?.constructor !== (this.state as object).constructor;
    this.hasClientsToResync ||= !!previous?.connections.list.length;
    if (isOtherClass && this.hasClientsToResync) {
      throw failure("the new state is of another class, which connected clients cannot decode. Keep the root class.");
    }
    const pipeline = this.newPipeline(state, previous?.pipeline);
    pipeline.world.confineGrants();
    this.angles = new AngleWatch(state, this.settings.collections, this.reporter);
    this.current = new Patcher(pipeline, this.registry, this.events, this.hooks);
    this.cachedHandshake = undefined;
    previous?.retire();
    pipeline.start(previous?.pipeline);
  }

  handshake(): Uint8Array {
    this.cachedHandshake ??= this.patcher.pipeline.format.handshake();
    return this.cachedHandshake;
  }

  getFullState(client?: InterestClient, timing?: HostTiming): Uint8Array {
    this.notePatchRate();
    return client ? this.patcher.fullState(client, timing) : this.patcher.inspect();
  }

  applyPatches(clients: readonly InterestClient[], _state?: State, timing?: HostTiming): boolean {
    // Colyseus starts a room's patch timer before it sets the state, and leaves it running if that throws.
    if (this.refusal && !this.current && clients.length === 0) {
      this.reporter.once("a room did not start, because its state was refused.", this.refusal);
      return false;
    }
    this.registry.prune(clients, (sessionId) => this.room?.holdsSeat(sessionId) ?? false);
    this.notePatchRate();
    this.angles?.check();
    this.hasClientsToResync = false;
    this.isPatching = true;
    try {
      return this.inspection.watch(this.patcher, () => this.patcher.patch(clients, timing));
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
    this.current?.pipeline.describeAgain();
  }

  private newPipeline(state: State, previous: Pipeline | undefined): Pipeline {
    try {
      return new Pipeline(state, this.settings, this.reporter, previous);
    } catch (error) {
      this.refusal = error;
      throw error;
    }
  }

  /** A room often sets its rate after its state. */
  private notePatchRate(): void {
    this.patcher.pipeline.isPatchedByHand = this.room?.isPatchedByHand ?? false;
    this.patcher.pipeline.typeTable.patchMs = this.room?.patchMs ?? DEFAULT_PATCH_MS;
  }

  private warnIfUnused(): void {
    if (this.room || this.current) return;
    this.reporter.once(
      "this serializer has no room and no state, so it filters nothing. Call attach(this) in the room.",
    );
  }

  private get patcher(): Patcher {
    if (this.current) return this.current;
    throw failure("there is no state yet. Set the room's state, or call reset(state), first.");
  }
}
