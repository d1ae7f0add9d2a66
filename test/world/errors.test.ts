import assert from "node:assert/strict";
import * as core from "@colyseus/core";
import { InterestSerializer } from "colyseus-interest";
import { followWorld } from "colyseus-interest/client";
import { startWorld, Zone } from "colyseus-interest/world";
import { build } from "esbuild";
import { keysOf } from "../e2e/checks.js";
import { define, LINE, make, schema } from "../support/schemas.js";
import { arena, GRID, OPTIONS, State, Unit, unitAt } from "./game.js";
import { useWorlds } from "./harness.js";

const { matchMaker, Room } = core;

describe("a world's errors", () => {
  const host = useWorlds();
  const refuses = (setup, pattern) => assert.rejects(host.define(setup).start(), pattern);
  const units = (options) => ({ options: { collections: { units: options } } });

  it("name a bad option", async () => {
    for (const [options, pattern] of [
      [undefined, /got the options undefined/],
      [{ ...GRID, columns: 0 }, /columns: 0/],
      [{ ...GRID, size: "9" }, /size: '9'/],
      [{ ...GRID, hysteresis: -1 }, /hysteresis: -1/],
      [{ ...GRID, share: [4, 4] }, /share: \[ 4, 4 \]/],
      [{ ...GRID, width: 3 }, /has no option "width"/],
    ])
      await assert.rejects(startWorld("any", options), pattern);
    await refuses({ zoneOptions: { unpack() {} } }, /Zone has no option "unpack"/);
    await refuses({ zoneOptions: { pack: 1 } }, /Zone got pack: 1/);
    assert.throws(() => followWorld(host.client, Promise.resolve()), /followWorld\(\) needs the Client and its room/);
  });

  it("name a band that is too narrow for the radius", async () => {
    await refuses({ grid: { ...GRID, band: 21 } }, /band of 21 is too narrow for a radius of 20 .* band of 22 or more/);
    await refuses({ grid: { ...GRID, band: 30 }, ...units({ radius: 40 }) }, /too narrow for a radius of 40/);
    await refuses({ grid: { ...GRID, size: 10 } }, /wider than a zone/);
    const world = await host.world();
    const { interest } = world.zones[0];
    assert.throws(() => interest.configure({ radius: 30, forgetRadius: 30 }), /too narrow for a radius of 30/);
    const room = await world.join(0, 50, 50);
    interest.viewer(world.clientOf(room)).radius = 40;
    await world.patch();
    host.takeLog(/too narrow for a radius of 40/);
  });

  it("name a feature that a world refuses", async () => {
    await refuses(units({ remember: true }), /a world refuses remember/);
    await refuses(units({ everywhere: { fields: ["name"] } }), /a world refuses everywhere/);
    await refuses({ options: { radius: Infinity, forgetRadius: Infinity } }, /refuses an endless radius/);
    const Listed = define("Listed", { units: [Unit] });
    const withState = (Base) =>
      class extends Base {
        state = make(Listed, { units: [] });
      };
    await refuses({ extend: withState }, /needs "units" to be a MapSchema/);
    host.server.define(
      "plain",
      arena(() => {}),
    );
    await assert.rejects(startWorld("plain", GRID), /the room "plain" has no Zone/);
    assert.deepEqual(await matchMaker.query({ name: "plain" }), []);
    if (LINE !== "0.18") return;
    const withInput = (Base) =>
      class extends Base {
        inputs = this.defineInput(define("Input", { x: "int8" }));
      };
    await refuses({ extend: withInput }, /a world refuses defineInput\(\)/);
  });

  it("keep a client from creating a zone", async () => {
    const world = await host.world();
    await assert.rejects(host.client.create(world.name, { x: 1, y: 1 }), /only startWorld\(\) creates the zones/);
    assert.equal((await matchMaker.query({ name: world.name })).length, 4);
    host.logs.length = 0;
  });

  it("name a key that is used twice, and lose neither entity", async () => {
    const world = await host.world();
    const first = world.add(0, "twin", unitAt(10, 50, { name: "first" }));
    const second = world.add(1, "twin", unitAt(190, 50, { name: "second" }));
    second.x = 110;
    await world.patch(45);
    host.takeLog(/a key is used twice in "units", so only one .* twin/);
    first.x = 150;
    await world.patch(6);
    host.takeLog(/a key is used twice in "units", so the entity that has arrived gets a suffix/);
    assert.deepEqual(
      Array.from(world.zones[1].zone.own("units").values(), ({ name }) => name),
      ["second", "first"],
    );
    await world.patch(25);
    assert.equal(world.zones[0].state.units.get("twin").name, "second");
  });

  it("name a bad call, and keep an entity whose data cannot travel", async () => {
    const world = await host.world();
    const { zone, state } = world.zones[0];
    const own = world.add(0, "own", unitAt(95, 50));
    world.add(1, "ghost", unitAt(105, 50));
    await world.patch();
    assert.throws(() => zone.send(own, "heal"), /"?'heal'"?, which has no handler/);
    assert.throws(() => zone.send({}, "hit"), /Pass an entity/);
    assert.throws(() => zone.send(state.units.get("ghost"), "hit", () => {}), /payload that cannot go to another zone/);
    assert.throws(() => zone.own("teams"), /Pass a filtered collection: units/);
    Object.assign(own, { x: 150, brain: { think() {} } });
    await world.patch(3);
    host.takeLog(/an entity cannot leave its zone/);
    assert.deepEqual(world.ownersOf("own"), [0]);
  });

  it("name zones whose options differ", async () => {
    const world = host.define();
    await world.start([0, 2]);
    Object.assign(world, { grid: { ...GRID, band: 50 } });
    await world.start([1, 2]);
    await world.patch(2);
    host.takeLog(/cannot see each other, because their grids, classes or collections differ/);
  });
});

describe("a world's entries", () => {
  const host = useWorlds();

  it("take the serializer in each of its forms", async () => {
    const { InterestPlugin } = LINE === "0.18" ? await import("colyseus-interest/plugin") : {};
    class Late extends Room {
      plugins = InterestPlugin && { interest: new InterestPlugin(OPTIONS) };
      index = 0;
      onCreate() {
        this.state = make(State, { units: new schema.MapSchema() });
        this.zone = new Zone(this, this.plugins?.interest ?? new InterestSerializer(OPTIONS).attach(this));
        this.index = this.zone.bounds.left / 100;
        this.state.units.set(`u${this.index}`, unitAt(99 + 2 * this.index, 50));
      }
    }
    const world = await host.world({ grid: { ...GRID, rows: 1 }, extend: () => Late });
    for (const { state } of world.zones) assert.deepEqual(keysOf(state.units), ["u0", "u1"]);
  });

  // 0.16 has no way to turn dev mode off again.
  if (core.setDevMode) {
    it("keep dev mode from restoring a zone, which only startWorld can create", async () => {
      core.setDevMode(true);
      try {
        await host.world();
        const { room } = await host.open(arena(() => {}));
        assert.deepEqual(Object.keys(await matchMaker.presence.hgetall("roomhistory")), [room.roomId]);
        await room.disconnect();
      } finally {
        core.setDevMode(false);
      }
    });
  }

  it("stay out of a bundle that does not use them", async () => {
    const bundle = async (contents) => {
      const options = { bundle: true, minify: true, format: "esm", write: false, external: ["@colyseus/*", "node:*"] };
      return (await build({ stdin: { contents, resolveDir: "." }, ...options })).outputFiles[0].text;
    };
    assert.match(await bundle('export { followWorld } from "./dist/esm/client.js";'), /__interest_zone/);
    const plain = await bundle('export { interestOf, registerInterest } from "./dist/esm/client.js";');
    assert.doesNotMatch(plain, /__interest_zone|consumeSeatReservation/);
    assert.match(await bundle('export * from "./dist/esm/world.js";'), /a ghost/);
    assert.doesNotMatch(await bundle('export * from "./dist/esm/index.js";'), /a ghost|startWorld/);
  });
});
