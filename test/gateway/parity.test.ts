// Each test runs on the stock transport as well, so what it expects is what Colyseus users already rely on.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { ServerError } from "@colyseus/core";
import express from "express";
import { until } from "../e2e/checks.js";
import { LOOPBACK, useHost } from "../e2e/host.js";
import { TRANSPORTS } from "../e2e/transports.js";
import { LINE, sdk } from "../support/schemas.js";
import { bytesFrame, Code, onBytes, Peer, Plain, reserve } from "./peers.js";

const WITH_ERROR = 4002;
const upTo = (count) => Array.from({ length: count }, (_, i) => i);

for (const [name, newTransport] of Object.entries(TRANSPORTS)) {
  const serve = (options, more) =>
    useHost("schema", () => ({ transport: newTransport({ pingInterval: 0, ...options?.() }), ...more }));

  describe(`a room with the stock serializer, on the ${name} transport`, () => {
    const host = serve();

    async function openWithPeer(RoomClass = Plain, options = {}) {
      const game = await host.open(RoomClass);
      const peer = await Peer.join(host.port, game.name, options);
      return { game, peer, client: game.clientOf(peer) };
    }

    it("keeps the order of messages and patches, and holds afterNextPatch back", async () => {
      const game = await host.open(Plain);
      const room = await game.join();
      const heard = [];
      room.onMessage("say", (word) => heard.push(`${word} ${room.state.n}`));
      const client = game.clientOf(room);
      for (const n of [1, 2]) {
        game.state.n = n;
        client.send("say", "later", { afterNextPatch: true });
        client.send("say", "now");
        game.room.broadcastPatch();
        game.room.broadcast("say", "all later", { afterNextPatch: true });
        game.room.broadcast("say", "all");
      }
      game.state.n = 3;
      await game.patch();
      // Within one patch, the lines differ on whether a client's own messages or broadcasts come first.
      heard.splice(4, 2, ...heard.slice(4, 6).sort());
      const expected = "now 0,later 1,all 1,now 1,all later 2,later 2,all 2,all later 3";
      assert.equal(heard.join(), expected);
    });

    it("delivers what onJoin sends after the full state", async () => {
      class Greeter extends Plain {
        onJoin(client) {
          client.sendBytes(1, Buffer.of(7));
        }
      }
      const { peer } = await openWithPeer(Greeter);
      assert.deepEqual(await peer.take(1), [bytesFrame(Buffer.of(7))]);
    });

    it("carries a burst of messages both ways, complete and in order", async () => {
      const game = await host.open(Plain);
      const rooms = [await game.join(), await game.join()];
      const echoes = rooms.map(() => []);
      for (const [i, room] of rooms.entries()) room.onMessage("echo", (n) => echoes[i].push(n));
      for (const n of upTo(1000)) for (const room of rooms) room.send("echo", n);
      await until(() => echoes.every(({ length }) => length === 1000));
      assert.deepEqual(echoes, [upTo(1000), upTo(1000)]);
    });

    it("sends frames of every size, as binary or text", async () => {
      const { peer, client } = await openWithPeer();
      const kinds = [];
      peer.socket.on("message", (_, isBinary) => kinds.push(isBinary));
      const frames = [0, 1, 125, 126, 65_535, 65_536, 3_000_000, 2].map((size, i) => Buffer.alloc(size, i + 1));
      for (const frame of frames) client.raw(frame);
      client.ref.send("tëxt");
      await new Promise((resolve) => client.raw([1, 2], undefined, resolve));
      assert.deepEqual(await peer.take(frames.length + 2), [...frames, Buffer.from("tëxt"), Buffer.of(1, 2)]);
      assert.deepEqual(kinds, [...frames.map(() => true), false, true]);
    });

    it("gives onAuth the headers, the token and the address", async () => {
      const contexts = [];
      class Guarded extends Plain {
        onAuth(_client, _options, context) {
          return contexts.push(context);
        }
      }
      const game = await host.open(Guarded);
      await Peer.join(host.port, game.name, { query: "&_authToken=one", headers: { "x-game": "chess" } });
      await Peer.join(host.port, game.name, { headers: { authorization: "Bearer two", "x-real-ip": "192.0.2.7" } });
      assert.deepEqual(
        contexts.map(({ token, ip }) => `${token} ${ip}`),
        [`one ${LOOPBACK}`, "two 192.0.2.7"],
      );
      const { headers } = contexts[0];
      assert.equal(LINE === "0.16" ? headers["x-game"] : headers.get("x-game"), "chess");
    });

    it("tells a client why onAuth refused it", async () => {
      class Closed extends Plain {
        onAuth() {
          throw new ServerError(403, "members only");
        }
      }
      const game = await host.open(Closed);
      await assert.rejects(game.connect(), { code: 403, message: "members only" });
      await until(() => host.logs.join().includes(`(${WITH_ERROR})`));
    });

    it("answers a missing seat with an error and a close code", async () => {
      const game = await host.open(Plain);
      const path = `/process/${game.room.roomId}?sessionId=nobody`;
      const codes = { [path]: WITH_ERROR, [`${path}&reconnectionToken=old`]: LINE === "0.16" ? WITH_ERROR : 4003 };
      for (const [each, code] of Object.entries(codes)) {
        const peer = new Peer(host.port, each);
        assert.equal((await peer.closed)[0], code);
        assert.equal(peer.frames[0][0], Code.Error);
        assert.match(`${peer.frames[0]}`, /seat reservation expired/);
      }
    });

    it("frees the seat of a client that leaves during onJoin", async () => {
      let hasLeft = false;
      class Slow extends Plain {
        onJoin(client) {
          return once(client.ref, "close");
        }

        onLeave() {
          hasLeft = true;
        }
      }
      const game = await host.open(Slow);
      const peer = new Peer(host.port, (await reserve(host.port, game.name)).path);
      await until(() => game.room.clients.length === 1);
      peer.socket.terminate();
      await until(() => hasLeft && game.room.clients.length === 0);
    });

    it("passes the room's close code and reason, after its last message", async () => {
      const { game, peer, client } = await openWithPeer();
      client.sendBytes(1, Buffer.of(7));
      client.leave(4321, "gö away");
      assert.equal(client.readyState, 2);
      client.sendBytes(1, Buffer.of(8));
      assert.deepEqual(await peer.closed, [4321, "gö away"]);
      assert.deepEqual(peer.frames, [bytesFrame(Buffer.of(7))]);
      await until(() => game.room.clients.length === 0);
      assert.deepEqual([client.readyState, game.room.closes.get(peer.sessionId)], [3, [4321, "gö away"]]);
    });

    it("passes the client's close code and reason, after its last message", async () => {
      const { game, peer } = await openWithPeer();
      let heard = 0;
      onBytes(game.room, () => heard++);
      for (let i = 0; i < 500; i++) peer.socket.send(bytesFrame(Buffer.of(0)));
      peer.socket.close(4444, "bye");
      await until(() => game.room.closes.size > 0);
      assert.deepEqual([heard, game.room.closes.get(peer.sessionId)], [500, [4444, "bye"]]);
    });

    it("reports a close without a code as 1005, and a cut as 1006", async () => {
      const polite = await openWithPeer();
      polite.client.leave();
      assert.equal((await polite.peer.closed)[0], 1005);
      const { game, peer } = await openWithPeer();
      peer.socket.terminate();
      await until(() => game.room.closes.size > 0);
      assert.equal(game.room.closes.get(peer.sessionId)[0], 1006);
    });

    it("throws at a close code or reason that cannot be sent", async () => {
      for (const args of [[1006], [70_000], [1000, "!".repeat(124)]]) {
        const { peer, client } = await openWithPeer();
        assert.throws(() => client.leave(...args));
        peer.socket.terminate();
      }
    });

    it("takes 4 KiB in a message by default, and closes with 1009 past that", async () => {
      const { game, peer } = await openWithPeer();
      const sizes = [];
      onBytes(game.room, (_, bytes) => sizes.push(bytes.length));
      for (const size of [4094, 4095]) peer.socket.send(bytesFrame(Buffer.alloc(size)));
      assert.equal((await peer.closed)[0], 1009);
      await until(() => game.room.clients.length === 0);
      assert.deepEqual(sizes, [4094]);
      assert.match(host.logs.join(), /Max payload size exceeded/);
    });

    it("answers pings, and shows the room its pongs", async () => {
      const { peer, client } = await openWithPeer();
      peer.socket.ping("up");
      assert.equal(`${await once(peer.socket, "pong")}`, "up");
      client.ref.ping("down");
      assert.equal(`${await once(client.ref, "pong")}`, "down");
    });

    it("holds frames back under simulateLatency, and copies them", async () => {
      const { peer, client } = await openWithPeer();
      const frame = Buffer.of(1);
      host.server.simulateLatency(200);
      try {
        await null;
        let isDue = false;
        setTimeout(() => {
          isDue = true;
        }, 90);
        client.raw(frame);
        frame[0] = 2;
        await once(peer.socket, "message");
        assert.deepEqual([isDue, peer.frames], [true, [Buffer.of(1)]]);
      } finally {
        host.server.simulateLatency(0);
      }
    });

    it("lets a client reconnect, and reaches it through the former Client", async () => {
      class Patient extends Plain {
        onLeave(client) {
          return this.allowReconnection(client, 60).catch(() => {});
        }
      }
      const game = await host.open(Patient);
      const first = await game.join();
      const former = game.clientOf(first);
      game.state.n = 5;
      const second = await (await game.drop(first, "manual"))();
      assert.deepEqual([second.sessionId, second.state.n], [first.sessionId, 5]);
      const left = new Promise((resolve) => second.onLeave(resolve));
      former.leave(4321);
      assert.equal(await left, 4321);
    });

    it("answers a malformed upgrade with 400", async () => {
      const peer = new Peer(host.port, "/", {
        finishRequest: (request) => request.setHeader("sec-websocket-key", "short").end(),
      });
      assert.equal((await peer.refusal()).status, 400);
    });

    if (LINE !== "0.16") {
      it("answers the SDK's latency probes and pings", async () => {
        const probes = upTo(20).map(() => new sdk.Client(`ws://${LOOPBACK}:${host.port}`).getLatency());
        assert.ok((await Promise.all(probes)).every(Number.isFinite));
        const room = await (await host.open(Plain)).join();
        await new Promise((resolve) => room.ping(resolve));
      });
    }
  });

  describe(`the options of the ${name} transport`, () => {
    const host = serve(() => ({
      server: createServer(express().get("/hello", (_, response) => response.send("world"))),
      maxPayload: 100_000,
      perMessageDeflate: { threshold: 0 },
      verifyClient: ({ origin }, done) =>
        setImmediate(done, origin !== "http://other", 403, "no", { "x-why": "origin" }),
    }));

    it("serve the user's routes and matchmaking on one port", async () => {
      assert.equal(await (await fetch(`http://${LOOPBACK}:${host.port}/hello`)).text(), "world");
      await (await host.open(Plain)).join();
    });

    it("raise maxPayload, and compress", async () => {
      const game = await host.open(Plain);
      onBytes(game.room, (client, bytes) => {
        client.sendBytes(1, bytes);
        client.leave(4321);
      });
      const peer = await Peer.join(host.port, game.name);
      const frame = bytesFrame(Buffer.alloc(90_000, "ab"));
      peer.socket.send(frame);
      assert.equal((await peer.closed)[0], 4321);
      assert.deepEqual([peer.socket.extensions, peer.frames], ["permessage-deflate", [frame]]);
    });

    it("let verifyClient refuse an upgrade", async () => {
      const { status, body, headers } = await new Peer(host.port, "/", { origin: "http://other" }).refusal();
      assert.deepEqual([status, body, headers["x-why"]], [403, "no", "origin"]);
    });
  });

  if (LINE === "0.16") continue;
  describe(`the server's hooks on the ${name} transport`, () => {
    const beforeUpgrade = (request, { ip }) =>
      request.url.includes("banned") ? new Response(ip, { status: 451, headers: { "x-why": "ban" } }) : undefined;
    const host = serve(() => LINE === "0.18" && { beforeUpgrade }, {
      express: (app) => void app.get("/hello", (_, response) => response.send("world")),
    });

    it("get an Express app", async () => {
      assert.equal(await (await fetch(`http://${LOOPBACK}:${host.port}/hello`)).text(), "world");
      await (await host.open(Plain)).join();
    });

    if (LINE !== "0.18") return;
    it("let beforeUpgrade answer in place of the upgrade", async () => {
      const { status, body, headers } = await new Peer(host.port, "/?banned").refusal();
      assert.deepEqual([status, body, headers["x-why"]], [451, LOOPBACK, "ban"]);
    });
  });

  // Colyseus has no part in these, so one line is enough.
  if (LINE !== "0.18") continue;
  describe(`the pings of the ${name} transport`, () => {
    const host = serve(() => ({ pingInterval: 200, pingMaxRetries: 10, verifyClient: ({ origin }) => !origin }));

    it("cut off a client that does not answer, and only that one", async () => {
      const game = await host.open(Plain);
      const alive = await Peer.join(host.port, game.name);
      const mute = await Peer.join(host.port, game.name, { autoPong: false });
      assert.deepEqual([(await mute.closed)[0], mute.pings], [1006, 10]);
      await until(() => alive.pings > 11 && game.room.clients.length === 1);
      assert.ok(alive.isOpen);
    });

    it("start only after a verifyClient that returns its verdict", async () => {
      assert.equal((await new Peer(host.port, "/", { origin: "http://other" }).refusal()).status, 401);
    });
  });
}
