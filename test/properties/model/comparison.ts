import assert from "node:assert/strict";
import { schema, stockValue } from "../../support/schemas.js";
import { describedFields, itemsOf } from "./fields.js";
import { isClose, toleranceOf } from "./oracle.js";
import { hasJustInherited, stockSendsChild, stockSendsField } from "./privacy.js";

/** By type and value. The games draw most of their values from short lists. */
const stockValues = new Map();

function deliveredAs(type, value) {
  if (type === "float32") return Math.fround(value);
  if (!stockValues.has(type) || stockValues.get(type).size > 10_000) stockValues.set(type, new Map());
  const known = stockValues.get(type);
  // A map takes the two zeros for one key.
  const key = Object.is(value, -0) ? "-0" : value;
  if (!known.has(key)) known.set(key, stockValue(type, value));
  return known.get(key);
}

/** Asserts that `held` is the server's state, less unknown entities and ungranted fields, with the same sharing. */
export function assertSameState(game, held, client) {
  new Comparison(game, client).compareInstance(game.state, held, false);
}

class Comparison {
  #counterparts = new Map();
  /** The steps to the value at hand. Only a failure spells them out. */
  #path = ["state"];

  constructor(
    private game,
    private client,
  ) {}

  compareInstance(expected, actual, isInsideExact) {
    const { game } = this;
    const { view, exact } = this.client;
    if (!actual) this.#fail("is missing");
    if (this.#counterparts.has(expected)) {
      if (this.#counterparts.get(expected) !== actual) this.#fail("is a second instance");
      return;
    }
    this.#counterparts.set(expected, actual);
    const isExact = expected instanceof game.Entity ? exact.includes(expected) : isInsideExact;
    const fields = describedFields(expected);
    if (describedFields(actual).length !== fields.length) this.#fail("has another class");
    for (const field of fields) {
      const { name, type, tag, itemType } = field;
      const child = expected[name];
      const held = actual[name];
      const needsGrant = tag !== undefined && child?.[schema.$changes] && typeof itemType !== "function";
      // An entity needs a grant of its own. Stock's filter would make one up from a flag that a former referrer has left set.
      const lacksGrant = tag === -1 && expected instanceof game.Entity && !view?.has(expected);
      const isLate = tag === -1 && held === undefined && hasJustInherited(view, expected);
      const isSent =
        !lacksGrant &&
        !isLate &&
        stockSendsField(view, expected, field, game.sharedItems) &&
        (!needsGrant || (stockSendsChild(view, child, false, game.sharedItems) ?? held !== undefined));
      const value = isSent ? child : undefined;
      const tolerance = isExact ? undefined : toleranceOf(game, name);
      this.#path.push(name);
      if (value && itemType) this.#compareCollection(field, value, held);
      else if (!tolerance) this.#compareValue(type, value, held, isExact);
      else if (!isClose(held, value, tolerance)) this.#fail(`is ${held}, not ${value}`);
      this.#path.pop();
    }
  }

  #compareValue(type, expected, actual, isExact) {
    const isAbsent = expected === undefined || expected === null || this.#isUnknown(expected);
    if (!isAbsent && typeof type === "function") return this.compareInstance(expected, actual, isExact);
    const wanted = isAbsent ? undefined : deliveredAs(type, expected);
    if (!Object.is(actual, wanted)) this.#fail(`is ${actual}, not ${wanted}`);
  }

  #compareCollection({ kind, itemType, tag }, expected, actual) {
    if (!actual) this.#fail("is missing");
    const got = [...itemsOf(actual)];
    const isShown = (value) =>
      typeof value !== "object" ||
      (!this.#isUnknown(value) &&
        (tag === undefined ||
          (stockSendsChild(this.client.view, value, true, this.game.sharedItems) ??
            got.some((item) => item.tag === value.tag))));
    const entries = kind === "map" ? expected.entries() : expected.toArray().entries();
    const wanted = Array.from(entries).filter((entry) => isShown(entry[1]));
    if (got.length !== wanted.length) this.#fail(`has ${got.length} items, not ${wanted.length}`);
    for (let index = 0; index < wanted.length; index++) {
      const [key, value] = wanted[index];
      const held = kind === "map" ? actual.get(key) : kind === "array" ? got[index] : this.#take(got, itemType, value);
      this.#path.push(key);
      // The stock decoder does not overwrite one zero of an array with the other.
      if (kind !== "array" || value !== 0 || held !== 0) this.#compareValue(itemType, value, held, false);
      this.#path.pop();
    }
  }

  /** Takes the match for a value out of a set's items, which have no order. */
  #take(items, type, value) {
    const at = items.findIndex((item) =>
      typeof value === "object" ? item.tag === value.tag : Object.is(item, deliveredAs(type, value)),
    );
    if (at < 0) this.#fail("lacks an item");
    return items.splice(at, 1)[0];
  }

  #isUnknown(value) {
    return value instanceof this.game.Entity && !this.client.known.has(value);
  }

  #fail(complaint) {
    assert.fail(`${this.#path.join(".")} ${complaint}`);
  }
}
