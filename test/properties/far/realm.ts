/** A game for the tests of `everywhere` and `remember`, with every kind of field. */
import { build, XY } from "../../support/arena.js";
import { addFields, define, make, schema } from "../../support/schemas.js";

const Item = define("Item", { label: "string", count: "number" });
const Stats = define("Stats", { level: "number", title: "string", power: "number", motto: "string" });
const Unit = define("Unit", {
  ...XY,
  name: "string",
  hp: "number",
  score: "number",
  note: "string",
  stats: Stats,
  gear: Item,
  tags: ["string"],
  marks: { set: "number" },
  bag: { map: Item },
  secret: { type: "string", view: true },
});
addFields(Unit, { target: Unit, friends: [Unit] });

export const LISTED = ["name", "score", "x", "stats.level", "stats.title", "tags"];
export const COLLECTIONS = ["players", "houses", "mobs"];
const STATES = {
  map: define("State", { players: { map: Unit }, houses: { map: Unit }, mobs: { map: Unit }, clock: "uint32" }),
  array: define("State", { players: [Unit], houses: [Unit], mobs: { map: Unit }, clock: "uint32" }),
  set: define("State", { players: { set: Unit }, houses: { set: Unit }, mobs: { map: Unit }, clock: "uint32" }),
};

export function collectionsWith(every = 1) {
  return { players: { everywhere: { fields: LISTED, every } }, houses: { remember: true }, mobs: {} };
}

export class Realm {
  /** A client may remember one under its old key, and references lead to the new one. */
  movedHouses = new Set();

  constructor(private kind) {
    this.state = build(STATES[kind]);
  }

  all(collection) {
    return [...this.state[collection].values()];
  }

  /** Names are unique, and are the keys in maps. */
  spawn(collection, name, x, y = 0) {
    const stats = make(Stats, { level: 1, title: "new", power: 1, motto: "none" });
    const unit = build(Unit, { name, x, y, hp: 9, score: 0, note: "-", stats, secret: "s" });
    const kind = collection === "mobs" ? "map" : this.kind;
    if (kind === "map") this.state[collection].set(name, unit);
    else this.state[collection][kind === "set" ? "add" : "push"](unit);
    return unit;
  }

  remove(collection, unit) {
    const holder = this.state[collection];
    if (holder instanceof schema.MapSchema) holder.delete(this.#keyOf(holder, unit));
    else if (this.kind === "set") holder.delete(unit);
    else holder.splice(holder.indexOf(unit), 1);
  }

  /** To another key of its map. Its name stays. */
  rekey(collection, unit) {
    const holder = this.state[collection];
    if (!(holder instanceof schema.MapSchema)) return;
    const key = this.#keyOf(holder, unit);
    if (collection === "houses") this.movedHouses.add(unit);
    holder.delete(key);
    holder.set(`${key}+`, unit);
  }

  #keyOf(map, unit) {
    return [...map.keys()].find((key) => map.get(key) === unit);
  }

  changeListed(unit, random) {
    const n = random.int(1000);
    random.pick([
      () => (unit.score = n),
      () => (unit.stats.level = n),
      () => (unit.stats.title = n % 5 ? `t${n}` : undefined),
      () => (unit.tags.length > 3 ? unit.tags.pop() : unit.tags.push(`g${n}`)),
      () => Object.assign(unit, { stats: make(Stats, { level: n, title: "next", power: 2, motto: "more" }) }),
    ])();
  }

  /** `others` are those that it may refer to, and trade with. */
  changeUnlisted(unit, random, others) {
    const n = random.int(1000);
    const other = random.pick(others);
    const key = `k${n % 3}`;
    random.pick([
      () => (unit.hp = n % 7 ? n : undefined),
      () => (unit.note = n % 4 ? `n${n}` : undefined),
      () => (unit.stats.power = n),
      () => (unit.stats.motto = `m${n}`),
      () => (unit.secret = `s${n}`),
      () => (unit.gear = n % 4 ? make(Item, { label: `i${n}`, count: n }) : undefined),
      () => unit.gear && Object.assign(unit.gear, { count: n }),
      () => unit.bag.set(key, make(Item, { label: `b${n}`, count: 1 })),
      () => unit.bag.has(key) && unit.bag.delete(key),
      () => unit.bag.has(key) && Object.assign(unit.bag.get(key), { count: n }),
      () => (unit.marks.size > 2 ? unit.marks.delete([...unit.marks.values()][0]) : unit.marks.add(n)),
      () => (unit.target = n % 4 ? other : undefined),
      () => (unit.friends.length > 1 ? unit.friends.pop() : unit.friends.includes(other) || unit.friends.push(other)),
      () => {
        const item = unit.bag.get(key);
        if (!item || other === unit) return;
        unit.bag.delete(key);
        other.bag.set(key, item);
      },
    ])();
  }
}

/** A unit's own data, from either end. References are left out. */
export function dataOf({ name, x, y, hp, score, note, stats, gear, tags, marks, bag, secret }, hasSecret = true) {
  const itemOf = (item) => item && [item.label, item.count];
  return {
    name,
    x,
    y,
    hp,
    score,
    note,
    stats: stats && { level: stats.level, title: stats.title, power: stats.power, motto: stats.motto },
    gear: itemOf(gear),
    tags: [...(tags ?? [])],
    marks: marks && [...marks.values()].sort(),
    bag: bag && Object.fromEntries([...bag.entries()].map(([key, item]) => [key, itemOf(item)])),
    secret: hasSecret ? secret : undefined,
  };
}

export function listedOf({ name, score, x, stats, tags }) {
  return dataOf({ name, score, x, tags, stats: { level: stats.level, title: stats.title } });
}
