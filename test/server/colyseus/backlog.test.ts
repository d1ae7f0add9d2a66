import assert from "node:assert/strict";
import { onBothWires, seen } from "../../support/skirmish.js";

const [OPEN, CLOSED] = [1, 3];

/** Bun itself runs in test/bun. uWebSockets installs only from a git host, so its client is imitated. */
onBothWires("a client whose transport wraps its socket, as Bun and uWebSockets do", (open) => {
  function start() {
    const room = open();
    const me = room.player("me");
    const socket = { backlog: 0, getBufferedAmount: () => socket.backlog };
    Object.assign(me.client, { ref: { ws: socket }, readyState: OPEN });
    return { room, me, socket };
  }

  it("gets nothing while the socket is backed up, and then the current state", () => {
    const { room, me, socket } = start();
    socket.backlog = 1e6;
    room.play(
      3,
      (x) => me.unit.assign({ x }),
      () => assert.deepEqual(me.frames, []),
    );
    socket.backlog = 0;
    room.patch();
    assert.deepEqual([seen(me, "me").x, room.statsOf(me).heldBack], [3, 3]);
  });

  for (const readyState of [OPEN, CLOSED]) {
    it(`costs the others nothing when its closed socket throws, with readyState ${readyState}`, () => {
      const { room, me, socket } = start();
      const other = room.player("other");
      me.client.readyState = readyState;
      socket.getBufferedAmount = () => assert.fail("Invalid access of closed uWS.WebSocket/SSLWebSocket.");
      me.unit.x = 1;
      room.patch();
      assert.equal(seen(other, "me").x, 1);
    });
  }
});
