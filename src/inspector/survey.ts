/** Makes the map's data. It walks all entities, and its answer has a fixed limit however many there are. */
import type { LayerNames } from "./layers.js";
import { type Area, type Dot, GRID_SIDE, MAX_DOTS, MAX_LAYERS, type MapAnswer, type Question } from "./protocol.js";
import type { Source, SourceClient } from "./source.js";

interface Layer {
  id: string;
  name: string;
  count: number;
}

const EVERYWHERE: Area = [-Infinity, -Infinity, Infinity, Infinity];

export function survey(
  source: Source,
  names: LayerNames,
  question: Question,
  client: SourceClient | undefined,
): MapAnswer {
  const collections = source.collections.map((path) => ({ path, count: 0 }));
  const isShown = collections.map((_, index) => !question.hidden?.includes(index));
  const axis = question.usesDepth ? 2 : 1;
  const [left, top, right, bottom] = question.area ?? EVERYWHERE;
  const layers = new Map<unknown, Layer>();
  const bounds: Area = [Infinity, Infinity, -Infinity, -Infinity];
  const missing = { unplaced: 0, private: 0 };
  const slots: number[] = [];
  const grid = source.zone()?.grid;
  let hasDepth = false;
  let ghosts = 0;

  for (let slot = 0, end = source.slotCount; slot < end; slot++) {
    if (!source.isAlive(slot)) continue;
    const collection = source.collectionOf(slot);
    const x = source.coordinate(slot, 0);
    collections[collection].count++;
    if (grid && source.ghostOf(slot) !== undefined) ghosts++;
    if (Number.isNaN(x) || source.hasPrivatePlace(slot)) {
      missing[Number.isNaN(x) ? "unplaced" : "private"]++;
      continue;
    }
    hasDepth ||= source.coordinate(slot, 2) !== 0;
    const value = source.layerOf(slot);
    if (value !== undefined) {
      let layer = layers.get(value);
      if (!layer) {
        layer = { ...names.of(value), count: 0 };
        layers.set(value, layer);
      }
      layer.count++;
      if (question.layer !== undefined && layer.id !== question.layer) continue;
    }
    if (!isShown[collection]) continue;
    const y = source.coordinate(slot, axis);
    if (x < bounds[0]) bounds[0] = x;
    if (y < bounds[1]) bounds[1] = y;
    if (x > bounds[2]) bounds[2] = x;
    if (y > bounds[3]) bounds[3] = y;
    const size = source.sizeOf(slot);
    if (x + size >= left && x - size <= right && y + size >= top && y - size <= bottom) slots.push(slot);
  }

  const isCrowded = slots.length > MAX_DOTS;
  const tiers = client ? source.knownTiers(client) : new Map<number, number>();
  const listed = isCrowded ? slots.filter((slot) => tiers.has(slot)).slice(0, MAX_DOTS) : slots;
  const dotOf = (slot: number): Dot => [
    source.idOf(slot),
    source.coordinate(slot, 0),
    source.coordinate(slot, axis),
    Math.min(source.sizeOf(slot), Number.MAX_SAFE_INTEGER),
    source.collectionOf(slot),
    tiers.get(slot) ?? -1,
    source.ghostOf(slot) !== undefined,
  ];
  return {
    zone: grid && {
      zone: grid.zone,
      columns: grid.columns,
      rows: grid.rows,
      size: grid.size,
      band: grid.band,
      ghosts,
      isOnMap: axis === 1,
    },
    collections,
    layers: [...layers.values()].sort((a, b) => b.count - a.count).slice(0, MAX_LAYERS),
    layerCount: layers.size,
    hasDepth,
    ...missing,
    bounds: bounds[0] <= bounds[2] ? bounds : undefined,
    inArea: slots.length,
    dots: listed.map(dotOf),
    density: isCrowded ? densityOf(source, slots, axis, question.area ?? bounds) : undefined,
  };
}

function densityOf(source: Source, slots: readonly number[], axis: number, area: Area): MapAnswer["density"] {
  const counts = new Array<number>(GRID_SIDE * GRID_SIDE).fill(0);
  const cellOf = (value: number, low: number, high: number): number =>
    Math.max(0, Math.min(GRID_SIDE - 1, Math.floor(((value - low) / (high - low)) * GRID_SIDE) || 0));
  for (const slot of slots) {
    const column = cellOf(source.coordinate(slot, 0), area[0], area[2]);
    counts[cellOf(source.coordinate(slot, axis), area[1], area[3]) * GRID_SIDE + column]++;
  }
  return { area, counts };
}
