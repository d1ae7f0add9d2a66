/** A server with gateways in a process of its own, for tests of how it ends. It obeys its parent's messages. */
import { subscribe } from "node:diagnostics_channel";
import { Server } from "@colyseus/core";
import { GatewayTransport } from "colyseus-interest/transport";
import { LOOPBACK } from "../e2e/host.js";
import { Plain } from "./peers.js";

const gateways = [];
subscribe("child_process", ({ process: child }) => gateways.push(child));

async function onRedis(url, port) {
  const { RedisPresence } = await import("@colyseus/redis-presence");
  const { RedisDriver } = await import("@colyseus/redis-driver");
  return { presence: new RedisPresence(url), driver: new RedisDriver(url), publicAddress: `${LOOPBACK}:${port}` };
}

const { port = 0, farewellBytes = 0, isGraceful = true, redisUrl } = JSON.parse(process.argv[2]);
const transport = new GatewayTransport({ processes: 2 });
const shared = redisUrl && (await onRedis(redisUrl, port));
const server = new Server({ ...shared, transport, greet: false, gracefullyShutdown: isGraceful });

class Polite extends Plain {
  onBeforeShutdown() {
    this.broadcast("farewell", "!".repeat(farewellBytes));
    super.onBeforeShutdown();
  }
}
server.define("polite", Polite);
// Gives a signal time to reach the gateways before they are needed.
server.onBeforeShutdown(() => new Promise((resolve) => setTimeout(resolve, 50)));

const commands = {
  exit: () => process.exit(0),
  crash: () => {
    throw new Error("A planned crash.");
  },
  shutDownOnly: () => server.gracefullyShutdown(false),
};
process.on("message", (command) => commands[command]());
process.on("disconnect", () => process.exit(1));
process.channel.unref();
await server.listen(port, LOOPBACK);
process.send({ port: transport.server.address().port, pids: gateways.map(({ pid }) => pid) });
