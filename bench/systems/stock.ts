import * as core from "@colyseus/core";
import type { Simulation } from "../simulation.js";
import { type Host, type Layout, schema, World } from "../state.js";
import type { System } from "./system.js";
import { ViewGrid, type Watcher } from "./view-grid.js";

/** The stock serializer writes all clients' views into one buffer, and is slow whenever that must grow. */
export function reserveStockBuffer(): void {
  schema.Encoder.BUFFER_SIZE = 48 << 20;
}

/** The stock serializer: with `isFiltered`, StateView and a grid, and without it, a broadcast. */
export function stockSystem(simulation: Simulation, layout: Layout): () => System {
  const world = new World(simulation, layout);
  return () => {
    reserveStockBuffer();
    const serializer = new (core as Host).SchemaSerializer();
    serializer.reset(world.state);
    const grid = new ViewGrid(simulation, world.entities);
    const watchers: Watcher[] = [];
    const { side, movers } = simulation.scenario;
    return {
      write: () => world.write(),
      join(client, index, isDecoded) {
        if (layout.isFiltered) {
          client.view = new schema.StateView();
          watchers.push({ index, view: client.view, known: [] });
          if (layout.isStreamed) client.view.anchor = world.entities[index];
        }
        if (isDecoded) client.raw(Buffer.from(serializer.getFullState(client)));
        if (!layout.isStreamed) return;
        world.state.entities.priority = ({ anchor }: Host, { x, y }: Host): number =>
          -((x - anchor.x) ** 2 + (y - anchor.y) ** 2);
      },
      patch(clients) {
        if (layout.isFiltered) grid.index(movers);
        for (const watcher of watchers) grid.update(watcher);
        serializer.applyPatches(clients);
      },
      decoding: {
        handshake: Buffer.from(serializer.handshake()),
        wire: "schema",
        accuracy: {
          position: layout.isQuantized ? (side + 200) / 65_535 / 2 : 0,
          heading: layout.isQuantized ? Math.PI / 256 : 0,
          fillPatches: layout.isStreamed ? 7 : 0,
          lagPatches: 0,
          sendsEverything: !layout.isFiltered,
        },
      },
    };
  };
}
