import { once } from "node:events";
import { connect, createServer } from "node:net";
import { LOOPBACK } from "./host.js";

/** A TCP relay to the host that can stop reading from it. The SDK's own WebSocket cannot be paused. */
export function useRelay(host) {
  const upstreams = new Set();
  const server = createServer({ noDelay: true }, (downstream) => {
    const upstream = connect({ host: LOOPBACK, port: host.port, noDelay: true });
    upstreams.add(upstream);
    downstream.pipe(upstream);
    upstream.on("data", (data) => downstream.write(data));
    upstream.on("close", () => {
      upstreams.delete(upstream);
      downstream.end();
    });
    for (const socket of [upstream, downstream]) socket.on("error", () => upstream.destroy());
  });
  const relay = {
    port: 0,
    pause() {
      for (const upstream of upstreams) upstream.pause();
    },
    resume() {
      for (const upstream of upstreams) upstream.resume();
    },
  };
  before(async () => {
    await once(server.listen(0, LOOPBACK), "listening");
    relay.port = server.address().port;
  });
  after(() => {
    for (const upstream of upstreams) upstream.destroy();
    server.close();
  });
  return relay;
}
