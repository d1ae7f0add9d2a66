import { collectionKindOf, elementsOf, instanceOf, itemsOf } from "../colyseus/schema/instances.js";
import { keyedLog } from "../colyseus/schema/logs.js";
import type { Tree } from "../model/handles.js";
import { type Edge, type Entity, type Node, storedIn } from "../model/nodes.js";

export interface MemberListener {
  /** For an instance that has come since the last capture. Returns its id. An entity's id is its slot. */
  add(instance: object, collection: number): number;
  setPresent(id: number, isPresent: boolean): void;
}

const EMPTY: ReadonlyMap<unknown, never> = new Map<unknown, never>();

/** Follows how one filtered collection differs from its last capture. It only reads. */
export class MemberWatch {
  /** A collection that no path leads to counts as empty. */
  isOnPath: boolean;
  private readonly members: ReadonlyMap<unknown, Entity>;
  /** By map key, or else by instance: what is there now, wherever that is not the captured entity. */
  private readonly differences = new Map<unknown, { instance: object | undefined; id: number }>();
  /** For arrays and sets: the elements at the last look, and the places that each has gained since the capture. */
  private elements: readonly unknown[] | undefined = undefined;
  private readonly gains = new Map<unknown, number>();

  constructor(
    private readonly tree: Tree,
    /** Undefined if it was no filtered collection at the last capture. */
    private readonly node: Node | undefined,
    private readonly collection: number,
    private readonly listener: MemberListener,
    private readonly touchedKeys: Map<object, Set<string>>,
  ) {
    this.members = node?.contents?.members ?? EMPTY;
    this.isOnPath = !!node;
  }

  update(isOnPath: boolean): void {
    const { tree } = this;
    const kind = collectionKindOf(instanceOf(tree));
    const items = (isOnPath && kind !== "array" ? itemsOf(instanceOf(tree)) : EMPTY) as ReadonlyMap<unknown, object>;
    if (kind === "map") this.updateMap(items, isOnPath && this.isOnPath);
    else this.updateList(isOnPath && kind === "array" ? elementsOf(instanceOf(tree)).slice() : [...items.values()]);
    this.isOnPath = isOnPath;
  }

  /** The host's log has no end from which to read on, so only the first look reads that. */
  private updateMap(items: ReadonlyMap<unknown, object>, staysOnPath: boolean): void {
    const map = instanceOf(this.tree);
    const touched = staysOnPath && this.touchedKeys.get(map);
    if (touched) for (const key of touched) this.set(key, items.get(key));
    else this.readLog(items, staysOnPath ? keyedLog(this.tree, true).keys : undefined);
    if (this.node) this.touchedKeys.set(map, new Set());
  }

  /** Without `logged`, any key may have changed. */
  private readLog(items: ReadonlyMap<unknown, object>, logged: readonly unknown[] | undefined): void {
    for (const keys of logged ? [logged] : [this.members.keys(), items.keys()]) {
      for (const key of keys) if (!this.differences.has(key)) this.set(key, items.get(key));
    }
    // The log drops a key that came and went.
    for (const [key, { instance }] of this.differences) if (items.get(key) !== instance) this.set(key, items.get(key));
  }

  /** One pass that takes whatever does not match as removed, and the rest of the new list as added. */
  private updateList(elements: readonly unknown[]): void {
    const former =
      this.elements ?? (this.node ? storedIn(this.node).map((edge) => edge && instanceOf((edge as Edge).tree)) : []);
    const changed: unknown[] = [];
    const count = (instance: unknown, change: number): void => {
      if (!instance) return;
      this.gains.set(instance, (this.gains.get(instance) ?? 0) + change);
      changed.push(instance);
    };
    let next = 0;
    for (let i = 0; i < former.length; i++) {
      if (next < elements.length && former[i] === elements[next]) next++;
      else count(former[i], -1);
    }
    for (; next < elements.length; next++) count(elements[next], 1);
    this.elements = elements;
    for (const instance of changed) {
      const places = (this.members.get(instance)?.places ?? 0) + (this.gains.get(instance) as number);
      this.set(instance, places > 0 ? (instance as object) : undefined);
    }
  }

  private set(identity: unknown, instance: object | undefined): void {
    const { differences, listener } = this;
    const member = this.members.get(identity);
    const difference = differences.get(identity);
    if (instance === (difference ?? member)?.instance) return;
    if (difference?.instance) listener.setPresent(difference.id, false);
    const isAsCaptured = instance === member?.instance;
    if (member) listener.setPresent(member.slot, isAsCaptured);
    if (isAsCaptured) differences.delete(identity);
    else differences.set(identity, { instance, id: instance ? listener.add(instance, this.collection) : -1 });
  }
}
