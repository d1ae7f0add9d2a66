import { ArraySchema, MapSchema, Schema, SetSchema, type } from "@colyseus/schema";

export class Vector extends Schema {
  @type("number") x = 0;
  @type("number") y = 0;
  @type("number") z = 0;
}

export class Player extends Schema {
  @type("number") x = 0;
  @type("number") y = 0;
  @type("number") heading = 0;
  @type("string") team = "";
  @type(Player) target?: Player;
  @type(["number"]) scores = new ArraySchema<number>();
}

export class Monster extends Schema {
  @type(Vector) position = new Vector();
  @type("uint8") floor = 0;
}

export class Board extends Schema {
  @type([Vector]) pieces = new ArraySchema<Vector>();
}

export class Region extends Schema {
  @type({ set: Vector }) items = new SetSchema<Vector>();
}

export class WorldState extends Schema {
  @type({ map: Player }) players = new MapSchema<Player>();
  @type({ map: Monster }) monsters = new MapSchema<Monster>();
  @type({ map: Board }) boards = new MapSchema<Board>();
  @type({ map: "number" }) scores = new MapSchema<number>();
  @type(Region) world = new Region();
  @type(Player) leader?: Player;
}
