import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import express from "express";
import { chromium } from "playwright-core";

export function findChromium() {
  const candidates = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)));
  const path = process.env.CHROMIUM || candidates.find((candidate) => existsSync(candidate));
  if (!path) throw new Error("Chromium is not on PATH. Install it, or set CHROMIUM to its path.");
  return path;
}

/** Serves a folder, opens one of its pages in Chromium, and resolves to the page's global `result`. */
export async function resultOfPage(folder, path) {
  const browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-quic"] });
  const files = express().use(express.static(folder)).listen(0, "127.0.0.1");
  try {
    await once(files, "listening");
    const page = await browser.newPage();
    const crash = once(page, "pageerror").then(([error]) => Promise.reject(error));
    const result = page
      .goto(`http://127.0.0.1:${files.address().port}/${path}`)
      .then(() => page.waitForFunction(() => globalThis.result, undefined, { timeout: 20_000 }))
      .then((handle) => handle.jsonValue());
    return await Promise.race([result, crash]);
  } finally {
    await browser.close();
    files.close();
  }
}
