import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const read = (path) => JSON.parse(readFileSync(new URL(path, import.meta.url), "utf8"));

describe("the peer range", () => {
  it("starts at the versions that `npm test -- --suite oldest` runs", () => {
    const tested = ["0.16", "0.17", "0.18"].map(
      (line) => read(`../../lines/oldest/${line}/package.json`).devDependencies,
    );
    for (const name of ["@colyseus/core", "@colyseus/schema"]) {
      const range = read("../../../package.json").peerDependencies[name];
      assert.equal(range, tested.map((versions) => `^${versions[name]}`).join(" || "));
    }
  });
});
