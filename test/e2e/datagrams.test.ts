import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { LINE } from "../support/schemas.js";
import { arena, spawn } from "./arena.js";
import { assertHolds } from "./checks.js";
import { useHost } from "./host.js";
import { inputArena, sendMoves } from "./inputs.js";
import { UdpLink } from "./udp.js";

const PACKET_BYTES = 200;
const MONSTERS = 40;
/** More than the patches after which an unacknowledged update goes reliably. */
const SETTLE_PATCHES = 30;
const WITH_ERROR = 4002;

/** A monster's hp counts patches and decides its position, so a mix of two patches shows. */
function poseAt(index, hp) {
  return { x: 60 * Math.sin(index + hp / 15), y: index - MONSTERS / 2, hp };
}

function datagramRooms() {
  const host = useHost();
  const links = [];
  afterEach(() => {
    for (const link of links.splice(0)) link.close();
  });

  class DatagramArena extends arena({ datagrams: { packetBytes: PACKET_BYTES } }) {
    onJoin(client, options) {
      super.onJoin(client, options);
      client.rawUnreliable = links[options.link]?.rawUnreliable;
    }

    onReconnect(client) {
      client.rawUnreliable = links.find(({ room }) => room.sessionId === client.sessionId).rawUnreliable;
    }
  }

  async function open(RoomClass = DatagramArena) {
    const game = await host.open(RoomClass);
    game.state.monsters.clear();
    let time = 0;
    for (let i = 0; i < MONSTERS; i++) Object.assign(spawn(game.state, `${i}`, 0), poseAt(i, time));

    async function join({ acknowledges = true, ...faults } = {}) {
      const link = await new UdpLink(links.length + 1).open();
      Object.assign(link.faults, faults);
      link.room = await game.connect({ link: links.push(link) - 1 });
      if (acknowledges) interestOf(link.room);
      await game.admit(link.room);
      await game.collect();
      return link;
    }
    async function patch() {
      game.room.broadcastPatch();
      // Only the link's faults may decide whether a datagram overtakes its patch's reliable frame.
      await game.flush();
      await Promise.all(links.map((link) => link.step()));
      await game.collect();
    }
    async function play(patches, check = () => {}) {
      for (let i = 0; i < patches; i++) {
        time++;
        for (const [key, monster] of game.state.monsters) Object.assign(monster, poseAt(Number(key), time));
        await patch();
        check();
      }
    }
    async function settle() {
      for (let i = 0; i < SETTLE_PATCHES; i++) await patch();
      game.assertInSync();
    }
    return { game, join, play, settle };
  }

  it("carries a patch in several packets that fit, and falls silent at rest", async () => {
    const { game, join, play, settle } = await open();
    const link = await join();
    await play(20, () => game.assertInSync());
    assert.ok(link.sizes.length > 30);
    assert.ok(Math.max(...link.sizes) <= PACKET_BYTES);

    link.sizes.length = 0;
    await settle();
    assert.deepEqual(link.sizes, []);
  });

  for (const loss of [0.1, 0.5]) {
    it(`shows only real values, in order, and converges at ${loss * 100}% loss with reordering and repeats`, async () => {
      const { game, join, play, settle } = await open();
      const link = await join({ loss, maxDelay: 3 });
      const newest = new Map();
      let staleValues = 0;
      const check = () => {
        for (const [key, { x, y, hp }] of link.room.state.monsters) {
          assert.deepEqual({ x, y, hp }, poseAt(Number(key), hp));
          assert.ok(hp >= (newest.get(key) ?? 0), `monster ${key} went back in time`);
          newest.set(key, hp);
          if (hp < game.state.monsters.get(key)?.hp) staleValues++;
        }
      };
      await play(60, check);
      for (let i = 0; i < MONSTERS; i += 3) game.state.monsters.delete(`${i}`);
      await play(60, check);
      await settle();
      assert.ok(staleValues > 0 && link.sizes.length > 100, "the updates did not travel on the faulty link");
      assert.ok(Math.max(...link.sizes) <= PACKET_BYTES);
    });
  }

  it("sends reliable frames to a client with no channel and to one that does not acknowledge", async () => {
    const { game, join, play } = await open();
    const plain = await game.join();
    interestOf(plain);
    const silent = await join({ acknowledges: false });
    const lossy = await join({ loss: 0.3 });
    await play(20, () => {
      assertHolds(plain, game.state);
      assertHolds(silent.room, game.state);
    });
    assert.deepEqual(silent.sizes, []);
    assert.ok(lossy.sizes.length > 20);
  });

  it("falls back to reliable frames in an outage, and returns after it", async () => {
    const { game, join, play } = await open();
    const link = await join();
    await play(5);
    const { carry } = link.faults;
    link.faults.carry = () => {};
    await play(SETTLE_PATCHES);
    await play(10, () => game.assertInSync());

    link.faults.carry = carry;
    await play(SETTLE_PATCHES);
    link.sizes.length = 0;
    await play(10, () => game.assertInSync());
    assert.ok(link.sizes.length >= 10);
  });

  it("resumes after an automatic reconnection, with old packets still under way", async () => {
    const { game, join, play, settle } = await open();
    const link = await join({ loss: 0.1, maxDelay: 5 });
    for (let i = 0; i < 2; i++) {
      await play(20);
      await (await game.drop(link.room, "automatic"))();
    }
    await play(20);
    link.sizes.length = 0;
    await play(10);
    assert.ok(link.sizes.length >= 10);
    await settle();
  });

  describe("in a room with a low maxMessagesPerSecond", () => {
    class Strict extends DatagramArena {
      maxMessagesPerSecond = 5;

      // Colyseus closes the socket only once onLeave has ended, so this one does not wait for a reconnection.
      onLeave() {}

      onCreate() {
        // With the clock stopped, every message falls in the same second.
        this.clock.tick = () => {};
        this.onMessage("chat", () => {});
      }
    }

    it("does not count acknowledgements", async () => {
      const { game, join, play } = await open(Strict);
      const link = await join();
      await play(300, () => assert.ok(game.clientOf(link.room)));
      assert.ok(link.sizes.length >= 300);
      game.assertInSync();
    });

    const floods = {
      "ordinary messages": (room) => room.send("chat"),
      acknowledgements: (room) => room.sendBytes("__interest", new Uint8Array(10)),
      "malformed acknowledgements": (room) => room.sendBytes("__interest", new Uint8Array(3)),
    };
    for (const [name, send] of Object.entries(floods)) {
      it(`still drops a client that floods it with ${name}, and only that one`, async () => {
        const { game, join, play } = await open(Strict);
        const { room } = await join();
        await join();
        await play(5);
        game.readers.delete(room);
        const closed = new Promise((resolve) => room.onLeave(resolve));
        for (let i = 0; i < 1000; i++) send(room);
        assert.equal(await closed, WITH_ERROR);
        await play(5, () => game.assertInSync());
      });
    }
  });

  it("acknowledges inputs with the exact own entity in every patch, whatever is lost", async () => {
    const { game, join, play, settle } = await open(inputArena(undefined, DatagramArena));
    game.room.onBeforePatch = () => game.room.step();
    const link = await join({ loss: 0.3, maxDelay: 3 });
    const { room } = link;
    for (let sent = 1; sent <= 40; sent++) {
      sendMoves(room.input(), 1);
      await game.collect();
      await play(1);
      assert.equal(room.input().lastProcessed, sent);
      assert.equal(room.state.players.get(room.sessionId).x, game.playerOf(room).x);
    }
    assert.ok(link.sizes.length > 40);
    await settle();
  });
}

if (LINE === "0.18") describe("datagrams over UDP", datagramRooms);
