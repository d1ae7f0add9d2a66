import type { Table } from "../../../protocol/table.js";
import { Watchers } from "../../baselines/watchers.js";
import type { World } from "../../model/world.js";
import { CompactCosts } from "../compact/compact-costs.js";
import { CompactEncoder } from "../compact/compact-encoder.js";
import { CompactFrameWriter } from "../compact/compact-writer.js";
import { Deltas } from "../deltas.js";
import { FarPieces } from "../far-pieces.js";
import type { Format } from "../format.js";
import type { BuilderParts, Encodings } from "../parts.js";
import { Pieces } from "../pieces.js";
import { Records } from "../records.js";
import { StockCosts } from "../stock/stock-costs.js";
import { StockEncoder } from "../stock/stock-encoder.js";
import type { StockIds } from "../stock/stock-ids.js";
import { StockFrameWriter } from "../stock/stock-writer.js";
import { FrameBuilder } from "./frame-builder.js";

export type WireName = "compact" | "schema";

/**
 * All that belongs to one way of sending a state. It reads the model, and keeps nothing there. Encoded bits last for
 * one capture, in `pieces`, apart from `Snapshots`, which last until their branch changes.
 */
export interface Wire extends Encodings {
  readonly builder: FrameBuilder;
  /** On the stock wire. */
  readonly ids: StockIds | undefined;
  /** Nothing is encoded for an entity that only another wire's clients have. */
  readonly watchers: Watchers;
  /** How many clients are on it. */
  clients: number;
  /** Call after each capture. */
  refresh(isCounted: boolean): void;
}

/** With `ids` it is the stock wire. */
export function createWire(parts: BuilderParts, ids: StockIds | undefined, table: Table): Wire {
  const { world } = parts;
  const pieces = new Pieces();
  const watchers = new Watchers();
  const { encoder, writer, costs } = ids ? stockFormat(world, pieces, ids) : compactFormat(world, pieces, table);
  const deltas = new Deltas(world.table, pieces, encoder.deltaWriter);
  const records = new Records(world, pieces, encoder, costs.selectBits);
  const encodings = { encoder, writer, costs, pieces, deltas, records, far: new FarPieces(pieces, encoder) };
  const builder = new FrameBuilder(parts, encodings);
  const refresh = (isCounted: boolean): void => {
    pieces.clear(world.table.entities.length, isCounted);
    deltas.clear();
    records.begin(watchers);
    encoder.refresh?.();
  };
  return { ...encodings, builder, ids, watchers, clients: 0, refresh };
}

function compactFormat(world: World, pieces: Pieces, table: Table): Format {
  const encoder = new CompactEncoder(world, pieces, table);
  return {
    encoder,
    writer: new CompactFrameWriter(world, pieces, encoder),
    costs: new CompactCosts(world, pieces, encoder),
  };
}

function stockFormat(world: World, pieces: Pieces, ids: StockIds): Format {
  const encoder = new StockEncoder(world, pieces, ids);
  return {
    encoder,
    writer: new StockFrameWriter(world, pieces, encoder),
    costs: new StockCosts(world, pieces, encoder),
  };
}
