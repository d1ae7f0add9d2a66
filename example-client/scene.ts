import { ZoneMap } from "../example-server/shared/map.js";
import type { Collection } from "../example-server/shared/protocol.js";
import type { Camera } from "./camera.js";
import type { Entity, Visit } from "./connection.js";
import { contextOf, isChecked } from "./dom.js";
import { Effects } from "./draw/effects.js";
import { Minimap } from "./draw/minimap.js";
import { drawLight, drawRings, type Eye } from "./draw/sight.js";
import { drawSprite, OWN_HERO, REMEMBERED_TOWER, type Sprite, spriteOf } from "./draw/sprites.js";
import { drawGrid, drawPortal, drawWalls, wallsOnScreen } from "./draw/terrain.js";

/** The radius grows once a patch. Easing over about that long makes it grow every frame. */
const RADIUS_EASING_MS = 50;

/** Draws one room. */
export class Scene {
  readonly effects = new Effects();
  readonly map: ZoneMap;
  private readonly pen = contextOf("world");
  private readonly minimap: Minimap;
  private readonly eye: Eye = { x: 0, y: 0, heading: 0, radius: 0 };
  /** Entities that have been removed, and that the timeline has yet to reach the end of. */
  private readonly departing = new Map<Entity, { collection: Collection; reason: "left" | "deleted" }>();
  /** Out of view, such as behind a wall, but still in the state. These go without an effect. */
  private readonly hidden = new WeakSet<object>();
  private drawnAt = 0;
  /** Off, entities are drawn where the last patch put them. */
  private isSmooth = true;

  constructor(
    private readonly visit: Visit,
    private readonly camera: Camera,
  ) {
    this.map = new ZoneMap(visit.room.state.zone);
    this.minimap = new Minimap(this.map);
    visit.interest.onViewChange((entity, inView) => (inView ? this.hidden.delete(entity) : this.hidden.add(entity)));
  }

  noteRemoval(collection: Collection, entity: Entity, reason: "left" | "deleted"): void {
    // A hidden tab gets patches but no frames.
    if (!document.hidden && !this.hidden.has(entity)) this.departing.set(entity, { collection, reason });
  }

  draw(now: number): void {
    const { pen, camera, eye, map } = this;
    const { state } = this.visit.room;
    this.isSmooth = isChecked("smoothing");
    this.moveEye(now);
    this.drawnAt = now;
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
    this.drawEntities("towers");
    this.drawEntities("loot");
    this.drawEntities("monsters");
    this.drawDeparting();
    this.effects.draw(pen);
    this.drawEntities("players");
    this.minimap.draw(eye, this.visit);
  }

  /** `sample` draws on the server's timeline, a little in the past, at whatever rate this entity is updated. */
  private spriteOf(collection: Collection, entity: Entity, now = this.drawnAt): Sprite {
    const { interest } = this.visit;
    if (!this.isSmooth)
      return spriteOf(collection, entity, {
        x: entity.x,
        y: entity.y,
        heading: "heading" in entity ? entity.heading : 0,
      });
    return spriteOf(collection, entity, {
      x: interest.sample(entity, "x", now),
      y: interest.sample(entity, "y", now),
      heading: "heading" in entity ? interest.sample(entity, "heading", now) : 0,
    });
  }

  private drawDeparting(): void {
    for (const [entity, { collection, reason }] of this.departing) {
      const sprite = this.spriteOf(collection, entity);
      if (this.visit.interest.isDrawn(entity, this.drawnAt)) {
        drawSprite(this.pen, sprite);
        continue;
      }
      this.departing.delete(entity);
      if (reason === "left") this.effects.fade(sprite);
      else this.effects.burst(sprite);
    }
  }

  private drawEntities(collection: Collection): void {
    const { pen } = this;
    const { room, interest } = this.visit;
    for (const [key, entity] of room.state[collection]) {
      if (!interest.isDrawn(entity, this.drawnAt)) continue;
      if (interest.inView(entity)) {
        const sprite = this.spriteOf(collection, entity);
        drawSprite(pen, key === room.sessionId ? { ...sprite, ...OWN_HERO } : sprite);
      } else if (collection === "towers") {
        drawSprite(pen, { ...this.spriteOf(collection, entity), ...REMEMBERED_TOWER });
      }
    }
  }

  private moveEye(now: number): void {
    const { eye } = this;
    const { room, interest } = this.visit;
    const easing = 1 - Math.exp((this.drawnAt - now) / RADIUS_EASING_MS);
    eye.radius = Math.min(interest.radius, eye.radius + (interest.radius - eye.radius) * easing);
    // The player is gone for a moment on the way to another room.
    const player = room.state.players.get(room.sessionId);
    if (!player) return;
    const { x, y, heading } = this.spriteOf("players", player, now);
    Object.assign(eye, { x, y, heading });
  }
}
