import type { SdkObject } from "./sdk/classes.js";

/** Makes a frame's changes to the nodes, and takes them back if the frame turns out bad. */
export class Undo {
  /** A target, a key and a previous value for each change. */
  private log: SdkObject[] = [];

  /** Call before assigning. The assignment itself is quicker where only one kind of target passes. */
  note<Value>(list: Value[], index: number, previous: Value): void {
    this.log.push(list, index, previous);
  }

  /** For any other change. */
  add(revert: () => void): void {
    this.log.push(undefined, undefined, revert);
  }

  /** Undefined deletes. */
  put<Key, Value>(map: Map<Key, Value>, key: Key, value: Value | undefined): void {
    this.log.push(map, key, map.get(key));
    store(map, key, value);
  }

  commit(): void {
    if (this.log.length > 0) this.log = [];
  }

  rollBack(): void {
    const { log } = this;
    while (log.length > 0) {
      const [target, key, previous] = log.splice(-3);
      if (target instanceof Map) store(target, key, previous);
      else if (target) target[key] = previous;
      else previous();
    }
  }
}

function store<Key, Value>(map: Map<Key, Value>, key: Key, value: Value | undefined): void {
  if (value === undefined) map.delete(key);
  else map.set(key, value);
}
