import { createSocket } from "node:dgram";
import { once } from "node:events";

const LOOPBACK = "127.0.0.1";

/** Passes one client's UDP packets to a port and back, and loses every `period`th in each direction. */
export async function startRelay(serverPort) {
  const socket = createSocket("udp4");
  await once(socket.bind(0, LOOPBACK), "listening");
  const relay = { port: socket.address().port, period: Infinity, close: () => socket.close() };
  const counts = new Map();
  let clientPort = 0;
  socket.on("message", (packet, { port }) => {
    if (port !== serverPort) clientPort = port;
    counts.set(port, (counts.get(port) ?? 0) + 1);
    if (counts.get(port) % relay.period !== 0)
      socket.send(packet, port === serverPort ? clientPort : serverPort, LOOPBACK);
  });
  return relay;
}
