import assert from "node:assert/strict";
import { fieldsOf, kindOf, sdk } from "../support/schemas.js";
import { reachable } from "./oracle.js";

/**
 * A copy of a client's state that is built from callbacks alone. Stock's array callbacks do not tell the order,
 * so of an array it keeps the values that they have brought.
 */
export class CallbackMirror {
  #copies = new WeakMap();
  /** By array: what has left it since the last check. */
  #removed = new WeakMap();
  #$;

  constructor(private room) {
    this.#$ = sdk.getStateCallbacks(room);
    this.#watch(room.state);
  }

  assertComplete() {
    for (const holder of reachable(this.room.state)) {
      const copy = this.#copies.get(holder);
      const same = (a, b) => a.length === b.length && a.every((value, index) => Object.is(value, b[index]));
      assert.ok(copy, "no callback announced an instance");
      if (copy instanceof Set) {
        const items = holder.toArray();
        assert.ok(
          items.every((item) => copy.has(item)),
          "callbacks missed an item of an array",
        );
        const lost = [...copy].filter((item) => typeof item === "object" && !items.includes(item));
        assert.ok(
          lost.every((item) => this.#removed.get(holder).has(item)),
          "callbacks missed a removal from an array",
        );
        this.#removed.get(holder).clear();
        for (const item of copy) if (!items.includes(item)) copy.delete(item);
      } else if (copy instanceof Map) {
        const entries = [...holder.entries()];
        assert.ok(
          same(
            entries.map(([key]) => copy.get(key)),
            entries.map(([, value]) => value),
          ),
          "callbacks missed an item",
        );
        assert.equal(copy.size, entries.length, "callbacks missed a removal");
      } else {
        // The decoder sees no change between the two zeros.
        for (const { name } of fieldsOf(holder))
          assert.ok(Object.is(copy[name], holder[name]) || holder[name] === copy[name], `callbacks missed ${name}`);
      }
    }
  }

  #watch(instance) {
    if (typeof instance !== "object" || this.#copies.has(instance)) return;
    const copy = {};
    this.#copies.set(instance, copy);
    for (const { name, type } of fieldsOf(instance)) {
      const onValue = (value) => {
        copy[name] = value;
        if (kindOf(type) === "ref") this.#watch(value);
        else if (value && value === instance[name] && kindOf(type) !== "primitive")
          this.#watchItems(instance, name, kindOf(type));
      };
      this.#$(instance).listen(name, onValue, false);
    }
  }

  #watchItems(instance, name, kind) {
    const copy = kind === "array" ? new Set() : new Map();
    const removed = new Set();
    const callbacks = this.#$(instance)[name];
    this.#copies.set(instance[name], copy);
    this.#removed.set(instance[name], removed);
    const store = (value, key) => (kind === "array" ? copy.add(value) : copy.set(key, value));
    callbacks.onAdd((value, key) => {
      store(value, key);
      this.#watch(value);
    }, false);
    callbacks.onRemove((value, key) => (kind === "array" ? removed.add(value) : copy.delete(key)));
    callbacks.onChange((value, key) => value !== undefined && store(value, key));
  }
}
