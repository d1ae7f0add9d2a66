/** Follows one collection through a patch, to tell when it loses an item that it has only just gained. */
export class Gains {
  #places;

  constructor(collection) {
    this.before = [...collection.values()];
    this.#places = [...collection.entries()].map(([key, value]) => ({ key, value, isNew: false }));
  }

  /** Call before the collection's own method. */
  undoes(method, values) {
    const before = this.#places.filter(({ isNew }) => isNew);
    this.#apply(method, values);
    return before.some((place) => !this.#places.includes(place));
  }

  #apply(method, [first, second, third]) {
    const places = this.#places;
    const gained = (value, key) => ({ key, value, isNew: true });
    const without = (isGone) => places.filter((place) => !isGone(place));
    if (method === "clear") this.#places = [];
    else if (method === "set") this.#places = [...without(({ key }) => key === first), gained(second, first)];
    else if (method === "delete") this.#places = without(({ key, value }) => key === first || value === first);
    else if (method === "add") places.push(gained(first));
    else if (method === "write") places[first] = gained(second);
    else if (method === "splice") places.splice(first, second, ...(third === undefined ? [] : [gained(third)]));
    else if (method === "sort") places.sort((a, b) => first(a.value, b.value));
    else places[method](gained(first));
  }
}
