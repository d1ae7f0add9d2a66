import { failure, show } from "../model/report.js";

/** A rectangle along the first two coordinates, centred on a target. */
export interface Box {
  readonly width: number;
  readonly height: number;
}

/** Returns a frozen copy, so that a write to `viewer.box.width` cannot go unnoticed. */
export function checkBox(name: string, box: Box): Box {
  if ([box?.width, box?.height].every((side) => Number.isFinite(side) && side > 0)) {
    return Object.freeze({ width: box.width, height: box.height });
  }
  throw failure(`${name} is ${show(box)}. Set it to { width, height }, both above 0, or to undefined.`);
}
