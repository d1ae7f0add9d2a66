/** The sight rules, as a game would write them for StateView. The check against brute force uses them too. */
import type { Scenario } from "./scenarios.js";
import type { Moment } from "./simulation.js";
import type { Entity, World } from "./state.js";

export const CONE = 2;
export const TILE = 2;
/** Patches for which a known entity stays outside the cone, and behind a wall. A view cannot keep one without its values. */
export const LINGER = 20;
export const WALL_GRACE = 2;

const COS = Math.cos(CONE / 2);
const SIN = Math.sin(CONE / 2);

/** A tenth of the entities hide. */
export function isVisible(hp: number): boolean {
  return hp > 10;
}

export function isWall(column: number, row: number): boolean {
  return (column * 7 + row * 17) % 41 === 0;
}

export function rayIn(world: World): (target: Entity, entity: Entity) => boolean {
  return (target, entity) => {
    const from = world.placeOf(target);
    const to = world.placeOf(entity);
    return isClear(from.x, from.y, to.x, to.y);
  };
}

function isClear(fromX: number, fromY: number, toX: number, toY: number): boolean {
  return walk(fromX / TILE, fromY / TILE, toX / TILE, toY / TILE, isWall);
}

/** Its centre or an edge must show, and the tiles that it stands on hide nothing of it. All are in tiles. */
function showsAnyOf(fromX: number, fromY: number, x: number, y: number, size: number): boolean {
  const blocks = (column: number, row: number): boolean =>
    isWall(column, row) && Math.max(Math.abs(column + 0.5 - x), Math.abs(row + 0.5 - y)) >= size;
  if (walk(fromX, fromY, x, y, blocks)) return true;
  const share = (0.999 * size) / Math.sqrt((x - fromX) ** 2 + (y - fromY) ** 2);
  const showsEdge = (aside: number): boolean => {
    const edgeX = x + aside * (fromY - y);
    const edgeY = y + aside * (x - fromX);
    return !blocks(Math.floor(edgeX), Math.floor(edgeY)) && walk(fromX, fromY, edgeX, edgeY, blocks);
  };
  return showsEdge(share) || showsEdge(-share);
}

/** The tiles at both ends never block. */
function walk(fromX: number, fromY: number, toX: number, toY: number, blocks: typeof isWall): boolean {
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
    if (blocks(column, row)) return false;
  }
  return true;
}

/** One entity's cone and line of sight. */
export class Gaze {
  private own = 0;
  private x = 0;
  private y = 0;
  private aheadX = 0;
  private aheadY = 0;

  constructor(
    private readonly scenario: Scenario,
    private readonly ray?: (own: number, slot: number) => boolean,
  ) {}

  from({ x, y, heading }: Moment, slot: number): this {
    this.own = slot;
    this.x = x[slot];
    this.y = y[slot];
    this.aheadX = Math.cos(heading[slot]);
    this.aheadY = Math.sin(heading[slot]);
    return this;
  }

  reaches(slot: number, x: number, y: number, size: number): boolean {
    return this.isInCone(slot, x, y, size) && !this.isWalledOff(slot, x, y, size);
  }

  /** For a known entity: the patches for which it may stay hidden as it is, or -1 if it is in sight. */
  lingerOf(slot: number, x: number, y: number, size: number): number {
    return this.isWalledOff(slot, x, y, size) ? WALL_GRACE : this.isInCone(slot, x, y, size) ? -1 : LINGER;
  }

  private isInCone(slot: number, x: number, y: number, size: number): boolean {
    const { hasCone, lootIgnoresCone, clients } = this.scenario;
    if (!hasCone || (lootIgnoresCone && slot >= clients)) return true;
    const dx = x - this.x;
    const dy = y - this.y;
    const tangentSquared = dx * dx + dy * dy - size * size;
    // The cone widens by the angle that the entity's own radius takes up.
    return tangentSquared <= 0 || dx * this.aheadX + dy * this.aheadY >= COS * Math.sqrt(tangentSquared) - SIN * size;
  }

  private isWalledOff(slot: number, x: number, y: number, size: number): boolean {
    if (!this.scenario.hasWalls) return false;
    if (this.ray) return !this.ray(this.own, slot);
    if (size === 0) return !isClear(this.x, this.y, x, y);
    return !showsAnyOf(this.x / TILE, this.y / TILE, x / TILE, y / TILE, size / TILE);
  }
}

/** Undefined without a cone and walls. With a world, it casts the same rays as the plugin is given. */
export function gazeFor(scenario: Scenario, world?: World): Gaze | undefined {
  if (!scenario.hasCone && !scenario.hasWalls) return undefined;
  if (!world || !scenario.hasRays) return new Gaze(scenario);
  const ray = rayIn(world);
  return new Gaze(scenario, (own, slot) => ray(world.entities[own], world.entities[slot]));
}
