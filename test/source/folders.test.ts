import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const read = (path) => readFileSync(path, "utf8");
const files = readdirSync("src", { recursive: true })
  .map((name) => join("src", name))
  .filter((path) => /\.\w+$/.test(path));
const folders = [...new Set(files.map(dirname))];
const filesIn = (folder) => files.filter((file) => dirname(file) === folder);
const importsOf = (file) =>
  Array.from(read(file).matchAll(/from "(\.[^"]*)"/g), ([, path]) => join(dirname(file), path));

describe("the source's folders", () => {
  it("have at most 15 files each", () => {
    assert.deepEqual(
      folders.filter((folder) => filesIn(folder).length > 15),
      [],
    );
  });

  it("each have one file that opens with what they own", () => {
    for (const folder of folders) {
      const mains = filesIn(folder).filter((file) => read(file).startsWith("/**\n * This folder owns "));
      assert.equal(mains.length, 1, folder);
    }
  });

  it("import in the order that the contributors' page gives", () => {
    const table = read("docs/contributing.md").split("only from those above it:")[1].split("\n## ")[0];
    const order = Array.from(table.matchAll(/^\| `(\w+)\/`/gm), ([, name]) => name);
    const layerOf = (path) => path.match(/^src\/server\/(\w+)\//)?.[1];
    assert.deepEqual([...new Set(files.map(layerOf).filter(Boolean))].sort(), [...order].sort());
    for (const file of files.filter(layerOf)) {
      for (const path of importsOf(file).filter((path) => !path.startsWith("src/protocol/"))) {
        const rank = order.indexOf(layerOf(path));
        assert.ok(rank >= 0 && rank <= order.indexOf(layerOf(file)), `${file} imports ${path}`);
      }
    }
  });

  it("keep the server out of the client and the protocol", () => {
    for (const file of files.filter((file) => /^src\/(client|protocol)\//.test(file))) {
      for (const path of importsOf(file)) assert.match(path, /^src\/(client|protocol)\//, file);
    }
  });

  it("hold every file that the pages on the design name", () => {
    const pages = read("docs/how-it-works.md") + read("docs/contributing.md");
    const named = Array.from(pages.matchAll(/`([\w-]+\/[\w/.-]+\.ts)`/g), ([, path]) => path);
    const roots = ["", "src", "src/server", "src/server/colyseus"];
    assert.ok(named.length > 30);
    assert.deepEqual(
      named.filter((path) => !roots.some((root) => existsSync(join(root, path)))),
      [],
    );
  });
});
