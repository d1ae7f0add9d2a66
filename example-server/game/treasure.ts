import type { MapSchema } from "@colyseus/schema";
import { TILES_ACROSS, tileOf, type ZoneMap } from "../shared/map.js";
import type { Place } from "../shared/protocol.js";
import { LOOT_KINDS } from "../shared/rules.js";
import { Loot, type Player } from "../state.js";
import { randomBelow } from "./movement.js";

const SCATTERED = 2000;
const MAX_WITH_DROPS = 2500;

/** One item to a tile, so that drops do not pile up. */
function keyOf({ x, y }: Place): string {
  return (tileOf(y) * TILES_ACROSS + tileOf(x)).toString(36);
}

export class Treasure {
  constructor(
    private readonly loot: MapSchema<Loot>,
    private readonly map: ZoneMap,
  ) {}

  replenish(): void {
    while (this.loot.size < SCATTERED) this.drop(this.map.randomFreePlace());
  }

  drop({ x, y }: Place): void {
    const key = keyOf({ x, y });
    if (this.loot.has(key) || this.loot.size >= MAX_WITH_DROPS) return;
    this.loot.set(key, new Loot().assign({ x, y, kind: randomBelow(LOOT_KINDS.length) }));
  }

  give(item: Loot, player: Player): void {
    const kind = LOOT_KINDS[item.kind];
    player.inventory.set(kind, (player.inventory.get(kind) ?? 0) + 1);
    this.loot.delete(keyOf(item));
  }
}
