import assert from "node:assert/strict";
import { sendTogether } from "../../../src/server/colyseus/room/socket.js";
import { arena } from "../../e2e/arena.js";
import { until } from "../../e2e/checks.js";
import { useHost } from "../../e2e/host.js";
import { TRANSPORTS } from "../../e2e/transports.js";

const EVENTS = [0, 1, 2, 3, 4];

/** Counts what a stream hands to the system. Each call of these two is one system call. */
function countWrites(stream) {
  const count = { writes: 0 };
  for (const name of ["_write", "_writev"]) {
    const write = stream[name];
    stream[name] = (...args) => {
      count.writes++;
      write.apply(stream, args);
    };
  }
  return count;
}

for (const wire of ["compact", "schema"]) {
  describe(`a patch with events on the ws transport, on wire "${wire}"`, () => {
    const host = useHost(wire, () => ({ transport: TRANSPORTS.ws({ pingInterval: 0 }) }));

    async function open() {
      const game = await host.open(arena({ wire }));
      const room = await game.join();
      const heard = [];
      room.onMessage("hit", (n) => heard.push([n, room.state.round]));
      const patch = () => {
        game.state.round++;
        for (const n of EVENTS) game.interest.emit("hit", n, { at: game.playerOf(room) });
        game.room.broadcastPatch();
      };
      const assertHeard = async () => {
        await until(() => heard.length === EVENTS.length);
        assert.deepEqual(
          heard.splice(0),
          EVENTS.map((n) => [n, game.state.round]),
        );
      };
      return { client: game.clientOf(room), patch, assertHeard };
    }

    it("is one write", async () => {
      const { client, patch, assertHeard } = await open();
      const count = countWrites(client.ref._socket);
      for (let patches = 1; patches <= 3; patches++) {
        patch();
        assert.equal(count.writes, patches);
        await assertHeard();
      }
    });

    it("is one write through a wrapped raw, which sees each frame", async () => {
      const { client, patch, assertHeard } = await open();
      const count = countWrites(client.ref._socket);
      const raw = client.raw.bind(client);
      let frames = 0;
      client.raw = (...args) => {
        frames++;
        raw(...args);
      };
      patch();
      assert.deepEqual([frames, count.writes], [1 + EVENTS.length, 1]);
      await assertHeard();
    });

    it("is still delayed by simulateLatency", async () => {
      const { client, patch, assertHeard } = await open();
      const count = countWrites(client.ref._socket);
      host.server.transport.simulateLatency(5);
      patch();
      host.server.transport.simulateLatency(0);
      assert.equal(count.writes, 0);
      await assertHeard();
    });
  });
}

describe("sendTogether", () => {
  const frames = [Uint8Array.of(1), Uint8Array.of(2)];

  it("needs nothing but raw", () => {
    for (const ref of [undefined, {}, { _socket: null }, { _socket: {} }]) {
      const sent = [];
      sendTogether({ ref, raw: (frame) => sent.push(frame) }, [...frames]);
      assert.deepEqual(sent, frames);
    }
  });

  it("releases the stream when raw throws", () => {
    let corked = 0;
    const ref = { _socket: { cork: () => corked++, uncork: () => corked-- } };
    assert.throws(() => sendTogether({ ref, raw: () => assert.fail("broken") }, frames), /broken/);
    assert.equal(corked, 0);
  });
});
