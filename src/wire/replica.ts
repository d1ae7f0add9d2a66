import { type Copy, type Item, type Key, Node, type Value } from "./graph.js";
import { matchInstances, matchPrimitives, sameValues } from "./match.js";
import { type Field, Kind } from "./shapes.js";

/** Writes changes in one wire format. Every node it is given already has a copy in the holder's replica. */
export interface Sink {
  field(copy: Copy, field: Field, value: Value, previous: Value): void;
  add(copy: Copy, key: Key, slot: number, value: Value): void;
  replace(copy: Copy, key: Key, slot: number, value: Value): void;
  remove(copy: Copy, slot: number): void;
  /** `sources` gives each item's index in `before`, or -1 if it is new. */
  list(copy: Copy, before: readonly Value[], after: readonly Value[], sources: Int32Array): void;
  /** Starts and ends the changes to one copy, even if there are none. */
  open(copy: Copy): void;
  close(copy: Copy): void;
}

/**
 * What one decoder holds, and the changes that bring it up to date.
 * The server keeps one per client. The client keeps one for the stock decoder behind it.
 */
export abstract class Replica {
  readonly copies = new Map<Node, Copy>();
  private readonly unfilled: Copy[] = [];
  private readonly overdue: Copy[] = [];
  private readonly orphans: Copy[] = [];
  /** While set, a comparison only removes references to copies that are gone. */
  private forgetting = false;

  constructor(protected readonly sink: Sink) {}

  abstract markDirty(copy: Copy): void;
  protected abstract newCopy(node: Node): Copy;

  /** Whether `copies` lists this node. */
  protected isListed(_node: Node): boolean {
    return true;
  }

  /** Called before a copy's contents or parents change. */
  protected touch(_copy: Copy): void {}

  protected wantedField(copy: Copy, field: Field): Value {
    return copy.node.values[field.rank];
  }

  protected wantedItem(_copy: Copy, value: Value): Value {
    return value;
  }

  protected wantedList(copy: Copy): Value[] {
    return copy.node.values;
  }

  find(node: Node): Copy | undefined {
    return this.copies.get(node);
  }

  copyOf(node: Node): Copy {
    return this.find(node) as Copy;
  }

  /** Brings a copy up to date, and with it every node that it newly holds. */
  sync(copy: Copy): void {
    const { unfilled, overdue } = this;
    for (let next: Copy | undefined = copy; next; next = overdue.pop()) {
      if (next !== copy && !next.dirty) continue;
      this.compare(next);
      if (unfilled.length === 0) continue;
      for (const child of unfilled) this.compare(child);
      unfilled.length = 0;
    }
  }

  /** Syncs parents first: a child that was just taken away must not reveal its latest values. */
  flush(dirty: Copy[]): void {
    if (dirty.length > 1) dirty.sort((a, b) => a.depth - b.depth || a.id - b.id || +a.anchored - +b.anchored);
    for (const copy of dirty) if (copy.dirty && this.isReachable(copy)) this.sync(copy);
  }

  /** Drops what nothing holds any more. This waits for the end of a frame, so that moved nodes keep their identity. */
  sweep(): void {
    const orphans = this.orphans;
    while (orphans.length > 0) {
      const suspects: Copy[] = [];
      for (let copy = orphans.pop(); copy; copy = orphans.pop()) {
        if (copy.anchored || this.copies.get(copy.node) !== copy) continue;
        if (copy.parents.length === 0) this.drop(copy);
        else suspects.push(copy);
      }
      // Reference counts never free a cycle, here or in the stock decoder, so cut it open.
      const cyclic = suspects.filter((copy) => !copy.gone && !this.isReachable(copy));
      if (cyclic.length > 0) this.forget(cyclic);
    }
  }

  protected create(node: Node): Copy {
    const copy = this.newCopy(node);
    copy.position = node.copies.push(copy) - 1;
    if (this.isListed(node)) this.copies.set(node, copy);
    return copy;
  }

  protected unregister(copy: Copy): void {
    const { copies } = copy.node;
    const last = copies.pop() as Copy;
    if (last !== copy) {
      copies[copy.position] = last;
      last.position = copy.position;
    }
    copy.gone = true;
    if (this.isListed(copy.node)) this.copies.delete(copy.node);
  }

  protected drop(copy: Copy): void {
    this.unregister(copy);
    for (const value of copy.values) this.release(copy, value);
    if (copy.items) for (const item of copy.items.values()) this.release(copy, item.value);
  }

  /** Clears every reference to these copies, and sends nothing else about their holders. */
  protected forget(copies: readonly Copy[]): void {
    let holders: Set<Copy> | undefined;
    for (const copy of copies) {
      copy.gone = true;
      for (const parent of copy.parents) {
        holders ??= new Set();
        holders.add(parent);
      }
    }
    if (!holders) return;
    this.forgetting = true;
    for (const holder of holders) this.compare(holder);
    this.forgetting = false;
  }

  private isReachable(copy: Copy): boolean {
    let ancestor: Copy | undefined = copy;
    for (let steps = 0; ancestor && steps < 8; steps++, ancestor = ancestor.parents[0]) {
      if (ancestor.anchored) return !ancestor.gone;
    }
    const seen = new Set([copy]);
    for (const current of seen) {
      if (current.anchored && !current.gone) return true;
      for (const parent of current.parents) seen.add(parent);
    }
    return false;
  }

  private compare(copy: Copy): void {
    const { node } = copy;
    this.touch(copy);
    this.sink.open(copy);
    if (node.shape.kind === Kind.Schema) this.compareFields(copy);
    else if (copy.items) this.compareItems(copy, copy.items);
    else this.compareList(copy);
    this.sink.close(copy);
    if (this.forgetting) return;
    copy.filled = true;
    copy.dirty = false;
    copy.revision = node.revision;
  }

  private compareFields(copy: Copy): void {
    for (const field of copy.node.shape.treeFields) {
      const held = copy.values[field.rank];
      const wanted = this.forgetting ? this.unlessGone(held) : this.wantedField(copy, field);
      if (Object.is(held, wanted)) continue;
      this.hold(copy, wanted);
      this.sink.field(copy, field, wanted, held);
      this.release(copy, held);
      copy.values[field.rank] = wanted;
    }
  }

  private compareItems(copy: Copy, held: Map<Key, Item>): void {
    const { node } = copy;
    const items = node.items as Map<Key, Value>;
    const changedKeys = copy.revision === node.revision - 1 && !this.forgetting ? node.changedKeys : undefined;
    const wantedAt = (key: Key): Value =>
      this.forgetting ? this.unlessGone(held.get(key)?.value) : this.wantedItem(copy, items.get(key));

    // Removals go first: a stock set ignores a value that it still holds.
    for (const key of changedKeys ?? held.keys()) {
      const item = held.get(key);
      if (!item) continue;
      const wanted = wantedAt(key);
      if (wanted !== undefined && (node.shape.kind === Kind.Map || Object.is(wanted, item.value))) continue;
      this.sink.remove(copy, item.slot);
      this.release(copy, item.value);
      held.delete(key);
    }
    if (this.forgetting) return;
    for (const key of changedKeys ?? items.keys()) {
      const item = held.get(key);
      const value = wantedAt(key);
      if (Object.is(item?.value, value)) continue;
      const slot = item ? item.slot : copy.nextSlot++;
      this.hold(copy, value);
      if (item) this.sink.replace(copy, key, slot, value);
      else this.sink.add(copy, key, slot, value);
      this.release(copy, item?.value);
      held.set(key, { slot, value });
    }
  }

  private compareList(copy: Copy): void {
    const before = copy.values;
    const after = this.forgetting ? before.filter((value) => this.unlessGone(value)) : this.wantedList(copy);
    if (before === after) return;
    copy.values = after;
    if (sameValues(before, after)) return;
    if (copy.node.shape.item?.kind !== Kind.Schema) {
      this.sink.list(copy, before, after, matchPrimitives(before, after));
      return;
    }
    const sources = matchInstances(before, after);
    const kept = new Uint8Array(before.length);
    sources.forEach((source, i) => {
      if (source < 0) this.hold(copy, after[i]);
      else kept[source] = 1;
    });
    this.sink.list(copy, before, after, sources);
    for (let i = 0; i < before.length; i++) if (!kept[i]) this.release(copy, before[i]);
  }

  private unlessGone(value: Value): Value {
    return value instanceof Node && this.copyOf(value).gone ? undefined : value;
  }

  private hold(parent: Copy, value: Value): void {
    if (!(value instanceof Node)) return;
    let child = this.find(value);
    if (child) {
      this.touch(child);
      if (!child.anchored) this.adopt(child, parent);
      else if (!child.announced) this.unfilled.push(child);
      child.announced ||= child.anchored;
    } else {
      child = this.create(value);
      child.owner = parent.owner;
      child.depth = parent.depth + 1;
      this.unfilled.push(child);
    }
    child.parents.push(parent);
  }

  /** A copy with a further holder follows no single entity's schedule, and its delayed changes are due now. */
  private adopt(child: Copy, parent: Copy): void {
    const owner = child.parents.length === 0 || child.owner === parent.owner ? parent.owner : undefined;
    const deeper = Math.max(0, parent.depth + 1 - child.depth);
    const subtree = new Set([child]);
    const visit = (value: Value): void => {
      const copy = value instanceof Node && this.find(value);
      if (copy && !copy.anchored) subtree.add(copy);
    };
    for (const copy of subtree) {
      copy.owner = copy.parents.length > 1 ? undefined : owner;
      copy.depth += deeper;
      copy.values.forEach(visit);
      if (copy.items) for (const item of copy.items.values()) visit(item.value);
    }
    for (const copy of Array.from(subtree).reverse()) if (copy.dirty) this.overdue.push(copy);
  }

  private release(parent: Copy, value: Value): void {
    const child = value instanceof Node && this.find(value);
    if (!child) return;
    this.touch(child);
    child.parents.splice(child.parents.lastIndexOf(parent), 1);
    this.orphans.push(child);
  }
}
