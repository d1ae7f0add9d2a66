/** What a game asks of an entity. Its functions are short, so that the engine inlines them and boxes no result. */

import { DecodeError } from "../sdk/classes.js";
import { Tag } from "../sdk/tag.js";
import { advance, localNow, type Timeline } from "./timeline.js";
import { addColumn, type Column, last, read, seek, shortest, Track, update } from "./track.js";

/** All that is drawn of one instance. */
export class Figure extends Track {
  /** The numbers that are no lanes. Private ones wait for no tier, so they have other times. */
  others: Track | undefined = undefined;
  removedAt = Infinity;
  /** False while only `everywhere` or `remember` keeps it. */
  isInView: boolean | undefined = undefined;
  doubtedAt = -Infinity;
  /** The last frame whose values it has looked at. */
  checkedIn = 0;

  constructor(
    timeline: Timeline,
    instance: object,
    /** For each lane's path, the length of its full turn or 0. */
    readonly periods: ReadonlyMap<string, number>,
    readonly enteredAt: number,
  ) {
    super(timeline, instance);
  }
}

export const figures = new Tag<Figure>();
/** The `now` of the call at hand, and then its results. As arguments, or as what is returned, they would be boxed. */
const numbers = new Float64Array(5);
const NOW = 4;
/** The track of the column that was last found. */
let found: Track;

/** A change that the reader has not reported is noticed here. */
function prepare(instance: object): Figure | undefined {
  const figure = figures.get(instance);
  if (!figure) return undefined;
  const { timeline } = figure;
  if (figure.checkedIn !== timeline.frames && figure.removedAt === Infinity) {
    figure.checkedIn = timeline.frames;
    update(figure);
    if (figure.others) update(figure.others);
  }
  if (!numbers[NOW]) numbers[NOW] = localNow();
  timeline.localTime = numbers[NOW];
  advance(timeline);
  seek(figure);
  if (figure.others) seek(figure.others);
  return figure;
}

function columnOf(figure: Figure, path: string, track: Track = figure): Column {
  const { columns } = track;
  found = track;
  for (let i = 0; i < columns.length; i++) if (columns[i].path === path) return columns[i];
  if (track === figure && !figure.periods.has(path)) {
    figure.others ??= new Track(figure.timeline, figure.instance);
    return columnOf(figure, path, figure.others);
  }
  addColumn(track, path, figure.periods.get(path));
  return columnOf(figure, path, track);
}

/** Returns false if there is no number to draw. */
function drawField(instance: object, path: string): boolean {
  const figure = prepare(instance);
  if (!figure) return false;
  const { values, period, course } = columnOf(figure, path);
  const { row, share, ahead } = found;
  const step = share > 0 ? shortest(values[row + 1] - values[row], period) : Number.NaN;
  numbers[0] = Number.isNaN(step) ? values[row] + course * ahead : values[row + 1] - step * (1 - share);
  return !Number.isNaN(numbers[0]);
}

export function sample(instance: object, path: string, now?: number): number {
  numbers[NOW] = now ?? 0;
  if (drawField(instance, path)) return numbers[0];
  return read(instance, path.split("."));
}

/** A quaternion and its negative are one rotation, so it turns to whichever is nearer. */
function drawRotation(instance: object, paths: readonly string[]): void {
  if (!Array.isArray(paths) || paths.length !== 4) throw new DecodeError("sampleRotation() needs four field names.");
  const figure = prepare(instance);
  let dot = 0;
  for (let i = 0; figure && i < 4; i++) {
    const { values } = columnOf(figure, paths[i]);
    dot += values[found.row] * values[found.row + Math.ceil(found.share)] || 0;
  }
  const angle = Math.acos(Math.min(0.999999, Math.abs(dot)));
  let squares = 0;
  for (let i = 0; i < 4; i++) {
    if (figure) {
      const { values } = columnOf(figure, paths[i]);
      const { row, share } = found;
      const from = values[row] * Math.sin((1 - share) * angle);
      numbers[i] = values[row + Math.ceil(share)] * Math.sin(share * angle) + (dot < 0 ? -from : from) || 0;
    } else {
      numbers[i] = read(instance, paths[i].split(".")) || 0;
    }
    squares += numbers[i] ** 2;
  }
  for (let i = 0; i < 4; i++) numbers[i] = squares ? numbers[i] / Math.sqrt(squares) : +(i === 3);
}

export function sampleRotation(
  instance: object,
  paths: readonly string[],
  now?: number,
): { x: number; y: number; z: number; w: number } {
  numbers[NOW] = now ?? 0;
  drawRotation(instance, paths);
  return { x: numbers[0], y: numbers[1], z: numbers[2], w: numbers[3] };
}

/** Returns whether it has three axes. */
function drawVelocity(instance: object): boolean {
  const figure = prepare(instance);
  numbers[0] = numbers[1] = 0;
  for (let i = 0; figure && i < figure.axes; i++) {
    const { times, time, row, ahead } = figure;
    const { values, period, course } = figure.columns[i];
    const over = time - last(times);
    if (time < times[0] || over > ahead + 1e-6) numbers[i] = 0;
    else if (over >= 0) numbers[i] = 1000 * course;
    else numbers[i] = (1000 * shortest(values[row + 1] - values[row], period)) / (times[row + 1] - times[row]) || 0;
  }
  return figure?.axes === 3;
}

export function velocity(instance: object, now?: number): { x: number; y: number; z?: number } {
  numbers[NOW] = now ?? 0;
  return drawVelocity(instance) ? { x: numbers[0], y: numbers[1], z: numbers[2] } : { x: numbers[0], y: numbers[1] };
}

export function isDrawn(instance: object, now?: number): boolean {
  numbers[NOW] = now ?? 0;
  const figure = prepare(instance);
  return !!figure && figure.time >= figure.enteredAt && figure.time < figure.removedAt;
}

export function isInView(instance: object): boolean {
  const figure = figures.get(instance);
  return !!figure?.isInView && figure.removedAt === Infinity;
}
