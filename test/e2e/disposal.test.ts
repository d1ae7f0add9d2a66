import assert from "node:assert/strict";
import { matchMaker, Room } from "@colyseus/core";
import { InterestSerializer } from "colyseus-interest";
import { interestOf } from "colyseus-interest/client";
import { usePanel } from "../inspector/panel.js";
import { build, put, XY } from "../support/arena.js";
import { survivorsOf } from "../support/garbage.js";
import { addFields, define, schema } from "../support/schemas.js";
import { until } from "./checks.js";
import { describeWires } from "./host.js";

const Unit = define("Unit", { ...XY, gold: { type: "uint8", view: true } });
addFields(Unit, { target: Unit });
const State = define("State", { players: { map: Unit }, towers: { map: Unit }, leader: Unit });

/** Its options' functions and its list of views both lead from the state back to the room. */
function roomWith(options) {
  return class extends Room {
    onCreate() {
      this.views = [];
      this.interest = new InterestSerializer({
        radius: 10,
        collections: { players: { priority: () => this.views.length }, towers: { remember: true } },
        onEnter: () => this.views.length,
        ...options,
      }).attach(this);
      this.state = build(State);
      this.patchRate = null;
      this.state.leader = put(this.state.towers, "tower", Unit);
    }

    onJoin(client) {
      const player = put(this.state.players, client.sessionId, Unit, { gold: 5, target: this.state.leader });
      client.view = new schema.StateView();
      client.view.add(player);
      client.rawUnreliable = () => {};
      this.views.push(client.view);
      this.interest.viewer(client).join(this.interest.group("team").follow(player));
    }
  };
}

describeWires("a disposed room", (host, wire) => {
  const panel = usePanel();

  async function playAndDispose(name) {
    const { roomId } = await matchMaker.createRoom(name, {});
    const room = matchMaker.getLocalRoomById(roomId);
    const clients = [await host.client.joinById(roomId), await host.client.joinById(roomId)];
    await until(() => clients.every(({ state }) => state.players?.size > 0));
    if (wire === "compact") clients.forEach(interestOf);
    await panel.ask(room, { sessionId: clients[0].sessionId });
    for (const x of [1, 100, 101]) {
      for (const player of room.state.players.values()) player.x = x;
      room.broadcastPatch();
    }
    assert.equal(room.interest.viewer(room.clients[0]).explain(room.state.leader).reason, "remembered");
    await room.disconnect();
    assert.equal(room.interest.near({ x: 0, y: 0 }, 1).length, 1);
    return [room, room.interest, room.state, ...room.views].map((part) => new WeakRef(part));
  }

  it("is freed, with views, groups, datagrams, remembered entities and an open inspector", async () => {
    host.server.define("disposed", roomWith({ wire, datagrams: wire === "compact" && {} }));
    const rooms = [];
    for (let i = 0; i < 4; i++) rooms.push(await playAndDispose("disposed"));
    // Schema 5 keeps the last state that it worked on in a scratch object.
    rooms.at(-1).splice(2, 1);
    assert.equal(await survivorsOf(rooms.flat()), 0);
    assert.deepEqual(host.logs, []);
  });
});
