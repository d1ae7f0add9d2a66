// A room on Bun. Each line on standard input is a command, answered by one line. It stops when that input ends.
import { BunWebSockets } from "@colyseus/bun-websockets";
import { Room, Server } from "@colyseus/core";
import { defineTypes, MapSchema, Schema } from "@colyseus/schema";
// A copy, so that its imports of Colyseus lead to this folder's.
import { InterestSerializer } from "./.cache/index.js";

const [port, wire] = process.argv.slice(2);
const SPEECH_BYTES = 64 << 10;

class Talker extends Schema {}
defineTypes(Talker, { x: "number", y: "number", speech: "string" });
class State extends Schema {}
defineTypes(State, { round: "uint32", talkers: { map: Talker } });

let room;

class Forum extends Room {
  state = new State().assign({ round: 0, talkers: new MapSchema() });
  interest = new InterestSerializer({ wire, radius: 10, collections: { talkers: {} } }).attach(this);

  onCreate() {
    room = this;
    this.patchRate = null;
  }

  onJoin({ sessionId }) {
    this.state.talkers.set(sessionId, new Talker().assign({ x: 0, y: 0 }));
  }
}

const commands = {
  talk() {
    const { state } = room;
    state.round++;
    for (const talker of state.talkers.values()) talker.speech = `${state.round}`.padEnd(SPEECH_BYTES, "!");
    room.broadcastPatch();
  },
  patch: () => room.broadcastPatch(),
  look() {},
};

const server = new Server({ transport: new BunWebSockets(), greet: false, gracefullyShutdown: false });
server.define("forum", Forum);
await server.listen(Number(port), "127.0.0.1");
console.log("{}");

for await (const command of console) {
  if (!command) break;
  commands[command]();
  const backlogs = Object.fromEntries(
    room.clients.map(({ sessionId, ref }) => [sessionId, ref.ws.getBufferedAmount()]),
  );
  console.log(JSON.stringify({ round: room.state.round, backlogs, stats: room.interest.stats().clients }));
}
process.exit(0);
