import { failure, show } from "../host/report.js";
import type { Viewpoint } from "./focus.js";
import type { InterestSettings } from "./settings.js";

/** A rectangle along the first two coordinates, centred on a target. */
export interface Box {
  readonly width: number;
  readonly height: number;
}

/** Returns a frozen copy, so that a write to `viewer.box.width` cannot go unnoticed. */
export function checkBox(box: Box): Box {
  if ([box?.width, box?.height].every((side) => Number.isFinite(side) && side > 0)) {
    return Object.freeze({ width: box.width, height: box.height });
  }
  throw failure(`viewer.box is ${show(box)}. Set it to { width, height }, both above 0, or to undefined.`);
}

/** A circle around a viewpoint, or a box. */
export class Area {
  isBox = false;
  radius = 0.5;
  halfWidth = 0.5;
  halfHeight = 0.5;

  /** Whether it reaches the edge of an entity that lies this far from the viewpoint. */
  contains(dx: number, dy: number, dz: number, size: number): boolean {
    if (!this.isBox) return dx * dx + dy * dy + dz * dz <= (this.radius + size) * (this.radius + size);
    const outsideX = Math.max(Math.abs(dx) - this.halfWidth, 0);
    const outsideY = Math.max(Math.abs(dy) - this.halfHeight, 0);
    return outsideX * outsideX + outsideY * outsideY <= size * size;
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
    const { radius: room, forgetRadius, forgetFactor } = this.settings;
    const { radius: full, box } = viewpoint;
    const current = isFull ? full : viewpoint.learnRadius;
    learn.isBox = box !== undefined;
    forget.isBox = box !== undefined;
    if (box) {
      // Nothing is in proportion to an endless radius, so there the collection's radius is a limit.
      const scale = own === undefined ? 1 : room < Infinity ? own / room : Math.min(1, own / full);
      const share = current > 0 ? (current / full) * scale : 0;
      learn.halfWidth = (box.width / 2) * share;
      learn.halfHeight = (box.height / 2) * share;
      forget.halfWidth = (box.width / 2) * scale * forgetFactor;
      forget.halfHeight = (box.height / 2) * scale * forgetFactor;
    } else if (own === undefined) {
      learn.radius = current;
      forget.radius = full === room ? forgetRadius : full * forgetFactor;
    } else {
      learn.radius = scaled(own, current, room);
      forget.radius = scaled(own, full, room) * forgetFactor;
    }
    return this;
  }
}

function scaled(own: number, radius: number, room: number): number {
  if (room === Infinity) return Math.min(own, radius);
  return radius === room ? own : radius === 0 ? 0 : (own * radius) / room;
}
