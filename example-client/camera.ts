import type { Place } from "../example-server/shared/protocol.js";
import { FORGET_RADIUS } from "../example-server/shared/rules.js";

const HALF_VIEW = FORGET_RADIUS + 4;
/** On a phone the rim is cut off, or monsters would be specks. */
const MIN_SCALE = 4.5;

/** Maps world units to the canvas' CSS pixels, keeping the forget ring just inside it where that fits. */
export class Camera implements Place {
  x = 0;
  y = 0;
  width = 0;
  height = 0;
  scale = 1;

  /** Fits the canvas to its box, and makes the context draw in world units. */
  apply(context: CanvasRenderingContext2D): void {
    const { canvas } = context;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.scale = Math.max(MIN_SCALE, Math.min(this.width, this.height) / (2 * HALF_VIEW));
    const [width, height] = [this.width, this.height].map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const origin = this.toScreen({ x: 0, y: 0 });
    const zoom = this.scale * devicePixelRatio;
    context.setTransform(zoom, 0, 0, zoom, origin.x * devicePixelRatio, origin.y * devicePixelRatio);
  }

  toScreen({ x, y }: Place): Place {
    return { x: (x - this.x) * this.scale + this.width / 2, y: (y - this.y) * this.scale + this.height / 2 };
  }

  toWorld({ x, y }: Place): Place {
    return { x: (x - this.width / 2) / this.scale + this.x, y: (y - this.height / 2) / this.scale + this.y };
  }
}
