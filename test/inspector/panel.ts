import assert from "node:assert/strict";
import { once } from "node:events";
import { inspector } from "colyseus-interest/inspector";
import express from "express";
import { until } from "../example/servers.js";

export const TOKEN = "open-sesame";

export async function waitForText(page, selector, pattern) {
  const read = () => page.innerText(selector);
  await until("it shows", async () => pattern.test(await read())).catch(async () =>
    assert.match(await read(), pattern),
  );
}

/** Mounts an inspector for the enclosing `describe`. A test may replace `authorize`. */
export function usePanel() {
  let server = null;
  const byToken = async (request) => request.query.token === TOKEN;
  const panel = {
    authorize: byToken,
    url: "",
    get: (question, options) => fetch(`${panel.url}&${new URLSearchParams({ inspect: question })}`, options),
    async ask({ roomId }, question = {}) {
      const response = await panel.get(JSON.stringify({ roomId, ...question }));
      const text = await response.text();
      assert.equal(response.status, 200, text);
      return JSON.parse(text);
    },
  };
  before(async () => {
    const handler = inspector({ authorize: (request) => panel.authorize(request) });
    server = express().use("/admin/interest", handler).listen(0, "127.0.0.1");
    await once(server, "listening");
    panel.url = `http://127.0.0.1:${server.address().port}/admin/interest?token=${TOKEN}`;
  });
  afterEach(() => {
    panel.authorize = byToken;
  });
  after(() => server.close().closeAllConnections());
  return panel;
}
