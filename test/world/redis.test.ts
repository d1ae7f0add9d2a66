/** Worlds of several processes on a real Redis, and each way in which they fail. */
import assert from "node:assert/strict";
import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import * as sdk from "@colyseus/sdk";
import * as sdk16 from "colyseus.js";
import { followWorld, registerInterest } from "colyseus-interest/client";
import { Redis } from "ioredis";
import { compile } from "../../bench/compile.js";
import { freePort, LOOPBACK, useLogs } from "../e2e/host.js";
import { until } from "../example/servers.js";
import { GRID, watch } from "./game.js";

const SDKS = {
  "0.16": sdk16,
  "0.17": await import("../lines/0.17/node_modules/@colyseus/sdk/build/index.mjs"),
  "0.18": sdk,
};
const ROW = { ...GRID, columns: 3, rows: 1 };
const children = new Set();
let redis = null;
let worlds = 0;

function track(child) {
  children.add(child);
  child.output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (child.output += chunk));
  child.ended = once(child, "exit").then(() => children.delete(child));
  return child;
}

async function kill(child) {
  child.kill("SIGKILL");
  await child.ended;
}

async function startRedis(port) {
  const child = track(
    spawn("redis-server", ["--bind", LOOPBACK, "--port", String(port), "--save", "", "--appendonly", "no"]),
  );
  await until("Redis is ready", () => child.output.includes("Ready to accept"));
  return Object.assign(child, { port });
}

/** `start(index)` starts a process, or its successor. */
async function openWorld(grid, count, { line = "0.18", hasGateways = false, redisPort = redis.port } = {}) {
  const name = `world${worlds++}`;
  const program = compile(new URL("process.ts", import.meta.url), line);
  const world = { processes: [], start, join, owners };

  async function start(index) {
    const job = { name, redisPort, port: await freePort(), grid: { ...grid, share: [index, count] }, hasGateways };
    const options = {
      execArgv: ["--experimental-websocket"],
      silent: true,
      env: { ...process.env, COLYSEUS_LINE: line },
    };
    const child = track(fork(program, [JSON.stringify(job)], options));
    const answers = new Map();
    let asked = 0;
    child.news = {};
    child.port = job.port;
    child.on("message", (message) =>
      message.id ? answers.get(message.id)(message.result) : Object.assign(child.news, message),
    );
    child.ask = (command, ...args) =>
      new Promise((resolve, reject) => {
        answers.set(++asked, resolve);
        child.send({ id: asked, command, args });
        child.ended.then(() => reject(new Error(`A process has ended:\n${child.output}`)));
      });
    await until("a process is ready", () => (children.has(child) ? child.news.isReady : assert.fail(child.output)));
    world.processes[index] = child;
    return child;
  }

  async function join(index, x, y, wrap = (client) => client) {
    const child = world.processes[index];
    registerInterest(SDKS[line]);
    const client = new SDKS[line].Client(`ws://${LOOPBACK}:${child.port}`);
    const room = await client.joinById((await child.ask("look")).roomIds[0], { x, y });
    if (room.reconnection) room.reconnection.enabled = false;
    if (wrap) followWorld(wrap(client), room);
    room.onLeave((code) => (room.leftWith = code));
    await until("a client has its state", () => room.state?.units?.has(room.sessionId));
    return room;
  }

  async function owners(key) {
    const looks = await Promise.all(world.processes.map((child) => child.ask("look")));
    return looks.flatMap(({ own }, index) => (own.includes(key) ? index : []));
  }

  await Promise.all(Array.from({ length: count }, (_, index) => start(index)));
  return world;
}

const hpIn = async (child, key) => (await child.ask("look")).units[key]?.hp;
const logOf = async (world, kind) =>
  (await Promise.all(world.processes.map((child) => child.ask("look")))).flatMap(({ log }) =>
    log.filter((entry) => entry.startsWith(kind)),
  );
const isIn = async (room, child) => (await child.ask("look")).roomIds.includes(room.roomId);

/** Waits until each of the first two processes has a ghost from the other. */
let probes = 0;
async function linked({ processes: [west, east] }) {
  const keys = [`probe${probes++}`, `probe${probes++}`];
  await Promise.all([west.ask("add", keys[0], 95, 5), east.ask("add", keys[1], 105, 5)]);
  await until("the zones are linked", async () => (await hpIn(east, keys[0])) && hpIn(west, keys[1]));
}

/** `stopWorlds` is the hook that ends the processes of the tests. */
function useRedis(stopWorlds) {
  useLogs();
  before(async () => {
    process.once("exit", () => {
      for (const child of children) child.kill("SIGKILL");
    });
    redis = await startRedis(await freePort());
  });
  stopWorlds(() => Promise.all([...children].filter((child) => child !== redis).map(kill)));
  after(() => kill(redis));
}

describe("a world on Redis", () => {
  useRedis(afterEach);

  for (const [line, hasGateways] of [
    ["0.16", false],
    ["0.17", false],
    ["0.18", true],
  ]) {
    it(`lets clients circle a corner on Colyseus ${line}${hasGateways ? ", through gateways" : ""}`, async () => {
      const world = await openWorld(GRID, 2, { line, hasGateways });
      const rooms = [await world.join(0, 95, 95), await world.join(1, 95, 105)];
      await until("they see each other", () => rooms.every(({ state }) => state.units.size === 2));
      const calls = rooms.map((room) => watch(SDKS[line], room));
      const instances = rooms.map(({ state }) => [...state.units.values()]);
      const visited = rooms.map(() => new Set());
      let step = 0;
      for (; step < 130 || visited.some(({ size }) => size < 4); step++) {
        rooms.forEach((room, i) => {
          const angle = step / 20 + i * Math.PI;
          room.send("move", { x: 100 - 8 * Math.cos(angle), y: 100 - 8 * Math.sin(angle), step });
          visited[i].add(room.roomId);
        });
        await sleep(20);
      }
      await until("all inputs have run", () => instances.flat().every(({ hp }) => hp === 100 + step));
      rooms.forEach(({ state, sessionId }, i) => {
        assert.ok(
          calls[i].length === 2 && instances[i].every((unit) => [...state.units.values()].includes(unit)),
          `${calls[i]}`,
        );
        for (const [key, { gold }] of state.units.entries()) assert.equal(gold, key === sessionId ? 7 : undefined);
      });
      assert.deepEqual([await logOf(world, "misordered"), await logOf(world, "leave")], [[], []]);
      assert.equal((await logOf(world, "join")).length, 2);
    });
  }

  it("resends what a cut connection loses", async () => {
    const world = await openWorld(ROW, 2);
    const [west, east] = world.processes;
    const admin = new Redis(redis.port, LOOPBACK);
    const keys = Array.from({ length: 60 }, (_, i) => `u${i}`);
    for (const [i, key] of keys.entries()) {
      await west.ask("add", key, 250, 50, { name: key });
      if (i % 6 === 0) await admin.call("CLIENT", "KILL", "TYPE", "pubsub");
      await sleep(25);
    }
    admin.disconnect();
    await until("all have arrived", async () => (await east.ask("look")).own.length === 60);
    assert.deepEqual((await east.ask("look")).log.sort(), keys.map((key) => `arrive ${key} 2`).sort());
    assert.deepEqual((await west.ask("look")).own, []);
  });

  it("holds its entities while Redis is stopped", async () => {
    const world = await openWorld({ ...ROW, columns: 2 }, 2);
    await linked(world);
    redis.kill("SIGSTOP");
    await world.processes[0].ask("add", "u", 150, 50, { name: "u" });
    await sleep(1000);
    redis.kill("SIGCONT");
    await until("it has arrived", async () => (await world.owners("u")).includes(1));
    assert.deepEqual([await world.owners("u"), await logOf(world, "arrive")], [[1], ["arrive u 1"]]);
  });

  for (const signal of ["SIGKILL", "SIGSTOP"]) {
    it(`gives an entity at most one owner after a ${signal} at each step of its handoff`, async () => {
      const world = await openWorld({ ...ROW, columns: 2 }, 2);
      for (const [step, index, expected] of [
        ["before handoff", 0, []],
        ["after handoff", 0, [1]],
        ["before acknowledgement", 1, [1]],
        ["after acknowledgement", 1, []],
      ]) {
        await linked(world);
        const victim = world.processes[index];
        await victim.ask("trap", step, signal);
        await world.processes[0].ask("add", step, 150, 50, { name: step });
        await until(step, () => victim.news.trapped);
        await world.start(index);
        await linked(world);
        assert.deepEqual(await world.owners(step), expected, step);
        if (signal === "SIGKILL") continue;
        victim.kill("SIGCONT");
        await until("the paused zone shuts down", () => victim.news.disposed);
        assert.match(victim.output, /shuts down, because it has been started again/);
        await linked(world);
        assert.deepEqual(await world.owners(step), expected, `${step}, once it has woken`);
        await kill(victim);
      }
    });
  }

  it("drops the clients of a process that dies, and ends the session of a player who was on the way to it", async () => {
    const world = await openWorld({ ...ROW, columns: 2 }, 2);
    const [west, east] = world.processes;
    const [resident, traveller, witness] = [
      await world.join(1, 105, 50),
      await world.join(0, 95, 50),
      await world.join(0, 95, 55),
    ];
    await until("all are seen", () => witness.state.units.size === 3);
    await east.ask("trap", "before acknowledgement", "SIGKILL");
    traveller.send("move", { x: 105, y: 50 });
    await until("both have dropped", () => resident.leftWith && traveller.leftWith);
    await world.start(1);
    await until("their entities have gone", () => witness.state.units.size === 1);
    assert.deepEqual(await logOf(world, "leave"), [`leave ${traveller.sessionId}`]);
    assert.deepEqual((await west.ask("look")).own, [witness.sessionId]);
  });

  it("keeps a player whose second socket fails, and invites it again", async () => {
    const world = await openWorld({ ...ROW, columns: 2 }, 2);
    let attempts = 0;
    const room = await world.join(0, 95, 50, (client) => ({
      async consumeSeatReservation(seat) {
        if (++attempts === 1) await kill(world.processes[1]);
        return client.consumeSeatReservation(seat);
      },
    }));
    room.send("move", { x: 105, y: 50, step: 0 });
    await until("the other process is dead", () => !children.has(world.processes[1]));
    room.send("move", { x: 106, y: 50, step: 1 });
    await until("it plays on", () => room.state.units.get(room.sessionId).hp === 102);
    const east = await world.start(1);
    await until("it has crossed", () => isIn(room, east));
    assert.deepEqual([attempts > 1, await world.owners(room.sessionId), await logOf(world, "leave")], [true, [1], []]);
  });

  it("takes a player past a paused zone to its successor, and drops one whose zone dies in mid-crossing", async () => {
    const world = await openWorld({ ...ROW, columns: 2 }, 2);
    const [west, paused] = world.processes;
    const room = await world.join(0, 95, 50);
    await paused.ask("trap", "after seat", "SIGSTOP");
    room.send("move", { x: 105, y: 50, step: 0 });
    await until("it is paused", () => paused.news.trapped);
    const east = await world.start(1);
    await until("it has crossed", () => isIn(room, east));
    paused.kill("SIGCONT");
    await until("the paused zone shuts down", () => paused.news.disposed);
    room.send("move", { x: 106, y: 50, step: 1 });
    await until("it plays on", () => room.state.units.get(room.sessionId).hp === 102);

    await east.ask("trap", "before handoff", "SIGKILL");
    room.send("move", { x: 95, y: 50 });
    await east.ended;
    await world.start(1);
    await until("it has dropped", () => room.leftWith);
    await until("its ghost has gone", async () => !(await hpIn(west, room.sessionId)));
    assert.deepEqual(await world.owners(room.sessionId), []);
  });

  it("shuts down gracefully", async () => {
    const world = await openWorld({ ...ROW, columns: 2 }, 2);
    const [west, east] = world.processes;
    await west.ask("add", "stays", 95, 50);
    await until("it is seen", () => hpIn(east, "stays"));
    await west.ask("trap", "before handoff", "SIGTERM");
    await west.ask("add", "leaves", 150, 50);
    await west.ended;
    assert.deepEqual([west.exitCode, west.news.disposed], [0, ["stays"]]);
    await until("its ghosts have gone", async () => !(await hpIn(east, "stays")), 3000);
    assert.deepEqual((await east.ask("look")).own, ["leaves"]);
  });
});

describe("a world's timeouts on Redis", () => {
  useRedis(after);
  const plays = [];
  let results = null;
  /** These mostly wait, so the first starts them all. */
  function meanwhile(title, play) {
    const index = plays.push(play) - 1;
    it(title, async () => {
      results ??= await Promise.allSettled(plays.map((other) => other()));
      if (results[index].status === "rejected") throw results[index].reason;
    });
  }

  meanwhile("plays on while Redis is down, and heals when it is back, empty", async () => {
    const own = await startRedis(await freePort());
    const world = await openWorld({ ...ROW, columns: 2 }, 2, { redisPort: own.port });
    const [west, east] = world.processes;
    await east.ask("add", "clock", 105, 50, { name: "clock" });
    await east.ask("add", "victim", 105, 55);
    await until("the ghosts are there", () => hpIn(west, "victim"));
    const leaver = await world.join(0, 50, 50);
    let downAt = 0;
    const room = await world.join(0, 95, 50, (client) => ({
      async consumeSeatReservation(seat) {
        const next = await client.consumeSeatReservation(seat);
        await kill(own);
        downAt = Date.now();
        // By then the zones have missed each other.
        await sleep(1000);
        return next;
      },
    }));
    room.send("move", { x: 105, y: 50, step: 0 });
    await until("Redis is down", () => downAt);
    await sleep(1200);
    room.send("move", { x: 106, y: 50, step: 1 });
    // Colyseus then has commands of its own waiting.
    await leaver.leave(false);
    await west.ask("add", "walker", 150, 50);
    const frozen = await hpIn(west, "clock");
    assert.equal(await west.ask("hit", "victim"), true);
    await sleep(500);
    assert.ok(frozen > 0 && frozen === (await hpIn(west, "clock")) && (await hpIn(east, "clock")) > frozen + 10);
    await until("the ghosts vanish", async () => !(await hpIn(west, "clock")));
    assert.ok(Date.now() - downAt > 4500);
    // Past the time at which a Redis client gives up by default.
    await sleep(downAt + 13_000 - Date.now());
    assert.deepEqual(
      [await world.owners("walker"), await world.owners(room.sessionId), room.leftWith],
      [[0], [0], undefined],
    );
    assert.equal(room.state.units.get(room.sessionId).hp, 101);

    await startRedis(own.port);
    await until("the client has crossed", () => room.state.units.get(room.sessionId).hp === 102);
    await until(
      "the ghosts are back",
      async () => (await hpIn(west, "victim")) === 99 && (await hpIn(west, "clock")) > frozen,
    );
    assert.deepEqual([await world.owners("walker"), await isIn(room, east)], [[1], true]);
    await until("a client can join", () => world.join(1, 150, 50).catch(() => false));
  });

  meanwhile("disconnects a client that never says go", async () => {
    const world = await openWorld({ ...ROW, columns: 2 }, 2);
    const room = await world.join(0, 95, 50, null);
    const movedAt = Date.now();
    room.send("move", { x: 105, y: 50 });
    await until("it is disconnected", () => room.leftWith);
    assert.ok(room.leftWith === 4002 && Date.now() - movedAt > 9500);
    await until("it has left", async () => (await logOf(world, "leave")).length === 1);
  });

  meanwhile("disconnects a client whose zone has let it go, and has died before its handoff", async () => {
    const world = await openWorld({ ...ROW, columns: 2 }, 2);
    const [west, east] = world.processes;
    const room = await world.join(0, 95, 50);
    await west.ask("trap", "before handoff", "SIGKILL");
    room.send("move", { x: 105, y: 50 });
    await west.ended;
    const diedAt = Date.now();
    await until("it is disconnected", () => room.leftWith);
    assert.ok(room.leftWith === 4002 && Date.now() - diedAt > 9500 && (await isIn(room, east)));
    assert.match(east.output, /zone 0 has stopped answering in the middle of a crossing/);
  });
});
