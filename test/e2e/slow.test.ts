import assert from "node:assert/strict";
import { spawn } from "./arena.js";
import { assertHolds, until } from "./checks.js";
import { describeWires } from "./host.js";
import { useRelay } from "./relay.js";

const SPEECH_BYTES = 16 << 10;
const TALKERS = 4;
const FRAME_BYTES = TALKERS * (SPEECH_BYTES + 64);
const HOLD_BACK_BYTES = 32 << 10;
/** Far more than the kernel's buffers take. */
const MAX_PATCHES_TO_FILL = 2000;

describeWires("a client whose socket stops reading", (host) => {
  const relay = useRelay(host);

  /** A game with large frames, in which the slow client has just been held back for the first time. */
  async function stalledGame() {
    const game = await host.open();
    const talkers = Array.from({ length: TALKERS }, (_, i) => spawn(game.state, `talker${i}`, i));
    const fast = await game.join();
    const slow = await game.join({}, { port: relay.port });
    const talk = async () => {
      game.state.round++;
      for (const talker of talkers) talker.speech = `${game.state.round}`.padEnd(SPEECH_BYTES, "!");
      await game.patch();
      // A gateway reports a backlog a moment after it has written, but before this round trip ends.
      await game.collect();
    };
    game.readers.delete(slow);
    relay.pause();
    for (let i = 0; game.statsOf(slow).heldBack === 0; i++) {
      assert.ok(i < MAX_PATCHES_TO_FILL, "the client was never held back");
      await talk();
    }
    const { ref: socket } = game.clientOf(slow);
    const resume = async () => {
      relay.resume();
      await until(() => socket.bufferedAmount === 0);
      game.readers.add(slow);
    };
    return { game, fast, slow, socket, talk, resume };
  }

  it("costs the server one frame of memory, delays nobody else, and catches up in one patch", async () => {
    const { game, fast, slow, socket, talk, resume } = await stalledGame();
    game.state.monsters.delete("near");
    game.state.monsters.get("far").x = 20;
    for (let i = 0; i < 100; i++) {
      spawn(game.state, `passing${i}`, 5);
      game.state.monsters.delete(`passing${i - 1}`);
      await talk();
      assertHolds(fast, game.state);
      assert.ok(socket.bufferedAmount <= HOLD_BACK_BYTES + FRAME_BYTES, `${socket.bufferedAmount} bytes are queued`);
    }
    assert.equal(game.statsOf(fast).heldBack, 0);
    assert.notEqual(slow.state.round, game.state.round);

    await resume();
    await game.patch();
    game.assertInSync();
    assert.ok(game.statsOf(slow).bytes <= FRAME_BYTES);
  });

  it("gets the events it missed, in order, after the patch that catches up", async () => {
    const { game, slow, talk, resume } = await stalledGame();
    const heard = [];
    slow.onMessage("shout", (n) => heard.push([n, slow.state.round]));
    const toSlow = { at: game.playerOf(slow) };
    for (const room of game.readers) room.onMessage("shout", () => {});
    // The kernel may still take a little, so each event goes out only if the socket is over the limit.
    for (let n = 0; n < 3; ) {
      if (game.clientOf(slow).ref.bufferedAmount > HOLD_BACK_BYTES) game.interest.emit("shout", n++, toSlow);
      await talk();
    }
    const { round } = game.state;
    await resume();
    await game.patch();
    assert.deepEqual(
      heard.map(([n]) => n),
      [0, 1, 2],
    );
    assert.equal(heard[2][1], round);
  });

  it("gets its afterNextPatch messages, in order, after the patch that catches up", async () => {
    const { game, fast, slow, socket, talk, resume } = await stalledGame();
    const heard = { fast: [], slow: [] };
    for (const [name, room] of Object.entries({ fast, slow }))
      room.onMessage("note", (n) => heard[name].push([n, room.state.round]));
    const rounds = [];
    for (let n = 0; n < 4; await talk()) {
      if (socket.bufferedAmount <= HOLD_BACK_BYTES) continue;
      rounds.push(game.state.round + 1);
      if (n % 2 === 0) game.clientOf(slow).send("note", n++, { afterNextPatch: true });
      else game.room.broadcast("note", n++, { afterNextPatch: true });
    }
    await resume();
    await game.patch();
    assert.deepEqual(heard.fast, [
      [1, rounds[1]],
      [3, rounds[3]],
    ]);
    assert.deepEqual(
      heard.slow.map(([n]) => n),
      [0, 1, 2, 3],
    );
    for (const [n, round] of heard.slow) assert.ok(round >= rounds[n], `note ${n} came in round ${round}`);
  });

  it("is disconnected once its waiting afterNextPatch messages pass the limit", async () => {
    const { game, slow, socket, talk } = await stalledGame();
    while (socket.bufferedAmount <= HOLD_BACK_BYTES) await talk();
    for (let i = 0; i < 20; i++) game.clientOf(slow).send("note", "!".repeat(60_000), { afterNextPatch: true });
    game.room.broadcastPatch();
    game.room.broadcastPatch();
    assert.match(host.logs.splice(0).join("\n"), /^[^\n]*disconnected[^\n]*are waiting[^\n]*$/);
    const closed = new Promise((resolve) => slow.onLeave(resolve));
    relay.resume();
    assert.equal(await closed, 4002);
  });

  it("is disconnected, with one warning, once its waiting events pass the limit", async () => {
    const { game, fast, slow, socket, talk } = await stalledGame();
    fast.onMessage("shout", () => {});
    slow.onMessage("shout", () => {});
    while (socket.bufferedAmount <= HOLD_BACK_BYTES) await talk();
    for (let i = 0; i < 20; i++) game.interest.emit("shout", "!".repeat(60_000), { at: game.playerOf(slow) });
    game.room.broadcastPatch();
    assert.match(host.logs.splice(0).join("\n"), /^[^\n]*disconnected[^\n]*events are waiting[^\n]*$/);

    await talk();
    await talk();
    const statsWhileClosing = game.statsOf(slow);
    const closed = new Promise((resolve) => slow.onLeave(resolve));
    relay.resume();
    assert.equal(await closed, 4002);
    await talk();
    game.assertInSync();
    assert.equal(statsWhileClosing, undefined, "the client got a new session while its socket was closing");
  });
});
