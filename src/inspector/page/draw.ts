import { type Answer, type Dot, GRID_SIDE, type MapAnswer, type Outline, type ZoneAnswer } from "../protocol.js";
import type { Camera } from "./camera.js";
import { BORDER, FAINT_INK, GRID, INK, seriesColour, tierColour } from "./colours.js";
import { number } from "./words.js";

type Pen = CanvasRenderingContext2D;

const TURN = 2 * Math.PI;
const DOT_PIXELS = 3;
const MIN_GRID_PIXELS = 70;
/** Smaller outlines get no label. */
const MIN_LABEL_PIXELS = 30;

export function drawMap(pen: Pen, camera: Camera, answer: Answer | undefined): void {
  pen.clearRect(0, 0, camera.width, camera.height);
  if (!answer) return;
  const { map, client, matches } = answer;
  pen.font = "11px system-ui, sans-serif";
  if (map.density) drawDensity(pen, camera, map.density);
  drawGrid(pen, camera);
  for (const dot of map.dots) drawDot(pen, camera, dot, !!client);
  if (map.zone?.isOnMap) drawZones(pen, camera, map.zone);
  for (const outline of client?.outlines ?? []) drawOutline(pen, camera, outline);
  pen.strokeStyle = INK;
  for (const { place } of matches) {
    if (!place) continue;
    const [x, y] = camera.toScreen(...place);
    pen.strokeRect(x - 9, y - 9, 18, 18);
  }
}

function drawGrid(pen: Pen, camera: Camera): void {
  const { area, width, height } = camera;
  if (!area) return;
  const least = MIN_GRID_PIXELS / camera.scale;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  for (let i = 0; i <= Math.max(width, height) / MIN_GRID_PIXELS; i++) {
    const worldX = (Math.ceil(area[0] / step) + i) * step || 0;
    const worldY = (Math.ceil(area[1] / step) + i) * step || 0;
    const [x, y] = camera.toScreen(worldX, worldY);
    pen.fillStyle = GRID;
    pen.fillRect(Math.round(x), 0, 1, height);
    pen.fillRect(0, Math.round(y), width, 1);
    pen.fillStyle = FAINT_INK;
    pen.fillText(number(worldX, 4), x + 3, 12);
    if (y > 30) pen.fillText(number(worldY, 4), 3, y - 3);
  }
}

/** The outer zones also have all that lies beyond the grid, so there is no border round it. */
function drawZones(pen: Pen, camera: Camera, { zone, columns, rows, size, band }: ZoneAnswer): void {
  const [column, row] = [zone % columns, Math.floor(zone / columns)];
  const { width, height } = camera;
  const cornerOf = (across: number, down: number, margin = 0): [number, number] => {
    const [x, y] = camera.toScreen(across * size + margin, down * size + margin);
    const onCanvas = (at: number, line: number, last: number, end: number): number =>
      Math.max(-9, Math.min(end + 9, line <= 0 ? -Infinity : line >= last ? Infinity : at));
    return [onCanvas(x, across, columns, width), onCanvas(y, down, rows, height)];
  };
  pen.save();
  pen.fillStyle = pen.strokeStyle = BORDER;
  for (let across = 1; across < columns; across++) pen.fillRect(cornerOf(across, 0)[0] - 1, 0, 2, height);
  for (let down = 1; down < rows; down++) pen.fillRect(0, cornerOf(0, down)[1] - 1, width, 2);
  const [left, top] = cornerOf(column, row, -band);
  const [right, bottom] = cornerOf(column + 1, row + 1, band);
  pen.setLineDash([8, 6]);
  pen.strokeRect(left, top, right - left, bottom - top);
  pen.textAlign = "center";
  pen.font = "bold 12px system-ui, sans-serif";
  for (let down = Math.max(0, row - 1); down <= Math.min(rows - 1, row + 1); down++) {
    for (let across = Math.max(0, column - 1); across <= Math.min(columns - 1, column + 1); across++) {
      const [[fromX, fromY], [toX, toY]] = [cornerOf(across, down), cornerOf(across + 1, down + 1)];
      const name = down * columns + across;
      if (Math.min(toX - fromX, toY - fromY) > MIN_LABEL_PIXELS)
        pen.fillText(name === zone ? `zone ${name}, this room` : `zone ${name}`, (fromX + toX) / 2, toY - 16);
    }
  }
  pen.restore();
}

function drawDensity(pen: Pen, camera: Camera, { area, counts }: NonNullable<MapAnswer["density"]>): void {
  const [left, top] = camera.toScreen(area[0], area[1]);
  const [right, bottom] = camera.toScreen(area[2], area[3]);
  const edge = (from: number, to: number, cell: number): number => Math.round(from + ((to - from) * cell) / GRID_SIDE);
  const most = Math.max(...counts);
  pen.fillStyle = FAINT_INK;
  for (const [cell, count] of counts.entries()) {
    if (count === 0) continue;
    const column = cell % GRID_SIDE;
    const row = Math.floor(cell / GRID_SIDE);
    const x = edge(left, right, column);
    const y = edge(top, bottom, row);
    pen.globalAlpha = 0.1 + 0.6 * Math.sqrt(count / most);
    pen.fillRect(x, y, edge(left, right, column + 1) - x || 1, edge(top, bottom, row + 1) - y || 1);
  }
  pen.globalAlpha = 1;
}

function drawDot(pen: Pen, camera: Camera, dot: Dot, hasClient: boolean): void {
  const [, worldX, worldY, size, collection, tier, isGhost] = dot;
  const [x, y] = camera.toScreen(worldX, worldY);
  pen.globalAlpha = hasClient && tier < 0 ? 0.4 : 1;
  pen.fillStyle = pen.strokeStyle = seriesColour(collection);
  if (isGhost) circle(pen, x, y, DOT_PIXELS).stroke();
  else circle(pen, x, y, DOT_PIXELS).fill();
  if (size * camera.scale > DOT_PIXELS) circle(pen, x, y, size * camera.scale).stroke();
  pen.globalAlpha = 1;
  if (tier < 0) return;
  pen.strokeStyle = tierColour(tier);
  circle(pen, x, y, DOT_PIXELS + 2).stroke();
}

function drawOutline(pen: Pen, camera: Camera, outline: Outline): void {
  const [x, y] = camera.toScreen(outline.x, outline.y);
  const [halfWidth, halfHeight] = reachOf(outline).map((reach) => reach * camera.scale);
  const { role } = outline;
  pen.save();
  pen.fillStyle = pen.strokeStyle = role === "tier" ? tierColour(outline.tier ?? 0) : role === "view" ? INK : FAINT_INK;
  if (role !== "view") pen.setLineDash([4, 4]);
  pen.beginPath();
  if (outline.kind === "box") pen.rect(x - halfWidth, y - halfHeight, 2 * halfWidth, 2 * halfHeight);
  else if (outline.kind === "circle") pen.arc(x, y, halfWidth, 0, TURN);
  else {
    pen.moveTo(x, y);
    pen.arc(x, y, halfWidth, outline.heading - outline.angle / 2, outline.heading + outline.angle / 2);
    pen.closePath();
  }
  pen.stroke();
  pen.textAlign = "center";
  // Inside for a view and outside for its forget radius, which lies close by.
  const labelY = role === "forget" ? y - halfHeight - 5 : role === "view" ? y - halfHeight + 14 : y + halfHeight - 6;
  if (halfHeight > MIN_LABEL_PIXELS) pen.fillText(outline.label, x, labelY);
  pen.globalAlpha = 0.05;
  if (role === "view") pen.fill();
  pen.restore();
}

/** Half of its width and half of its height. */
export function reachOf(outline: Outline): [number, number] {
  return outline.kind === "box" ? [outline.width / 2, outline.height / 2] : [outline.radius, outline.radius];
}

function circle(pen: Pen, x: number, y: number, radius: number): Pen {
  pen.beginPath();
  pen.arc(x, y, radius, 0, TURN);
  return pen;
}
