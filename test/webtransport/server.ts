/**
 * A room behind Colyseus' own H3Client. It runs in Deno, which has a WebTransport server built in,
 * because that of @colyseus/h3-transport is a native module that cannot be installed from npm alone.
 */
import { X509Certificate } from "node:crypto";
import { connectClientToRoom, matchMaker, Room, Server, Transport } from "@colyseus/core";
import { H3Client } from "@colyseus/h3-transport/H3Client";
import { decode, schema, t } from "@colyseus/schema";
import { InterestSerializer } from "colyseus-interest";
import { MONSTERS, PACKET_BYTES, poseAt, RADIUS } from "./game.js";

const PATCH_MS = 25;
const Monster = schema({ x: t.float64(), y: t.float64(), hp: t.uint16() }, "Monster");
const State = schema({ monsters: t.map(Monster) }, "State");

class Pasture extends Room {
  state = new State();
  interest = new InterestSerializer({
    radius: RADIUS,
    forgetRadius: RADIUS,
    teleport: false,
    collections: { monsters: {} },
    datagrams: { packetBytes: PACKET_BYTES },
  }).attach(this);
  patchRate = PATCH_MS;
  time = 0;
  isMoving = false;
  datagrams = 0;

  onCreate() {
    for (let i = 0; i < MONSTERS; i++) this.state.monsters.set(`${i}`, new Monster(poseAt(i, 0)));
    this.onMessage("move", () => {
      this.isMoving = true;
    });
    this.onMessage("rest", (client) => {
      this.isMoving = false;
      client.send("resting", { time: this.time, datagrams: this.datagrams }, { afterNextPatch: true });
    });
  }

  onJoin(client) {
    this.interest.viewer(client).follow({ x: 0, y: 0 });
    const rawUnreliable = client.rawUnreliable.bind(client);
    client.rawUnreliable = (packet) => {
      this.datagrams++;
      rawUnreliable(packet);
    };
  }

  onBeforePatch() {
    if (!this.isMoving) return;
    this.time++;
    for (const [key, monster] of this.state.monsters) monster.assign(poseAt(Number(key), this.time));
    this.interest.emit("time", this.time, { at: { x: 0, y: 0 }, radius: RADIUS });
  }
}

/** Seats are reserved through the test, so there is no HTTP. */
class NoTransport extends Transport {
  shutdown() {}
}

async function admit(connection) {
  const client = new H3Client(await Deno.upgradeWebTransport(connection), (greeting) => {
    const cursor = { offset: 0 };
    const room = matchMaker.getLocalRoomById(decode.string(greeting, cursor));
    client.sessionId = decode.string(greeting, cursor);
    connectClientToRoom(room, client, { headers: new Headers(), ip: undefined }, {});
  });
}

const [cert, key] = Deno.args.map((path) => Deno.readTextFileSync(path));
new Server({ transport: new NoTransport(), greet: false, gracefullyShutdown: false }).define("pasture", Pasture);
await matchMaker.accept();
const endpoint = new Deno.QuicEndpoint({ hostname: "127.0.0.1", port: 0 });
const listener = endpoint.listen({ cert, key, alpnProtocols: ["h3"] });
const fingerprint = new X509Certificate(cert).fingerprint256.split(":").map((byte) => Number.parseInt(byte, 16));
const seat = { ...(await matchMaker.create("pasture")), protocol: "h3", fingerprint };
console.log(JSON.stringify({ port: endpoint.addr.port, seat }));

// The test holds the other end, so this process never outlives it.
Deno.stdin.readable.pipeTo(new WritableStream()).then(() => Deno.exit(0));
await admit(await listener.accept());
