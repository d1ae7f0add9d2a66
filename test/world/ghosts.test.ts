import assert from "node:assert/strict";
import { keysOf } from "../e2e/checks.js";
import { make, schema, sdk } from "../support/schemas.js";
import { arena, Boss, GRID, Item, Stats, unitAt } from "./game.js";
import { useWorlds } from "./harness.js";

function seeded(seed) {
  let state = seed;
  return (count) => {
    state = (Math.imul(state, 1103515245) + 12345) >>> 0;
    return (state >>> 8) % count;
  };
}

/** What a client has, with references as names. */
function viewOf({ state, sessionId }) {
  const plain = ({
    x,
    y,
    hp,
    mass,
    floor,
    gold,
    rage,
    stats,
    bag,
    worn,
    marks,
    path,
    badges,
    team,
    target,
    friends,
  }) => ({
    numbers: [x, y, hp, mass, floor, gold, rage],
    parts: JSON.stringify([
      stats,
      bag,
      worn,
      marks && [...marks.entries()].sort(),
      path,
      [...(badges?.values() ?? [])].sort(),
      team,
    ]),
    wearsOwn: !!worn && !!bag?.includes(worn),
    hasTeam: team === state.teams.get("red"),
    references: [target?.name, ...Array.from(friends ?? [], (friend) => friend?.name).filter(Boolean)],
  });
  const others = [...state.units.entries()].filter(([, { name }]) => name);
  return {
    own: plain(state.units.get(sessionId)),
    ...Object.fromEntries(others.map(([key, unit]) => [key, plain(unit)])),
  };
}

describe("a world's ghosts", () => {
  const host = useWorlds();

  it("give each client at rest the view of a single room", async () => {
    const world = await host.world();
    const single = await host.open(arena(() => {}));
    const pairs = [];
    for (const [zone, x, y] of [
      [0, 97, 96],
      [1, 104, 92],
      [3, 101, 103],
    ])
      pairs.push([await world.join(zone, x, y), await single.join({ x, y })]);
    const random = seeded(Number(process.env.MODEL_SEED ?? 27));
    const place = () => 88 + random(97) / 4;
    const keys = [];
    const edits = [
      (unit, _, [x, y]) => Object.assign(unit, { x, y }),
      (unit, _, [x, y]) => Object.assign(unit, { x, y }),
      (unit, n) => Object.assign(unit, { hp: n - 50, mass: n % 3 ? n / 7 : undefined, gold: n }),
      (unit, n) => Object.assign(unit, { floor: n % 4 === 0 ? 1 : 0 }),
      (unit, n) => Object.assign(unit, { stats: n % 4 ? make(Stats, { level: n, plan: "hidden" }) : undefined }),
      (unit, n) => unit.stats && Object.assign(unit.stats, { level: n }),
      (unit, n) => unit.bag.push(make(Item, { name: `item${n}`, count: n })),
      (unit) => unit.bag.length > 0 && unit.bag.shift(),
      (unit, n) => unit.bag[0] && Object.assign(unit.bag[0], { count: n }),
      (unit) => Object.assign(unit, { worn: unit.bag[0] }),
      (unit, n) =>
        n % 3 ? unit.marks.set(`m${n % 4}`, n) : unit.marks.has(`m${n % 4}`) && unit.marks.delete(`m${n % 4}`),
      (unit, n) => (unit.badges.has(n % 3) ? unit.badges.delete(n % 3) : unit.badges.add(n % 3)),
      (unit, n) => (n % 3 ? unit.path.push(n) : unit.path.length > 0 && unit.path.shift()),
      (unit, n, _, state) => Object.assign(unit, { team: n % 4 ? state.teams.get("red") : undefined }),
      (unit, _n, _, state, other) => Object.assign(unit, { target: state.units.get(other) }),
      (unit, _n, _, state, other) => unit.friends.push(state.units.get(other)),
    ];
    let compared = 0;
    for (let round = 0; round < Number(process.env.MODEL_RUNS ?? 12); round++) {
      for (let i = 0; i < 4 && keys.length < 30; i++) {
        const [name, x, y, Class] = [`u${round}.${i}`, place(), place(), random(3) === 0 ? Boss : undefined];
        const lists = () => ({
          bag: [],
          path: [],
          friends: [],
          marks: new schema.MapSchema(),
          badges: new schema.SetSchema(),
        });
        const create = () => unitAt(x, y, { name, ...lists(), ...(Class && { rage: round }) }, Class);
        world.add(random(4), name, create());
        single.state.units.set(name, create());
        keys.push(name);
      }
      await world.patch(6);
      await single.patch();
      for (let i = 0; i < 25; i++) {
        const [key, other] = [keys[random(keys.length)], keys[random(keys.length)]];
        const [edit, n, to] = [edits[random(edits.length)], random(100), [place(), place()]];
        for (const { state } of [world.zones[world.ownersOf(key)[0]], single])
          edit(state.units.get(key), n, to, state, other);
      }
      await single.patch();
      await world.patch(6);
      const [gone] = keys.splice(random(keys.length), 1);
      for (const { state } of [world.zones[world.ownersOf(gone)[0]], single]) state.units.delete(gone);
      await world.settle();
      await single.patch();
      for (const [inWorld, inSingle] of pairs) assert.deepEqual(viewOf(inWorld), viewOf(inSingle), `round ${round}`);
      compared += pairs[0][0].state.units.size;
    }
    assert.ok(compared > 100);
    assert.ok(world.logged("arrive").length > 30);
  });

  it("replace and move their children as their entities do, so that the same callbacks fire", async () => {
    const world = await host.world();
    const item = (name) => make(Item, { name });
    const unit = world.add(1, "u", unitAt(103, 50, { worn: item("cap"), bag: ["a", "b", "c"].map(item) }));
    const rooms = [await world.join(1, 105, 50), await world.join(0, 95, 50)];
    const calls = rooms.map((room) => {
      const list = [];
      const $ = sdk.getStateCallbacks(room);
      const seen = room.state.units.get("u");
      $(seen).listen("worn", ({ name }) => list.push(`worn ${name}`), false);
      $(seen).bag.onAdd(({ name }) => list.push(`add ${name}`), false);
      $(seen).bag.onRemove(({ name }) => list.push(`remove ${name}`));
      return list;
    });
    for (const edit of [
      () => Object.assign(unit, { worn: item("helm") }),
      () => unit.bag.shift() && unit.bag.push(item("d")),
      () => unit.bag.splice(1, 1),
      () => unit.bag.pop() && unit.bag.push(item("e")),
    ]) {
      edit();
      await world.settle(2);
    }
    assert.deepEqual(calls[0], ["worn helm", "remove a", "add d", "remove c", "remove d", "add e"]);
    assert.deepEqual(calls[1], calls[0]);
  });

  it("are in the band alone, corners included, whatever tiers, budgets, rules and hooks say", async () => {
    const woken = [];
    const options = {
      tiers: [{ every: 50 }],
      bytesPerTick: 16,
      visible: () => false,
      onWake: (unit) => woken.push(unit),
    };
    const world = await host.world({ options });
    const corner = world.add(
      0,
      "corner",
      unitAt(90, 90, { gold: 5, stats: make(Stats, { level: 2, plan: "hidden" }) }),
    );
    world.add(0, "side", unitAt(90, 10));
    world.add(0, "inner", unitAt(70, 70));
    await world.patch();
    assert.deepEqual(
      world.zones.slice(1).map(({ state }) => keysOf(state.units)),
      [["corner", "side"], ["corner"], ["corner"]],
    );
    corner.x = 95;
    await world.patch();
    const { zone, state, interest } = world.zones[3];
    const ghost = state.units.get("corner");
    assert.deepEqual(ghost.toJSON(), { x: 95, y: 90, hp: 100, floor: 0, stats: { level: 2 } });
    assert.deepEqual([zone.owns(ghost), zone.own("units").size, world.zones[0].zone.owns(corner)], [false, 0, true]);
    assert.deepEqual(interest.near({ x: 101, y: 101, layer: 0 }, 15), [ghost]);
    assert.deepEqual(zone.bounds, { left: 100, top: 100, right: 200, bottom: 200 });
    corner.y = 10;
    await world.patch();
    assert.deepEqual([state.units.size, woken], [0, []]);
  });

  it("throw on each kind of write, and stay as they were", async () => {
    const world = await host.world();
    const values = { name: "n", stats: make(Stats, { level: 1 }), bag: [make(Item, { count: 1 })], path: [1] };
    const unit = world.add(0, "u", unitAt(99, 50, { ...values, marks: new schema.MapSchema({ a: 1 }) }));
    const assertLocked = ({ state }) => {
      const ghost = state.units.get("u");
      const before = JSON.stringify(ghost);
      const writes = [
        ...[
          { x: 1 },
          { name: "other" },
          { hp: undefined },
          { stats: new Stats() },
          { stats: undefined },
          { bag: [] },
        ].map((change) => () => Object.assign(ghost, change)),
        () => ghost.stats.level++,
        () => ghost.bag[0].count++,
        () => ghost.bag.push(new Item()),
        () => ghost.bag.pop(),
        () => ghost.path[0]++,
        () => ghost.marks.set("b", 2),
        () => ghost.marks.clear(),
        () => state.units.delete("u"),
      ];
      for (const write of writes) assert.throws(write, /is read-only|is a ghost/, String(write));
      assert.throws(() => state.units.set("u", unitAt(1, 1)), /the key "u" is used twice in "units"/);
      assert.throws(() => state.units.set("v", ghost), /a ghost cannot be stored/);
      state.units.clear();
      assert.equal(JSON.stringify(state.units.get("u")), before);
    };
    await world.patch();
    assertLocked(world.zones[1]);
    const promoted = world.zones[1].state.units.get("u");
    unit.x = 105;
    await world.patch(2);
    assertLocked(world.zones[0]);
    promoted.bag.push(new Item());
    promoted.stats.level = 9;
    await world.patch(2);
    assert.deepEqual([unit.bag.length, unit.stats.level], [2, 9]);
  });

  it("follow an instance that several entities share, and keep references to one that returns", async () => {
    const world = await host.world();
    const worn = make(Item, { count: 1 });
    const target = world.add(0, "target", unitAt(10, 50));
    for (const key of ["a", "b"]) world.add(0, key, unitAt(95, 50, { worn, target }));
    await world.patch(2);
    const { units } = world.zones[1].state;
    worn.count = 2;
    for (const x of [90, 10, 90]) {
      target.x = x;
      await world.patch(2);
    }
    assert.equal(units.get("b").worn.count, 2);
    assert.ok(units.get("target") && units.get("a").target === units.get("target"));
    world.unit("a").x = 105;
    await world.patch(3);
    worn.count = 3;
    await world.patch(2);
    assert.deepEqual([units.get("a").worn.count, units.get("b").worn.count], [2, 3]);
  });

  it("are snapped when their entities are", async () => {
    const world = await host.world();
    const unit = world.add(0, "u", unitAt(95, 50));
    const { interest, state } = world.zones[1];
    const snapped = [];
    interest.snap = (ghost) => snapped.push([ghost === state.units.get("u"), ghost.y]);
    await world.patch();
    unit.y = 55;
    world.zones[0].interest.snap(unit);
    await world.patch(2);
    assert.deepEqual(snapped, [[true, 55]]);
  });

  it("outlast a replaced state", async () => {
    const world = await host.world();
    const unit = world.add(0, "u", unitAt(95, 50));
    world.add(1, "old", unitAt(105, 50));
    await world.patch(2);
    const room = world.zones[1];
    room.state = make(room.state.constructor, { units: new schema.MapSchema({ fresh: unitAt(105, 50) }) });
    unit.hp = 1;
    await world.patch(2);
    for (const { state } of world.zones.slice(0, 2)) assert.deepEqual(keysOf(state.units), ["fresh", "u"]);
    assert.deepEqual([room.state.units.get("u").hp, [...room.zone.own("units").keys()]], [1, ["fresh"]]);
  });

  it("catch up five patches after a lost message", async () => {
    const world = await host.world();
    const unit = world.add(0, "u", unitAt(95, 50));
    await world.patch(3);
    const { network } = world;
    world.network = () => {};
    unit.hp = 1;
    await world.patch();
    world.network = network;
    await world.patch(4);
    assert.equal(world.zones[1].state.units.get("u").hp, 100);
    await world.patch();
    assert.equal(world.zones[1].state.units.get("u").hp, 1);
  });

  it("freeze in an outage, vanish after 5 s, and return", async () => {
    const world = await host.world();
    const unit = world.add(0, "u", unitAt(95, 50));
    const { network } = world;
    const { units } = world.zones[1].state;
    await world.patch(2);
    world.network = () => {};
    for (let i = 0; i < 95; i++) {
      unit.hp++;
      await world.patch();
    }
    assert.equal(units.get("u").hp, 100);
    unit.x = 110;
    await world.patch(10);
    assert.deepEqual([units.size, world.ownersOf("u")], [0, [0]]);
    unit.x = 96;
    world.network = network;
    await world.patch(10);
    assert.deepEqual([units.get("u").hp, units.get("u").x], [195, 96]);
  });

  it("carry events across borders and corners, once and with their values", async () => {
    const world = await host.world({ grid: { ...GRID, columns: 3 } });
    const rooms = [await world.join(0, 95, 95), await world.join(4, 103, 103), await world.join(2, 290, 10)];
    const heard = rooms.map((room) => {
      const list = [];
      room.onMessage("event", (text) => list.push(`${text} ${room.state.units.get("victim")?.hp}`));
      return list;
    });
    const { interest, state } = world.zones[0];
    const victim = world.add(0, "victim", unitAt(96, 96));
    const sniper = world.add(0, "sniper", unitAt(5, 5));
    const emit = async (text, scope, change = () => {}) => {
      interest.emit("event", text, scope);
      change();
      await world.settle(2);
      return heard.map((list) => list.splice(0).join());
    };
    await world.patch(2);
    const ghost = state.units.get(rooms[1].sessionId);
    assert.deepEqual(await emit("at", { at: victim }, () => victim.hp--), ["at 99", "at 99", ""]);
    assert.deepEqual(await emit("pair", { between: [victim, ghost] }), ["pair 99", "pair 99", ""]);
    assert.deepEqual(await emit("shot", { between: [sniper, ghost] }), ["", "shot 99", ""]);
    assert.deepEqual(await emit("but", { at: victim, except: world.clientOf(rooms[1]) }), ["but 99", "", ""]);
    assert.deepEqual(await emit("near", { at: { x: 99, y: 103, layer: 0 }, radius: 5 }), ["", "near 99", ""]);
    assert.deepEqual(await emit("above", { at: { x: 99, y: 99, layer: 1 }, radius: 50 }), ["", "", ""]);
    const bullet = world.add(0, "bullet", unitAt(99, 99));
    assert.deepEqual(await emit("brief", { at: bullet }, () => state.units.delete("bullet")), [
      "brief 99",
      "brief 99",
      "",
    ]);
    const kill = () => {
      victim.hp = 0;
      state.units.delete("victim");
    };
    assert.deepEqual(await emit("death", { at: victim }, kill), ["death 0", "death 0", ""]);
    interest.emit("event", "thunder", { at: sniper, radius: 400 });
    await world.settle(6);
    assert.deepEqual(heard, Array(3).fill(["thunder undefined"]));
  });
});
