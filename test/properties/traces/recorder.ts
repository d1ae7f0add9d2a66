import { fieldsOf, kindOf, sdk } from "../../support/schemas.js";

/** Listens to everything in a client's state, as a game would: each callback subscribes to what it brings. */
export class Recorder {
  #calls = [];
  /** An instance is named by its `tag`. A second instance with the same tag gets a prime. */
  #names = new Map();
  /** By instance or collection: the name of the entity that it is, or lies in. */
  #entities = new Map();
  #taken = new Set();
  #fresh = new Set();
  #$;

  constructor({ room, state }) {
    this.#$ = sdk.getStateCallbacks(room);
    this.#watch(state, undefined, "state");
  }

  /** The callbacks since the last call. `isFirst` marks those of a holder that came in the same frames. */
  take() {
    this.#fresh.clear();
    return this.#calls.splice(0);
  }

  #show(value) {
    return typeof value === "object" ? (this.#names.get(value) ?? "an unannounced instance") : JSON.stringify(value);
  }

  #note(holder, text, details) {
    const name = this.#names.get(holder);
    this.#calls.push({
      holder: name,
      entity: this.#entities.get(holder),
      isFirst: this.#fresh.has(holder),
      text: `${name}${text}`,
      ...details,
    });
  }

  #name(holder, wanted, parent) {
    if (typeof holder !== "object" || this.#names.has(holder)) return false;
    let name = wanted;
    while (this.#taken.has(name)) name += "'";
    this.#taken.add(name);
    this.#names.set(holder, name);
    this.#entities.set(holder, name.startsWith("unit") && holder.tag ? name : this.#entities.get(parent));
    this.#fresh.add(holder);
    return true;
  }

  #watch(instance, parent, wanted = instance?.tag) {
    if (!this.#name(instance, wanted, parent)) return;
    this.#$(instance).onChange(() => this.#note(instance, " changed", {}));
    for (const { name, type, index } of fieldsOf(instance)) {
      const onValue = (value, previous) => {
        if (kindOf(type) === "ref") this.#watch(value, instance);
        else if (kindOf(type) !== "primitive" && value === instance[name]) this.#watchItems(instance, name);
        this.#note(instance, `.${name}: ${this.#show(previous)} to ${this.#show(value)}`, {
          field: name,
          index,
          item: this.#show(value),
        });
      };
      this.#$(instance).listen(name, onValue, false);
    }
  }

  #watchItems(instance, field) {
    const collection = instance[field];
    if (!this.#name(collection, `${this.#names.get(instance)}.${field}`, instance)) return;
    const callbacks = this.#$(instance)[field];
    const noteAs = (verb) => (value, key) => {
      if (verb !== "remove") this.#watch(value, collection);
      this.#note(collection, ` ${verb} ${key}: ${this.#show(value)}`, { verb, key, item: this.#show(value) });
    };
    callbacks.onAdd(noteAs("add"), false);
    callbacks.onRemove(noteAs("remove"));
    callbacks.onChange(noteAs("change"));
  }
}

export function textsOf(calls) {
  return calls.map(({ text }) => text);
}
