/** Up to this many keys are found by looking at each. */
const MAX_UNINDEXED = 8;

/** A map that is read by position, in the order of its additions. Most have one entry, and then it is one object. */
export class ListMap<K, V> {
  size = 0;
  private firstKey: K | undefined = undefined;
  private firstValue: V | undefined = undefined;
  /** The further keys and values, in turns. */
  private rest: unknown[] | undefined = undefined;
  private positions: Map<K, number> | undefined = undefined;

  keyAt(position: number): K {
    return (position === 0 ? this.firstKey : (this.rest as unknown[])[2 * position - 2]) as K;
  }

  valueAt(position: number): V {
    return (position === 0 ? this.firstValue : (this.rest as unknown[])[2 * position - 1]) as V;
  }

  has(key: K): boolean {
    return this.positionOf(key) >= 0;
  }

  get(key: K): V | undefined {
    const position = this.positionOf(key);
    return position < 0 ? undefined : this.valueAt(position);
  }

  set(key: K, value: V): void {
    const position = this.positionOf(key);
    if (position < 0) this.add(key, value);
    else if (position === 0) this.firstValue = value;
    else (this.rest as unknown[])[2 * position - 1] = value;
  }

  /** For a key that it lacks. */
  add(key: K, value: V): void {
    const position = this.size++;
    if (position === 0) {
      this.firstKey = key;
      this.firstValue = value;
    } else if (this.rest) this.rest.push(key, value);
    else this.rest = [key, value];
    if (this.positions) this.positions.set(key, position);
    else if (position === MAX_UNINDEXED) this.positions = new Map(this.entries().map(([known], at) => [known, at]));
  }

  /** A copy, for code that is seldom run. */
  entries(): [K, V][] {
    const entries: [K, V][] = [];
    for (let at = 0; at < this.size; at++) entries.push([this.keyAt(at), this.valueAt(at)]);
    return entries;
  }

  retain(isKept: (key: K, value: V) => boolean): void {
    const entries = this.entries();
    this.size = 0;
    this.firstKey = this.firstValue = this.rest = this.positions = undefined;
    for (const [key, value] of entries) if (isKept(key, value)) this.add(key, value);
  }

  private positionOf(key: K): number {
    if (this.positions) return this.positions.get(key) ?? -1;
    for (let position = 0; position < this.size; position++) if (this.keyAt(position) === key) return position;
    return -1;
  }
}
