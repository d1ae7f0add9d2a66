import { distance, ZoneMap } from "../example-server/shared/map.js";
import { COLLECTIONS, type Collection, type EntityAddress, type Place } from "../example-server/shared/protocol.js";
import type { Camera } from "./camera.js";
import type { Entity, Visit } from "./connection.js";
import { contextOf } from "./dom.js";
import { Effects } from "./draw/effects.js";
import { Minimap } from "./draw/minimap.js";
import { ring } from "./draw/pen.js";
import { drawLight, drawRings, type Eye } from "./draw/sight.js";
import { drawSprite, type Sprite, spriteOf } from "./draw/sprites.js";
import { drawGrid, drawPortal, drawWalls, wallsOnScreen } from "./draw/terrain.js";

const CLICK_RANGE = 2;
/** The radius grows once a patch. Easing over about that long makes it grow every frame. */
const RADIUS_EASING_MS = 50;

/** Draws one room. */
export class Scene {
  readonly effects = new Effects();
  selected: EntityAddress | undefined;
  private readonly pen = contextOf("world");
  private readonly map: ZoneMap;
  private readonly minimap: Minimap;
  private readonly eye: Eye = { x: 0, y: 0, heading: 0, radius: 0 };
  private drawnAt = 0;

  constructor(
    private readonly visit: Visit,
    private readonly camera: Camera,
  ) {
    this.map = new ZoneMap(visit.room.state.zone);
    this.minimap = new Minimap(this.map);
  }

  /** `sample` glides between updates, at whatever rate this entity gets them. */
  spriteOf(collection: Collection, entity: Entity): Sprite {
    const { interest } = this.visit;
    return spriteOf(collection, entity, {
      x: interest.sample(entity, "x"),
      y: interest.sample(entity, "y"),
      heading: collection === "loot" ? 0 : interest.sample(entity, "heading"),
    });
  }

  entityAt(place: Place): EntityAddress | undefined {
    let nearest: EntityAddress | undefined;
    let range = CLICK_RANGE;
    for (const collection of COLLECTIONS) {
      for (const [key, entity] of this.visit.room.state[collection]) {
        const gap = distance(this.spriteOf(collection, entity), place);
        if (gap < range) [nearest, range] = [{ collection, key }, gap];
      }
      // A player wins over the monsters that swarm around it.
      if (nearest && collection === "players") break;
    }
    return nearest;
  }

  draw(now: number): void {
    const { pen, camera, eye, map } = this;
    const { state } = this.visit.room;
    this.moveEye(now);
    camera.x = eye.x;
    camera.y = eye.y;
    pen.reset();
    camera.apply(pen);

    const walls = wallsOnScreen(map, camera);
    drawLight(pen, eye, state, walls);
    drawGrid(pen, camera);
    drawWalls(pen, walls, map);
    drawPortal(pen, now);
    drawRings(pen, eye, state);
    this.drawEntities("loot");
    this.drawEntities("monsters");
    this.effects.draw(pen);
    this.drawEntities("players");
    this.minimap.draw(eye);
  }

  private drawEntities(collection: Collection): void {
    const { pen, selected } = this;
    for (const [key, entity] of this.visit.room.state[collection]) {
      const sprite = this.spriteOf(collection, entity);
      drawSprite(pen, sprite);
      if (selected?.key === key && selected.collection === collection) ring(pen, sprite, 2.6, "#fff", 0.25);
    }
  }

  private moveEye(now: number): void {
    const { eye } = this;
    const { room, interest } = this.visit;
    const easing = 1 - Math.exp((this.drawnAt - now) / RADIUS_EASING_MS);
    this.drawnAt = now;
    eye.radius = Math.min(interest.radius, eye.radius + (interest.radius - eye.radius) * easing);
    // The player is gone for a moment on the way to another room.
    const player = room.state.players.get(room.sessionId);
    if (!player) return;
    const { x, y, heading } = this.spriteOf("players", player);
    Object.assign(eye, { x, y, heading });
  }
}
