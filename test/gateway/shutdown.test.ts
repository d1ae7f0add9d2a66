import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { LOOPBACK } from "../e2e/host.js";
import { LINE } from "../support/schemas.js";
import { launch } from "./launch.js";
import { Peer } from "./peers.js";

const SHUTDOWN = LINE === "0.16" ? 4000 : 4001;

describe("the end of a server with gateways", () => {
  let server = null;
  afterEach(() => server.kill("SIGKILL"));

  function start(options) {
    const launched = launch(options);
    server = launched.server;
    return launched;
  }

  async function startWithPeers(options) {
    const { ended, listening } = start(options);
    const { port, pids } = await listening;
    const peers = [];
    for (let i = 0; i < 3; i++) peers.push(await Peer.join(port, "polite"));
    const closeCodes = async () => (await Promise.all(peers.map(({ closed }) => closed))).map(([code]) => code);
    return { ended, pids, peers, closeCodes };
  }

  it("is graceful when a signal goes to all its processes, with more to say than a pipe holds", async () => {
    const { ended, pids, peers, closeCodes } = await startWithPeers({ farewellBytes: 500_000 });
    for (const pid of [...pids, server.pid]) process.kill(pid, "SIGTERM");
    assert.deepEqual(await closeCodes(), [SHUTDOWN, SHUTDOWN, SHUTDOWN]);
    for (const { frames } of peers) assert.ok(frames.some(({ length }) => length > 500_000));
    assert.deepEqual(await ended, { text: "", code: 0 });
  });

  it("leaves nothing that keeps the process alive after a shutdown without an exit", async () => {
    const { ended, closeCodes } = await startWithPeers();
    server.send("shutDownOnly");
    assert.deepEqual(await closeCodes(), [SHUTDOWN, SHUTDOWN, SHUTDOWN]);
    assert.deepEqual(await ended, { text: "", code: 0 });
  });

  // Colyseus has no part in these, so one line is enough.
  if (LINE !== "0.18") return;
  const endings = {
    SIGKILL: () => server.kill("SIGKILL"),
    "process.exit": () => server.send("exit"),
    "an uncaught error": () => server.send("crash"),
  };
  for (const [name, end] of Object.entries(endings)) {
    it(`takes the gateways along after ${name}, also with a client that reads nothing`, async () => {
      const { ended, peers, closeCodes } = await startWithPeers({ isGraceful: false });
      peers[0].socket.pause();
      end();
      assert.doesNotMatch((await ended).text, /gateway\.js/);
      peers[0].socket.resume();
      assert.deepEqual(await closeCodes(), [1006, 1006, 1006]);
    });
  }

  it("comes with an error when the port is taken", async () => {
    const squatter = createServer().listen(0, LOOPBACK);
    await once(squatter, "listening");
    const { text, code } = await start({ port: squatter.address().port, isGraceful: false }).ended;
    squatter.close();
    assert.match(text, /EADDRINUSE/);
    assert.notEqual(code, 0);
  });
});
