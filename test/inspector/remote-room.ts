// A process with one room, which does not import the inspector. It prints the room's id, and ends with its stdin.
import { matchMaker } from "@colyseus/core";
import { arena } from "../e2e/arena.js";
import { serveWithRedis } from "./redis-server.js";

const server = await serveWithRedis(process.argv[2]);
server.define("remote", arena());
const { roomId } = await matchMaker.createRoom("remote", {});
const room = Object.assign(matchMaker.getLocalRoomById(roomId), { autoDispose: false });
room.broadcastPatch();
console.log(roomId);
process.stdin.resume().on("end", () => process.exit());
