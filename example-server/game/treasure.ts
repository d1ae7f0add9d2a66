import type { MapSchema } from "@colyseus/schema";
import { distance, TILES_ACROSS, tileOf, type ZoneMap } from "../shared/map.js";
import type { Place } from "../shared/protocol.js";
import { LOOT_KINDS } from "../shared/rules.js";
import { Loot, type Player } from "../state.js";
import { randomBelow } from "./movement.js";

const SCATTERED = 2000;
const MAX_WITH_DROPS = 2500;
const PICKUP_RANGE = 2.5;
const NEIGHBOURS = [-1, 0, 1];

/** Loot is keyed by its tile, so a player looks at nine keys instead of at all of it. */
function keyOf(column: number, row: number): string {
  return (row * TILES_ACROSS + column).toString(36);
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
    const key = keyOf(tileOf(x), tileOf(y));
    if (this.loot.has(key) || this.loot.size >= MAX_WITH_DROPS) return;
    this.loot.set(key, new Loot().assign({ x, y, kind: randomBelow(LOOT_KINDS.length) }));
  }

  collect(player: Player): void {
    for (const down of NEIGHBOURS) {
      for (const across of NEIGHBOURS) {
        const key = keyOf(tileOf(player.x) + across, tileOf(player.y) + down);
        const item = this.loot.get(key);
        if (!item || distance(item, player) > PICKUP_RANGE) continue;
        const kind = LOOT_KINDS[item.kind];
        player.inventory.set(kind, (player.inventory.get(kind) ?? 0) + 1);
        this.loot.delete(key);
      }
    }
  }
}
