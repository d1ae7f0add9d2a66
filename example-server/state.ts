// Ordinary Colyseus schemas: the plugin asks nothing of them.
import { MapSchema, Schema, type, view } from "@colyseus/schema";
import type { Zone } from "./shared/protocol.js";
import { PLAYER_HEALTH } from "./shared/rules.js";

export class Player extends Schema {
  @type("float32") x = 0;
  @type("float32") y = 0;
  @type("float32") heading = 0;
  @type("uint8") health = PLAYER_HEALTH;
  @type("string") name = "Wanderer";
  @type("uint32") score = 0;
  /** Counts by kind of loot. Only its owner gets it. */
  @view() @type({ map: "uint32" }) inventory = new MapSchema<number>();
}

export class Monster extends Schema {
  @type("float32") x = 0;
  @type("float32") y = 0;
  @type("float32") heading = 0;
  @type("uint8") health = 0;
  @type("uint8") kind = 0;
}

export class Loot extends Schema {
  @type("float32") x = 0;
  @type("float32") y = 0;
  @type("uint8") kind = 0;
}

export class Tower extends Schema {
  @type("float32") x = 0;
  @type("float32") y = 0;
  /** The name of whoever struck it last. */
  @type("string") owner = "";
}

export class WorldState extends Schema {
  @type("string") zone: Zone = "meadow";
  @type("boolean") tiers = true;
  @type("boolean") budget = false;
  @type("boolean") cone = false;
  @type("boolean") walls = false;
  @type({ map: Player }) players = new MapSchema<Player>();
  @type({ map: Monster }) monsters = new MapSchema<Monster>();
  @type({ map: Loot }) loot = new MapSchema<Loot>();
  @type({ map: Tower }) towers = new MapSchema<Tower>();
}
