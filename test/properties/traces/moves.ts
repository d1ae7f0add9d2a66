/** Random edits of a state. It says what it did, so that a failure reads as a script. */
import { build } from "../../support/arena.js";
import { logsOf } from "../../support/console.js";
import { kindOf, LINE, newCollection } from "../../support/schemas.js";
import { Gains } from "./gains.js";
import { newItem, newUnit, Stats } from "./state.js";

const KEYS = ["p", "q", "r", "s"];

export class Moves {
  script = [];
  /** The entities that gained or lost a key or a referrer in this patch, which moves them in stock's queue. */
  requeued = new Set();
  added = new Set();
  moved = new Set();
  deleted = new Set();
  /** The collections that lost, in this patch, what they had gained in it. */
  undone = new Set();
  /** The collections on which it called `clear`. */
  emptied = new Set();
  /** The arrays whose edits in this patch Colyseus gets wrong. */
  misreported = new Set();
  /** The items of the collections that it replaced. */
  replaced = new Set();
  /** By replaced collection: the items that it had before this patch. */
  dropped = new Map();
  /** The keys that have ever been deleted and set again within a patch, and those given another entity. */
  restoredKeys = new Set();
  refilledKeys = new Set();
  /** The keys that were restored before this patch. */
  formerlyRestoredKeys = new Set();
  /** The instances whose first write in this patch was to a private field, which gives them no place in our frames. */
  begunInPrivate = new Set();
  clearedInPrivate = new Set();
  #written = new Set();
  #deletedKeys = new Set();
  /** By collection: for each of its places, whether this patch filled it. */
  #gains = new Map();
  /** By collection: the methods that this patch called. */
  #methods = new Map();
  #tags = 0;

  constructor(
    private state,
    private view,
    private maxUnits,
  ) {}

  get units() {
    return [...this.state.units.values(), ...this.state.props.values(), ...this.state.line];
  }

  /** The server's collection of this name. */
  collectionOf = (name) => {
    const [tag, field] = name.split(".");
    return (this.units.find((unit) => unit.tag === tag) ?? this.state)[field];
  };

  endPatch() {
    this.formerlyRestoredKeys = new Set(this.restoredKeys);
    for (const notes of [
      this.requeued,
      this.added,
      this.moved,
      this.deleted,
      this.replaced,
      this.dropped,
      this.undone,
      this.emptied,
      this.misreported,
      this.begunInPrivate,
      this.clearedInPrivate,
      this.#written,
      this.#deletedKeys,
      this.#gains,
      this.#methods,
    ])
      notes.clear();
  }

  play(random) {
    const unit = random.pick(this.units);
    const roll = random.int(20);
    if (roll < 2 || (roll < 12 && !unit)) this.#spawn(random);
    else if (roll < 3) this.#despawn(random, unit);
    else if (roll < 4) for (const walker of this.units) this.#writeNumber(random, walker);
    else if (roll < 6) this.#writeNumber(random, unit);
    else if (roll < 7) this.#link(random, unit);
    else if (roll < 12) this.#editUnit(random, unit);
    else this.#editRoot(random);
  }

  #spawn(random) {
    if (this.units.length >= this.maxUnits) return;
    const unit = newUnit(`unit${this.#tags++}`);
    this.added.add(unit.tag);
    const field = random.pick(["units", "units", "props", "line"]);
    const key = `k${random.int(2 * this.maxUnits)}`;
    if (this.state[field].has?.(key)) this.#unlink(this.state[field].get(key));
    this.#call(`state.${field}`, this.state[field], ...(field === "line" ? ["push"] : ["set", key]), unit);
    this.view.add(unit);
  }

  #despawn(random, unit) {
    const index = this.state.line.indexOf(unit);
    if (index >= 0) {
      this.#unlink(unit);
      return this.#call("state.line", this.state.line, "splice", index, 1);
    }
    const field = [...this.state.units.values()].includes(unit) ? "units" : "props";
    const [key] = [...this.state[field]].find(([, value]) => value === unit);
    const isMove = random.chance(0.3);
    if (isMove) {
      this.moved.add(unit.tag);
      this.#requeue(unit);
    } else this.#unlink(unit);
    const home = random.pick(["units", "props"]);
    // In the other order, stock replaces the entity's collections.
    if (isMove) this.#call(`state.${home}`, this.state[home], "set", `moved${this.#tags++}`, unit);
    this.#call(`state.${field}`, this.state[field], "delete", key);
  }

  /** Stock keeps a deleted entity alive for those that refer to it. */
  #unlink(unit) {
    this.deleted.add(unit.tag);
    this.#requeue(unit.target);
    if (this.state.leader === unit) this.#set(this.state, "leader", undefined);
    for (const other of this.units) if (other.target === unit) this.#set(other, "target", undefined);
  }

  /** To stock, an entity's target is one of its children. */
  #requeue(unit) {
    for (let next = unit; next; next = next.target) this.requeued.add(next.tag);
  }

  #link(random, unit) {
    // A cycle overflows the stock encoder's stack.
    const target = random.pick([undefined, ...this.units.filter((other) => other.tag < unit.tag)]);
    if (random.chance(0.3)) this.#set(this.state, "leader", target);
    else this.#set(unit, "target", target);
  }

  #writeNumber(random, unit) {
    if (unit.stats && random.chance(0.2)) this.#set(unit.stats, "mana", random.int(4));
    else this.#set(unit, random.pick(["x", "y", "hp"]), random.int(4));
  }

  #editUnit(random, unit) {
    const field = random.pick(["name", "secret", "stats", "bag", "path", "belt", "buffs"]);
    if (field === "name") this.#set(unit, field, random.pick([undefined, "Ann", "Bo"]));
    else if (field === "secret") this.#set(unit, field, this.#word(random));
    else if (field !== "stats") this.#editCollection(random, unit, field);
    else if (unit.stats && random.chance(0.6)) this.#set(unit.stats, "title", this.#word(random));
    else
      this.#set(unit, field, random.chance(0.2) ? undefined : build(Stats, { tag: `stats${this.#tags++}`, mana: 0 }));
  }

  #editRoot(random) {
    const { state } = this;
    const field = random.pick(["round", "news", "prize", "numbers", "words", "list", "scores", "chest", "names"]);
    if (field === "round") this.#set(state, field, random.int(4));
    else if (field === "news") this.#set(state, field, random.pick([undefined, "war", "peace"]));
    else if (field !== "prize") this.#editCollection(random, state, field);
    else if (state.prize && random.chance(0.6)) this.#editItem(random, state.prize);
    else this.#set(state, field, random.chance(0.2) ? undefined : this.#item());
  }

  #editItem(random, item) {
    if (random.chance(0.5)) this.#set(item, "count", random.int(4));
    else this.#set(item, "name", this.#word(random));
  }

  #editCollection(random, holder, field) {
    const metadata = holder.constructor[Symbol.metadata];
    const { type } = metadata[metadata[field]];
    const kind = kindOf(type);
    const itemType = type[kind];
    const name = `${holder.tag ?? "state"}.${field}`;
    if (random.chance(0.03)) {
      const before = (this.#gains.get(holder[field]) ?? new Gains(holder[field])).before;
      if (!this.dropped.has(name)) this.dropped.set(name, before.map(show));
      for (const item of before) this.replaced.add(item.tag);
      this.#set(holder, field, newCollection(kind));
    }
    const collection = holder[field];
    const fresh = () =>
      typeof itemType !== "string" ? this.#item() : itemType === "string" ? this.#word(random) : random.int(6);
    const call = (...rest) => this.#call(name, collection, ...rest);
    for (let count = random.pick([1, 1, 1, 2, 3]); count > 0; count--) {
      const values = [...collection.values()];
      const index = random.int(values.length);
      const roll = values.length === 0 ? 0 : random.int(20);
      if (roll < 7) {
        if (kind === "map") call("set", random.pick(KEYS), fresh());
        else call(kind === "array" ? "push" : "add", fresh());
      } else if (roll < 8) call("clear");
      else if (roll < 12 && typeof itemType !== "string") this.#editItem(random, values[index]);
      else if (kind === "map") call("delete", [...collection.keys()][index]);
      else if (kind === "set") call("delete", values[index]);
      else if (roll < 14) call("write", index, fresh());
      else if (roll < 15) call("pop");
      else if (roll < 16) call("shift");
      else if (roll < 17) call("unshift", fresh());
      else if (roll < 18) call("splice", index, Math.min(1 + random.int(2), values.length - index));
      else if (roll < 19) call("splice", index, 1, fresh());
      else if (random.chance(0.5)) call("reverse");
      else call("sort", (a, b) => `${b.tag ?? b}`.localeCompare(`${a.tag ?? a}`));
    }
  }

  #item() {
    return newItem(`item${this.#tags++}`);
  }

  #word(random) {
    return random.pick(["a", "b", "c", "d", "e"]);
  }

  #set(holder, field, value) {
    this.script.push(`${holder.tag ?? "state"}.${field} = ${show(value)}`);
    if (/target|leader/.test(field)) for (const unit of [holder[field], value]) this.#requeue(unit);
    // Schema 3 sends the clearing of any field as private, in a class that has a private one.
    const clearsInPrivate = LINE === "0.16" && value === undefined && "secret" in holder;
    if (clearsInPrivate) this.clearedInPrivate.add(`${holder.tag}.${field}`);
    if (clearsInPrivate || (field === "secret" && !this.#written.has(holder))) this.begunInPrivate.add(holder.tag);
    if (holder[field] !== value) this.#written.add(holder);
    holder[field] = value;
  }

  #call(name, collection, method, ...values) {
    this.script.push(`${name}.${method}(${values.map(show).join(", ")})`);
    if (!this.#gains.has(collection)) this.#gains.set(collection, new Gains(collection));
    if (this.#gains.get(collection).undoes(method, values)) this.undone.add(name);
    const key = `${name} ${values[0]}`;
    if (method === "clear") this.emptied.add(name);
    if (method === "delete") this.#deletedKeys.add(key);
    if (method === "set" && this.#deletedKeys.has(key)) this.restoredKeys.add(key);
    if (method === "set" && this.units.includes(collection.get(values[0]))) this.refilledKeys.add(key);
    const kind = method === "splice" && values.length > 2 ? "replace" : method;
    const methods = [...(this.#methods.get(collection) ?? []), kind];
    this.#methods.set(collection, methods);
    if (isMisreported(methods)) this.misreported.add(name);
    if (method === "write") collection[values[0]] = values[1];
    // Schema 3 and 4 complain of some splices, and get their logs wrong.
    else logsOf(() => collection[method](...values));
  }
}

/** Whether stock's callbacks may name wrong indexes or items for an array that gets these edits in one patch. */
function isMisreported(edits) {
  // Schema 3 and 4 log a new item by its index, and send whichever item a later `reverse` has put there.
  if (LINE !== "0.18" && /(push|write).*reverse/.test(edits.join())) return true;
  const methods = edits.filter((method) => method !== "push");
  const meets = (method, others) =>
    methods.includes(method) && methods.toSpliced(methods.indexOf(method), 1).some((other) => others.test(other));
  // It reports the removal of whichever item had that index before the sort.
  if (meets("sort", /pop|shift|splice|replace|write/)) return true;
  // These lines look for an edit's previous item where it stood before the `unshift`, and miscount after a removal.
  const removals = /pop|shift|splice|replace/;
  return LINE !== "0.18" && (meets("unshift", /./) || meets("reverse", removals) || meets("replace", removals));
}

export function show(value) {
  return typeof value === "function" ? "descending" : (value?.tag ?? JSON.stringify(value));
}
