import assert from "node:assert/strict";
import { keysOf } from "../e2e/checks.js";
import { make, schema } from "../support/schemas.js";
import { Boss, GRID, Item, Stats, Unit, unitAt } from "./game.js";
import { useWorlds } from "./harness.js";

/** The redis suite asks for more. */
const HANDOFFS = Number(process.env.WORLD_HANDOFFS ?? 1000);

class Named extends Unit {
  constructor({ name }) {
    super();
    this.name = name;
  }
}
schema.entity(Named);

describe("a world's handoffs", () => {
  const host = useWorlds();

  it("wait for the hysteresis, and take exact, private and packed data along", async () => {
    const world = await host.world();
    const prey = world.add(1, "prey", unitAt(110, 50));
    const values = {
      name: "boss",
      rage: 3,
      gold: 9,
      stats: make(Stats, { plan: "ambush" }),
      bag: [make(Item, { count: 2 })],
    };
    const boss = world.add(0, "boss", unitAt(101.9, 50.123, values, Boss));
    await world.patch(3);
    const ghost = world.zones[1].state.units.get("boss");
    const { stats } = ghost;
    assert.deepEqual(world.ownersOf("boss"), [0]);
    boss.target = world.zones[0].state.units.get("prey");
    boss.brain = { seen: new Set([boss.target]), since: 5n };
    boss.x = 102.01;
    await world.patch();
    assert.ok(world.unit("boss") === ghost && ghost instanceof Boss && ghost.stats === stats && ghost.target === prey);
    assert.deepEqual([ghost.x, ghost.y, ghost.gold, ghost.rage, stats.plan], [102.01, 50.123, 9, 3, "ambush"]);
    assert.ok(ghost.brain.seen.has(prey) && ghost.brain.since === 5n);
    assert.deepEqual([boss.gold, boss.stats.plan], [undefined, undefined]);
    assert.ok(world.zones[0].state.units.get("boss") === boss);
    assert.deepEqual(world.logged("arrive"), ["boss 1"]);
  });

  it("take an entity to its zone however far, with what is attached to it", async () => {
    const world = await host.world({ grid: { ...GRID, columns: 4, rows: 1 } });
    const horse = world.add(0, "horse", unitAt(50, 50, { name: "horse" }));
    world.add(0, "rider", unitAt(0, 0, { name: "rider", mount: horse }));
    world.add(2, "beyond", unitAt(-500, 900));
    await world.patch(2);
    horse.x = 350;
    await world.patch(8);
    assert.deepEqual(
      ["horse", "rider", "beyond"].flatMap((key) => world.ownersOf(key)),
      [3, 3, 0],
    );
    assert.ok(world.unit("rider").mount === world.unit("horse"));
    await world.patch(100);
    assert.deepEqual(
      world.zones.map(({ state }) => keysOf(state.units)),
      [["beyond"], [], [], ["horse", "rider"]],
    );
  });

  it("lose no entity whose constructor needs arguments", async () => {
    const world = await host.world();
    const unit = world.add(0, "u", Object.assign(new Named({ name: "Ada" }), { x: 95, y: 50, floor: 0 }));
    await world.patch(2);
    unit.x = 105;
    await world.patch(2);
    assert.deepEqual([world.ownersOf("u"), world.unit("u").name, world.unit("u").constructor], [[1], "Ada", Named]);
    host.takeLog(/new Named\(\) throws/);
  });

  it("leave no ghost of an entity that is deleted on arrival", async () => {
    const world = await host.world({ zoneOptions: { onArrive: () => world.zones[1].state.units.delete("bullet") } });
    const bullet = world.add(0, "bullet", unitAt(99, 99));
    await world.patch(2);
    bullet.x = 105;
    await world.patch(2);
    assert.deepEqual(
      world.zones.map(({ state }) => state.units.size),
      [0, 0, 0, 0],
    );
  });

  for (const [kills, wanted] of [
    [false, HANDOFFS],
    [true, Math.max(2000, HANDOFFS / 2)],
  ]) {
    it(`keep one owner over ${wanted} of them, with lost, repeated and late messages${kills ? ", and kills" : ""}`, async () => {
      let seed = Number(process.env.MODEL_SEED ?? 1);
      const random = (count) => {
        seed = (Math.imul(seed, 1103515245) + 12345) >>> 0;
        return (seed >>> 8) % count;
      };
      const lastOwners = new Map();
      let handoffs = 0;
      const onArrive = (unit) => {
        handoffs++;
        lastOwners.set(
          unit.name,
          world.zones.find(({ zone }) => zone.owns(unit)),
        );
      };
      const world = await host.world({ options: { collections: { units: {} } }, zoneOptions: { onArrive } });
      const { network } = world;
      const hits = new Map();
      const mayBeLost = new Set();
      const spawn = (name) => {
        const zone = random(4);
        world.add(zone, name, unitAt(100, 100, { name, hp: 0 }));
        lastOwners.set(name, world.zones[zone]);
        hits.set(name, 0);
      };
      let late = [];
      let step = 0;
      for (let i = 0; i < (kills ? 60 : 200); i++) spawn(`u${i}`);
      world.network = (_message, deliver) => {
        const fate = random(100);
        if (fate >= 25) deliver();
        if (fate >= 15 && fate < 30) late.push([step + random(8), deliver]);
      };
      for (; handoffs < wanted; step++) {
        const owned = new Set();
        for (const { zone, state } of world.zones) {
          zone.own("units").forEach((unit, key) => {
            assert.ok(!owned.has(key), `${key} has two owners in step ${step}`);
            owned.add(key);
            Object.assign(unit, { x: random(2) ? 95 : 105, y: random(2) ? 95 : 105 });
          });
          const victim = state.units.get(`u${random(200)}`);
          if (victim && zone.send(victim, "hit", 1)) hits.set(victim.name, hits.get(victim.name) - 1);
        }
        await world.patch();
        for (const [due, deliver] of late) if (due <= step) deliver();
        late = late.filter(([due]) => due > step);
        await null;
        if (!kills || step % 7 !== 6) continue;
        const index = random(4);
        for (const [key, room] of lastOwners) if (room === world.zones[index]) mayBeLost.add(key);
        await world.start([index, 4]);
        host.takeLog(/shuts down, because it has been started again/);
        for (let i = 0; i < 12; i++) spawn(`u${hits.size}`);
      }
      world.network = network;
      await world.patch(40);
      const kept = [...hits.keys()].filter((key) => !mayBeLost.has(key));
      assert.ok(kept.length >= 12 && kills === mayBeLost.size > 0);
      for (const key of kept) assert.equal(world.ownersOf(key).length, 1, key);
      for (const key of kills ? [] : kept) assert.equal(world.unit(key).hp, hits.get(key), key);
      const living = [...hits.keys()].filter((key) => world.ownersOf(key).length > 0).sort();
      for (const { state } of world.zones) assert.deepEqual(keysOf(state.units), living);
    });
  }

  it("hold an arrival until its sender has the acknowledgement", async () => {
    const world = await host.world();
    const { network } = world;
    world.network = ({ from, peer }, deliver) => (from === 1 && peer === 0 ? undefined : deliver());
    world.add(0, "u", unitAt(150, 50));
    await world.patch();
    world.unit("u").y = 150;
    await world.patch(3);
    await world.start([1, 4]);
    host.takeLog(/shuts down/);
    world.network = network;
    await world.patch(10);
    assert.deepEqual(world.ownersOf("u"), [1]);
  });

  it("bound what waits for a zone that does not answer", async () => {
    const world = await host.world();
    world.add(1, "u", unitAt(105, 50));
    await world.patch(2);
    const { zone, state } = world.zones[0];
    const { network } = world;
    let calls = 0;
    for (const room of world.zones) room.zone.on("mail", () => calls++);
    world.network = () => {};
    let accepted = 0;
    while (zone.send(state.units.get("u"), "mail", "x".repeat(100_000))) assert.ok(++accepted < 50);
    host.takeLog(/calls to zone 1 are refused while its queue is full/);
    await world.patch(30);
    world.network = network;
    await world.patch(10);
    assert.equal(calls, accepted);
    assert.ok(zone.send(state.units.get("u"), "mail"));
  });

  it("are delivered before a zone closes, and its ghosts then go at once", async () => {
    const world = await host.world();
    world.add(0, "stays", unitAt(95, 50));
    await world.patch(2);
    const { network } = world;
    world.network = () => {};
    world.add(0, "leaves", unitAt(150, 50));
    await world.patch();
    world.network = network;
    const closed = world.zones[0].disconnect();
    world.zones[0] = undefined;
    await world.patch(1);
    world.add(1, "late", unitAt(50, 50));
    await closed;
    await world.patch(2);
    assert.deepEqual(keysOf(world.zones[1].state.units), ["late", "leaves"]);
    await world.start([0, 4]);
    await world.patch(4);
    assert.deepEqual(world.ownersOf("late"), [0]);
  });
});
