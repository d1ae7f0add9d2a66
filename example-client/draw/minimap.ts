import { PORTAL, TILE, TILES_ACROSS, WORLD_SIZE, type ZoneMap } from "../../example-server/shared/map.js";
import type { Visit } from "../connection.js";
import { contextOf } from "../dom.js";
import { ACCENT, circle, DARKNESS, ring, ZONE_COLORS } from "./pen.js";
import type { Eye } from "./sight.js";
import { OWN_HERO, PLAYER, REMEMBERED_TOWER, TOWER } from "./sprites.js";

const MARK_RADIUS = 11;

/** The whole zone: the little that is in view, the towers found so far, and every player. */
export class Minimap {
  private readonly pen = contextOf("minimap");
  private readonly background = document.createElement("canvas");

  constructor(map: ZoneMap) {
    const { pen } = this;
    const { width, height } = pen.canvas;
    pen.setTransform(width / WORLD_SIZE, 0, 0, height / WORLD_SIZE, 0, 0);
    pen.fillStyle = DARKNESS;
    pen.fillRect(0, 0, WORLD_SIZE, WORLD_SIZE);
    pen.fillStyle = ZONE_COLORS[map.zone].wall;
    for (let row = 0; row < TILES_ACROSS; row++) {
      for (let column = 0; column < TILES_ACROSS; column++) {
        if (map.isWall(column, row)) pen.fillRect(column * TILE, row * TILE, TILE, TILE);
      }
    }
    ring(pen, PORTAL, 7, "#c084fc", 7);
    Object.assign(this.background, { width, height }).getContext("2d")?.drawImage(pen.canvas, 0, 0);
  }

  draw(eye: Eye, { room, interest }: Visit): void {
    const { pen } = this;
    pen.drawImage(this.background, 0, 0, WORLD_SIZE, WORLD_SIZE);
    circle(pen, eye, eye.radius);
    pen.fillStyle = `${ACCENT}50`;
    pen.fill();
    ring(pen, eye, eye.radius, ACCENT, 4);
    for (const tower of room.state.towers.values()) {
      pen.fillStyle = (interest.inView(tower) ? TOWER : REMEMBERED_TOWER).color;
      pen.fillRect(tower.x - MARK_RADIUS, tower.y - MARK_RADIUS, 2 * MARK_RADIUS, 2 * MARK_RADIUS);
    }
    for (const [id, player] of room.state.players) {
      pen.fillStyle = (id === room.sessionId ? OWN_HERO : PLAYER).color;
      circle(pen, player, MARK_RADIUS);
      pen.fill();
    }
  }
}
