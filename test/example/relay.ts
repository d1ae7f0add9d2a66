import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const LOOPBACK = "127.0.0.1";

/** A bad network between a page and the example. */
export async function startRelay(port) {
  const sockets = new Set();
  const upstreams = new Set();
  let isCut = false;
  let swallowed: (() => void) | undefined;
  let trap: { matches(data: string): boolean; spring(): void } | undefined;

  const server = createServer({ noDelay: true }, (downstream) => {
    if (isCut) return downstream.destroy();
    if (swallowed) return swallow(downstream);
    const upstream = connect({ host: LOOPBACK, port, noDelay: true });
    upstreams.add(upstream);
    for (const [from, to] of [
      [upstream, downstream],
      [downstream, upstream],
    ]) {
      sockets.add(from);
      from.on("data", (data) => (trap?.matches(data.toString("latin1")) ? trap.spring() : to.write(data)));
      from.on("error", () => {});
      from.on("close", () => {
        sockets.delete(from);
        upstreams.delete(from);
        to.end();
      });
    }
  });
  await once(server.listen(0, LOOPBACK), "listening");

  function swallow(socket) {
    sockets.add(socket);
    socket.removeAllListeners().on("error", () => {});
    socket.on("data", (data) => data.includes("matchmake") && swallowed?.());
  }
  function cut() {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  }
  function mend() {
    isCut = false;
  }
  return {
    url: `http://${LOOPBACK}:${server.address().port}`,
    cut,
    mend,
    /** Loses the first chunk that matches, in either direction, and all else for a while. */
    async cutAt(pattern, ms) {
      await new Promise((resolve) => {
        trap = { matches: (data) => pattern.test(data), spring: () => resolve(cut()) };
      });
      trap = undefined;
      await sleep(ms);
      mend();
    },
    /** Every connection dies without a word, and so do new ones until a request to join has been lost. */
    async die() {
      for (const socket of sockets) swallow(socket);
      await new Promise((resolve) => {
        swallowed = resolve;
      });
      swallowed = undefined;
    },
    freeze() {
      for (const upstream of upstreams) upstream.pause();
    },
    thaw() {
      for (const upstream of upstreams) upstream.resume();
    },
    stop() {
      cut();
      server.close();
    },
  };
}
