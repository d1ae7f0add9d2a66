/** Plays one random game of grants under both serializers. The stock one's full state says what a view may have. */
import assert from "node:assert/strict";
import { seeded } from "../../../bench/random.js";
import { build, joinAt, onBothWires, put, XY } from "../../support/arena.js";
import { logsOf, silently } from "../../support/console.js";
import { contentOf } from "../../support/content.js";
import { define, fieldsOf, kindOf, LINE, schema } from "../../support/schemas.js";
import { runs, seeds } from "../../support/seeds.js";
import { StockRoom } from "../../support/stock-room.js";

const STEPS = 40;
const TAGS = [undefined, true, true, 1, 2];

/** Each field has a class of its own, because schema 3 and 4 take a class for private wherever they meet it. */
function randomClass(random, name, depth, fields = {}) {
  for (let i = 0; i < 3; i++) {
    const view = random.pick(TAGS);
    const kind = depth > 0 ? random.pick(["string", "ref", "map", "strings"]) : "string";
    const child = () => randomClass(random, `${name}_${i}`, depth - 1);
    const type = {
      string: () => "string",
      ref: child,
      map: () => ({ map: child() }),
      strings: () => ({ map: "string" }),
    };
    // Inside private data stock Colyseus loses some new children, although their own field is not private.
    const isLost = kind === "strings" || (LINE === "0.16" && kind !== "string");
    fields[`f${i}`] = { type: type[kind](), view: isLost ? (view ?? true) : view };
  }
  return define(name, { ...fields, label: "string" });
}

class Game {
  view = new schema.StateView();
  #texts = 0;

  constructor(
    State,
    newRoom,
    private mayRevoke,
  ) {
    this.room = newRoom(build(State));
    this.units = ["a", "b"].map((key) => put(this.room.state.units, key, fieldsOf(this.room.state)[0].type.map));
  }

  step(random) {
    const instance = random.pick(this.instances());
    const tag = random.pick([undefined, undefined, 1, 2]);
    const roll = random.int(10);
    if (roll < 6) this.write(random, instance, random.pick(fieldsOf(instance).filter(({ name }) => !(name in XY))));
    else if (roll < 9) this.view.add(instance, tag);
    else if (this.mayRevoke && this.canRemove(instance, tag)) this.view.remove(instance, tag);
    this.room.patch();
  }

  /** The host throws on a tag that the class lacks. Removing one of two tags makes it stop sending the other. */
  canRemove(instance, tag) {
    return !tag || (fieldsOf(instance).some((field) => field.tag === tag) && !this.view.hasTag(instance, 3 - tag));
  }

  instances() {
    const found = [...this.units];
    for (const instance of found) {
      for (const { name, type } of fieldsOf(instance)) {
        const values = kindOf(type) === "map" ? [...(instance[name]?.values() ?? [])] : [instance[name]];
        found.push(...values.filter((value) => value instanceof schema.Schema));
      }
    }
    return found;
  }

  write(random, instance, { name, type }) {
    if (kindOf(type) !== "map") instance[name] = this.value(type);
    else if (random.chance(0.3)) instance[name] = new schema.MapSchema({ first: this.value(type.map) });
    else instance[name].set(`key${this.#texts++}`, this.value(type.map));
  }

  value(type) {
    return type === "string" ? `text ${this.#texts++}` : build(type, { label: this.value("string") });
  }
}

onBothWires("random grants", (open) => {
  function play(mayRevoke, compare) {
    for (const seed of seeds(runs(30))) {
      const random = seeded(seed);
      const Unit = randomClass(random, "Unit", 2, { ...XY });
      const State = define("State", { units: { type: { map: Unit }, view: random.pick([undefined, ...TAGS]) } });
      const [ours, stock] = [open, (state) => new StockRoom(state)].map((room) => new Game(State, room, mayRevoke));
      // Colyseus 0.16 caches the full state of a room without clients.
      stock.room.join("bystander");
      const me = joinAt(ours.room, "me", 0, { onJoin: (client) => Object.assign(client, { view: ours.view }) });
      for (let step = 0; step < STEPS; step++) {
        const draw = random.int(2 ** 31);
        silently(() => ours.step(seeded(draw)));
        let granted = null;
        // The stock decoder complains of children whose holders its encoder has left out.
        logsOf(() => {
          stock.step(seeded(draw));
          granted = contentOf(stock.room.fullState(stock.view));
        });
        compare(contentOf(me.state), granted, `game ${seed}, step ${step}`);
      }
    }
  }

  it("a tag for an item in a later collection does not open the same tag of the collection's owner", () => {
    const Item = define("Item", { label: "string" });
    const Unit = define("Unit", { ...XY, orders: { type: "string", view: 1 }, bag: { map: Item } });
    const State = define("State", { units: { type: { map: Unit }, view: true } });
    const [ours, stock] = [open, (state) => new StockRoom(state)].map((room) => new Game(State, room));
    stock.room.join("me", stock.view);
    const me = joinAt(ours.room, "me", 0, { onJoin: (client) => Object.assign(client, { view: ours.view }) });
    for (const { room, view, units } of [ours, stock]) {
      view.add(units[0]);
      room.patch();
      units[0].assign({ orders: "attack", bag: new schema.MapSchema({ first: build(Item, { label: "rope" }) }) });
      room.patch();
      view.add(units[0].bag.get("first"), 1);
      room.patch();
    }
    assert.equal(me.state.units.get("a").orders, stock.room.fullState(stock.view).units.get("a").orders);
  });

  it("deliver what the stock serializer does", () =>
    play(false, (held, granted, where) => assert.deepEqual({ where, ...held }, { where, ...granted })));

  // Some lines keep an instance's tags after `view.remove`, and we do not.
  it("deliver no more than it does when some are revoked", () =>
    play(true, (held, granted, where) => assert.deepEqual({ where, ...granted, ...held }, { where, ...granted })));
});
