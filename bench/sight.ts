/** The sight rules, as a game would write them for StateView. The check against brute force uses them too. */
import type { Scenario } from "./scenarios.js";
import type { Moment } from "./simulation.js";

export const CONE = 2;
export const TILE = 2;
/** Patches for which a known entity stays, outside the cone or behind a wall. */
export const LINGER = 20;

const COS = Math.cos(CONE / 2);
const SIN = Math.sin(CONE / 2);

/** A tenth of the entities hide. */
export function isVisible(hp: number): boolean {
  return hp > 10;
}

export function isWall(column: number, row: number): boolean {
  return (column * 7 + row * 17) % 41 === 0;
}

/** The tiles at both ends never block. */
function isClear(fromX: number, fromY: number, toX: number, toY: number): boolean {
  let column = Math.floor(fromX);
  let row = Math.floor(fromY);
  const stepX = toX > fromX ? 1 : -1;
  const stepY = toY > fromY ? 1 : -1;
  const perColumn = 1 / Math.abs(toX - fromX);
  const perRow = 1 / Math.abs(toY - fromY);
  let columnAt = (stepX > 0 ? column + 1 - fromX : fromX - column) * perColumn;
  let rowAt = (stepY > 0 ? row + 1 - fromY : fromY - row) * perRow;
  for (let left = Math.abs(Math.floor(toX) - column) + Math.abs(Math.floor(toY) - row); left > 1; left--) {
    if (columnAt < rowAt) {
      column += stepX;
      columnAt += perColumn;
    } else {
      row += stepY;
      rowAt += perRow;
    }
    if (isWall(column, row)) return false;
  }
  return true;
}

/** One entity's cone and line of sight. */
export class Gaze {
  private x = 0;
  private y = 0;
  private aheadX = 0;
  private aheadY = 0;

  constructor(private readonly scenario: Scenario) {}

  from({ x, y, heading }: Moment, slot: number): this {
    this.x = x[slot];
    this.y = y[slot];
    this.aheadX = Math.cos(heading[slot]);
    this.aheadY = Math.sin(heading[slot]);
    return this;
  }

  reaches(x: number, y: number, size: number): boolean {
    const dx = x - this.x;
    const dy = y - this.y;
    const tangentSquared = dx * dx + dy * dy - size * size;
    // The cone widens by the angle that the entity's own radius takes up.
    const isInCone =
      !this.scenario.hasCone ||
      tangentSquared <= 0 ||
      dx * this.aheadX + dy * this.aheadY >= COS * Math.sqrt(tangentSquared) - SIN * size;
    return isInCone && (!this.scenario.hasWalls || isClear(this.x / TILE, this.y / TILE, x / TILE, y / TILE));
  }
}

/** Undefined without a cone and walls. */
export function gazeFor(scenario: Scenario): Gaze | undefined {
  return scenario.hasCone || scenario.hasWalls ? new Gaze(scenario) : undefined;
}
