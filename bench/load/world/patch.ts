/** Times a zone's patch against a lone room's, in turns and without sockets. A zone's includes reading its neighbours'. */
import { matchMaker, Server } from "@colyseus/core";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { startWorld } from "colyseus-interest/world";
import type { Host } from "../../classes.js";
import { median, medianRatio } from "../../statistics.js";
import { SCENARIO } from "../plan.js";
import { report, takeJob } from "../processes.js";
import { OpenRoom, ZoneRoom } from "./game.js";
import { GRID, type PatchFigures } from "./plan.js";

const WARM_UP_PATCHES = 150;
const JOINED = 1;

const { seconds } = takeJob();
const server = new Server({ transport: new WebSocketTransport(), greet: false, gracefullyShutdown: false });
server.define("lone", OpenRoom);
server.define("world", ZoneRoom);
await startWorld("world", GRID);
const roomOf = ({ roomId }: Host): Host => matchMaker.getLocalRoomById(roomId);
const lone: OpenRoom = roomOf(await matchMaker.createRoom("lone", {}));
const [zone, ...neighbours]: ZoneRoom[] = (await matchMaker.query({ name: "world" })).map(roomOf);

// As over Redis, each message is turned into JSON by its sender, and parsed by its receiver.
const presence: Host = matchMaker.presence;
const deliver = presence.publish.bind(presence);
const mail: [topic: string, json: string][] = [];
presence.publish = (topic: string, message: unknown): void => void mail.push([topic, JSON.stringify(message)]);

for (const room of [lone, zone]) {
  for (let index = 0; index < SCENARIO.clients; index++) {
    const client: Host = { sessionId: `c${index}`, state: JOINED, raw() {} };
    room.clients.push(client);
    room.onJoin(client, { index });
  }
}

const times = { lone: [] as number[], zone: [] as number[] };
const isOwn = (topic: string): boolean => topic.endsWith(":0");
for (let patch = 0; patch < WARM_UP_PATCHES + 20 * seconds; patch++) {
  for (const room of neighbours) {
    room.step();
    room.broadcastPatch();
  }
  for (const [topic, json] of mail) if (!isOwn(topic)) deliver(topic, JSON.parse(json));
  await null;
  const forZone = mail.splice(0).filter(([topic]) => isOwn(topic));
  for (const room of patch % 2 ? [lone, zone] : [zone, lone]) {
    room.step();
    const start = performance.now();
    if (room === zone) {
      for (const [topic, json] of forZone) deliver(topic, JSON.parse(json));
      await null;
    }
    room.broadcastPatch();
    if (patch >= WARM_UP_PATCHES) times[room === zone ? "zone" : "lone"].push(performance.now() - start);
  }
}
report({
  ghosts: zone.ghosts,
  loneMs: median(times.lone),
  zoneMs: median(times.zone),
  ratio: medianRatio(times.zone, times.lone),
} satisfies PatchFigures);
