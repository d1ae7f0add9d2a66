import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { LINE } from "../../support/schemas.js";

// The compiler does not follow the import hook, so it sees the newest line whichever one runs.
if (LINE === "0.18") {
  describe("types", () => {
    it("accept the fixtures, and reject each line marked as an error", () => {
      const tsc = ["node_modules/typescript/bin/tsc", "-p", "test/types", "--pretty", "false"];
      const { status, stdout, stderr } = spawnSync(process.execPath, tsc, { encoding: "utf8" });
      assert.equal(status, 0, stdout + stderr);
    });
  });
}
