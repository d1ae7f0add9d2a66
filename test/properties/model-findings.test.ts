/** One small case for each kind of fault that the property tests have found. */
import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { BitWriter } from "../../src/protocol/bits.js";
import { Pieces } from "../../src/server/wire/pieces.js";
import { build, FAR, joinAt, namesOf, onBothWires, put, quietly, stateWith, viewerOf, XY } from "../support/arena.js";
import { hold, release } from "../support/packets.js";
import { addFields, define, LINE, schema } from "../support/schemas.js";
import { Skirmish, seen } from "../support/skirmish.js";

const Item = define("Item", { name: "string" });
const Unit = define("Unit", {
  ...XY,
  name: "string",
  marks: { set: "string" },
  bag: { type: { array: Item }, view: 1 },
  gold: { type: "uint16", view: true },
});
addFields(Unit, { target: Unit });

onBothWires("findings of the property tests", (open) => {
  quietly("a set that was once private keeps a value that is deleted and added again", () => {
    const Badge = define("Badge", { marks: { set: "string" } });
    const Holder = define("Holder", { ...XY, secret: { type: Badge, view: true } });
    const state = stateWith({ units: { map: Holder }, shown: Badge });
    const room = open(state);
    const me = joinAt(room, "me");
    const badge = build(Badge);
    badge.marks.add("gold");
    put(state.units, "a", Holder, { secret: badge }).secret = undefined;
    state.shown = badge;
    room.patch();
    badge.marks.delete("gold");
    badge.marks.add("gold");
    room.patch();
    assert.deepEqual([...me.state.shown.marks.values()], ["gold"]);
  });

  if (LINE !== "0.16") {
    quietly("a reconnection clears a number that was emptied as its object became shared", () => {
      const Stack = define("Stack", { count: "int16" });
      const Holder = define("Holder", { ...XY, stack: Stack });
      const state = stateWith({ units: { map: Holder }, shown: Stack });
      const { stack } = put(state.units, "a", Holder, { stack: build(Stack, { count: 7 }) });
      const room = open(state);
      const me = joinAt(room, "me");
      room.patch();
      me.drop();
      state.shown = stack;
      stack.count = undefined;
      room.patch();
      me.reconnect();
      assert.equal(me.state.units.get("a").stack.count, undefined);
    });
  }

  if (LINE === "0.18") {
    quietly("a grant reaches an entity that has moved out of a stream", () => {
      const state = stateWith({ units: { map: Unit }, arrivals: { stream: Unit } });
      const room = open(state, { collections: { units: {}, arrivals: {} } });
      const unit = build(Unit, { x: 0, y: 0 });
      unit.bag.push(build(Item, { name: "rope" }));
      const me = joinAt(room, "me", 0, { onJoin: (client) => (client.view = new schema.StateView()) });
      const moves = [
        () => state.units.set("unit", unit),
        () => state.units.delete("unit"),
        () => state.arrivals.add(unit),
        () => state.arrivals.remove(unit),
        () => state.units.set("unit", unit),
      ];
      for (const move of moves) {
        move();
        room.patch();
      }
      me.client.view.add(state, 1);
      room.patch();
      assert.deepEqual(namesOf(me.state.units.get("unit").bag), ["rope"]);
    });
  }

  const STEPS = [[], ["move"], ["move", "patch"], ["patch", "move", "patch"], ["move", "patch", "move"]];
  // The client of 0.16 does not reconnect by itself.
  for (const steps of LINE === "0.16" ? [] : STEPS) {
    quietly(`a reconnection empties a number that was unset, after the steps [${steps}]`, () => {
      const Hero = define("Hero", { mana: "uint8", ...XY });
      const state = stateWith({ units: { map: Hero }, props: { map: Hero } });
      const room = open(state, { collections: { units: {}, props: { precision: { mana: 1 } } } });
      const hero = put(state.units, "hero", Hero, { mana: 7 });
      const me = joinAt(room, "me");
      joinAt(room, "other");
      room.patch();
      me.drop();
      hero.mana = undefined;
      let [home, away] = ["units", "props"];
      for (const step of steps) {
        if (step === "patch") room.patch();
        else {
          state[home].delete("hero");
          state[away].set("hero", hero);
          [home, away] = [away, home];
        }
      }
      me.reconnect("automatic");
      assert.deepEqual(me.state[home].get("hero").toJSON(), { x: 0, y: 0 });
    });
  }

  for (const waits of [0, 1, 2]) {
    quietly(
      `a delayed entity loses no change after one that came just before its client's join, ${waits} patches in`,
      () => {
        const state = stateWith({ units: { map: Unit } });
        const room = open(state, { tiers: [{ within: 1, every: 1 }, { every: 5 }] });
        const unit = put(state.units, "a", Unit, { x: 5 });
        joinAt(room, "other");
        room.patch(1 + waits);
        unit.marks.add("seen");
        const me = joinAt(room, "me");
        room.patch();
        unit.name = "Ann";
        room.patch(10);
        assert.equal(me.state.units.get("a").name, "Ann");
      },
    );
  }

  quietly("a stalled client gets what was written to an entity just before it moved", () => {
    const Hero = define("Hero", { ...XY, weapon: Item });
    const state = stateWith({ units: { map: Hero } });
    const room = open(state);
    const hero = put(state.units, "a", Hero, { weapon: build(Item, { name: "stick" }) });
    const me = joinAt(room, "me");
    room.patch();
    me.bufferedAmount = 1e6;
    hero.weapon.name = "sword";
    state.units.delete("a");
    state.units.set("b", hero);
    room.patch();
    me.bufferedAmount = 0;
    room.patch();
    assert.equal(me.state.units.get("b").weapon.name, "sword");
  });

  quietly("an entity that changes collections loses a target that is deleted in the same patch", () => {
    const state = stateWith({ units: { map: Unit }, props: { map: Unit } });
    const room = open(state, { collections: { units: {}, props: {} } });
    const hunter = put(state.props, "hunter", Unit, { target: put(state.props, "prey", Unit) });
    const me = joinAt(room, "me");
    room.patch();
    state.props.delete("hunter");
    state.units.set("hunter", hunter);
    state.props.delete("prey");
    room.patch();
    assert.equal(me.state.units.get("hunter").target, undefined);
  });

  quietly("a join does not hand a returning entity the target that is deleted later in that patch", () => {
    const state = stateWith({ units: { map: Unit } });
    const room = open(state);
    const hunter = put(state.units, "hunter", Unit, { target: put(state.units, "prey", Unit, { x: FAR }) });
    const first = joinAt(room, "first");
    room.patch();
    state.units.delete("hunter");
    room.patch();
    state.units.set("hunter", hunter);
    const second = joinAt(room, "second");
    state.units.delete("prey");
    room.patch();
    for (const client of [first, second]) assert.equal(client.state.units.get("hunter").target, undefined);
  });

  quietly("a grant stops at a reference to a deleted entity", () => {
    const state = stateWith({ units: { map: Unit } });
    const room = open(state);
    const prey = put(state.units, "prey", Unit, { gold: 5 });
    const hunter = put(state.units, "hunter", Unit, { target: prey });
    const view = new schema.StateView();
    joinAt(room, "me", 0, { onJoin: (client) => Object.assign(client, { view }) });
    room.patch();
    state.units.delete("prey");
    view.add(hunter);
    assert.deepEqual([view.has(hunter), view.has(prey)], [true, false]);
  });

  quietly("a part that a deleted entity got last is not taken for one of the next in its slot", () => {
    const Stats = define("Stats", { mana: "uint8" });
    const Hero = define("Hero", { ...XY, stats: Stats });
    const state = stateWith({ units: { map: Hero } });
    const room = open(state);
    const me = joinAt(room, "me");
    const first = put(state.units, "first", Hero);
    room.patch();
    first.stats = build(Stats, { mana: 7 });
    state.units.delete("first");
    room.patch();
    const next = put(state.units, "next", Hero);
    room.patch();
    state.units.set("moved", next);
    state.units.delete("next");
    room.patch();
    assert.deepEqual(me.state.units.toJSON(), { moved: { x: 0, y: 0 } });
  });

  quietly("a collection that a deleted entity got last is not kept attached", () => {
    const state = stateWith({ units: { map: Unit } });
    const room = open(state);
    joinAt(room, "me");
    const unit = put(state.units, "a", Unit);
    room.patch();
    unit.bag = new schema.ArraySchema(build(Item));
    state.units.delete("a");
    room.patch();
    for (const child of [unit.bag, unit.bag[0]]) assert.equal(child[schema.$changes].root, undefined);
  });

  for (const method of ["unshift", "reverse", "sort"]) {
    quietly(`after ${method}, a removal from a filtered array detaches that entity and no other`, () => {
      const state = stateWith({ units: { array: Unit } });
      const room = open(state);
      const units = [0, 1, 2, 3, 4].map((x) => build(Unit, { x, y: 0 }));
      state.units.push(...units.slice(1));
      const me = joinAt(room, "me");
      room.patch();
      state.units.splice(2, 1);
      state.units[method](method === "sort" ? (a, b) => b.x - a.x : units[0]);
      state.units.splice(method === "unshift" ? 2 : 1, 1);
      for (const unit of units) assert.equal(!!unit[schema.$changes].root, state.units.includes(unit));
      room.patch();
      assert.deepEqual(...[me.state, state].map(({ units }) => Array.from(units, ({ x }) => x)));
    });
  }

  quietly("two splices that each replace an item both arrive", () => {
    const state = stateWith({ units: { map: Unit }, chest: [Item] });
    const room = open(state);
    const [a, b, c, d, e, f] = [..."abcdef"].map((name) => build(Item, { name }));
    state.chest.push(a, b, c, d);
    const me = joinAt(room, "me");
    room.patch();
    state.chest.splice(0, 1, e);
    state.chest.splice(2, 1, f);
    room.patch();
    assert.deepEqual(namesOf(me.state.chest), [..."ebfd"]);
  });

  quietly("a number is inserted before one that rounds to the same", () => {
    const state = stateWith({ units: { map: Unit }, levels: ["uint8"] });
    const room = open(state);
    state.levels.push(1.25);
    const me = joinAt(room, "me");
    room.patch();
    state.levels.unshift(1);
    room.patch();
    assert.deepEqual([...me.state.levels], [1, 1]);
  });

  quietly("an ungranted write does not show in what a client gets after a stall", () => {
    const [quiet, noisy] = [false, true].map((isNoisy) => {
      const state = stateWith({ units: { map: Unit }, levels: ["uint8"], plot: { type: "string", view: true } });
      const room = open(state);
      const me = joinAt(room, "me");
      room.patch();
      me.bufferedAmount = 1e6;
      if (isNoisy) state.plot = "treason";
      room.patch();
      me.bufferedAmount = 0;
      state.levels.push(1);
      state.levels.unshift(2);
      room.patch();
      return me.frames;
    });
    assert.deepEqual(noisy, quiet);
  });

  quietly("an entity from the full state that leaves and returns brings its set", () => {
    const state = stateWith({ units: { map: Unit } });
    const room = open(state);
    const unit = put(state.units, "a", Unit);
    unit.marks.add("cursed");
    const me = joinAt(room, "me");
    for (const x of [FAR, 0]) {
      unit.x = x;
      room.patch();
    }
    assert.deepEqual(me.state.units.get("a").marks.toArray(), ["cursed"]);
  });

  quietly("following an entity that is deleted before any patch gives no warning", () => {
    const state = stateWith({ units: { map: Unit } });
    const room = open(state);
    const me = joinAt(room, "me");
    viewerOf(room, me).follow(put(state.units, "brief", Unit));
    state.units.delete("brief");
    room.patch();
    assert.equal(me.state.units.size, 0);
  });

  quietly("a joiner's tier may delay an entity whose change it has in its full state", () => {
    const state = stateWith({ units: { map: Unit } });
    const room = open(state, { tiers: [{ within: 1, every: 1 }, { every: 8 }] });
    const units = ["a", "b", "c"].map((key) => put(state.units, key, Unit, { x: 5 }));
    joinAt(room, "first");
    room.patch();
    for (const unit of units) Object.assign(unit, { name: "Ann", gold: 1 });
    const me = joinAt(room, "me");
    me.client.view = new schema.StateView();
    me.client.view.add(units[0]);
    room.patch(9);
    assert.deepEqual([me.state.units.get("a").gold, me.state.units.get("b").gold], [1, undefined]);
  });

  quietly("a child whose record waits arrives, although it becomes shared beside a private write", () => {
    const Hero = define("Hero", { ...XY, weapon: Item, gold: { type: "uint16", view: true } });
    const state = stateWith({ units: { map: Hero } });
    const room = open(state, { tiers: [{ within: 1, every: 1 }, { every: 8 }] });
    const heroes = [..."abcd"].map((key) => put(state.units, key, Hero, { x: 5 }));
    const me = joinAt(room, "me");
    room.patch();
    for (const hero of heroes) hero.weapon = build(Item, { name: "axe" });
    room.patch();
    for (const [key, hero] of [...state.units]) {
      put(state.units, `${key}'s twin`, Hero, { x: FAR, weapon: hero.weapon });
      hero.gold = 1;
    }
    room.patch(9);
    for (const hero of me.state.units.values()) assert.equal(hero.weapon?.name, "axe");
  });

  quietly("a shared instance is in all its private places or in none, a patch after it inherits a grant", () => {
    const state = stateWith({ units: { map: Unit }, prize: { type: Item, view: true } });
    const room = open(state);
    const unit = put(state.units, "a", Unit);
    const view = new schema.StateView();
    const me = joinAt(room, "me", 0, { onJoin: (client) => Object.assign(client, { view }) });
    for (const holder of [state, unit]) view.add(holder, 1);
    room.patch();
    const item = build(Item, { name: "crown" });
    unit.bag = new schema.ArraySchema(item);
    room.patch();
    state.prize = item;
    room.patch(2);
    assert.equal(me.state.units.get("a").bag.length, view.has(item) ? 1 : 0);
  });
});

onBothWires("hidden activity and the order of a frame", (open) => {
  /** What a client gets for `change`, with and without `hidden` before it. */
  function assertSameBytes(kind, hidden, change, prepare = undefined) {
    const [quiet, noisy] = [false, true].map((isNoisy) => {
      const state = stateWith({ units: { [kind]: Unit }, news: "string" });
      const room = open(state);
      const add = (x) => {
        const unit = build(Unit, { x, y: 0 });
        state.units[kind === "set" ? "add" : "push"](unit);
        return unit;
      };
      const units = [0, 1, 2, FAR, FAR].map(add);
      const me = joinAt(room, "me");
      prepare?.({ state, units });
      room.patch();
      if (isNoisy) hidden({ state, units, add });
      change({ state, units, add });
      room.patch();
      return me.frames.map((frame) => Buffer.from(frame).toString("hex"));
    });
    assert.deepEqual(noisy, quiet);
  }

  describe("what makes the server look over all that a client holds does not change the order of its edits", () => {
    const tagged = { type: "uint8", view: 1 };
    const Hero = define("Hero", { ...XY, gold: tagged, gems: tagged });
    addFields(Hero, { target: Hero });
    const causes = {
      "a grant of a hidden entity": ({ view, hidden }) => view.add(hidden),
      "many hidden referrers": ({ state, guest }) => {
        for (let i = 0; i < 99; i++) put(state.units, `fan${i}`, Hero, { x: FAR, target: guest });
      },
    };

    function framesOf(cause) {
      const state = stateWith({ units: { map: Hero }, shelf: { map: Item }, favourite: Item });
      const room = open(state);
      const hero = put(state.units, "hero", Hero, { gems: 1 });
      const [guest, hidden] = ["guest", "hidden"].map((key) => put(state.units, key, Hero, { x: FAR }));
      for (const key of ["a", "b", "c"]) state.shelf.set(key, build(Item));
      state.favourite = state.shelf.get("c");
      const view = new schema.StateView();
      const me = joinAt(room, "me", 0, { onJoin: (client) => (client.view = view) });
      view.add(hero, 1);
      room.patch(2);
      cause?.({ state, view, guest, hidden });
      guest.x = 0;
      Object.assign(hero, { gold: 2, gems: 3 });
      for (const key of ["b", "a"]) state.shelf.set(key, build(Item, { name: key }));
      room.patch();
      return me.frames.map((frame) => Buffer.from(frame).toString("hex"));
    }

    for (const [name, cause] of Object.entries(causes))
      quietly(name, () => assert.deepEqual(framesOf(cause), framesOf(undefined)));
  });

  describe("a write to an ungranted field does not change the order in which children become shared", () => {
    const Box = define("Box", { item: Item, code: { type: "uint8", view: true } });
    const Keeper = define("Keeper", { ...XY, item: Item, box: Box, code: { type: "uint8", view: true } });

    function framesOf(holdersOf, isHeldBack, isNoisy) {
      const state = stateWith({ units: { map: Keeper } });
      const room = open(state);
      const boxes = [0, 1].map(() => build(Box, { item: build(Item) }));
      const keepers = boxes.map((box, i) => put(state.units, `near${i}`, Keeper, { box, item: build(Item) }));
      for (const [i, box] of boxes.entries()) put(state.units, `far${i}`, Keeper, { x: FAR, box });
      const holders = holdersOf(keepers);
      const me = joinAt(room, "me");
      room.patch();
      me.bufferedAmount = isHeldBack ? 1e6 : 0;
      if (isNoisy) holders[1].code = 1;
      for (const [i, { item }] of holders.entries()) put(state.units, `taker${i}`, Keeper, { x: FAR, item });
      room.patch();
      if (isHeldBack) {
        me.bufferedAmount = 0;
        if (isNoisy) holders[1].code = 2;
        room.patch();
      }
      return me.frames.map((frame) => Buffer.from(frame).toString("hex"));
    }

    const places = { entities: (keepers) => keepers, "shared instances": (keepers) => keepers.map(({ box }) => box) };
    for (const [place, holdersOf] of Object.entries(places)) {
      for (const isHeldBack of [false, true]) {
        quietly(`in ${place}${isHeldBack ? ", for a client that was held back" : ""}`, () => {
          assert.deepEqual(framesOf(holdersOf, isHeldBack, true), framesOf(holdersOf, isHeldBack, false));
        });
      }
    }
  });

  quietly("a hidden addition does not move the entries of what was added before the first join", () => {
    const [quiet, noisy] = [false, true].map((isNoisy) => {
      const state = stateWith({ units: { map: Unit } });
      const room = open(state);
      for (let i = 0; i < 4; i++) put(state.units, `old${i}`, Unit, { x: 100 });
      const me = joinAt(room, "me");
      if (isNoisy) for (let i = 0; i < 4; i++) put(state.units, `hidden${i}`, Unit, { x: FAR });
      put(state.units, "new", Unit, { x: 100 });
      viewerOf(room, me).follow({ x: 100, y: 0 });
      room.patch();
      return me.frames.map((frame) => Buffer.from(frame).toString("hex"));
    });
    assert.deepEqual(noisy, quiet);
  });

  quietly("a write to an ungranted field does not move its entity's record", () => {
    assertSameBytes(
      "set",
      ({ units }) => Object.assign(units[1], { gold: 5 }),
      ({ units }) => {
        for (const unit of units) unit.name = "Ann";
      },
    );
  });

  for (const key of ["a", "b"]) {
    const when = key === "a" ? "" : " on a move";
    quietly(`a write to an ungranted field does not change how a stalled client catches up${when}`, () => {
      const [quiet, noisy] = [false, true].map((isNoisy) => {
        const state = stateWith({ units: { map: Unit }, news: "string" });
        const room = open(state);
        const unit = put(state.units, "a", Unit);
        const me = joinAt(room, "me");
        room.patch();
        me.bufferedAmount = 1e6;
        if (isNoisy) unit.gold = 5;
        if (key !== "a") state.units.delete("a") && state.units.set(key, unit);
        room.patch();
        me.bufferedAmount = 0;
        state.news = "dawn";
        Object.assign(unit, { x: 1, name: "Ann" });
        room.patch();
        return me.frames.map((frame) => Buffer.from(frame).toString("hex"));
      });
      assert.deepEqual(noisy, quiet);
    });
  }

  quietly("ungranted writes on both sides of a join do not make an entity count as updated", () => {
    const [quiet, noisy] = [false, true].map((isNoisy) => {
      const state = stateWith({ units: { map: Unit }, news: "string" });
      const room = open(state);
      const [idle, ...movers] = [..."abcde"].map((key) => put(state.units, key, Unit));
      const me = joinAt(room, "me");
      room.patch(2);
      if (isNoisy) idle.gold = 1;
      joinAt(room, "other");
      if (isNoisy) idle.gold = 2;
      for (const unit of movers) unit.x++;
      state.news = "dawn";
      room.patch();
      return me.frames.map((frame) => Buffer.from(frame).toString("hex"));
    });
    assert.deepEqual(noisy, quiet);
  });

  quietly("a hidden referrer that lets go of a deleted entity does not move its deletion", () => {
    const [quiet, noisy] = [false, true].map((isNoisy) => {
      const state = stateWith({ units: { map: Unit }, news: "string" });
      const room = open(state);
      const prey = put(state.units, "prey", Unit);
      const hunter = put(state.units, "hunter", Unit, { x: FAR, target: isNoisy ? prey : undefined });
      const me = joinAt(room, "me");
      room.patch();
      state.units.delete("prey");
      state.news = "dawn";
      hunter.target = undefined;
      room.patch();
      return me.frames.map((frame) => Buffer.from(frame).toString("hex"));
    });
    assert.deepEqual(noisy, quiet);
  });

  quietly("the number of hidden referrers does not change what a budget lets through", () => {
    const [few, many] = [0, 300].map((hidden) => {
      const state = stateWith({ units: { array: Unit } });
      const room = open(state, { bytesPerTick: 100 });
      for (let x = 0; x < 10; x++) state.units.push(build(Unit, { x, y: 0 }));
      for (let i = 0; i < 10 * hidden; i++)
        state.units.push(build(Unit, { x: FAR, y: 0, target: state.units[i % 10] }));
      const me = joinAt(room, "me");
      room.patch();
      return me.state.units.length;
    });
    assert.ok(few < 10);
    assert.equal(many, few);
  });

  quietly("the number of hidden items in a filtered array does not change what a budget lets through", () => {
    const [few, many] = [0, 5000].map((hidden) => {
      const state = stateWith({ units: { array: Unit } });
      const room = open(state, { bytesPerTick: 200 });
      for (let i = 0; i < hidden + 40; i++) state.units.push(build(Unit, { x: i < 40 ? i / 5 : FAR, y: 0 }));
      const me = joinAt(room, "me");
      room.patch(2);
      return me.state.units.length;
    });
    assert.ok(few > 0 && few < 40);
    assert.equal(many, few);
  });

  quietly("a hidden removal from a filtered array does not change what a sort sends", () => {
    assertSameBytes(
      "array",
      ({ state }) => state.units.splice(3, 1),
      ({ state }) => state.units.sort((a, b) => b.x - a.x),
    );
  });

  quietly("a hidden reference to a deleted entity does not move its return to a filtered set", () => {
    assertSameBytes(
      "set",
      ({ units }) => units[3].assign({ target: units[1] }),
      ({ state, units }) => {
        state.news = "dawn";
        state.units.add(units[1]);
      },
      ({ state, units }) => {
        units[4].target = units[3];
        state.units.delete(units[1]);
      },
    );
  });

  for (const kind of ["set", "array"]) {
    quietly(`a hidden addition to a filtered ${kind} does not move the visible ones`, () => {
      assertSameBytes(
        kind,
        ({ add }) => add(FAR),
        ({ state, units, add }) => {
          state.news = "dawn";
          units[0].target = units[4];
          for (const unit of [units[4], units[3]]) unit.x = 3;
          add(5);
        },
      );
    });
  }

  if (LINE === "0.18") {
    quietly("a private write does not repeat the exact numbers of a followed entity", () => {
      const Place = define("Place", XY);
      const Hero = define("Hero", { at: Place, pose: "string", gold: { type: "uint16", view: true } });
      const framesAfter = (hiddenWrite) => {
        const state = stateWith({ units: { map: Hero } });
        const room = open(state, { timed: true, collections: { units: { position: ["at.x", "at.y"] } } });
        const hero = build(Hero, { at: build(Place, { x: 1, y: 2 }), pose: "asleep" });
        state.units.set("hero", hero);
        const me = room.join("me", { onJoin: (test) => viewerOf(room, test).follow(hero) });
        room.patch(2);
        me.bufferedAmount = 1e6;
        hero.pose = "awake";
        hiddenWrite(hero);
        room.patch();
        me.bufferedAmount = 0;
        room.patch();
        return me.frames.map((frame) => [...frame]);
      };
      assert.deepEqual(
        framesAfter((hero) => hero.assign({ gold: 5 })),
        framesAfter(() => {}),
      );
    });
  }

  quietly("a private write to a remembered entity does not move the changes of a child that it comes to share", () => {
    const Hero = define("Hero", { ...XY, item: Item, gold: { type: "uint16", view: true } });
    const framesAfter = (hiddenWrite) => {
      const state = stateWith({ units: { map: Hero }, news: "string", shown: Item });
      const room = open(state, { collections: { units: { remember: true } } });
      const hero = put(state.units, "hero", Hero, { item: build(Item, { name: "rope" }) });
      const eye = { x: 0, y: 0 };
      const me = room.join("me", { onJoin: (test) => viewerOf(room, test).follow(eye) });
      room.patch();
      eye.x = FAR;
      room.patch();
      hiddenWrite(hero);
      room.patch();
      eye.x = 0;
      state.news = "dawn";
      hero.item.name = "whip";
      state.shown = hero.item;
      room.patch();
      assert.equal(me.state.shown.name, "whip");
      return me.frames.map((frame) => [...frame]);
    };
    assert.deepEqual(
      framesAfter((hero) => hero.assign({ gold: 5 })),
      framesAfter(() => {}),
    );
  });

  quietly("a private write does not delay an entity for one client through what another has yet to get", () => {
    const Hero = define("Hero", { ...XY, pose: "string", item: Item, gold: { type: "uint16", view: true } });
    const framesAfter = (hiddenWrite) => {
      const state = stateWith({ units: { map: Hero }, news: "string" });
      const room = open(state);
      const hero = put(state.units, "hero", Hero, { item: build(Item, { name: "rope" }) });
      const friend = put(state.units, "friend", Hero);
      const [me, slow] = [joinAt(room, "me"), joinAt(room, "slow")];
      room.patch();
      slow.bufferedAmount = 1e6;
      friend.item = hero.item;
      room.patch(2);
      me.bufferedAmount = 1e6;
      hiddenWrite(hero);
      room.patch();
      me.bufferedAmount = 0;
      state.news = "dawn";
      hero.pose = "awake";
      room.patch();
      return me.frames.map((frame) => [...frame]);
    };
    assert.deepEqual(
      framesAfter((hero) => hero.assign({ gold: 5 })),
      framesAfter(() => {}),
    );
  });
});

it("what follows a piece in its arena stays out of the frames that copy it", () => {
  const pieces = new Pieces();
  const start = pieces.begin();
  for (let i = 0; i < 5; i++) pieces.out.write(i, 8);
  const piece = pieces.end(start);
  pieces.out.write(0xffffff, 24);
  const frame = new BitWriter();
  pieces.copyAll(Int32Array.of(piece, piece), 2, frame);
  assert.deepEqual([...frame.bytes()], [0, 1, 2, 3, 4, 0, 1, 2, 3, 4]);
});

if (LINE === "0.18") {
  it("an entity that stops being exact as datagrams begin gets whole values", () => {
    const room = new Skirmish({ timed: true, datagrams: {} });
    const me = room.player("me");
    const greeting = hold(me, "toServer");
    interestOf(me.room);
    room.play(3, () => me.unit.hp++);
    release(me, greeting);
    me.viewer.follow({ x: 0, y: 0 });
    room.play(2, () => (me.unit.x += 1));
    assert.deepEqual([seen(me, "me").hp, seen(me, "me").x], [3, 2]);
  });
}
