import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { buildSync } from "esbuild";
import type { Host } from "../classes.js";
import { RADIUS } from "../scenarios.js";
import type { Simulation } from "../simulation.js";
import type { Setup, System } from "./system.js";

/** nengi imports a native socket module that does not load on current Node, and that its mock mode never uses. */
function loadNengi(): Host {
  const entry = createRequire(import.meta.url).resolve("nengi/index-es6.js");
  const { outputFiles } = buildSync({
    entryPoints: [entry],
    bundle: true,
    write: false,
    platform: "node",
    packages: "external",
  });
  const require = createRequire(entry);
  const module: Host = {};
  new Function("module", "require", outputFiles[0].text)(module, (name: string) =>
    name === "@clusterws/cws" ? {} : require(name),
  );
  return module.exports.default;
}

export function nengiSystem(simulation: Simulation): Setup {
  const nengi = loadNengi();
  class Entity {
    nid = -1;
    x = 0;
    y = 0;
    heading = 0;
    hp = 0;
    constructor(readonly name: string) {}
  }
  // 16-bit coordinates, as the quantized StateView has, are its smallest form.
  const protocol = { x: nengi.UInt16, y: nengi.UInt16, heading: nengi.UInt8, hp: nengi.UInt8, name: nengi.String };
  const scale = 65_535 / (simulation.scenario.side + 200);
  // Its views are squares. This one has the area of the others' circle.
  const halfWidth = ((RADIUS * Math.sqrt(Math.PI)) / 2) * scale;

  const entities = Array.from({ length: simulation.count }, (_, i) => new Entity(`unit ${i}`));
  const write = (count: number): void => {
    for (let i = 0; i < count; i++) {
      entities[i].x = Math.round((simulation.x[i] + 100) * scale);
      entities[i].y = Math.round((simulation.y[i] + 100) * scale);
      entities[i].heading = Math.round((simulation.heading[i] * 128) / Math.PI) & 255;
      entities[i].hp = simulation.hp[i];
    }
  };
  write(simulation.count);

  const start = (): System => {
    const entityTypes = [["Entity", Object.assign(Entity, { protocol })]];
    const protocols = { entities: entityTypes, localMessages: [], messages: [], commands: [], basics: [] };
    const config = { UPDATE_RATE: 20, USE_HISTORIAN: false, HIDE_LOGO: true, PING_PONG_TICK_INTERVAL: 1000, protocols };
    const instance = new nengi.Instance(config, { mock: { on() {} } });
    const viewers: Host[] = [];
    for (const entity of entities) instance.addEntity(entity);
    instance.update();
    return {
      join(client) {
        const viewer = instance.connect({ readyState: 1, send: (bytes: Uint8Array) => client.raw(bytes) });
        instance.acceptConnection(viewer, "");
        viewer.view = { x: 0, y: 0, halfWidth, halfHeight: halfWidth };
        viewers.push(viewer);
      },
      patch() {
        viewers.forEach(({ view }, index) => {
          view.x = entities[index].x;
          view.y = entities[index].y;
        });
        instance.update();
      },
      verify() {
        const { view, cacheArr } = viewers[0];
        const inView = entities.filter(({ x, y }) => Math.max(Math.abs(x - view.x), Math.abs(y - view.y)) <= halfWidth);
        assert.deepEqual(new Set(cacheArr), new Set(inView.map((entity) => entity.nid)));
      },
    };
  };
  return { game: { plan: () => simulation.step(), write: () => write(simulation.scenario.movers) }, start };
}
