import * as core from "@colyseus/core";
import { type Host, OWNER, schema } from "../classes.js";
import { PATCH_MS } from "../scenarios.js";
import type { Simulation } from "../simulation.js";
import { type Layout, World } from "../state.js";
import type { Setup, System } from "./system.js";
import { ViewGrid } from "./view-grid.js";

/** The stock serializer writes all clients' views into one buffer, and is slow whenever that must grow. */
export function withLargeBuffers<Result>(createSerializer: () => Result): Result {
  const usual = schema.Encoder.BUFFER_SIZE;
  schema.Encoder.BUFFER_SIZE = 48 << 20;
  const result = createSerializer();
  // Schema 5 also keeps this many bytes free, so a large value left in place would make the buffer grow after all.
  schema.Encoder.BUFFER_SIZE = usual;
  return result;
}

/** The stock serializer: with `isFiltered`, StateView and a grid, and without it, a broadcast. */
export function stockSystem(simulation: Simulation, layout: Layout): Setup {
  const { side, isTimed, hasScoreboard } = simulation.scenario;
  const world = new World(simulation, { ...layout, holdsIds: true, hasRoster: hasScoreboard });
  const timing = (): Host => (isTimed ? { sNow: simulation.tick * PATCH_MS } : undefined);
  const start = (): System => {
    const serializer = withLargeBuffers(() => new (core as Host).SchemaSerializer());
    withLargeBuffers(() => serializer.reset(world.state));
    const grid = layout.isFiltered ? new ViewGrid(simulation, world) : undefined;
    if (layout.isStreamed) {
      world.state.entities.priority = ({ anchor }: Host, { x, y }: Host): number =>
        -((x - anchor.x) ** 2 + (y - anchor.y) ** 2);
    }
    return {
      join(client, index, needsFullState) {
        client.view = grid?.watch(index);
        if (layout.isStreamed) client.view.anchor = world.entities[index];
        if (world.content?.ownerFields && !simulation.isMirror(index)) {
          client.view.add(world.entities[index]);
          client.view.add(world.entities[index], OWNER);
        }
        if (needsFullState) client.raw(Buffer.from(serializer.getFullState(client, timing())));
      },
      leave: (client) => grid?.unwatch(client.view),
      patch(clients) {
        grid?.update();
        serializer.applyPatches(clients, world.state, timing());
      },
      reservedBytes: serializer.fullEncodeBuffer.length + serializer.encoder.sharedBuffer.length,
      decoding: {
        handshake: () => Buffer.from(serializer.handshake()),
        wire: "schema",
        accuracy: {
          position: layout.isQuantized ? (side + 200) / 65_535 / 2 : 0,
          heading: layout.isQuantized ? Math.PI / 256 : 0,
          fillPatches: layout.isStreamed ? 7 : 0,
          lagPatches: 0,
          sendsEverything: !layout.isFiltered,
          holdsIds: true,
        },
      },
    };
  };
  return { game: world, start };
}
