import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { make } from "../support/schemas.js";
import { arena, Lobby, newInterest, newWorld, Player, RADIUS, spawn } from "./arena.js";
import { assertHolds, keysOf, watchers } from "./checks.js";
import { clientClasses } from "./client-classes.js";
import { describeWires, useHost } from "./host.js";

const placements = (wire) => ({
  "as a class field before the state": class extends Lobby {
    interest = newInterest({ wire }).attach(this);
    state = newWorld();
  },
  "as a class field after the state": class extends Lobby {
    state = newWorld();
    interest = newInterest({ wire }).attach(this);
  },
  "in onCreate, before the state is set": class extends Lobby {
    onCreate() {
      this.interest = newInterest({ wire }).attach(this);
      this.state = newWorld();
    }
  },
  "in onCreate, after the state is set": class extends Lobby {
    onCreate() {
      this.state = newWorld();
      this.interest = newInterest({ wire }).attach(this);
    }
  },
  "in onCreate, after setState() and an edit": class extends Lobby {
    onCreate() {
      this.setState(newWorld({ far: 500 }));
      spawn(this.state, "near", 10);
      this.interest = newInterest({ wire }).attach(this);
    }
  },
  "in onCreate, with the state as a class field": class extends Lobby {
    state = newWorld();
    onCreate() {
      this.interest = newInterest({ wire }).attach(this);
    }
  },
});

describeWires("a serializer attached", (host, wire) => {
  for (const [placement, RoomClass] of Object.entries(placements(wire))) {
    it(`${placement} filters the first state and a replaced one`, async () => {
      const game = await host.open(RoomClass);
      const room = await game.join();
      assert.equal(game.statsOf(room).wire, wire);
      assert.deepEqual(keysOf(room.state.monsters), ["near"]);

      game.state.monsters.get("near").hp = 5;
      game.state.monsters.get("far").x = 20;
      spawn(game.state, "born", 30);
      spawn(game.state, "hidden", 300);
      await game.patch();
      game.assertInSync();

      const next = newWorld({ fresh: 1, distant: 900 });
      next.players.set(room.sessionId, make(Player, { x: 0, y: 0 }));
      game.room.state = next;
      await game.patch();
      game.assertInSync();
    });
  }
});

describe("the time in a room's frames", () => {
  const host = useHost();
  afterEach(() => delete performance.now);

  /** The monster runs at 20 units a second, and is moved by the simulation or else just before each patch. */
  for (const [title, stepMs, isSimulated] of [
    ["is that of the last simulation step", 16, true],
    ["moves on between the steps of a slow simulation", 1000, false],
  ]) {
    it(title, async () => {
      const game = await host.open();
      const start = Math.ceil(performance.now());
      let now = 0;
      const { clock } = game.room;
      game.room.setSimulationInterval(() => {}, 1e6);
      Object.assign(clock, { now: () => now, currentTime: 0, elapsedTime: 0, tick() {} });
      performance.now = () => start + now;
      const room = await game.join();
      const { velocity } = interestOf(room);
      const speeds = [];
      for (now = 50; now < 900; now += 50) {
        clock.currentTime = clock.elapsedTime = now - (now % stepMs);
        game.state.monsters.get("near").x = 10 - 0.02 * (isSimulated ? clock.elapsedTime : now);
        await game.patch();
        speeds.push(velocity(room.state.monsters.get("near")).x);
      }
      for (const speed of speeds.slice(3)) assert.ok(Math.abs(speed + 20) < 0.5, `${speeds}`);
    });
  }
});

describe("a room whose state does not fit the options", () => {
  const host = useHost();

  it("refuses the join with the cause, and survives the patch timer that Colyseus leaves running", async () => {
    let orphan = null;
    class Typo extends Lobby {
      state = newWorld();
      interest = newInterest({ collections: { player: {} } }).attach(this);
      constructor() {
        super();
        orphan = this;
      }
    }
    host.server.define("typo", Typo);
    await assert.rejects(host.client.joinOrCreate("typo"), /colyseus-interest: .*"player"/);
    assert.equal(orphan.broadcastPatch(), false);
    assert.match(host.logs.join(), /did not start.*"player"/s);
    orphan.patchRate = null;
  });
});

describeWires("a replaced state", (host) => {
  it("reaches the callbacks, keeps updating, and serves later joins", async () => {
    const game = await host.open();
    const room = await game.join();
    const log = watchers.getStateCallbacks(room);
    log.take();
    const former = game.state;
    const next = Object.assign(newWorld({ fresh: 1, distant: 900 }), { round: 2 });
    next.players.set(room.sessionId, make(Player, { x: 0, y: 0 }));
    game.room.state = next;
    await game.patch();
    assert.deepEqual(log.take(), ["add fresh", "hp fresh undefined to 100", "remove near"]);

    former.monsters.get("near").hp = 1;
    next.monsters.get("fresh").hp = 7;
    await game.join({ x: 890 });
    await game.patch();
    assert.deepEqual(log.take(), ["hp fresh 100 to 7"]);
    game.assertInSync();
  });

  it("keeps a viewer's settings", async () => {
    const game = await host.open();
    const room = await game.join();
    game.interest.viewer(game.clientOf(room)).follow({ x: 900, y: 0 }).radius = 2 * RADIUS;
    await game.patch();
    game.room.state = newWorld({ origin: 0, distant: 990 });
    await game.patch();
    assert.deepEqual(keysOf(room.state.monsters), ["distant"]);
  });
});

describeWires("a root class passed to joinOrCreate", (host) => {
  it("gives the game's own classes, filtered and with callbacks", async () => {
    const game = await host.open();
    const own = await clientClasses();
    const room = await game.join({}, { rootClass: own.World });
    assert.ok(room.state instanceof own.World);
    assert.ok(room.state.monsters.get("near") instanceof own.Monster);
    assert.ok(room.state.players.get(room.sessionId) instanceof own.Player);
    game.assertInSync();

    const log = watchers.getStateCallbacks(room);
    log.take();
    game.playerOf(room).x = 490;
    await game.patch();
    assert.deepEqual(log.take(), ["add far", "hp far undefined to 100", "remove near"]);
    game.assertInSync();
  });
});

describe("a client with our decoder", () => {
  const host = useHost();
  class StockRoom extends Lobby {
    state = newWorld();
  }

  for (const hasRootClass of [false, true]) {
    it(`reads a stock room and both wires at once, ${hasRootClass ? "with" : "without"} a root class`, async () => {
      const rootClass = hasRootClass ? (await clientClasses()).World : undefined;
      const games = [await host.open(StockRoom), await host.open(arena()), await host.open(arena({ wire: "schema" }))];
      const rooms = [];
      for (const game of games) rooms.push(await game.join({}, { rootClass }));
      const logs = rooms.map(watchers.getStateCallbacks);
      for (const [index, game] of games.entries()) {
        logs[index].take();
        game.state.monsters.get("near").hp = index;
        spawn(game.state, "hidden", 300);
        await game.patch();
      }

      assertHolds(rooms[0], games[0].state, Infinity);
      games[1].assertInSync();
      games[2].assertInSync();
      assert.deepEqual(
        logs.map((log) => log.take()),
        [["add hidden", "hp hidden undefined to 100", "hp near 100 to 0"], ["hp near 100 to 1"], ["hp near 100 to 2"]],
      );
    });
  }
});
