import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import express from "express";
import { mountInspector } from "../../example-server/inspector.js";

/** The test's own server is on loopback, whichever host the example is told that it listens on. */
async function statusOf(host, headers = {}) {
  const app = express();
  mountInspector(app, host);
  const server = app.listen(0, "127.0.0.1");
  try {
    await once(server, "listening");
    const request = get(`http://127.0.0.1:${server.address().port}/interest`, { headers, agent: false });
    const [response] = await once(request, "response");
    return response.resume().statusCode;
  } finally {
    server.close();
  }
}

describe("the example's inspector", () => {
  it("is there only while the example listens on loopback", async () => {
    for (const host of ["127.0.0.1", "localhost", "::1"]) assert.equal(await statusOf(host), 200, host);
    for (const host of ["0.0.0.0", "::", "192.0.2.1", "127.0.0.1.example"])
      assert.equal(await statusOf(host), 404, host);
  });

  it("refuses what comes through a proxy or under another name", async () => {
    assert.equal(await statusOf("127.0.0.1", { host: "game.example" }), 403);
    assert.equal(await statusOf("127.0.0.1", { "x-forwarded-for": "192.0.2.1" }), 403);
  });
});
