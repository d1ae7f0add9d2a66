/** What the checks need of a class, worked out once: they ask for every instance, client and patch. */
import { fieldsOf, kindOf } from "../../support/schemas.js";

const byClass = new WeakMap();

export function describedFields(instance) {
  let fields = byClass.get(instance.constructor);
  if (!fields) {
    fields = fieldsOf(instance).map(({ name, index, type, tag }) => {
      const kind = kindOf(type);
      const itemType = kind === "primitive" || kind === "ref" ? undefined : type[kind];
      return { name, index, type, tag, kind, itemType };
    });
    byClass.set(instance.constructor, fields);
  }
  return fields;
}

export function itemsOf(collection) {
  return collection?.toArray?.() ?? Array.from(collection?.values() ?? []);
}

/** Every instance and collection that can be reached from a decoded state. */
export function reachable(state) {
  const instances = new Set([state]);
  const collections = new Set();
  for (const instance of instances) {
    for (const { name, kind, itemType } of describedFields(instance)) {
      const value = kind !== "primitive" && instance[name];
      if (!value) continue;
      (itemType ? collections : instances).add(value);
      if (typeof itemType === "function") for (const item of itemsOf(value)) if (item) instances.add(item);
    }
  }
  return { instances, collections };
}
