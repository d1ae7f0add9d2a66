// The walls follow from the zone's name, so the server and the page each build them and none are sent.
import { type Place, ZONES, type Zone } from "./protocol.js";

export const TILE = 4;
export const TILES_ACROSS = 160;
export const WORLD_SIZE = TILE * TILES_ACROSS;
export const SPAWN: Place = { x: WORLD_SIZE / 2, y: WORLD_SIZE / 2 };
export const PORTAL = { x: SPAWN.x + 14, y: SPAWN.y - 10, radius: 3 };
/** In sight of the start, so that a new player finds one. */
export const FIRST_TOWER: Place = { x: SPAWN.x - 8, y: SPAWN.y - 16 };

const WALL_COUNT = 420;
const PLAZA_RADIUS = 21;

export function distance(a: Place, b: Place): number {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

export function tileOf(coordinate: number): number {
  return Math.floor(coordinate / TILE);
}

/** Park and Miller's generator: unlike Math.random, it repeats. */
function seededIntegers(seed: number): (below: number) => number {
  let state = seed;
  return (below) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
}

function isInside(column: number, row: number): boolean {
  return column >= 0 && row >= 0 && column < TILES_ACROSS && row < TILES_ACROSS;
}

export class ZoneMap {
  private readonly walls = new Uint8Array(TILES_ACROSS * TILES_ACROSS);

  constructor(readonly zone: Zone) {
    const random = seededIntegers(2567 + ZONES.indexOf(zone));
    for (let wall = 0; wall < WALL_COUNT; wall++) {
      const [column, row, length] = [random(TILES_ACROSS), random(TILES_ACROSS), 2 + random(5)];
      const isAcross = random(2) === 0;
      for (let step = 0; step < length; step++) this.build(column + (isAcross ? step : 0), row + (isAcross ? 0 : step));
    }
  }

  isWall(column: number, row: number): boolean {
    return !isInside(column, row) || this.walls[row * TILES_ACROSS + column] === 1;
  }

  isFree(x: number, y: number): boolean {
    return !this.isWall(tileOf(x), tileOf(y));
  }

  randomFreePlace(): Place {
    for (;;) {
      const place = { x: Math.random() * WORLD_SIZE, y: Math.random() * WORLD_SIZE };
      if (this.isFree(place.x, place.y)) return place;
    }
  }

  /** The place itself, or the middle of the nearest tile that is no wall. */
  freePlaceNear(place: Place): Place {
    if (this.isFree(place.x, place.y)) return place;
    let nearest = SPAWN;
    for (let y = TILE / 2; y < WORLD_SIZE; y += TILE) {
      for (let x = TILE / 2; x < WORLD_SIZE; x += TILE) {
        if (this.isFree(x, y) && distance({ x, y }, place) < distance(nearest, place)) nearest = { x, y };
      }
    }
    return nearest;
  }

  private build(column: number, row: number): void {
    const isInPlaza = distance({ x: (column + 0.5) * TILE, y: (row + 0.5) * TILE }, SPAWN) < PLAZA_RADIUS;
    if (isInside(column, row) && !isInPlaza) this.walls[row * TILES_ACROSS + column] = 1;
  }
}
