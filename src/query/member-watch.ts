import { type Edge, type Entity, type Node, storedIn } from "../capture/nodes.js";
import type { HostTree as Tree } from "../host/instances.js";
import { elementsOf, itemsOf } from "../host/instances.js";
import { keyedLog } from "../host/logs.js";
import { Kind } from "../protocol/shapes.js";

export interface MemberListener {
  /** For an entity of the last capture. */
  setPresent(entity: Entity, isPresent: boolean): void;
  /** For an instance that has come since. */
  addNewcomer(instance: object, collection: number): number;
  removeNewcomer(id: number): void;
}

const NO_MEMBERS: ReadonlyMap<unknown, Entity> = new Map();

/** Follows how one filtered collection differs from its last capture. It only reads. */
export class MemberWatch {
  private readonly members: ReadonlyMap<unknown, Entity>;
  /** By map key, or else by instance: what is there now, wherever that is not the captured entity. */
  private readonly differences = new Map<unknown, { instance: object | undefined; id: number }>();
  /** For arrays and sets: the elements at the last look, and the places that each has gained since the capture. */
  private elements: readonly unknown[] | undefined = undefined;
  private readonly gains = new Map<unknown, number>();

  constructor(
    private readonly tree: Tree,
    private readonly kind: Kind,
    /** Undefined if it was no filtered collection at the last capture. */
    private readonly node: Node | undefined,
    private readonly collection: number,
    private readonly listener: MemberListener,
  ) {
    this.members = node?.contents?.members ?? NO_MEMBERS;
  }

  /** Without `isWhole`, a map's log tells which keys to look at. */
  update(isWhole: boolean): void {
    if (this.kind === Kind.Map) this.updateMap(isWhole);
    else
      this.updateList(
        this.kind === Kind.Array ? elementsOf(this.tree.ref).slice() : [...itemsOf(this.tree.ref).values()],
      );
  }

  /** For a collection that its path no longer leads to. */
  empty(): void {
    if (this.kind !== Kind.Map) this.updateList([]);
    else for (const key of [...this.members.keys(), ...this.differences.keys()]) this.set(key, undefined);
  }

  private updateMap(isWhole: boolean): void {
    const items = itemsOf(this.tree.ref) as ReadonlyMap<unknown, object>;
    const logged = isWhole ? undefined : keyedLog(this.tree, true).keys;
    for (const keys of logged ? [logged] : [this.members.keys(), items.keys()]) {
      for (const key of keys) if (!this.differences.has(key)) this.set(key, items.get(key));
    }
    // The log drops a key that came and went.
    for (const [key, { instance }] of this.differences) if (items.get(key) !== instance) this.set(key, items.get(key));
  }

  /** One pass that takes whatever does not match as removed, and the rest of the new list as added. */
  private updateList(elements: readonly unknown[]): void {
    const former =
      this.elements ?? (this.node ? storedIn(this.node).map((edge) => ((edge as Edge)?.tree as Tree)?.ref) : []);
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
    if (difference?.instance) listener.removeNewcomer(difference.id);
    const isAsCaptured = instance === member?.instance;
    if (member) listener.setPresent(member, isAsCaptured);
    if (isAsCaptured) differences.delete(identity);
    else differences.set(identity, { instance, id: instance ? listener.addNewcomer(instance, this.collection) : -1 });
  }
}
