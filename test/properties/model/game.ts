/** A game with a random schema, and the random edits made to its state. It knows nothing of the plugin. */
import { addFields, define, fieldsOf, kindOf, LINE, make, newCollection } from "../../support/schemas.js";

export const STEP = 0.05;
export const ANGLE_BITS = 6;
export const NEVER_GRANTED = 8;
const EXTENT = 35;
const FIXED_FIELDS = [
  "tag",
  "x",
  "y",
  "z",
  "at",
  "heading",
  "size",
  "floor",
  "stealthy",
  "target",
  "friends",
  "owner",
  "leader",
  "secret",
  "pouch",
  "clock",
];

const NUMBERS = [0, 1, -1, 7, 127, 128, 255, -129, 65536, 0.1, -2.5, 4097.123456, 2 ** 31, -(2 ** 31), 2 ** 40, 1e-30];
// Schema 3 and 4 log each NaN that is written.
const ODD_NUMBERS = [LINE === "0.18" ? Number.NaN : 0, Infinity, -Infinity, -0, 1e300];
const STRINGS = ["", "a", "hello world", "naïve", "🙂 emoji", "x".repeat(40), "y".repeat(300)];

function declare(plans, prefix, Child) {
  const entries = plans.map(({ kind, holdsInstances, primitive, view }, index) => {
    // Sets drop values that become equal when they are rounded, which only strings never do.
    const item = holdsInstances ? Child : kind === "set" ? "string" : primitive;
    const type = kind === "primitive" ? primitive : kind === "ref" ? Child : { [kind]: item };
    return [`${prefix}${index}`, { type, view }];
  });
  return Object.fromEntries(entries);
}

export class Game {
  /** The live entities, and the ones that were deleted and may come back. */
  entities = [];
  deleted = [];
  homes = new Map();
  items = [];
  sharedItems = new Set();
  #keys = 0;
  /** Called before an entity moves to another place or comes back, and before one is deleted. */
  beforeReturn = undefined;
  beforeDespawn = undefined;

  /** With `isTame`, it avoids what the stock encoder is known to get wrong. */
  constructor(
    private plan,
    private isTame = false,
  ) {
    const { positionType: type, position, hasDepth } = plan;
    const tame = (field) => ({
      ...field,
      view: undefined,
      kind: /set|collection/.test(field.kind) ? "map" : field.kind,
    });
    const strip = (fields) => (isTame ? fields.map(tame) : fields);
    const coordinates = { x: type, y: type, z: type };
    const Gem = define("Gem", { tag: "uint32", carats: "uint8" });
    this.Place = define("Place", { ...coordinates, label: "string" });
    this.Item = define("Item", { tag: "uint32", count: "int16", ...declare(strip(plan.item), "i", Gem) });
    this.Pouch = define("Pouch", { tag: "uint32", carats: "uint8" });

    this.Entity = define("Entity", {
      ...(position === "flat" ? coordinates : { at: this.Place }),
      tag: "uint32",
      heading: "float32",
      size: "uint8",
      floor: "uint8",
      stealthy: "boolean",
      ...(isTame ? {} : { secret: { type: "number", view: NEVER_GRANTED }, pouch: { type: this.Pouch, view: 1 } }),
      ...declare(strip(plan.entity), "e", this.Item),
    });
    addFields(this.Entity, { target: this.Entity, friends: { array: this.Entity } });
    addFields(this.Item, { owner: this.Entity });
    this.RareItem = define("RareItem", { lore: "string" }, this.Item);
    this.Monster = define("Monster", declare(strip(plan.subclass), "m", this.Item), this.Entity);
    addFields(this.Monster, { rage: "uint8" });
    this.containers = plan.containers.map((kind, index) => ({ name: `c${index}`, kind }));
    if (plan.isGuarded && !isTame) this.containers[0].view = true;
    this.Root = define("Root", {
      ...Object.fromEntries(
        this.containers.map(({ name, kind, view }) => [name, { type: { [kind]: this.Entity }, view }]),
      ),
      leader: this.Entity,
      relic: this.Item,
      clock: "uint32",
      ...declare(strip(plan.root), "r", this.Item),
    });
    this.paths = (hasDepth ? ["x", "y", "z"] : ["x", "y"]).map((axis) => (position === "flat" ? axis : `at.${axis}`));
    this.newState();
  }

  newState() {
    this.state = make(
      this.Root,
      Object.fromEntries(this.containers.map(({ name, kind }) => [name, newCollection(kind)])),
    );
    this.entities = [];
    this.deleted = [];
    this.items = [];
    this.homes.clear();
  }

  positionOf(entity) {
    const { x, y, z } = entity.at ?? entity;
    return [x, y, this.plan.hasDepth ? z : 0];
  }

  moveTo(entity, [x, y, z], replacePlace = false) {
    if (this.plan.position === "flat") Object.assign(entity, { x, y, z });
    else if (replacePlace || !entity.at) entity.at = make(this.Place, { x, y, z, label: `${Math.round(x)}` });
    else Object.assign(entity.at, { x, y, z });
  }

  randomPlace(random) {
    return [random.between(-EXTENT, EXTENT), random.between(-EXTENT, EXTENT), random.between(-8, 8)];
  }

  newEntity(random, place = this.randomPlace(random)) {
    const entity = make(random.chance(0.3) ? this.Monster : this.Entity, {
      tag: random.int(2 ** 32),
      heading: random.between(-7, 7),
      size: random.pick([0, 0, 0, 3, 25]),
      floor: random.pick([0, 0, 0, 1]),
      stealthy: random.chance(0.15),
    });
    this.moveTo(entity, place);
    return entity;
  }

  insert(random, entity, key = `k${this.#keys++}`, container = random.pick(this.containers)) {
    const collection = this.state[container.name];
    if (container.kind === "map") collection.set(key, entity);
    else if (container.kind !== "array") collection.add(entity);
    else if (!this.isTame && random.chance(0.3)) collection.unshift(entity);
    else collection.push(entity);
    this.homes.set(entity, { container, key });
  }

  extract(entity) {
    const { container, key } = this.homes.get(entity);
    const collection = this.state[container.name];
    if (container.kind === "map") collection.delete(key);
    else if (container.kind === "array") collection.splice(collection.indexOf(entity), 1);
    else if (container.kind === "set") collection.delete(entity);
    else collection.remove(entity);

    this.homes.delete(entity);
  }

  spawn(random) {
    const dead = !this.isTame && random.chance(0.3) && random.pick(this.deleted);
    const entity = dead ? this.deleted.splice(this.deleted.indexOf(dead), 1)[0] : this.newEntity(random);
    if (dead) this.beforeReturn?.(dead);
    if (dead) this.moveTo(entity, this.randomPlace(random));
    for (let i = random.int(5); i > 0; i--) this.edit(random, entity);
    this.insert(random, entity);
    this.entities.push(entity);
    return entity;
  }

  despawn(entity) {
    this.beforeDespawn?.(entity);
    this.extract(entity);
    this.entities.splice(this.entities.indexOf(entity), 1);
    this.deleted.push(entity);
  }

  walkAll(random) {
    for (const entity of this.entities) {
      if (random.chance(0.3)) continue;
      if (random.chance(0.2)) entity.heading += random.between(-1, 1);
      const [x, y, z] = this.positionOf(entity);
      this.moveTo(entity, [x + 0.7 * Math.cos(entity.heading), y + 0.7 * Math.sin(entity.heading), z]);
    }
  }

  /** Makes one random change. */
  change(random) {
    const entity = random.pick(this.entities);
    const action = random.int(this.isTame ? 12 : 19);
    if (!entity || action < 2) {
      if (this.entities.length < 25) this.spawn(random);
    } else if (action === 2) this.despawn(entity);
    else if (action === 3) this.moveTo(entity, this.randomPlace(random), random.chance(0.5));
    else if (action === 4)
      Object.assign(entity, { floor: random.int(2), stealthy: random.chance(0.3), size: random.int(4) });
    else if (action < 7) this.edit(random, this.state);
    else if (action < 12) this.edit(random, entity);
    else if (action < 14) this.link(random, entity);
    else if (action === 14) this.shuffle(random, this.state[random.pick(this.containers).name]);
    else if (action === 15) this.relocate(random, entity);
    else if (action === 16) this.link(random, entity);
    else if (action === 17) this.handOver(random, entity);
    else {
      const { container, key } = this.homes.get(entity);
      this.despawn(entity);
      this.entities.push(this.newEntity(random, this.positionOf(entity)));
      this.insert(random, this.entities.at(-1), key, container);
    }
  }

  /** Gives the entity a private child that no grant has reached. */
  replacePouch(random, entity) {
    entity.pouch = this.value(random, this.Pouch);
  }

  relocate(random, entity) {
    this.beforeReturn?.(entity);
    this.extract(entity);
    this.insert(random, entity);
  }

  /** Its target may be dead already, or die in this patch. */
  link(random, entity) {
    const target = random.chance(0.8) ? random.pick(random.chance(0.8) ? this.entities : this.deleted) : undefined;
    const item = random.pick(this.items);
    if (random.chance(0.3)) this.state.leader = target;
    else if (item && random.chance(0.4)) item.owner = target;
    else if (random.chance(0.6)) entity.target = target;
    else if (!target) entity.friends?.shift();
    else {
      entity.friends ??= newCollection("array");
      entity.friends.push(target);
    }
  }

  /** Moves an item, with whatever it refers to, from a field of this entity or of the root to one of another. */
  handOver(random, entity) {
    const placesIn = (holder) =>
      fieldsOf(holder).flatMap(({ name, type }) => (type === this.Item ? { holder, name } : []));
    const from = random.pick([entity, this.state].flatMap(placesIn).filter(({ holder, name }) => holder[name]));
    const to = random.pick([random.pick(this.entities), this.state].flatMap(placesIn));
    if (!from) return;
    const item = from.holder[from.name];
    from.holder[from.name] = undefined;
    to.holder[to.name] = item;
    this.sharedItems.add(item);
  }

  /** Shows what the fields are for: a deleted entity that was the first thing in one would have moved there. */
  referFromEveryField(random) {
    const entity = this.spawn(random);
    entity.target = entity;
    entity.friends = newCollection("array");
    entity.friends.push(entity);
    this.state.relic = make(this.Item, { tag: 0, owner: entity });
  }

  shuffle(random, array) {
    if (!array.sort) return;
    // Entities are ranked by tag, so that hidden ones do not change the draws.
    const salt = random.int(2 ** 31) | 1;
    const ranks = new Map([...array].map((item, index) => [item, Math.imul(item.tag ?? index + 1, salt)]));
    const reverses = salt & 2;
    if (reverses) array.reverse();
    else array.sort((a, b) => ranks.get(a) - ranks.get(b));
  }

  /** Changes one field of the instance, or something below it. */
  edit(random, instance) {
    const isFree = ({ name }) => !FIXED_FIELDS.includes(name) && !/^c\d/.test(name);
    const field = random.pick(fieldsOf(instance).filter(isFree));
    if (!field) return;
    const { name, type } = field;
    const kind = kindOf(type);
    const current = instance[name];
    if (random.chance(0.08) && (!this.isTame || instance === this.state))
      instance[name] = random.pick([undefined, null]);
    else if (kind === "primitive") instance[name] = this.value(random, type);
    else if (kind === "ref" && current && random.chance(0.6)) this.edit(random, current);
    else if (kind === "ref") instance[name] = this.value(random, type);
    else {
      if (!current || random.chance(0.05)) instance[name] = newCollection(kind);
      for (let i = random.int(3); i >= 0; i--) this.editCollection(random, instance[name], kind, type[kind]);
    }
  }

  editCollection(random, collection, kind, type) {
    const values = [...(kind === "map" ? collection.values() : collection.toArray())];
    const index = random.int(values.length);
    const action = values.length === 0 ? 0 : random.int(this.isTame ? 8 : 14);
    if (action < 4) {
      const value = this.value(random, type);
      if (kind === "map")
        collection.set(this.isTame ? `n${random.int(1e9)}` : random.pick(["a", "b", "c", "é", "long key"]), value);
      else if (kind === "array") collection.push(value);
      else collection.add(value);
    } else if (action < 7 && typeof type !== "string") this.edit(random, values[index]);
    else if (action === 8) collection.clear();
    else if (kind === "map") collection.delete([...collection.keys()][index]);
    else if (kind !== "array") collection.delete(values[index]);
    else if (this.isTame) collection.push(this.value(random, type));
    else if (action === 9) collection.unshift(this.value(random, type));
    else if (action === 10) collection.shift();
    else if (action === 11) this.shuffle(random, collection);
    else if (action === 12) collection.splice(index, 1);
    else collection[index] = this.value(random, type);
  }

  value(random, type) {
    if (type === this.Item) {
      if (!this.isTame && this.items.length > 0 && random.chance(0.35)) {
        const item = random.pick(this.items);
        this.sharedItems.add(item);
        return item;
      }
      this.items = [
        ...this.items.slice(-5),
        make(random.chance(0.3) ? this.RareItem : type, { tag: random.int(2 ** 32), count: random.int(9) }),
      ];
      if (random.chance(0.5)) this.edit(random, this.items.at(-1));
      return this.items.at(-1);
    }
    if (typeof type === "function") return make(type, { tag: random.int(2 ** 32), carats: random.int(256) });
    if (type === "string") return random.pick(STRINGS);
    if (type === "boolean") return random.chance(0.5);
    if (type.startsWith("big")) return BigInt(random.pick([0, 1, -5, 2 ** 53])) * 3n;
    return random.chance(0.1) && /float|number/.test(type) ? random.pick(ODD_NUMBERS) : random.pick(NUMBERS);
  }
}
