import type { HostObject } from "./instances.js";
import type { LaneWrites } from "./writes.js";

/**
 * When the game changed the keys of one filtered map, on the clock of its writes. The host attaches and detaches an
 * entity at such times too, but hidden referrers have a say in that.
 */
export class KeyTimes {
  private readonly firsts = new Map<string, number>();
  private readonly lasts = new Map<string, number>();
  private clearedAt = 0;

  constructor(map: HostObject, writes: LaneWrites) {
    const { set, delete: remove, clear } = Object.getPrototypeOf(map);
    const note = (key: unknown): void => {
      const time = writes.now();
      const name = String(key);
      (this.firsts.has(name) ? this.lasts : this.firsts).set(name, time);
      if (writes.touched) writes.touchedKeys.get(map)?.add(name);
    };
    const methods = {
      set: (key: unknown, value: unknown): unknown => {
        if (map.get(key) !== value) note(key);
        return set.call(map, key, value);
      },
      delete: (key: unknown): unknown => {
        if (map.has(key)) note(key);
        return remove.call(map, key);
      },
      clear: (): void => {
        this.clearedAt ||= writes.now();
        writes.touchedKeys.delete(map);
        clear.call(map);
      },
    };
    for (const [name, value] of Object.entries(methods))
      Object.defineProperty(map, name, { value, configurable: true, writable: true });
  }

  /** When the key lost what it held at the last capture, or 0. */
  emptiedAt(key: string): number {
    const time = this.firsts.get(key) ?? this.clearedAt;
    return this.clearedAt > 0 ? Math.min(time, this.clearedAt) : time;
  }

  /** When it got what it holds now, or 0. */
  filledAt(key: string): number {
    return this.lasts.get(key) ?? this.firsts.get(key) ?? 0;
  }

  wasRefilled(key: string): boolean {
    return this.lasts.has(key);
  }

  reset(): void {
    if (this.firsts.size > 0) this.firsts.clear();
    if (this.lasts.size > 0) this.lasts.clear();
    this.clearedAt = 0;
  }
}
