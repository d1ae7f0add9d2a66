import assert from "node:assert/strict";
import { fieldsOf, kindOf, sdk } from "../support/schemas.js";
import { reachable } from "./oracle.js";

/** A copy of a client's state that is built from callbacks alone. */
export class CallbackMirror {
  #copies = new WeakMap();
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
      if (Array.isArray(copy)) assert.ok(same(copy, holder.toArray()), "callbacks describe another array");
      else if (copy instanceof Map) {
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
    const copy = kind === "array" ? [] : new Map();
    const callbacks = this.#$(instance)[name];
    this.#copies.set(instance[name], copy);
    callbacks.onAdd((value, key) => {
      if (kind === "array") copy.splice(key, 0, value);
      else copy.set(key, value);
      this.#watch(value);
    }, false);
    callbacks.onRemove((_, key) => (kind === "array" ? copy.splice(key, 1) : copy.delete(key)));
    callbacks.onChange((value, key) => {
      if (value === undefined) return;
      if (kind === "array") copy[key] = value;
      else copy.set(key, value);
    });
  }
}
