import assert from "node:assert/strict";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { mock } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { GatewayTransport } from "colyseus-interest/transport";
import fc from "fast-check";
import { WebSocket } from "ws";
import { BatchReader, BatchWriter } from "../../src/gateway/batches.js";
import { spawn } from "../e2e/arena.js";
import { until } from "../e2e/checks.js";
import { LOOPBACK, useHost, useLogs } from "../e2e/host.js";
import { LINE } from "../support/schemas.js";
import { bytesFrame, onBytes, Peer, Plain } from "./peers.js";

const MIB = 1 << 20;
/** The messages of one client that may be on their way to the room. */
const WINDOW = 32;

/** A host, with the gateway processes that it has started. */
function useGateways(options) {
  const children = [];
  const note = ({ process: child }) => children.push(child);
  before(() => subscribe("child_process", note));
  const host = useHost("compact", () => ({ transport: new GatewayTransport({ pingInterval: 0, ...options }) }));
  const isAlive = (child) => child.exitCode === null && child.signalCode === null;
  const alive = () => children.filter((child) => child.spawnargs[1].endsWith("gateway.js") && isAlive(child));
  afterEach(() => {
    for (const child of alive()) child.kill("SIGCONT");
  });
  after(async () => {
    unsubscribe("child_process", note);
    await until(() => alive().length === 0);
  });
  return { host, alive };
}

/** Resolves once the client's gateway has worked through all that the room has sent. */
const written = (client) => new Promise((resolve) => client.ref.ping(resolve));

describe("one gateway", () => {
  const { host, alive } = useGateways({ processes: 1, maxBufferedBytes: MIB });

  async function open(count) {
    const game = await host.open(Plain);
    const peers = [];
    for (let i = 0; i < count; i++) peers.push(await Peer.join(host.port, game.name));
    return { game, peers, clients: peers.map((peer) => game.clientOf(peer)) };
  }

  it("gets one write for all that a turn sends", async () => {
    const { game, peers } = await open(10);
    const write = mock.method(alive()[0].stdio[3], "write");
    for (let n = 1; n <= 5; n++) {
      game.state.n = n;
      game.room.broadcastPatch();
      game.room.broadcast("news", n);
      await null;
    }
    await Promise.all(peers.map((peer) => peer.take(10)));
    assert.equal(write.mock.callCount(), 1);
    write.mock.restore();
  });

  it("lets others past a flood, and loses none of it", async () => {
    const { game, peers, clients } = await open(2);
    const [flooder, modest] = peers;
    const flood = 20_000;
    const numbers = [];
    let ahead = Infinity;
    onBytes(game.room, (client, bytes) => {
      if (client === clients[0]) numbers.push(Buffer.from(bytes).readUInt32LE());
      else ahead = numbers.length;
    });
    // With the gateway stopped, the whole flood is there before the modest client's message.
    alive()[0].kill("SIGSTOP");
    for (let n = 0; n < flood; n++) flooder.socket.send(bytesFrame(Buffer.from(Uint32Array.of(n).buffer)));
    await new Promise((resolve) => modest.socket.send(bytesFrame(Buffer.of(0)), resolve));
    alive()[0].kill("SIGCONT");
    await until(() => numbers.length === flood);
    assert.ok(ahead <= 2 * WINDOW, `${ahead} messages of the flood came first`);
    assert.ok(numbers.every((n, i) => n === i));
  });

  for (const [name, send] of Object.entries({
    messages: (socket) => socket.send(bytesFrame(Buffer.alloc(4000))),
    pings: (socket) => socket.ping(Buffer.alloc(125)),
  })) {
    it(`leaves a flood of ${name} with its sender while the room does not read`, async () => {
      const { game, peers } = await open(1);
      const [{ socket }] = peers;
      const toRoom = alive()[0].stdio[4];
      onBytes(game.room, () => {});
      let pongs = 0;
      socket.on("pong", () => pongs++);
      toRoom.pause();
      try {
        for (let turns = 0; socket.bufferedAmount < MIB; turns++) {
          assert.ok(turns < 1000, "the gateway never stopped reading");
          for (let i = 0; i < 500; i++) send(socket);
          await nextTurn();
        }
        assert.ok(toRoom.readableLength <= WINDOW * 1100 && pongs <= WINDOW);
      } finally {
        game.clientOf(peers[0]).ref.terminate();
        toRoom.resume();
      }
      await until(() => game.room.clients.length === 0);
    });
  }

  it("shows a stalled client's backlog, and cuts it off past maxBufferedBytes", async () => {
    const { game, peers, clients } = await open(2);
    const [stalled, healthy] = clients;
    peers[0].socket.pause();
    let most = 0;
    for (let sent = 0; game.room.clients.length === 2; sent++) {
      assert.ok(sent < 1000, "the client was never cut off");
      stalled.raw(Buffer.alloc(MIB / 8));
      await written(healthy);
      most = Math.max(most, stalled.ref.bufferedAmount);
      assert.equal(healthy.ref.bufferedAmount, 0);
    }
    assert.ok(most > MIB / 2 && most < 1.2 * MIB, `the backlog reached ${most}`);
    assert.deepEqual([...game.room.closes], [[stalled.sessionId, [1006, ""]]]);
    assert.match(host.logs.join("\n"), /^[^\n]*disconnected.*raise maxBufferedBytes\.$/);
  });

  it("lets a single larger burst through, and what follows it", async () => {
    const { peers, clients } = await open(1);
    peers[0].socket.pause();
    for (const size of [24 * MIB, 10]) {
      clients[0].raw(Buffer.alloc(size));
      await written(clients[0]);
    }
    peers[0].socket.resume();
    assert.deepEqual(
      (await peers[0].take(2)).map(({ length }) => length),
      [24 * MIB, 10],
    );
    await until(() => clients[0].ref.bufferedAmount === 0);
  });

  it("holds its clients back while it lags, and they catch up", async () => {
    const game = await host.open();
    const talker = spawn(game.state, "talker", 1);
    const room = await game.join();
    alive()[0].kill("SIGSTOP");
    await until(() => {
      talker.speech = `${game.state.round++}`.padEnd(16_000, "!");
      game.room.broadcastPatch();
      return game.statsOf(room).heldBack > 0;
    });
    const { ref } = game.clientOf(room);
    assert.ok(ref.bufferedAmount < 9 * MIB);
    alive()[0].kill("SIGCONT");
    await written(game.clientOf(room));
    await game.patch();
    game.assertInSync();
  });

  it("drops the client whose frame would overfill its queue", async () => {
    const { game, peers, clients } = await open(2);
    const error = await new Promise((resolve) => clients[0].raw(Buffer.allocUnsafe(257 * MIB), undefined, resolve));
    assert.match(error.message, /not sent/);
    assert.equal((await peers[0].closed)[0], 1006);
    await until(() => game.room.clients.length === 1);
    assert.match(host.logs.join(), /disconnected.*waiting for its gateway/);
  });

  it("keeps the order when simulated latency ends, and closes after delayed frames", async () => {
    const { peers, clients } = await open(1);
    host.server.transport.simulateLatency(30);
    clients[0].raw(Buffer.of(1));
    host.server.transport.simulateLatency(0);
    clients[0].raw(Buffer.of(2));
    clients[0].leave(4321);
    assert.equal((await peers[0].closed)[0], 4321);
    assert.deepEqual(peers[0].frames, [Buffer.of(1), Buffer.of(2)]);
  });

  it("delivers the rest of a batch after a handler has thrown", async () => {
    const { game, peers } = await open(1);
    const seen = [];
    process.setUncaughtExceptionCaptureCallback(({ message }) => seen.push(message));
    try {
      onBytes(game.room, (_, [n]) => (n === 0 ? assert.fail("thrown") : seen.push(n)));
      alive()[0].kill("SIGSTOP");
      for (const n of [0, 1, 2]) peers[0].socket.send(bytesFrame(Buffer.of(n)));
      alive()[0].kill("SIGCONT");
      await until(() => seen.length === 3);
      assert.deepEqual(seen.sort(), [1, 2, "thrown"]);
    } finally {
      process.setUncaughtExceptionCaptureCallback(null);
    }
  });

  it("takes new clients at once after it was killed", async () => {
    const { game, peers, clients } = await open(1);
    const [first] = alive();
    first.kill("SIGSTOP");
    const lost = written(clients[0]);
    const arriving = new Peer(host.port, "/");
    await once(host.server.transport.server, "upgrade");
    await nextTurn();
    first.kill("SIGKILL");
    assert.match((await lost).message, /gateway has ended/);
    await Promise.all([peers[0].closed, arriving.closed, Peer.join(host.port, game.name)]);
    assert.equal(game.room.clients.length, 1);
  });
});

describe("a gateway that hangs", () => {
  // The transport counts its patience in ticks of an interval.
  before(() => mock.timers.enable({ apis: ["setInterval"] }));
  const { host, alive } = useGateways({ processes: 1 });
  after(() => mock.timers.reset());

  it("is left alone while idle, and replaced once it owes an answer", async () => {
    const game = await host.open(Plain);
    const peer = await Peer.join(host.port, game.name);
    const [first] = alive();
    await written(game.clientOf(peer));
    mock.timers.tick(60_000);
    assert.ok(!first.killed);

    first.kill("SIGSTOP");
    game.room.broadcast("news");
    await nextTurn();
    mock.timers.tick(16_000);
    await until(() => game.room.clients.length === 0);
    assert.match(host.logs.join(), /no answer for 15 s/);
    await Peer.join(host.port, game.name);
  });
});

describe("two gateways", () => {
  // With the watchdog halted, a client that waits for a stalled gateway waits for good.
  before(() => mock.timers.enable({ apis: ["setInterval"] }));
  const { host, alive } = useGateways({ processes: 2 });
  after(() => mock.timers.reset());

  const joinMany = (game, count) => Promise.all(Array.from({ length: count }, () => Peer.join(host.port, game.name)));

  for (const stalled of [0, 1]) {
    it(`send every new client past number ${stalled} while it stalls, and use it again afterwards`, async () => {
      const game = await host.open(Plain);
      const gateway = alive()[stalled];
      const send = mock.method(gateway, "send");
      gateway.kill("SIGSTOP");
      await joinMany(game, 1);
      await joinMany(game, 5);
      assert.equal(send.mock.callCount(), 0);
      gateway.kill("SIGCONT");
      while (send.mock.callCount() === 0) await joinMany(game, 1);
      send.mock.restore();
    });
  }

  it("give a client to the first that recovers when both stall", async () => {
    const game = await host.open(Plain);
    for (const survivor of alive()) {
      for (const gateway of alive()) gateway.kill("SIGSTOP");
      const joining = joinMany(game, 2);
      await once(host.server.transport.server, "upgrade");
      survivor.kill("SIGCONT");
      await joining;
    }
    assert.equal(game.room.clients.length, 4);
  });

  it("keep a waiting client when both are killed", async () => {
    const game = await host.open(Plain);
    for (const gateway of alive()) gateway.kill("SIGSTOP");
    const joining = joinMany(game, 1);
    await once(host.server.transport.server, "upgrade");
    await nextTurn();
    for (const gateway of alive()) gateway.kill("SIGKILL");
    await joining;
    assert.equal(game.room.clients.length, 1);
  });
});

describe("three gateways", () => {
  const { host, alive } = useGateways({ processes: 3 });

  it("share the clients, and one's death drops only its own, who reconnect", async () => {
    const game = await host.open();
    const rooms = [];
    for (let i = 0; i < 6; i++) rooms.push(await game.join({ x: i }));
    const codes = new Map();
    for (const room of rooms) room.onLeave((code) => codes.set(room, code));
    const [victim, ...others] = alive();
    victim.kill("SIGKILL");
    await until(() => codes.size === 2 && game.room.clients.length === 4);
    assert.deepEqual([...codes.values()], [1006, 1006]);
    assert.match(host.logs.splice(0).join("\n"), /^[^\n]*ended \(SIGKILL\)\. Its 2 clients[^\n]*$/);

    for (const room of codes.keys()) game.readers.delete(room);
    game.state.round++;
    await game.patch();
    game.assertInSync();
    for (const room of codes.keys()) await game.admit(await host.client.reconnect(room.reconnectionToken));
    game.state.monsters.get("near").hp--;
    await game.patch();
    game.assertInSync();
    assert.deepEqual([game.readers.size, codes.size, alive().length], [6, 2, 3]);
    assert.deepEqual(alive().slice(0, 2), others);
  });
});

describe("a transport without a server around it", () => {
  useLogs();

  const children = [];
  const note = ({ process: child }) => children.push(child);
  before(() => subscribe("child_process", note));
  after(() => unsubscribe("child_process", note));
  const listen = (transport) => new Promise((resolve) => transport.listen(0, LOOPBACK, undefined, resolve));

  it("fails to listen if a gateway cannot start", async () => {
    const transport = new GatewayTransport({ processes: 1 });
    const listening = listen(transport);
    children.at(-1).kill("SIGKILL");
    assert.match((await listening).message, /could not start \(SIGKILL\)/);
    assert.ok(!transport.server.listening);
  });

  it("turns a waiting client away at a shutdown", async () => {
    const transport = new GatewayTransport({ processes: 1 });
    assert.ifError(await listen(transport));
    children.at(-1).kill("SIGSTOP");
    const refusal = new Peer(transport.server.address().port, "/").refusal();
    await once(transport.server, "upgrade");
    await nextTurn();
    transport.shutdown();
    assert.equal((await refusal).status, 503);
    children.at(-1).kill("SIGCONT");
  });

  describe("with a shared HTTP server", () => {
    let [server, transport, peer, gateway, isClosed] = [null, null, null, null, false];
    const connections = () => new Promise((resolve) => server.getConnections((_, count) => resolve(count)));

    beforeEach(async () => {
      isClosed = false;
      server = createHttpServer().on("close", () => (isClosed = true));
      transport = new GatewayTransport({ server, processes: 1 });
      assert.ifError(await listen(transport));
      gateway = children.at(-1);
      peer = new Peer(server.address().port, "/process/room?sessionId=nobody");
      // It never answers the room's refusal, and so stays connected.
      peer.socket.on("open", () => peer.socket.pause());
      await once(peer.socket, "open");
    });
    afterEach(() => {
      peer.socket.terminate();
      transport.shutdown();
    });

    it("lets it close after a gateway was killed", async () => {
      gateway.kill("SIGKILL");
      await once(gateway, "exit");
      await once(server.close(), "close");
      assert.equal(await connections(), 0);
    });

    for (const [name, end] of Object.entries({
      "the client leaves": () => peer.socket.terminate(),
      "its gateway is killed": () => gateway.kill("SIGKILL"),
    })) {
      it(`keeps it from closing until ${name}`, async () => {
        await until(() => peer.socket._socket.readableLength > 0);
        server.close();
        assert.deepEqual([await connections(), isClosed], [1, false]);
        end();
        await until(() => isClosed);
      });
    }
  });

  it("takes connections on a Unix socket, and does so again after a shutdown", async () => {
    const path = join(tmpdir(), `gateway-${process.pid}.sock`);
    const transport = new GatewayTransport({ processes: 1 });
    for (let round = 0; round < 2; round++) {
      assert.ifError(await new Promise((resolve) => transport.listen(path, undefined, undefined, resolve)));
      const [code] = await once(new WebSocket(`ws+unix:${path}:/process/room?sessionId=nobody`), "close");
      transport.shutdown();
      assert.equal(code, 4002);
    }
  });
});

describe("GatewayTransport's options", () => {
  const mistakes = [
    [{ processes: 0 }, /processes is 0\. Use a whole number from 1 to 64/],
    [{ processes: "2" }, /processes is '2'/],
    [{ maxPayload: -1 }, /maxPayload is -1/],
    [{ noServer: true }, /no option "noServer"\. It takes processes, /],
    [{ verifyClient: true }, /verifyClient is true\. Pass a function/],
    [{ server: createServer() }, /End TLS in a proxy/],
    ...(LINE === "0.18" ? [] : [[{ beforeUpgrade() {} }, /needs Colyseus 0\.18/]]),
  ];
  for (const [options, message] of mistakes) {
    it(`refuse ${message.source}`, () => assert.throws(() => new GatewayTransport(options), message));
  }

  it("take what @colyseus/tools passes", () => void new GatewayTransport({ server: undefined, app: {} }));
});

describe("batches", () => {
  it("arrive whole, however the pipe cuts them", () => {
    const size = fc.oneof({ weight: 9, arbitrary: fc.nat(300) }, { weight: 1, arbitrary: fc.nat(600_000) });
    const record = fc.tuple(fc.nat(255), fc.nat(), size);
    const cuts = fc.array(fc.oneof(fc.nat(12), fc.nat(100_000)), { maxLength: 200 });
    const property = fc.property(fc.array(fc.array(record, { minLength: 1 })), cuts, (batches, lengths) => {
      const writer = new BatchWriter();
      const sent = [];
      const taken = batches.map((records) => {
        for (const [kind, id, length] of records) {
          sent.push([kind, id, Buffer.alloc(length, `${id}`)]);
          writer.add(...sent.at(-1));
        }
        sent.push("end");
        return writer.take();
      });
      const received = [];
      const reader = new BatchReader({
        onRecord: (...fields) => received.push(fields),
        onBatchEnd: () => received.push("end"),
      });
      let rest = Buffer.concat(taken);
      for (const length of [...lengths, rest.length]) {
        reader.read(rest.subarray(0, length));
        rest = rest.subarray(length);
      }
      assert.deepEqual(received, sent);
    });
    fc.assert(property, { numRuns: 60 });
  });
});
