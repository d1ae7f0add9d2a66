/** One process of a world on Redis. The test drives it over IPC. */
import { deserialize } from "node:v8";
import { matchMaker, Server } from "@colyseus/core";
import { RedisDriver } from "@colyseus/redis-driver";
import { RedisPresence } from "@colyseus/redis-presence";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { GatewayTransport } from "colyseus-interest/transport";
import { startWorld } from "colyseus-interest/world";
import { LINE } from "../support/schemas.js";
import { unitAt, zoneRoom } from "./game.js";

const { name, redisPort, port, grid, hasGateways } = JSON.parse(process.argv[2]);
const redis = { host: "127.0.0.1", port: redisPort };
const rooms = [];
const log = [];
/** The step of a handoff at which this process sends itself a signal. */
let trap = null;
let hasArrival = false;

function reach(step) {
  if (trap?.step !== step) return;
  const { signal } = trap;
  trap = null;
  process.send({ trapped: step });
  process.kill(process.pid, signal);
}

const presence = new RedisPresence(redis);
const publish = presence.publish.bind(presence);
presence.publish = async (topic, message) => {
  const texts = trap ? (message.batches ?? []).flatMap(([, ops]) => ops) : [];
  const kinds = texts.map((text) => deserialize(Buffer.from(text, "base64")).is);
  const acknowledges = hasArrival && topic.endsWith(":0");
  for (const kind of kinds) reach(`before ${kind}`);
  await publish(topic, message);
  for (const kind of kinds) reach(`after ${kind}`);
  if (acknowledges) reach("after acknowledgement");
};

const Game = zoneRoom((...entry) => {
  log.push(entry.join(" "));
  if (entry[0] !== "arrive" || !trap) return;
  hasArrival = true;
  reach("before acknowledgement");
});

const server = new Server({
  transport: hasGateways ? new GatewayTransport({ processes: 1 }) : new WebSocketTransport(),
  presence,
  // The Redis driver of each line is a package of its own, and only the newest is installed.
  ...(LINE === "0.18" && { driver: new RedisDriver(redis) }),
  publicAddress: `127.0.0.1:${port}`,
  greet: false,
});
server.define(
  name,
  class extends Game {
    columns = grid.columns;
    onCreate() {
      super.onCreate();
      rooms.push(this);
      this.setSimulationInterval(() => {
        for (const unit of this.zone.own("units").values()) if (unit.name === "clock") unit.hp++;
      }, 50);
    }
    onDispose() {
      rooms.splice(rooms.indexOf(this), 1);
      process.send({ disposed: [...this.zone.own("units").keys()] });
    }
  },
);

const holderOf = (key) => rooms.find(({ zone }) => zone.own("units").has(key)) ?? rooms[0];
const commands = {
  add: (key, x, y, values) => void rooms[0].state.units.set(key, unitAt(x, y, values)),
  set: (key, values) => void Object.assign(holderOf(key).state.units.get(key), values),
  hit: (key) => rooms[0].zone.send(rooms[0].state.units.get(key), "hit", 1),
  trap(step, signal) {
    trap = { step, signal };
    hasArrival = false;
  },
  look: () => ({
    log,
    roomIds: rooms.map(({ roomId }) => roomId),
    own: rooms.flatMap(({ zone }) => [...zone.own("units").keys()]),
    units: rooms[0]?.state.units.toJSON(),
  }),
};
process.on("message", ({ id, command, args }) => process.send({ id, result: commands[command](...args) }));
process.on("disconnect", () => process.exit(1));

matchMaker.setHealthChecksEnabled(false);
await server.listen(port, "127.0.0.1");
await startWorld(name, grid);
process.send({ isReady: true });
