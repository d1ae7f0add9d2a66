/** Makes a ghost's instances throw on a write, before Colyseus has changed anything. */
import { fieldsOf } from "../../server/colyseus/schema/classes.js";
import { type HostObject, type Instance, schema } from "../../server/colyseus/schema/instances.js";
import { failure } from "../../server/model/report.js";

const { $changes, $track, $values } = schema;
/** The last two are what an array's proxy calls. */
const MUTATORS =
  "set add delete remove clear push pop shift unshift splice sort reverse shuffle move setAt $changeAt $deleteAt".split(
    " ",
  );

let isOpen = false;
const guards = new WeakSet<object>();
/** Shared by all instances, so that they keep sharing their hidden classes. */
const accessors = new WeakMap<object, PropertyDescriptor>();

function refuse(): never {
  throw failure(
    "a ghost is read-only, because another zone owns it. Check zone.owns(entity), or use zone.send(entity, type, payload).",
  );
}

function check(tree: HostObject): void {
  if (tree.interestLocked === true && !isOpen) refuse();
}

/** Lets `write` change ghosts. It must not call the game. */
export function unlocked<Result>(write: () => Result): Result {
  const wasOpen = isOpen;
  isOpen = true;
  try {
    return write();
  } finally {
    isOpen = wasOpen;
  }
}

/** A primitive's setter calls `$track`, or its tree's `delete`, before it stores the value. */
export function guardClasses(state: Instance, classes: Iterable<HostObject>): void {
  for (const schemaClass of classes) {
    const track = schemaClass[$track];
    if (guards.has(track)) continue;
    schemaClass[$track] = function (this: HostObject, tree: HostObject, index: number, operation: number): void {
      check(tree);
      track.call(this, tree, index, operation);
    };
    guards.add(schemaClass[$track]);
  }
  const trees = Object.getPrototypeOf(state[$changes]);
  const remove = trees.delete;
  if (guards.has(remove)) return;
  trees.delete = function (this: HostObject, ...args: unknown[]): unknown {
    check(this);
    return remove.apply(this, args);
  };
  guards.add(trees.delete);
}

const METHODS = MUTATORS.map((name): [string, PropertyDescriptor] => {
  function value(this: HostObject, ...args: unknown[]): unknown {
    check(this[$changes]);
    return Object.getPrototypeOf(this)[name].apply(this, args);
  }
  return [name, { value, configurable: true, writable: true }];
});

/** The setter of a child lets go of the former one first, so `$track` would come too late. */
function guardField(instance: Instance, name: string): void {
  let holder = instance;
  while (holder && !Object.hasOwn(holder, name)) holder = Object.getPrototypeOf(holder);
  const { get, set } = (holder && Object.getOwnPropertyDescriptor(holder, name)) ?? {};
  if (!set) return;
  if (!accessors.has(set)) {
    const guarded = function (this: Instance, value: unknown): void {
      check(this[$changes]);
      set.call(this, value);
    };
    accessors.set(set, { get, set: guarded, enumerable: holder === instance, configurable: true });
  }
  Object.defineProperty(instance, name, accessors.get(set) as PropertyDescriptor);
}

/** Loads what the setters of the first `count` instances read into the CPU's cache. The result means nothing. */
export function touch(instances: readonly Instance[], count: number): number {
  let sum = 0;
  for (let i = 0; i < count; i++) sum ^= +!instances[i]?.[$changes];
  for (let i = 0; i < count; i++) {
    const tree = instances[i]?.[$changes];
    sum ^= tree?.interestLocked ^ tree?.paused ^ tree?.interestPatch ^ tree?.interestSlot;
  }
  for (let i = 0; $values && i < count; i++) sum ^= +(instances[i]?.[$values][0] === 0);
  return sum;
}

export function isLocked(instance: Instance): boolean {
  return instance?.[$changes]?.interestLocked === true;
}

export function setLocked(instance: Instance, locks: boolean): void {
  const tree = instance[$changes];
  if (tree.interestLocked === undefined) {
    if (!locks) return;
    if (instance.setDirty) {
      for (const { name, type, deprecated } of fieldsOf(instance.constructor))
        if (typeof type !== "string" && !type.quantized && !deprecated) guardField(instance, name);
    } else {
      for (const [name, method] of METHODS)
        if (name in Object.getPrototypeOf(instance)) Object.defineProperty(instance, name, method);
    }
  }
  tree.interestLocked = locks;
}
