import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { schema } from "../support/schemas.js";
import { arena, RADIUS, spawn } from "./arena.js";
import { keysOf, until, watchers } from "./checks.js";
import { describeWires, useHost } from "./host.js";

/** The frames that the server writes to a client's socket from now on. */
function tap(client) {
  const frames = [];
  const send = client.ref.send.bind(client.ref);
  client.ref.send = (data, ...rest) => {
    frames.push(Buffer.from(data));
    send(data, ...rest);
  };
  return frames;
}

describeWires("a room in play", (host, wire) => {
  it("sends each client its own surroundings as players walk past each other", async () => {
    const game = await host.open();
    for (let x = 0; x <= 300; x += 15) spawn(game.state, `m${x}`, x, 20);
    const west = await game.join({ x: 0 });
    const east = await game.join({ x: 300 });
    for (let step = 0; step < 20; step++) {
      game.playerOf(west).x += 15;
      game.playerOf(east).x -= 15;
      game.state.round++;
      for (const monster of game.state.monsters.values()) monster.hp--;
      await game.patch();
      game.assertInSync();
    }
  });

  it("writes nothing to the socket for changes out of view", async () => {
    const game = await host.open();
    const room = await game.join();
    await game.patch();
    const frames = tap(game.clientOf(room));
    game.state.monsters.delete("far");
    spawn(game.state, "hidden", 300);
    game.room.broadcastPatch();
    assert.equal(frames.length, 0);
    game.state.monsters.get("near").hp = 1;
    game.room.broadcastPatch();
    assert.equal(frames.length, 1);
  });

  it("patches on the room's own timer", async () => {
    const game = await host.open();
    const room = await game.join();
    game.room.patchRate = 5;
    game.playerOf(room).x = 490;
    await until(() => room.state.monsters.has("far"));
    game.assertInSync();
  });

  it("removes the player of a client that leaves", async () => {
    const game = await host.open();
    const [stays, goes] = [await game.join(), await game.join()];
    await game.patch();
    assert.equal(stays.state.players.size, 2);
    await game.leave(goes);
    await game.patch();
    game.assertInSync();
    assert.deepEqual(Object.keys(game.interest.stats().clients), [stays.sessionId]);
  });

  for (const [api, watch] of Object.entries(watchers)) {
    it(`fires ${api} callbacks that were set up before the first state`, async () => {
      const game = await host.open();
      const room = await game.connect();
      const log = watch(room);
      await game.admit(room);
      assert.deepEqual(log.take(), ["add near", "hp near undefined to 100"]);

      const near = game.state.monsters.get("near");
      const steps = [
        [{ hp: 90 }, ["hp near 100 to 90"]],
        [{ x: 200 }, ["remove near"]],
        [{ hp: 80 }, []],
        [{ x: 10 }, ["add near", "hp near undefined to 80"]],
        [{ hp: 70 }, ["hp near 80 to 70"]],
      ];
      for (const [change, expected] of steps) {
        Object.assign(near, change);
        await game.patch();
        assert.deepEqual(log.take(), expected);
      }
      game.state.monsters.clear();
      await game.patch();
      assert.deepEqual(log.take(), ["remove near"]);
    });
  }

  it("delivers an event once, after its patch, to the clients in scope", async () => {
    const game = await host.open();
    const rooms = [await game.join(), await game.join({ x: 500 })];
    const heard = rooms.map((room) => {
      const hits = [];
      room.onMessage("hit", ({ key }) => hits.push(room.state.monsters.get(key)?.hp));
      return hits;
    });
    const born = Object.assign(spawn(game.state, "born", 5), { hp: 60 });
    game.interest.emit("hit", { key: "born" }, { at: born });
    await game.flush();
    assert.deepEqual(heard, [[], []]);
    await game.patch(2);
    assert.deepEqual(heard, [[60], []]);

    born.hp = 30;
    game.interest.emit("hit", { key: "born" }, { between: [game.playerOf(rooms[1]), born] });
    await game.patch();
    assert.deepEqual(heard, [[60], [undefined]]);
  });

  it("keeps a @view field to those who were granted it, until it is revoked", async () => {
    class Private extends arena({ wire }) {
      onJoin(client, options) {
        super.onJoin(client, options);
        const player = Object.assign(this.state.players.get(client.sessionId), { secret: options.secret });
        client.view = new schema.StateView();
        client.view.add(player);
      }
    }
    const game = await host.open(Private);
    const ann = await game.join({ secret: "ann's plan" });
    const frames = tap(game.clientOf(ann));
    const bob = await game.join({ secret: "bob's plan" });
    const secretsOf = (room) => [ann, bob].map(({ sessionId }) => room.state.players.get(sessionId).secret);
    await game.patch();
    assert.deepEqual(secretsOf(ann), ["ann's plan", undefined]);
    assert.deepEqual(secretsOf(bob), [undefined, "bob's plan"]);

    frames.length = 0;
    game.playerOf(bob).secret = "new plan";
    game.room.broadcastPatch();
    assert.deepEqual(frames, []);

    game.clientOf(ann).view.add(game.playerOf(bob));
    await game.patch();
    assert.deepEqual(secretsOf(ann), ["ann's plan", "new plan"]);
    game.clientOf(ann).view.remove(game.playerOf(bob));
    await game.patch();
    assert.deepEqual(secretsOf(ann), ["ann's plan", undefined]);
  });
});

describeWires("a client that joins", (host, wire) => {
  it("late gets what happened while the room was empty", async () => {
    const game = await host.open();
    await game.leave(await game.join());
    game.state.monsters.delete("near");
    await game.patch();
    Object.assign(game.state.monsters.get("far"), { x: 5, hp: 3 });
    game.state.round = 9;
    await game.patch(3);
    await game.join();
    game.assertInSync();
  });

  it("between patches gets the pending changes once, and costs the others none", async () => {
    const game = await host.open();
    const earlyLog = watchers.getStateCallbacks(await game.join());
    await game.patch();
    earlyLog.take();
    game.state.monsters.clear();
    spawn(game.state, "born", 5);

    const late = await game.connect();
    const lateLog = watchers.getStateCallbacks(late);
    await game.admit(late);
    assert.deepEqual(lateLog.take(), ["add born", "hp born undefined to 100"]);
    await game.patch();
    assert.deepEqual(lateLog.take(), []);
    assert.deepEqual(earlyLog.take(), ["add born", "hp born undefined to 100", "remove near"]);
    game.assertInSync();
  });

  it("through an async onJoin gets nothing until it ends, and keeps the settings made there", async () => {
    let finishJoin = null;
    class Loading extends arena({ wire }) {
      async onJoin(client, options) {
        super.onJoin(client, options);
        this.interest.viewer(client).pin(this.state.monsters.get("far"));
        await new Promise((resolve) => {
          finishJoin = resolve;
        });
      }
    }
    const game = await host.open(Loading);
    const joining = game.join();
    await until(() => finishJoin);
    const frames = tap(game.room.clients[0]);
    game.state.monsters.get("near").hp = 3;
    await game.patch(50);
    assert.deepEqual(frames, []);

    finishJoin();
    const room = await joining;
    assert.deepEqual(keysOf(room.state.monsters), ["far", "near"]);
    assert.equal(room.state.monsters.get("near").hp, 3);
  });

  it("gets near entities first while its radius expands", async () => {
    const game = await host.open(arena({ wire, teleport: { ticks: 5 } }));
    for (const x of [45, 5, 35, 25]) spawn(game.state, `m${x}`, x);
    const room = await game.join();
    assert.ok(!room.state.monsters.has("m45"));
    const arrivals = new Set(room.state.monsters.keys());
    for (let i = 0; i < 5; i++) {
      await game.patch();
      for (const key of room.state.monsters.keys()) arrivals.add(key);
    }
    assert.deepEqual([...arrivals].slice(-3), ["m25", "m35", "m45"]);
    game.assertInSync();
  });
});

describe("interestOf on a real room", () => {
  const host = useHost();

  it("tells when the view has settled, and why an entity went", async () => {
    const game = await host.open(arena({ teleport: { ticks: 4 } }));
    const victim = spawn(game.state, "victim", 20);
    const room = await game.connect();
    const interest = interestOf(room);
    const radii = [];
    interest.onSettled(() => radii.push(interest.radius));
    await game.admit(room);
    assert.deepEqual(radii, []);
    await game.patch(6);
    assert.deepEqual(radii, [RADIUS]);

    const gone = ["near", "victim"].map((key) => room.state.monsters.get(key));
    game.state.monsters.delete("near");
    victim.x = 60;
    await game.patch();
    assert.deepEqual(gone.map(interest.removalReason), ["deleted", "left"]);
  });
});
