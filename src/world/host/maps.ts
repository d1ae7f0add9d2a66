import { collectionKindOf, type HostObject, type Instance } from "../../server/colyseus/schema/instances.js";
import { failure } from "../../server/model/report.js";

/** Hears of the game's changes to a map. A deletion has no instance. */
export interface MapGuard {
  ownKeys(): string[];
  /** Throws to refuse the change. */
  check(key: string, instance: Instance): void;
  note(key: string, instance: Instance): void;
}

/** A filtered map. Its own `set` and `delete` go past the guard. */
export class WatchedMap {
  readonly set: (key: string, instance: Instance) => void;
  readonly delete: (key: string) => boolean;
  private readonly guarded: Record<"set" | "delete" | "clear", unknown>;

  constructor(
    private readonly map: HostObject,
    path: string,
    guard: MapGuard,
    former: WatchedMap | undefined,
  ) {
    if (typeof map !== "object" || !map || collectionKindOf(map) !== "map")
      throw failure(
        `a world needs "${path}" to be a MapSchema that exists once onCreate has run. It refuses other collections.`,
      );
    if (former && former.map !== map) former.release();
    this.set = map.set.bind(map);
    this.delete = map.delete.bind(map);
    const remove = (given: unknown): boolean => {
      const key = String(given);
      guard.check(key, undefined);
      const hadKey = this.delete(key);
      guard.note(key, undefined);
      return hadKey;
    };
    this.guarded = {
      set: (given: unknown, instance: Instance): unknown => {
        const key = String(given);
        if (instance && map.get(key) === instance) return map;
        if (instance) guard.check(key, instance);
        this.set(key, instance);
        guard.note(key, instance);
        return map;
      },
      delete: remove,
      clear: (): void => guard.ownKeys().forEach(remove),
    };
    for (const [name, value] of Object.entries(this.guarded))
      Object.defineProperty(map, name, { value, configurable: true, writable: true });
  }

  /** The serializer puts its own methods on the map whenever it reads the state afresh. */
  watches(map: unknown): boolean {
    return map === this.map && this.map.set === this.guarded.set;
  }

  get(key: string): Instance {
    return this.map.get(key);
  }

  entries(): Iterable<[string, Instance]> {
    return this.map.entries();
  }

  private release(): void {
    for (const name of Object.keys(this.guarded)) delete this.map[name];
  }
}
