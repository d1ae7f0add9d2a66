import { DOUBLE } from "../tables/arrays.js";
import type { Viewpoint } from "./focus.js";
import type { InterestSettings } from "./settings.js";

/** `Math.max` would take a branch that the CPU cannot predict. */
function positivePart(value: number): number {
  return (value + Math.abs(value)) / 2;
}

/** A circle around a viewpoint, or a box. */
export class Area {
  isBox = false;
  radius = DOUBLE;
  halfWidth = DOUBLE;
  halfHeight = DOUBLE;

  /** Whether it reaches the edge of an entity that lies this far from the viewpoint. */
  contains(dx: number, dy: number, dz: number, size: number): boolean {
    if (!this.isBox) return dx * dx + dy * dy + dz * dz <= (this.radius + size) * (this.radius + size);
    const outsideX = positivePart(Math.abs(dx) - this.halfWidth);
    const outsideY = positivePart(Math.abs(dy) - this.halfHeight);
    return outsideX * outsideX + outsideY * outsideY <= size * size;
  }

  /** How far that entity has to come to be reached. If it is, minus how far it can go and still be. */
  distanceTo(dx: number, dy: number, dz: number, size: number): number {
    if (!this.isBox) return Math.sqrt(dx * dx + dy * dy + dz * dz) - this.radius - size;
    const beyondX = Math.abs(dx) - this.halfWidth;
    const beyondY = Math.abs(dy) - this.halfHeight;
    const outsideX = positivePart(beyondX);
    const outsideY = positivePart(beyondY);
    const depth = positivePart(-beyondX - positivePart(beyondY - beyondX));
    return Math.sqrt(outsideX * outsideX + outsideY * outsideY) - depth - size;
  }

  /** Becomes an area that holds `forget`, and `inner` with a margin. */
  cover(inner: Area, forget: Area, margin: number): this {
    this.isBox = forget.isBox;
    this.radius = Math.max(forget.radius, inner.radius + margin);
    this.halfWidth = Math.max(forget.halfWidth, inner.halfWidth + margin);
    this.halfHeight = Math.max(forget.halfHeight, inner.halfHeight + margin);
    return this;
  }
}

/** How far a viewpoint sees the entities of one collection. */
export class Reach {
  /** An unknown entity enters within this. */
  readonly learn = new Area();
  /** A known one stays within this. */
  readonly forget = new Area();

  constructor(private readonly settings: InterestSettings) {}

  /** `own` is the collection's radius, if it has one. `isFull` looks past an expansion. */
  set(viewpoint: Viewpoint, own: number | undefined, isFull = false): this {
    const { learn, forget } = this;
    const { radius: room, firstRadius, forgetRadius, forgetFactor } = this.settings;
    const { radius: full, box } = viewpoint;
    const current = isFull ? full : viewpoint.learnRadius;
    learn.isBox = box !== undefined;
    forget.isBox = box !== undefined;
    if (box) {
      // Nothing is in proportion to an endless radius, so there the collection's radius is a limit.
      const scale = own === undefined ? 1 : firstRadius < Infinity ? own / firstRadius : Math.min(1, own / full);
      const share = current > 0 ? (current / full) * scale : 0;
      learn.halfWidth = (box.width / 2) * share;
      learn.halfHeight = (box.height / 2) * share;
      forget.halfWidth = (box.width / 2) * scale * forgetFactor;
      forget.halfHeight = (box.height / 2) * scale * forgetFactor;
    } else if (own === undefined) {
      learn.radius = current;
      forget.radius = full === room ? forgetRadius : full * forgetFactor;
    } else {
      learn.radius = scaled(own, current, firstRadius);
      forget.radius = scaled(own, full, firstRadius) * forgetFactor;
    }
    return this;
  }
}

function scaled(own: number, radius: number, room: number): number {
  if (room === Infinity) return Math.min(own, radius);
  return radius === room ? own : radius === 0 ? 0 : (own * radius) / room;
}
