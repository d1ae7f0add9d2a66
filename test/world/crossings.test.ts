import assert from "node:assert/strict";
import { followWorld, interestOf } from "colyseus-interest/client";
import { keysOf, until } from "../e2e/checks.js";
import { holdRetry, useDecoder } from "../e2e/host.js";
import { make, schema, sdk } from "../support/schemas.js";
import { Item, unitAt, watch } from "./game.js";
import { useWorlds } from "./harness.js";

const CROSSING = "__interest_zone";

describe("a client in a world", () => {
  const host = useWorlds();

  /** A client for `followWorld` that lets a test get at each second socket. */
  const spying = (onSeat) => ({
    consumeSeatReservation: (seat) => onSeat(seat, () => host.client.consumeSeatReservation(seat)),
  });

  it("circles a corner with its instances and callbacks, its inputs in order, and each event once", async () => {
    const world = await host.world();
    const posts = world.zones.map((_, zone) =>
      world.add(zone, `post${zone}`, unitAt(97 + 6 * (zone % 2), zone < 2 ? 97 : 103, { gold: 1 })),
    );
    const rooms = [await world.join(0, 95, 95), await world.join(3, 105, 105)];
    await world.settle();
    const calls = rooms.map((room) => watch(sdk, room));
    const instances = rooms.map(({ state }) => new Map(state.units.entries()));
    const heard = rooms.map((room) => {
      const list = [];
      room.onMessage("tick", (text) => list.push(text));
      return list;
    });
    const emitted = [];
    for (const list of calls) assert.equal(list.splice(0).length, 6);
    let step = 0;
    for (; world.logged("arrive").length < 16; step++) {
      rooms.forEach((room, i) => {
        const angle = step / 8 + i * Math.PI;
        room.send("move", { x: 100 - 7 * Math.cos(angle), y: 100 - 7 * Math.sin(angle), step });
      });
      posts.forEach((post, zone) => {
        post.hp++;
        emitted.push(`${zone} ${step}`);
        world.zones[zone].interest.emit("tick", emitted.at(-1), zone % 2 ? { at: post } : { at: post, radius: 20 });
      });
      await world.settle(1);
    }
    await world.patchUntil(() => rooms.every((room) => room.state.units.get(room.sessionId).hp === 100 + step));
    await world.patchUntil(() => rooms.every((room) => room.roomId === world.zoneOf(room)?.roomId));
    await world.settle();
    assert.deepEqual(calls, [[], []]);
    rooms.forEach(({ state, sessionId }, i) => {
      for (const [key, unit] of state.units.entries()) {
        assert.ok(instances[i].get(key) === unit);
        assert.equal(unit.gold, key === sessionId ? 7 : undefined);
      }
      assert.deepEqual(heard[i].sort(), emitted.sort());
    });
    assert.deepEqual([world.logged("join").length, world.logged("leave"), world.logged("misordered")], [2, [], []]);
    await rooms[0].leave();
    await world.patchUntil(() => !rooms[1].state.units.has(rooms[0].sessionId));
    assert.deepEqual(world.logged("leave"), [rooms[0].sessionId]);
  });

  it("keeps the instances in arrays and sets", async () => {
    const world = await host.world();
    const room = await world.join(0, 95, 50);
    const items = (...names) => names.map((name) => make(Item, { name }));
    const units = [
      world.unit(room.sessionId),
      world.add(0, "west", unitAt(97, 50)),
      world.add(1, "east", unitAt(103, 50)),
    ];
    for (const unit of units)
      Object.assign(unit, { bag: items("a", "b"), loot: new schema.SetSchema(items("c", "d")) });
    await world.settle();
    for (const { bag, loot } of units) {
      bag.shift();
      bag.push(...items("e"));
      loot.delete([...loot.values()][0]);
    }
    await world.settle();
    const held = () => [...room.state.units.values()].flatMap(({ bag, loot }) => [...bag, ...loot.values()]);
    const before = held();
    await world.cross(room, 105, 50, 1);
    assert.equal(before.map(({ name }) => name).join(""), "bedbedbed");
    assert.deepEqual(
      held().map((item) => before.indexOf(item)),
      [...before.keys()],
    );
  });

  it("hears the events that wait for its slow socket, and those that hooks emit after its last patch", async () => {
    const emitted = [];
    const emit = () => world.zones[0].interest.emit("tick", emitted.push(emitted.length) - 1, { at: post });
    const onEnter = (viewer, unit) => unit.name === "spark" && viewer.client === old && emit();
    const world = await host.world({ options: { onEnter } });
    const post = world.add(0, "post", unitAt(99, 50));
    let next = null;
    const room = await world.join(0, 95, 50, { client: spying(async (_seat, connect) => (next = await connect())) });
    const old = world.clientOf(room);
    const heard = [];
    room.onMessage("tick", (number) => heard.push(number));
    Object.defineProperty(old.ref, "bufferedAmount", { value: 1 << 20, configurable: true });
    emit();
    room.send("move", { x: 105, y: 50 });
    await world.patchUntil(() => next);
    await world.settle();
    await world.settle();
    delete old.ref.bufferedAmount;
    world.add(0, "spark", unitAt(99, 51, { name: "spark" }));
    await world.cross(room, 105, 50, 1);
    assert.deepEqual(
      [heard, emitted],
      [
        [0, 1],
        [0, 1],
      ],
    );
  });

  it("stays on a mount that jumps far, however slowly it connects", async () => {
    const world = await host.world({ grid: { columns: 4, rows: 1, size: 100 } });
    const client = spying((_seat, connect) => world.patch(40).then(connect));
    const room = await world.join(0, 50, 50, { client });
    const horse = world.add(0, "horse", unitAt(50, 50));
    Object.assign(world.unit(room.sessionId), { x: 0, y: 0, mount: horse });
    await world.settle();
    const seen = room.state.units.get("horse");
    horse.x = 350;
    await world.cross(room, 0, 0, 3);
    assert.ok(world.unit(room.sessionId).mount === world.unit("horse"));
    assert.ok(room.state.units.get(room.sessionId).mount === seen && seen.x === 350);
  });

  it("draws no jump when it crosses to a zone with another clock and phase", async () => {
    const world = await host.world();
    const room = await world.join(0, 92, 50);
    const keys = [room.sessionId, "west", "east"];
    world.add(0, "west", unitAt(90, 45));
    world.add(1, "east", unitAt(105, 45));
    await world.settle();
    const interest = interestOf(room);
    const start = performance.now();
    const { elapsedTime } = world.zones[0].clock;
    let time = 0;
    performance.now = () => start + time;
    world.zones.forEach(({ clock }, zone) => {
      Object.assign(clock, {
        now: () => time,
        currentTime: 0,
        elapsedTime: elapsedTime + (zone === 0 ? 170 : 0),
      });
    });
    const samples = keys.map(() => []);
    try {
      for (; time < 3000; time += 10) {
        for (const [index, zone] of world.zones.entries()) {
          if (time % 50 !== [0, 10, 20, 40][index]) continue;
          for (const [key, unit] of zone.zone.own("units")) unit[key === room.sessionId ? "x" : "y"] += 0.25;
          zone.broadcastPatch();
          await world.flush();
        }
        const units = keys.map((key) => room.state.units.get(key));
        if (time > 1000) units.forEach((unit, i) => void samples[i].push(interest.sample(unit, i ? "y" : "x")));
      }
    } finally {
      delete performance.now;
    }
    assert.equal(room.roomId, world.zones[1].roomId);
    for (const [i, list] of samples.entries()) {
      // In 10 ms each moves by 0.05.
      const moves = list.slice(1).map((value, at) => value - list[at]);
      assert.ok(
        Math.min(...moves) >= 0 && Math.max(...moves) < 0.065,
        `${keys[i]} moved by ${moves.map((move) => move.toFixed(2))}`,
      );
      assert.ok(list.at(-1) - list[0] > 9);
    }
  });

  it("may join any zone, and keeps its auth and its viewer's settings", async () => {
    let auths = 0;
    const extend = (Room) =>
      class extends Room {
        onAuth() {
          return { id: ++auths };
        }
      };
    const world = await host.world({ grid: { columns: 4, rows: 1, size: 100 }, extend });
    world.add(3, "far", unitAt(355, 50));
    const room = await world.join(0, 50, 50);
    Object.assign(world.zones[0].interest.viewer(world.clientOf(room)), { radius: 10, data: { team: "red" } });
    let settlings = 0;
    interestOf(room).onSettled(() => settlings++);
    await world.settle();
    settlings = 0;
    await world.cross(room, 105, 50, 1);
    assert.equal(settlings, 1);
    await world.cross(room, 350, 50, 3);
    const viewer = world.zones[3].interest.viewer(world.clientOf(room));
    assert.deepEqual(
      [viewer.radius, viewer.data, world.clientOf(room).auth, auths],
      [10, { team: "red" }, { id: 1 }, 1],
    );
    assert.ok(room.state.units.has("far"));
    const other = await world.join(0, 352, 50);
    await world.patchUntil(() => other.state.units.has("far"));
    assert.equal(interestOf(room).radius, 10);
  });

  for (const kind of ["manual", ...(sdk.Callbacks ? ["automatic"] : [])]) {
    it(`reconnects to the zone that it has crossed to (${kind}), and its entity waits there`, async () => {
      const world = await host.world();
      let room = await world.join(0, 95, 50);
      world.zones[1].reconnects = true;
      await world.cross(room, 105, 50, 1);
      const { sessionId } = room;
      const retry = kind === "automatic" ? holdRetry(room) : () => host.client.reconnect(room.reconnectionToken);
      world.clientOf(room).ref.terminate();
      await until(() => !world.clientOf(room) && !room.connection.isOpen);
      world.unit(sessionId).y = 150;
      await world.patch(10);
      assert.deepEqual(world.ownersOf(sessionId), [1]);
      world.clients.clear();
      room = await retry();
      followWorld(host.client, room);
      await world.adopt(room);
      await world.cross(room, 105, 150, 3);
      assert.deepEqual([world.ownersOf(sessionId), world.logged("leave")], [[3], []]);
    });
  }

  it("stays when the second socket fails, before or after its go, and loses no input", async () => {
    const world = await host.world();
    let attempts = 0;
    let step = 0;
    const client = spying(async (_seat, connect) => {
      if (++attempts === 1) throw new Error("refused");
      const next = await connect();
      if (attempts === 2) {
        world.network = () => {};
        await world.patch(12);
        setImmediate(() => {
          room.send("move", { x: 105, y: 50, step: step++ });
          next.connection.close();
        });
        next.connection.transport.ws.addEventListener("close", () => Object.assign(world, { network }));
      }
      return next;
    });
    const room = await world.join(0, 95, 50, { client });
    const { network } = world;
    await world.patchUntil(() => {
      room.send("move", { x: 105, y: 50, step: step++ });
      return room.roomId === world.zones[1].roomId;
    });
    await world.patchUntil(() => room.state.units.get(room.sessionId).hp === 100 + step);
    assert.deepEqual([attempts, world.logged("misordered"), world.logged("leave")], [3, [], []]);
    host.takeLog(/a client could not connect to zone 1, .* publicAddress/);
    assert.deepEqual(
      world.zones.map(({ clients }) => clients.length),
      [0, 1, 0, 0],
    );
  });

  it("leaves once if it drops while its entity is on the way", async () => {
    const world = await host.world();
    const room = await world.join(0, 95, 50);
    const { network } = world;
    const held = [];
    world.network = ({ from }, deliver) =>
      from === 0 && !world.ownersOf(room.sessionId).length ? held.push(deliver) : deliver();
    room.send("move", { x: 105, y: 50 });
    await world.patchUntil(() => room.roomId === world.zones[1].roomId);
    await room.leave(false);
    world.network = network;
    await world.patchUntil(() => world.logged("leave").length > 0);
    await world.patch(4);
    assert.deepEqual(
      [world.logged("leave"), world.zones.map(({ state }) => state.units.size)],
      [[room.sessionId], [0, 0, 0, 0]],
    );
  });

  it("leaves if it closes its socket just as the next zone takes it", async () => {
    const world = await host.world();
    let next = null;
    const room = await world.join(0, 95, 50, { client: spying(async (_seat, connect) => (next = await connect())) });
    const old = world.clientOf(room);
    const { ref } = old;
    room.send("move", { x: 105, y: 50 });
    await world.patchUntil(() => next);
    world.clients.clear();
    // The old zone's last words are slow.
    Object.assign(old, { send() {}, leave() {} });
    let hasSpoken = false;
    next.connection.transport.ws.addEventListener("message", () => (hasSpoken = true));
    await world.patchUntil(() => hasSpoken);
    let hasLeft = false;
    room.leave(false).then(() => (hasLeft = true));
    await world.patchUntil(() => hasLeft && world.logged("leave").length > 0);
    assert.deepEqual([world.logged("leave"), ref.readyState > 1], [[room.sessionId], true]);
  });

  it("waits for its entity while the presence is down, and is dropped 10 s after its zone has died", async () => {
    const world = await host.world();
    const room = await world.join(0, 95, 50);
    const left = new Promise((resolve) => room.onLeave((...how) => resolve(how)));
    const { network } = world;
    const hasLeft = () => !world.ownersOf(room.sessionId).length;
    world.network = ({ from }, deliver) => (from === 0 && hasLeft() ? undefined : deliver());
    room.send("move", { x: 105, y: 50 });
    await world.patchUntil(() => room.roomId === world.zones[1].roomId);
    world.isPresenceDown = true;
    await world.patch(220);
    world.isPresenceDown = false;
    await world.patch(180);
    assert.ok(room.connection.isOpen);
    await world.patchUntil(() => !room.connection.isOpen);
    const [code, reason] = await left;
    assert.equal(code, 4002);
    // The SDK of 0.16 passes no reason on.
    if (sdk.Callbacks) assert.match(reason, /the zone that the player came from has stopped/);
    host.takeLog(/zone 0 has stopped answering in the middle of a crossing/);
    world.network = network;
    await world.patch(10);
    assert.deepEqual([world.logged("leave"), world.ownersOf(room.sessionId)], [[room.sessionId], []]);
  });

  for (const stage of ["invite", "go"]) {
    it(`plays on in its zone if the next one falls silent at the ${stage}`, async () => {
      const world = await host.world();
      let isSilent = false;
      const client = spying(async (_seat, connect) => {
        const next = stage === "go" ? await connect() : new Promise(() => {});
        world.zones[1] = undefined;
        await world.patch(12);
        isSilent = true;
        return next;
      });
      const room = await world.join(0, 95, 50, { client });
      room.send("move", { x: 105, y: 50 });
      await world.patchUntil(() => isSilent);
      room.send("move", { x: 105, y: 50, step: 0 });
      await world.patch(220);
      await world.patchUntil(() => room.state.units.get(room.sessionId).hp === 101);
      assert.ok(room.connection.isOpen);
    });
  }

  it("is invited again if its second socket hangs", async () => {
    const world = await host.world();
    const { setTimeout: real } = globalThis;
    let attempts = 0;
    const client = spying((_seat, connect) => (++attempts === 1 ? new Promise(() => {}) : connect()));
    const room = await world.join(0, 95, 50, { client });
    globalThis.setTimeout = (callback, ms, ...rest) => real(callback, ms === 5000 && attempts === 0 ? 0 : ms, ...rest);
    try {
      await world.cross(room, 105, 50, 1);
    } finally {
      globalThis.setTimeout = real;
    }
    assert.equal(attempts, 2);
    host.takeLog(/a client could not connect to zone 1/);
  });

  it("is disconnected once it has failed to connect for a minute", async () => {
    const world = await host.world();
    const client = spying(() => Promise.reject(new Error("refused")));
    const room = await world.join(0, 95, 50, { client });
    const left = new Promise((resolve) => room.onLeave(resolve));
    room.send("move", { x: 105, y: 50 });
    const playFor = async (seconds) => {
      for (let i = 0; i < seconds; i++) await world.patch(20);
    };
    await playFor(55);
    assert.ok(room.connection.isOpen);
    await playFor(12);
    assert.equal(await left, 4002);
    host.takeLog(/a client could not connect to zone 1/);
  });

  it("has its other messages handled if one that has waited throws", async () => {
    const world = await host.world();
    world.zones[1].onMessage("bad", () => assert.fail("a bug in the game"));
    const room = await world.join(0, 95, 50);
    const { network } = world;
    world.network = ({ from }, deliver) =>
      from === 0 && !world.ownersOf(room.sessionId).length ? undefined : deliver();
    const [visitor] = await Promise.all([
      new Promise((resolve) => world.zones[1]._events.once("join", resolve)),
      world.patchUntil(() => room.roomId === world.zones[1].roomId || room.send("move", { x: 105, y: 50 })),
    ]);
    room.send("bad");
    room.send("move", { x: 105, y: 50, step: 0 });
    await new Promise((resolve) => visitor.ref.once("pong", resolve).ping());
    world.network = network;
    await world.patchUntil(() => room.state.units.get(room.sessionId).hp === 101);
    host.takeLog(/a bug in the game/);
  });

  it("plays on in its zone while the one that it came from has not confirmed", async () => {
    const world = await host.world();
    const room = await world.join(0, 95, 50);
    const hasLeft = () => world.ownersOf(room.sessionId)[0] === 1;
    world.network = ({ from }, deliver) => (from === 0 && hasLeft() ? undefined : deliver());
    await world.cross(room, 105, 50, 1);
    for (let step = 0; step < 20; step++) {
      room.send("move", { x: 105, y: 105, step });
      await world.settle(1);
    }
    await world.patchUntil(() => room.state.units.get(room.sessionId).hp === 120);
    assert.deepEqual(world.ownersOf(room.sessionId), [1]);
  });

  it("takes no seat with a wrong secret", async () => {
    const world = await host.world();
    const refused = [];
    const client = spying(async (seat, connect) => {
      for (const reconnectionToken of [undefined, "wrong"])
        await host.client
          .consumeSeatReservation({ ...seat, reconnectionToken })
          .catch(() => refused.push(reconnectionToken));
      return connect();
    });
    const room = await world.join(0, 95, 50, { client });
    room.send("move", { x: 105, y: 50 });
    await world.patchUntil(() => world.zones[1].clients.length > 0);
    assert.deepEqual(refused, [undefined, "wrong"]);
    host.takeLog(/seat reservation expired|onError|closed unexpectedly/);
  });

  it("is disconnected after 10 s if it never says go", async () => {
    const world = await host.world();
    const room = await world.join(0, 95, 50, { follows: false });
    let isInvited = false;
    room.onMessage(CROSSING, () => (isInvited = true));
    const left = new Promise((resolve) => room.onLeave(resolve));
    room.send("move", { x: 105, y: 50 });
    await world.patchUntil(() => isInvited);
    await world.settle(190);
    assert.ok(room.connection.isOpen);
    await world.patch(12);
    assert.equal(await left, 4002);
    host.takeLog(/did not follow its entity to the next zone. Call followWorld/);
  });

  it("crosses by joining again if it has no decoder", async () => {
    useDecoder("schema");
    const world = await host.world();
    world.add(1, "post", unitAt(110, 50));
    const room = await world.join(0, 95, 50, { follows: false });
    let next = null;
    room.onMessage(CROSSING, async ({ stage, attempt, seat }) => {
      if (stage !== "invite") return;
      next = await host.client.consumeSeatReservation(seat);
      world.clients.clear();
      room.send(CROSSING, { stage: "go", attempt });
    });
    room.send("move", { x: 105, y: 50 });
    await world.patchUntil(() => next?.state?.units?.size > 0 && !room.connection.isOpen);
    assert.deepEqual(keysOf(next.state.units), [room.sessionId, "post"].sort());
    assert.deepEqual([next.state.units.get(next.sessionId).gold, world.logged("leave")], [7, []]);
  });
});
