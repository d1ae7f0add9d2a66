/** Carries a room's references, and what its clients hold, across a dev-mode reload. */
import { firstTwin } from "../colyseus/entities/twins.js";
import { mend, type Outline, onReload, outlineOf } from "../colyseus/schema/reload.js";
import { EntryLog } from "../wire/entry-log.js";
import { StockIds } from "../wire/stock/stock-ids.js";
import type { ResumeState } from "./clients/client-connection.js";
import type { ViewerRegistry } from "./clients/viewer-registry.js";
import type { Patcher } from "./patcher.js";

interface Saved extends Outline {
  /** Once the stock wire has had a client: an id that no client has had. */
  freshId: number | undefined;
  clients: [sessionId: string, known: { key: string | undefined; isOutOfView: boolean }[]][];
}

export function surviveReloads(room: object, registry: ViewerRegistry, current: () => Patcher | undefined): void {
  onReload(
    room,
    () => {
      const patcher = current();
      return patcher ? save(patcher) : { references: [], ids: [], freshId: undefined, clients: [] };
    },
    (saved) => {
      const patcher = current();
      if (patcher) restore(patcher, registry, saved);
    },
  );
}

function save({ pipeline: { world, capture, stockIds }, connections }: Patcher): Saved {
  const outline = outlineOf({
    state: world.state,
    paths: world.collections.map(({ path }) => path),
    // A filtered collection that has left its path shows none of its items.
    isDeleted: (holder, index, child) =>
      !!firstTwin(holder)?.contents?.members || capture.referenceRules.refersTo(holder, index, child),
    idOf(tree) {
      const node = firstTwin(tree);
      return node && stockIds?.find(node);
    },
  });
  const clients = connections.list.map(({ client, view }): Saved["clients"][number] => [
    client.sessionId,
    view.slots().map((slot, i) => ({ key: world.table.entity(slot).key, isOutOfView: i >= view.known.length })),
  ]);
  return { ...outline, freshId: stockIds?.fresh(), clients };
}

/** To its clients, the restored state is a replaced one. */
function restore({ pipeline, connections }: Patcher, registry: ViewerRegistry, saved: Saved): void {
  const { world } = pipeline;
  const ids = mend(world.state, saved);
  // The rest would change what a client has that has joined the room already.
  if (connections.list.length > 0) return;
  // An entity that the game's hook deletes must not look like a pickup to the places that refer to it.
  pipeline.start(undefined);
  pipeline.capture.endPatch();
  if (saved.freshId !== undefined) pipeline.stockIds = new StockIds(world).restore(ids, saved.freshId);
  for (const [sessionId, known] of saved.clients) {
    registry.seatOf({ sessionId, state: 0, raw() {} }).former = holding(known);
  }
}

/** For a client that has these keys from a state which this room has never had. */
export function holding(known: Saved["clients"][number][1]): ResumeState {
  return {
    frames: 0,
    stateNumber: -1,
    known: known.map((held) => ({ ...held, entity: undefined, entry: -1 })),
    entries: new EntryLog(),
    foci: [],
    replicaNodes: new Map(),
    events: [],
    leftovers: new WeakMap(),
    resyncsFrom: 0,
  };
}
