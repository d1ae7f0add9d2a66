/** A dev-mode reload takes the state through JSON, which turns each reference into a copy that all clients would get. */
import { Homes } from "./homes.js";
import {
  collectionKindOf,
  type HostObject,
  type HostTree,
  hostTreeOf,
  type Instance,
  itemsOf,
  schema,
} from "./instances.js";

/** Names and keys from the root down. An array's index counts from its end, since the host appends what it restores. */
type Path = (string | number)[];

/** What JSON loses of a state. */
export interface Outline {
  /** A place, and the home of what it refers to. That is null for a deleted entity. */
  references: [place: Path, home: Path | null][];
  ids: [place: Path, className: string, id: number][];
}

export interface OutlineSource {
  state: Instance;
  /** Those of the filtered collections. */
  paths: readonly string[];
  /** For a child that is no entity now. */
  isDeleted(holder: HostTree, index: number, child: HostTree): boolean;
  idOf(tree: HostTree): number | undefined;
}

/** Adds to what the room caches. The game's own hooks get only their own data, and a state that has been mended. */
export function onReload<Saved>(room: HostObject, save: () => Saved, restore: (saved: Saved) => void): void {
  const { onCacheRoom, onRestoreRoom } = room;
  room.onCacheRoom = (): object => ({ game: onCacheRoom?.call(room), colyseusInterest: save() });
  room.onRestoreRoom = (cached: HostObject): unknown => {
    const saved = cached?.colyseusInterest;
    if (saved) restore(saved);
    return onRestoreRoom?.call(room, saved ? cached.game : cached);
  };
}

export function outlineOf({ state, paths, isDeleted, idOf }: OutlineSource): Outline {
  const homes = new Homes(state, paths);
  const places = new Map<HostTree, Path>([[hostTreeOf(state), []]]);
  const references: [Path, HostTree][] = [];
  const ids: Outline["ids"] = [];
  for (const [holder, path] of places) {
    const isInstance = !holder.ref[schema.$childType];
    for (const [key, index, value] of contentsOf(holder)) {
      const child = hostTreeOf(value);
      if (!child) continue;
      const place = [...path, key];
      const owner = homes.ownerOf(child);
      const isAtHome = owner?.holder === holder && (!isInstance || owner?.index === index);
      if (places.has(child) || (owner ? !isAtHome : isDeleted(holder, index, child))) {
        references.push([place, child]);
        continue;
      }
      places.set(child, place);
      const id = idOf(child);
      if (id !== undefined) ids.push([place, child.ref.constructor.name, id]);
    }
  }
  return { references: references.map(([place, target]) => [place, places.get(target) ?? null]), ids };
}

/** Puts the references back, and takes out those that lead nowhere. Returns the ids of the restored instances. */
export function mend(state: Instance, { references, ids }: Outline): WeakMap<HostTree, number> {
  const find = (path: Path): Instance => path.reduce(childAt, state);
  const restored = new WeakMap<HostTree, number>();
  for (const [place, className, id] of ids) {
    const instance = find(place);
    if (hostTreeOf(instance) && instance.constructor.name === className) restored.set(hostTreeOf(instance), id);
  }
  // All are looked up first, since a removal shifts an array.
  const edits = references.map(([place, home]) => ({
    holder: find(place.slice(0, -1)),
    key: place[place.length - 1],
    target: home ? find(home) : undefined,
  }));
  for (const { holder, key, target } of edits) {
    if (!hostTreeOf(childAt(holder, key))) continue;
    if (typeof key === "number") {
      if (target) holder[holder.length + key] = target;
      else holder.splice(holder.length + key, 1);
    } else if (collectionKindOf(holder) !== "map") holder[key] = target;
    else if (target) holder.set(key, target);
    else holder.delete(key);
  }
  return restored;
}

/** The host restores no sets. */
function contentsOf({ ref }: HostTree): [key: string | number, index: number, value: unknown][] {
  if (!ref[schema.$childType]) {
    const metadata = ref.constructor[(Symbol as HostObject).metadata] ?? {};
    const indexes = Object.keys(metadata).map(Number).filter(Number.isInteger);
    return indexes.flatMap((at) => (metadata[at].deprecated ? [] : [[metadata[at].name, at, ref[metadata[at].name]]]));
  }
  const kind = collectionKindOf(ref);
  if (kind === "array") return Array.from(ref, (item, at) => [at - ref.length, at, item]);
  return kind === "map" ? Array.from(itemsOf(ref), ([key, item], at) => [String(key), at, item]) : [];
}

/** The code may have changed, so a path can lead anywhere. */
function childAt(holder: Instance, key: string | number): Instance {
  if (!hostTreeOf(holder)) return undefined;
  if (typeof key === "number") return holder[holder.length + key];
  return collectionKindOf(holder) === "map" ? holder.get(key) : holder[key];
}
