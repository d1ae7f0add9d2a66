import assert from "node:assert/strict";
import { sdk } from "../../support/schemas.js";
import { describedFields, reachable } from "./fields.js";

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

  assertComplete({ instances, collections } = reachable(this.room.state)) {
    for (const instance of instances) {
      const copy = this.#copyOf(instance);
      for (const { name, index } of describedFields(instance)) {
        const value = instance[name];
        // The decoder sees no change between the two zeros.
        if (copy[index] !== value && !Object.is(copy[index], value)) assert.fail(`callbacks missed ${name}`);
      }
    }
    for (const collection of collections) {
      const copy = this.#copyOf(collection);
      if (copy instanceof Set) this.#assertSameValues(collection, copy);
      else this.#assertSameEntries(collection, copy);
    }
  }

  #copyOf(holder) {
    return this.#copies.get(holder) ?? assert.fail("no callback announced an instance");
  }

  #assertSameValues(array, copy) {
    const items = new Set(array.toArray());
    const removed = this.#removed.get(array);
    for (const item of items) assert.ok(copy.has(item), "callbacks missed an item of an array");
    for (const item of copy) {
      if (items.has(item)) continue;
      assert.ok(typeof item !== "object" || removed.has(item), "callbacks missed a removal from an array");
      copy.delete(item);
    }
    if (removed.size > 0) removed.clear();
  }

  #assertSameEntries(collection, copy) {
    let size = 0;
    for (const [key, value] of collection.entries()) {
      assert.ok(Object.is(copy.get(key), value), "callbacks missed an item");
      size++;
    }
    assert.equal(copy.size, size, "callbacks missed a removal");
  }

  #watch(instance) {
    if (typeof instance !== "object" || this.#copies.has(instance)) return;
    const copy = [];
    const callbacks = this.#$(instance);
    this.#copies.set(instance, copy);
    for (const field of describedFields(instance)) callbacks.listen(field.name, this.#listener(instance, field), false);
  }

  #listener(instance, { name, index, kind }) {
    const copy = this.#copies.get(instance);
    return (value) => {
      copy[index] = value;
      if (kind === "ref") this.#watch(value);
      else if (value && kind !== "primitive" && value === instance[name]) this.#watchItems(instance, name, kind);
    };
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
