import { Server } from "@colyseus/core";
import { RedisDriver } from "@colyseus/redis-driver";
import { RedisPresence } from "@colyseus/redis-presence";
import { WebSocketTransport } from "@colyseus/ws-transport";

/** One Colyseus process of several. */
export async function serveWithRedis(url) {
  const shared = { presence: new RedisPresence(url), driver: new RedisDriver(url) };
  const server = new Server({
    ...shared,
    transport: new WebSocketTransport(),
    greet: false,
    gracefullyShutdown: false,
  });
  await server.listen(0, "127.0.0.1");
  return server;
}
