import { PORTAL, TILE, tileOf, type ZoneMap } from "../../example-server/shared/map.js";
import type { Place } from "../../example-server/shared/protocol.js";
import type { Camera } from "../camera.js";
import { circle, label, type Pen, ring, ZONE_COLORS } from "./pen.js";

const GRID_SPACING = 2 * TILE;

function cornersOf(camera: Camera): [Place, Place] {
  return [camera.toWorld({ x: 0, y: 0 }), camera.toWorld({ x: camera.width, y: camera.height })];
}

/** The top left corner of each wall tile on screen. */
export function wallsOnScreen(map: ZoneMap, camera: Camera): Place[] {
  const [from, to] = cornersOf(camera);
  const walls: Place[] = [];
  for (let row = tileOf(from.y); row <= tileOf(to.y); row++) {
    for (let column = tileOf(from.x); column <= tileOf(to.x); column++) {
      if (map.isWall(column, row)) walls.push({ x: column * TILE, y: row * TILE });
    }
  }
  return walls;
}

export function drawGrid(pen: Pen, camera: Camera): void {
  const [from, to] = cornersOf(camera);
  const firstLine = (edge: number): number => Math.ceil(edge / GRID_SPACING) * GRID_SPACING;
  pen.fillStyle = "#94a3b812";
  for (let x = firstLine(from.x); x < to.x; x += GRID_SPACING) pen.fillRect(x, from.y, 0.15, to.y - from.y);
  for (let y = firstLine(from.y); y < to.y; y += GRID_SPACING) pen.fillRect(from.x, y, to.x - from.x, 0.15);
}

export function drawWalls(pen: Pen, walls: Place[], map: ZoneMap): void {
  pen.beginPath();
  for (const { x, y } of walls) pen.rect(x + 0.12, y + 0.12, TILE - 0.24, TILE - 0.24);
  pen.fillStyle = `${ZONE_COLORS[map.zone].wall}b0`;
  pen.fill();
}

export function drawPortal(pen: Pen, now: number): void {
  circle(pen, PORTAL, PORTAL.radius);
  pen.fillStyle = "#c084fc40";
  pen.fill();
  ring(pen, PORTAL, PORTAL.radius, "#c084fc", 0.35);
  ring(pen, PORTAL, PORTAL.radius * (1 - ((now / 1200) % 1)), "#e9d5ff", 0.2);
  label(pen, "portal", PORTAL.x, PORTAL.y + PORTAL.radius + 1.6, "#d8b4fe");
}
