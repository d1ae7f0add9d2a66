import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { LOOPBACK } from "../e2e/host.js";
import { freePort, node, ROOT } from "../package/processes.js";
import { LINE } from "../support/schemas.js";
import { launch } from "./launch.js";
import { Peer } from "./peers.js";

const REQUIRE = `const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);`;

// Colyseus has no part in these, so one line is enough.
if (LINE === "0.18") {
  describe("the start of gateways", () => {
    let folder = "";
    before(() => {
      // Inside the checkout, so that a bundle finds the packages that it leaves out.
      mkdirSync(join(ROOT, ".cache"), { recursive: true });
      folder = mkdtempSync(join(ROOT, ".cache/gateway start "));
    });
    after(() => rmSync(folder, { recursive: true }));

    function write(name, code) {
      writeFileSync(join(folder, name), code);
      return join(folder, name);
    }

    /** Resolves with the error output of a server that a client has joined. */
    async function serve(surroundings) {
      const { server, listening, ended } = launch({}, surroundings);
      try {
        await Peer.join((await listening).port, "polite");
      } finally {
        server.kill("SIGKILL");
      }
      return (await ended).text;
    }

    /** Opens a port, as a metrics exporter does. */
    const agent = (port) =>
      write(
        "agent.cjs",
        `if (require("node:worker_threads").isMainThread) require("node:net").createServer().listen(${port}, "${LOOPBACK}");`,
      );
    const flags = {
      "--require": (port) => `--require=${agent(port)}`,
      "--import": (port) => `--import=${agent(port)}`,
      "--inspect": (port) => `--inspect=${LOOPBACK}:${port}`,
    };
    for (const [name, flag] of Object.entries(flags)) {
      it(`leaves ${name} in NODE_OPTIONS to the room's process`, async () => {
        const NODE_OPTIONS = JSON.stringify(flag(await freePort()));
        assert.doesNotMatch(await serve({ env: { NODE_OPTIONS } }), /in use/);
      });
    }

    it("leaves the command line's flags to the room's process", async () => {
      const execArgv = [flags["--require"](await freePort()), flags["--inspect"](await freePort())];
      assert.doesNotMatch(await serve({ execArgv }), /in use/);
    });

    it("keeps the hooks through which Yarn finds packages", async () => {
      const log = write("log", "");
      const note = (mark) =>
        `appendFileSync(${JSON.stringify(log)}, process.argv[1]?.endsWith("gateway.js") ? "${mark}" : "")`;
      const hook = write(".pnp.cjs", `require("node:fs").${note("hook ")};`);
      const preloads = [agent(await freePort()), hook].map((path) => `--require ${JSON.stringify(path)}`);
      await serve({ env: { NODE_OPTIONS: preloads.join(" ") } });
      assert.equal(readFileSync(log, "utf8"), "hook hook ");
    });

    const programs = {
      import: `import { GatewayTransport } from "colyseus-interest/transport"; new GatewayTransport();`,
      require: `new (require("colyseus-interest/transport").GatewayTransport)();`,
    };
    for (const [source, format, file] of [
      ["import", "cjs", "server.cjs"],
      ["import", "esm", "server.mjs"],
      ["require", "cjs", "server.cjs"],
      ["require", "esm", "server.mjs"],
      ["import", "esm", "gateway.js"],
    ]) {
      it(`is refused with the fix, from ${source} in a bundle ${file}`, async () => {
        await build({
          stdin: { contents: programs[source], resolveDir: ROOT },
          bundle: true,
          platform: "node",
          format,
          external: ["@colyseus/core"],
          // Every ESM bundle with CommonJS in it needs this.
          banner: { js: source === "require" && format === "esm" ? REQUIRE : "" },
          tsconfigRaw: {},
          outfile: join(folder, file),
          logLevel: "error",
        });
        await assert.rejects(node(folder, [file]), /\nError: .*keep "colyseus-interest" external/);
      });
    }
  });
}
