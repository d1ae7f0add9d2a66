import type { Area } from "../protocol.js";

const MARGIN = 1.15;
/** For an area that is a single point. */
const DEFAULT_SPAN = 100;
const MIN_SCALE = 1e-9;
const MAX_SCALE = 1e5;

/** Maps between the world and CSS pixels. The second axis points down, as on a canvas. */
export class Camera {
  x = 0;
  y = 0;
  /** Pixels per unit. */
  scale = 1;
  width = 1;
  height = 1;

  /** Undefined where the numbers are too coarse to tell its edges apart. */
  get area(): Area | undefined {
    const [left, top] = this.toWorld(0, 0);
    const [right, bottom] = this.toWorld(this.width, this.height);
    return left < right && top < bottom ? [left, top, right, bottom] : undefined;
  }

  toScreen(x: number, y: number): [number, number] {
    return [(x - this.x) * this.scale + this.width / 2, (y - this.y) * this.scale + this.height / 2];
  }

  toWorld(x: number, y: number): [number, number] {
    return [(x - this.width / 2) / this.scale + this.x, (y - this.height / 2) / this.scale + this.y];
  }

  fit([left, top, right, bottom]: Area): void {
    this.x = left / 2 + right / 2;
    this.y = top / 2 + bottom / 2;
    const unitsPerPixel = Math.max((right - left) / this.width, (bottom - top) / this.height);
    this.setScale(1 / (MARGIN * (unitsPerPixel || DEFAULT_SPAN / this.height)));
  }

  pan(pixelsX: number, pixelsY: number): void {
    this.x += pixelsX / this.scale;
    this.y += pixelsY / this.scale;
  }

  /** The place under the given pixel stays there. */
  zoom(factor: number, x = this.width / 2, y = this.height / 2): void {
    this.pan(x - this.width / 2, y - this.height / 2);
    this.setScale(this.scale * factor);
    this.pan(this.width / 2 - x, this.height / 2 - y);
  }

  private setScale(scale: number): void {
    this.scale = Math.max(MIN_SCALE, Math.min(MAX_SCALE, scale));
  }
}
