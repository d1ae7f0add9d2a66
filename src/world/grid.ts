import { failure, show } from "../server/model/report.js";
import type { Settings } from "../server/options/settings.js";

export interface WorldOptions {
  columns: number;
  rows: number;
  /** The side of a zone. The first has its corner at 0, 0. */
  size: number;
  /** How far past its border a zone has ghosts. Default: the largest forget radius, plus `hysteresis`. */
  band?: number;
  /** How far past the border an entity goes before it changes zones. Default: a tenth of the radius. */
  hysteresis?: number;
  /** This process starts the `index`th of `count` parts of the zones. Default: `[0, 1]`, which is all. */
  share?: readonly [index: number, count: number];
}

export interface Bounds {
  readonly left: number;
  readonly top: number;
  readonly right: number;
  readonly bottom: number;
}

const MAX_SIDE = 1024;

function rounded(value: number): number {
  return Number(value.toPrecision(12));
}

export function checkKeys(name: string, options: unknown, keys: readonly string[]): void {
  if (typeof options !== "object" || options === null)
    throw failure(`${name} got the options ${show(options)}. Pass an object with ${keys.join(", ")}.`);
  const unknown = Object.keys(options).find((key) => !keys.includes(key));
  if (unknown) throw failure(`${name} has no option "${unknown}". Its options are ${keys.join(", ")}.`);
}

/** Checks the options, and returns the zones that this process starts. */
export function zonesOf(options: WorldOptions): number[] {
  checkKeys("startWorld()", options, ["columns", "rows", "size", "band", "hysteresis", "share"]);
  const { columns, rows, size, band = 1, hysteresis = 0, share = [0, 1] } = options;
  const demand = (name: keyof WorldOptions, isValid: boolean, fix: string): void => {
    if (!isValid) throw failure(`startWorld() got ${name}: ${show(options[name])}. ${fix}`);
  };
  const isWhole = (value: number, min: number, max: number): boolean =>
    Number.isInteger(value) && value >= min && value <= max;
  demand("columns", isWhole(columns, 1, MAX_SIDE), `Use a whole number from 1 to ${MAX_SIDE}.`);
  demand("rows", isWhole(rows, 1, MAX_SIDE), `Use a whole number from 1 to ${MAX_SIDE}.`);
  demand("size", Number.isFinite(size) && size > 0, "Use the side of a zone, above 0.");
  demand("band", Number.isFinite(band) && band > 0, "Use a number above 0.");
  demand("hysteresis", Number.isFinite(hysteresis) && hysteresis >= 0, "Use a number from 0 up.");
  const total = columns * rows;
  const [index = -1, count = 0] = Array.isArray(share) && share.length === 2 ? share : [];
  const isShare = isWhole(count, 1, total) && isWhole(index, 0, count - 1);
  demand("share", isShare, `Use [index, count], with a count from 1 to ${total} and an index below it.`);
  return Array.from({ length: total }, (_, zone) => zone).filter(
    (zone) => Math.floor((zone * count) / total) === index,
  );
}

/** How far a viewer sees, in the collection where that is furthest. */
export function reachOf(settings: Settings, viewer: Pick<Settings, "radius" | "box"> = settings): number {
  const { radius, collections } = settings;
  const viewerRadius = viewer.box ? Math.max(viewer.box.width, viewer.box.height) / 2 : viewer.radius;
  const sights = collections.map(({ sight }) => (typeof sight === "number" ? sight : 0));
  const scales = collections.map((own) => (own.radius ?? radius) / radius);
  return radius === Infinity ? radius : Math.max(viewerRadius, ...sights) * Math.max(...scales);
}

/** The world as one zone sees it. The outer zones also have all that lies beyond the grid. */
export class Grid {
  readonly columns: number;
  readonly rows: number;
  readonly size: number;
  readonly band: number;
  readonly hysteresis: number;
  readonly bounds: Bounds;
  /** The bounds, but endless where there is no further zone. */
  readonly area: Bounds;
  /** By direction, in three rows of three. */
  readonly neighbours: (number | undefined)[];

  constructor(
    options: WorldOptions,
    readonly zone: number,
    settings: Settings,
  ) {
    const { columns, rows, size } = options;
    const column = zone % columns;
    const row = Math.floor(zone / columns);
    if (reachOf(settings) === Infinity) throw failure("a world refuses an endless radius. Use a finite one.");
    this.columns = columns;
    this.rows = rows;
    this.size = size;
    this.hysteresis = options.hysteresis ?? settings.radius / 10;
    this.band = options.band ?? reachOf(settings) * settings.forgetFactor + this.hysteresis;
    if (this.band > size) {
      throw failure(
        `the band of ${rounded(this.band)} is wider than a zone, whose size is ${size}. Use larger zones or a smaller radius.`,
      );
    }
    this.checkReach(reachOf(settings));
    const bounds = { left: column * size, top: row * size, right: (column + 1) * size, bottom: (row + 1) * size };
    this.bounds = Object.freeze(bounds);
    this.area = {
      left: column > 0 ? bounds.left : -Infinity,
      top: row > 0 ? bounds.top : -Infinity,
      right: column < columns - 1 ? bounds.right : Infinity,
      bottom: row < rows - 1 ? bounds.bottom : Infinity,
    };
    this.neighbours = Array.from({ length: 9 }, (_, direction) => {
      const [x, y] = [column + (direction % 3) - 1, row + Math.floor(direction / 3) - 1];
      return direction !== 4 && x >= 0 && x < columns && y >= 0 && y < rows ? y * columns + x : undefined;
    });
  }

  checkReach(reach: number): void {
    if (reach + this.hysteresis <= this.band * (1 + 1e-9)) return;
    throw failure(
      `the band of ${rounded(this.band)} is too narrow for a radius of ${rounded(reach)} and a hysteresis of ${rounded(this.hysteresis)}. ` +
        `Pass startWorld() a band of ${rounded(reach + this.hysteresis)} or more.`,
    );
  }

  zoneAt(x: number, y: number): number {
    return this.cell(y, this.rows) * this.columns + this.cell(x, this.columns);
  }

  /** The directions in which the point is within `reach` of a border or past it, as bits. */
  directionsAt(x: number, y: number, reach: number): number {
    const { left, top, right, bottom } = this.area;
    const across = (x < left + reach ? 1 : 0) | 2 | (x >= right - reach ? 4 : 0);
    return (y < top + reach ? across : 0) | ((across & 5) << 3) | (y >= bottom - reach ? across << 6 : 0);
  }

  isOutside(x: number, y: number): boolean {
    const { area, hysteresis } = this;
    return (
      x < area.left - hysteresis ||
      x >= area.right + hysteresis ||
      y < area.top - hysteresis ||
      y >= area.bottom + hysteresis
    );
  }

  /** Adds the other zones that come within `reach` of the point. */
  addZonesNear(x: number, y: number, reach: number, zones: Set<number>): void {
    const { columns, rows } = this;
    for (let row = this.cell(y - reach, rows); row <= this.cell(y + reach, rows); row++) {
      for (let column = this.cell(x - reach, columns); column <= this.cell(x + reach, columns); column++)
        if (row * columns + column !== this.zone) zones.add(row * columns + column);
    }
  }

  private cell(at: number, count: number): number {
    return Math.max(0, Math.min(count - 1, Math.floor(at / this.size)));
  }
}
