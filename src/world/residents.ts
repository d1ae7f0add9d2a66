import { type Instance, pathReader } from "../server/colyseus/schema/instances.js";
import { failure, show } from "../server/model/report.js";
import { type MapGuard, WatchedMap } from "./host/maps.js";

/** An entity in this zone: one of its own, or a ghost. */
export class Resident {
  isPresent = true;
  /** For a ghost: the zone that is known to have owned it last. */
  owner = -1;
  /** For a ghost: what keeps it current. */
  source: { resident: Resident | undefined } | undefined = undefined;
  /** Its slot in the entity table, once it has been near a border. */
  slot = -1;

  constructor(
    /** Names this life of the entity in all zones. */
    readonly uid: string,
    readonly collection: number,
    readonly key: string,
    readonly instance: Instance,
    public isOwn: boolean,
    /** Counts its handoffs, so that the news of a former owner cannot overrule a later one's. */
    public term: number,
  ) {}
}

const SWEEP_FROM = 1024;

/** Knows who owns each entity of the filtered maps, and keeps the game from storing over a ghost. */
export class Residents {
  /** An entity has gone, or has another owner. */
  onChanged: (resident: Resident) => void = () => {};
  private readonly byUid = new Map<string, Resident>();
  private readonly byInstance = new WeakMap<object, Resident>();
  private readonly byKey: Map<string, Resident>[];
  private readonly owned: Map<string, Instance>[];
  private readonly maps: (WatchedMap | undefined)[] = [];
  private readonly readers: ((state: Instance) => unknown)[];
  /** Ghosts that have gone. One that returns gets its instance back, so that references to it hold again. */
  private readonly departed = new Map<string, WeakRef<Resident>>();
  private sweepAt = SWEEP_FROM;
  private born = 0;

  constructor(
    readonly paths: readonly string[],
    private readonly state: () => Instance,
    private readonly prefix: string,
  ) {
    this.byKey = paths.map(() => new Map());
    this.owned = paths.map(() => new Map());
    this.readers = paths.map(pathReader);
  }

  /** Catches up with a map or a state that the game has replaced. */
  bind(): void {
    for (let collection = 0; collection < this.paths.length; collection++) {
      const found = this.readers[collection](this.state());
      if (this.maps[collection]?.watches(found)) continue;
      const map = new WatchedMap(found, this.paths[collection], this.guardOf(collection), this.maps[collection]);
      this.maps[collection] = map;
      for (const resident of [...this.byKey[collection].values()]) {
        const stored = map.get(resident.key);
        if (stored === resident.instance) continue;
        if (resident.isOwn || stored) this.forget(resident);
        else map.set(resident.key, resident.instance);
      }
      for (const [key, instance] of map.entries())
        if (!this.at(collection, key)) this.register(collection, key, instance);
    }
  }

  isFiltered(collection: object): boolean {
    return this.maps.some((map) => map?.watches(collection));
  }

  ownedIn(path: string): ReadonlyMap<string, Instance> {
    const owned = this.owned[this.paths.indexOf(path)];
    if (!owned) throw failure(`zone.own() got ${show(path)}. Pass a filtered collection: ${this.paths.join(", ")}.`);
    this.bind();
    return owned;
  }

  /** Also for an entity that has gone. */
  of(instance: object): Resident | undefined {
    return this.byInstance.get(instance);
  }

  find(uid: string): Resident | undefined {
    return this.byUid.get(uid);
  }

  findDeparted(uid: string): Resident | undefined {
    return this.departed.get(uid)?.deref();
  }

  at(collection: number, key: string): Resident | undefined {
    return this.byKey[collection].get(key);
  }

  /** The entity that moves a client from zone to zone. */
  avatarOf(sessionId: string): Resident | undefined {
    for (const residents of this.byKey) if (residents.get(sessionId)?.isOwn) return residents.get(sessionId);
    return undefined;
  }

  /** For what another zone sends. Its key must be free. */
  add(resident: Resident): Resident {
    this.maps[resident.collection]?.set(resident.key, resident.instance);
    this.departed.delete(resident.uid);
    return this.remember(resident);
  }

  removeGhost(ghost: Resident): void {
    const { departed } = this;
    this.maps[ghost.collection]?.delete(ghost.key);
    this.forget(ghost);
    departed.set(ghost.uid, new WeakRef(ghost));
    if (departed.size < this.sweepAt) return;
    for (const [uid, reference] of departed) if (!reference.deref()) departed.delete(uid);
    this.sweepAt = SWEEP_FROM + 2 * departed.size;
  }

  setOwn(resident: Resident, isOwn: boolean): void {
    resident.isOwn = isOwn;
    this.cutSource(resident);
    if (isOwn) this.owned[resident.collection].set(resident.key, resident.instance);
    else this.owned[resident.collection].delete(resident.key);
    this.onChanged(resident);
  }

  cutSource(ghost: Resident): void {
    if (ghost.source) ghost.source.resident = undefined;
    ghost.source = undefined;
  }

  private guardOf(collection: number): MapGuard {
    const path = this.paths[collection];
    return {
      ownKeys: () => [...this.owned[collection].keys()],
      check: (key, instance) => {
        const isGhost = this.at(collection, key)?.isOwn === false;
        if (instance && this.of(instance)?.isOwn === false)
          throw failure(`a ghost cannot be stored in "${path}". Let its zone do that, with zone.send().`);
        if (isGhost && instance)
          throw failure(
            `the key "${key}" is used twice in "${path}": another zone has it. Make keys unique across the world.`,
          );
        if (isGhost) throw failure(`"${key}" in "${path}" is a ghost. Let its zone delete it, with zone.send().`);
      },
      note: (key, instance) => {
        const former = this.at(collection, key);
        if (former) this.forget(former);
        if (instance) this.register(collection, key, instance);
      },
    };
  }

  private register(collection: number, key: string, instance: Instance): void {
    this.remember(new Resident(this.prefix + (this.born++).toString(36), collection, key, instance, true, 0));
  }

  private remember(resident: Resident): Resident {
    const { uid, collection, key, instance } = resident;
    this.byUid.set(uid, resident);
    this.byInstance.set(instance, resident);
    this.byKey[collection].set(key, resident);
    if (resident.isOwn) this.owned[collection].set(key, instance);
    return resident;
  }

  private forget(resident: Resident): void {
    resident.isPresent = false;
    this.cutSource(resident);
    this.byUid.delete(resident.uid);
    this.byKey[resident.collection].delete(resident.key);
    this.owned[resident.collection].delete(resident.key);
    this.onChanged(resident);
  }
}
