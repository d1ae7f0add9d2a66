/**
 * This folder owns all of a world's access to Colyseus' internals: instances, maps, the room's doors and the matchmaker.
 * It takes the host's objects, on any line. It gives snapshots, locks, seats and rooms.
 */

import { randomInt } from "node:crypto";
import { firstTwin } from "../../server/colyseus/entities/twins.js";
import { fieldsOf } from "../../server/colyseus/schema/classes.js";
import { copyOf } from "../../server/colyseus/schema/copies.js";
import { type HostObject, type Instance, treeOf } from "../../server/colyseus/schema/instances.js";
import type { Tree } from "../../server/model/handles.js";
import { type Branch, branchOf } from "../../server/model/nodes.js";
import type { Reporter } from "../../server/model/report.js";
import type { Seam } from "../../server/room/seam.js";
import type { Residents } from "../residents.js";
import { guardClasses, isLocked, setLocked, unlocked } from "./locks.js";

/** An instance or a collection, as plain data. */
export interface Snapshot {
  /** Its number within the entity. One that the entity holds twice has no contents the second time. */
  id: number;
  classId?: number;
  /** Names the instance in all zones, so that a ghost can tell a child that has changed from one that is new. */
  tag?: number;
  /** Fields by index, or items. */
  values?: unknown[];
  keys?: string[];
  /** Where the global state has it. Each zone uses its own, if it has one there. */
  path?: string[];
}

/** A reference to an entity is its uid. */
type Child = Snapshot | string | undefined;

interface Field {
  name: string;
  index: number;
  isPrivate: boolean;
  /** Undefined for a primitive. */
  kind: string | undefined;
  holdsInstances: boolean;
}

/** A reference to an entity that is not here yet, and how to set it once it is. */
export interface Gap {
  uid: string;
  mend(): void;
}

/** The progress of one snapshot into one entity. */
interface Filling {
  made: Instance[];
  used: Set<Instance>;
  gaps: Gap[];
}

const COLLECTIONS: Record<string, string> = {
  map: "MapSchema",
  array: "ArraySchema",
  set: "SetSchema",
  collection: "CollectionSchema",
  stream: "StreamSchema",
};

/** Tags stay small integers. A child that happens to get the tag of the one it replaces only reuses its instance. */
const TAGS = 1 << 30;

const fieldLists = new WeakMap<object, Field[]>();

function fieldsIn({ constructor: own }: Instance): Field[] {
  let fields = fieldLists.get(own);
  if (fields) return fields;
  fields = fieldsOf(own).flatMap(({ name, type, tag, deprecated }, index) => {
    const kind =
      typeof type === "function"
        ? "ref"
        : typeof type === "string" || type.quantized
          ? undefined
          : Object.keys(type)[0];
    const holdsInstances = kind === "ref" || (!!kind && typeof type[kind] === "function");
    return deprecated ? [] : { name, index, isPrivate: tag !== undefined, kind, holdsInstances };
  });
  fieldLists.set(own, fields);
  return fields;
}

function itemsIn(collection: HostObject): Instance[] {
  return Array.from(collection.$items?.values() ?? collection.items);
}

/** Each instance or collection directly below this one, with its field's name or its key. */
function childrenOf(instance: Instance): [string, Instance][] {
  const all: [unknown, Instance][] = instance.setDirty
    ? fieldsIn(instance).map(({ name, kind }) => [name, kind && instance[name]])
    : Array.from((instance.$items ?? instance.items).entries());
  return all.flatMap(([key, child]) => (treeOf(child) ? [[String(key), child] as [string, Instance]] : []));
}

/** The branches of the entities and of the global state that hold a branch, or are it. */
export function topsOf(branch: Branch): Branch[] {
  const branches = new Set([branch]);
  for (const { entity, edges } of branches) if (!entity) for (const { holder } of edges) branches.add(branchOf(holder));
  return [...branches].filter(({ entity, root }) => entity || !root.edge?.holder);
}

/** Copies entities from zone to zone. */
export class Snapshots {
  private classes: HostObject[] = [];
  private classIds = new Map<HostObject, number>();
  private readonly tags = new WeakMap<Instance, number>();
  private lastTag = randomInt(TAGS);
  /** Made at most once in a patch. */
  private globalPaths: Map<Instance, string[]> | undefined;

  constructor(
    private readonly seam: Seam,
    private readonly residents: Residents,
    private readonly reporter: Reporter,
  ) {}

  private get state(): Instance {
    return this.seam.world?.state;
  }

  /** Call once the room has its state. */
  start(): void {
    this.classIds = new Map((treeOf(this.state) as HostObject).root.types.schemas);
    for (const [own, id] of this.classIds) this.classes[id] = own;
    guardClasses(this.state, this.classIds.keys());
  }

  beginPatch(): void {
    this.globalPaths = undefined;
  }

  take(entity: Instance, withPrivate: boolean): Snapshot {
    const ids = new Map<Instance, number>();
    const child = (value: Instance, holder: Instance, index: number): Child => {
      if (!value) return undefined;
      const resident = this.residents.of(value);
      if (resident && (resident.isPresent || !resident.isOwn)) return resident.uid;
      if (resident && this.seam.refersTo(treeOf(holder) as Tree, index, treeOf(value) as Tree)) return undefined;
      return ids.has(value) ? { id: ids.get(value) as number } : { ...instance(value), path: this.globalPathOf(value) };
    };
    const instance = (holder: Instance): Snapshot => {
      const id = ids.size;
      const values: unknown[] = [];
      ids.set(holder, id);
      for (const { name, index, isPrivate, kind, holdsInstances } of fieldsIn(holder)) {
        const value = isPrivate && !withPrivate ? undefined : (holder[name] ?? undefined);
        if (!kind || !value) values[index] = value;
        else if (kind === "ref") values[index] = child(value, holder, index);
        else {
          const items = holdsInstances ? itemsIn(value).map((item) => child(item, value, -1)) : itemsIn(value);
          values[index] = { values: items, keys: kind === "map" ? Array.from(value.keys()) : undefined };
        }
      }
      return { id, classId: this.classIdOf(holder), tag: this.tagOf(holder), values };
    };
    return instance(entity);
  }

  /** A locked instance of the snapshot's class, to be filled. */
  create({ classId }: Snapshot): Instance {
    const instance = this.construct(this.classes[classId as number]);
    this.setLocked(instance, true);
    return instance;
  }

  /** Makes a locked entity equal to the snapshot. It writes only what differs, and keeps the instances that fit. */
  fill(entity: Instance, snapshot: Snapshot): Gap[] {
    const filling: Filling = { made: [], used: new Set(), gaps: [] };
    unlocked(() => this.fillInstance(entity, snapshot, filling));
    return filling.gaps;
  }

  /** For an entity and all that only it holds. */
  setLocked(entity: Instance, locks: boolean): void {
    const parts = new Set([entity]);
    for (const part of parts) {
      setLocked(part, locks);
      for (const [, child] of childrenOf(part)) {
        const resident = this.residents.of(child);
        if (resident && (resident.isPresent || !resident.isOwn)) continue;
        if (locks ? this.isOnlyIn(entity, child) : isLocked(child)) parts.add(child);
      }
    }
  }

  /** For an entity that has been locked. */
  clearPrivate(entity: Instance): void {
    const parts = new Set([entity]);
    unlocked(() => {
      for (const part of parts) {
        for (const { name, isPrivate } of part.setDirty ? fieldsIn(part) : []) if (isPrivate) part[name] = undefined;
        for (const [, child] of childrenOf(part)) if (this.isPart(child)) parts.add(child);
      }
    });
  }

  /** Whether it is a child of a ghost: no entity, and nothing that others hold. */
  isPart(instance: Instance): boolean {
    return isLocked(instance) && this.residents.of(instance)?.isOwn !== false;
  }

  /** A constructor that needs arguments is passed over, for the nearest one above it that does not. */
  private construct(own: HostObject, by = own): Instance {
    try {
      return Reflect.construct(by, [], own);
    } catch (cause) {
      if (!Object.getPrototypeOf(by).prototype) throw cause;
      this.reporter.onceByCause(
        `new ${by.name}() throws, so those from other zones lack what that constructor sets, apart from their synced fields. Give its parameters defaults.`,
        cause,
      );
      return this.construct(own, Object.getPrototypeOf(by));
    }
  }

  private tagOf(instance: Instance): number {
    if (!this.tags.has(instance)) {
      this.lastTag = (this.lastTag + 1) % TAGS;
      this.tags.set(instance, this.lastTag);
    }
    return this.tags.get(instance) as number;
  }

  private isOnlyIn(entity: Instance, part: Instance): boolean {
    for (let node = firstTwin(treeOf(part)); node; node = node.twin)
      if (node.isAlive && topsOf(branchOf(node)).some(({ root }) => root.instance !== entity)) return false;
    return true;
  }

  private classIdOf({ constructor: own }: Instance): number {
    let known = own;
    while (known && !this.classIds.has(known)) known = Object.getPrototypeOf(known);
    if (known !== own) {
      this.reporter.once(
        `other zones get a ${own.name} as a ${known?.name}, because Colyseus does not know its class. ` +
          "Give it a field or the @entity decorator, and import it before the world starts.",
      );
    }
    return this.classIds.get(known) as number;
  }

  private globalPathOf(instance: Instance): string[] | undefined {
    let node = firstTwin(treeOf(instance));
    while (node && !(node.isAlive && topsOf(branchOf(node)).some(({ entity }) => !entity))) node = node.twin;
    if (!node) return undefined;
    if (!this.globalPaths) {
      const paths = new Map<Instance, string[]>([[this.state, []]]);
      for (const [holder, path] of paths) {
        for (const [key, child] of childrenOf(holder))
          if (!paths.has(child) && !this.residents.isFiltered(child) && !this.residents.of(child))
            paths.set(child, [...path, key]);
      }
      this.globalPaths = paths;
    }
    return this.globalPaths.get(instance);
  }

  private globalAt(path: readonly string[]): Instance {
    let found = this.state;
    for (const key of path) {
      if (!found || found.setDirty) found = found?.[key];
      else found = found.$items ? (found.$items.get(key) ?? found.$items.get(Number(key))) : found.items[Number(key)];
    }
    return found;
  }

  private fillInstance(instance: Instance, { id, tag, values = [] }: Snapshot, filling: Filling): Instance {
    this.tags.set(instance, tag as number);
    filling.made[id] = instance;
    filling.used.add(instance);
    for (const field of fieldsIn(instance)) {
      const { name, index, kind } = field;
      const value = values[index];
      if (kind && value !== undefined) this.fillField(instance, field, value as Snapshot, filling);
      else if (!Object.is(instance[name] ?? undefined, value)) instance[name] = value;
    }
    return instance;
  }

  private fillField(holder: Instance, field: Field, data: Snapshot, filling: Filling): void {
    const { name, kind, holdsInstances } = field;
    const { keys, values = [] } = data;
    const resolve = (child: Child, present: Instance): Instance => {
      if (typeof child !== "string") return this.childFor(child, present, filling);
      const found = this.residents.find(child);
      const mend = (): void => {
        const isFree = kind === "ref" && !holder[name];
        // Once the game may write to the entity, only an empty field is safe to set.
        if (isLocked(holder) || isFree)
          unlocked(() => this.fillField(holder, field, data, { ...filling, used: new Set(), gaps: [] }));
      };
      if (!found) filling.gaps.push({ uid: child, mend });
      return found?.instance;
    };
    if (kind === "ref") {
      holder[name] = resolve(data, holder[name]);
      return;
    }
    if (!isLocked(holder[name])) {
      holder[name] = new (copyOf(holder.constructor)[COLLECTIONS[kind as string]])();
      setLocked(holder[name], true);
    }
    const collection = holder[name];
    const before = itemsIn(collection);
    const byTag =
      holdsInstances && !keys ? new Map(before.map((item) => [this.tags.get(item) ?? -1, item])) : undefined;
    const presentFor = (child: Snapshot | undefined, at: number): Instance =>
      keys ? collection.get(keys[at]) : (byTag?.get(child?.tag as number) ?? before[at]);
    const after = holdsInstances
      ? values.map((child, at) => resolve(child as Child, presentFor(child as Snapshot, at)))
      : values;
    if (keys) fillMap(collection, keys, after);
    else if (kind === "array")
      fillArray(
        collection,
        before,
        after.filter((item) => item !== undefined),
        holdsInstances,
      );
    else
      fillSet(
        collection,
        before,
        after.filter((item) => item !== undefined),
      );
  }

  private childFor(data: Snapshot | undefined, present: Instance, filling: Filling): Instance {
    if (!data) return undefined;
    if (!data.values) return filling.made[data.id];
    const own = this.classes[data.classId as number];
    const global = data.path && this.globalAt(data.path);
    if (global instanceof own) {
      filling.made[data.id] = global;
      return global;
    }
    // One without a tag is what its holder's constructor has made.
    const isSame = present?.constructor === own && (this.tags.get(present) ?? data.tag) === data.tag;
    const fits = isSame && this.isPart(present) && !filling.used.has(present);
    return this.fillInstance(fits ? present : this.create(data), data, filling);
  }
}

function fillMap(map: HostObject, keys: readonly string[], values: readonly unknown[]): void {
  const kept = new Set(keys.filter((_, at) => values[at] !== undefined));
  for (const key of Array.from<string>(map.keys())) if (!kept.has(key)) map.delete(key);
  keys.forEach((key, at) => {
    if (kept.has(key) && !Object.is(map.get(key), values[at])) map.set(key, values[at]);
  });
}

function fillArray(array: HostObject, before: unknown[], after: readonly unknown[], holdsInstances: boolean): void {
  const staying = holdsInstances && new Set(after);
  for (let at = before.length - 1; staying && at >= 0; at--) {
    if (staying.has(before[at])) continue;
    before.splice(at, 1);
    array.splice(at, 1);
  }
  let kept = 0;
  for (; kept < Math.min(before.length, after.length); kept++) {
    if (Object.is(before[kept], after[kept])) continue;
    if (holdsInstances) break;
    array[kept] = after[kept];
  }
  for (let length = before.length; length > kept; length--) array.pop();
  for (const item of after.slice(kept)) array.push(item);
}

/** A collection may hold a value several times. */
function fillSet(set: HostObject, before: readonly unknown[], after: readonly unknown[]): void {
  const missing = [...after];
  for (const item of before) {
    const at = missing.indexOf(item);
    if (at >= 0) missing.splice(at, 1);
    else (set.delete ?? set.remove).call(set, item);
  }
  for (const item of missing) set.add(item);
}
