import type { InterestClient } from "../server/colyseus/room/room.js";
import type { HostObject } from "../server/colyseus/schema/instances.js";
import { failure, show } from "../server/model/report.js";
import type { EntityAt, PathIn } from "../server/options/types.js";
import type { InterestSerializer } from "../server/serializer.js";
import { type Bounds, checkKeys } from "./grid.js";
import { Runtime } from "./runtime.js";
import { claimZone } from "./start.js";

export interface ZoneOptions<Entity = HostObject, Packed = HostObject> {
  /** The server-only data that travels with an entity to its next zone. */
  pack?(entity: Entity): Packed;
  /** Called in the zone that has taken an entity over. A player's comes with its client, which has had no state yet. */
  onArrive?(entity: Entity, packed: Packed, client: (InterestClient & HostObject) | undefined): void;
}

/** Makes a room one zone of a world. */
export class Zone<State = HostObject, Path extends PathIn<State> = PathIn<State>, Packed = HostObject> {
  private readonly runtime: Runtime;

  constructor(
    room: object,
    interest: Pick<InterestSerializer<State, Path>, "viewer" | "emit" | "snap" | "near" | "configure">,
    options: ZoneOptions<EntityAt<State, Path>, Packed> = {},
  ) {
    checkKeys("Zone", options, ["pack", "onArrive"]);
    for (const [name, value] of Object.entries(options)) {
      if (value !== undefined && typeof value !== "function")
        throw failure(`Zone got ${name}: ${show(value)}. Pass a function.`);
    }
    this.runtime = claimZone((assignment) => new Runtime(room, interest, options, assignment));
  }

  get bounds(): Bounds {
    return this.runtime.grid.bounds;
  }

  /** The entities of a collection that this zone owns, by key. It follows the state. */
  own<Name extends Path>(collection: Name): ReadonlyMap<string, EntityAt<State, Name>> {
    return this.runtime.residents.ownedIn(collection) as ReadonlyMap<string, EntityAt<State, Name>>;
  }

  /** False for a ghost, and for what is not in the state. */
  owns(entity: object): boolean {
    const { residents } = this.runtime;
    residents.bind();
    const resident = residents.of(entity);
    return !!resident?.isOwn && resident.isPresent;
  }

  /** Handles what `send` sends, in the zone that owns the entity. */
  on<Payload = HostObject>(type: string, handler: (entity: EntityAt<State, Path>, payload: Payload) => void): void {
    this.runtime.calls.on(type, handler);
  }

  /**
   * Runs the handler once, in the entity's zone: at once if that is this one. Returns false if the entity is known to be
   * deleted, or if too much waits for its zone.
   */
  send(entity: object, type: string, payload?: unknown): boolean {
    return this.runtime.calls.send(entity, type, payload);
  }
}
