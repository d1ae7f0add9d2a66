import type { SdkObject } from "../sdk/classes.js";
import { Cadence, noteGap } from "./cadence.js";
import { LONG_MS } from "./link.js";
import { catchUp, isCrowded, RELAXED_MS, type Timeline, URGENT_MS } from "./timeline.js";

/** Gaps under a budget vary, so the lag is this much longer than the longest of late. */
const CROWDED_STRETCH = 1.25;
const MAX_AHEAD_MS = 600;
/** Old values are dropped this many at a time. */
const SPARE_ROWS = 16;

/** A field that is drawn. What is no number is NaN. */
export interface Column {
  readonly path: string;
  readonly names: readonly string[];
  /** The length of a full turn, or 0 unless it wraps round. */
  readonly period: number;
  /** At the track's times, and in the update at hand. */
  readonly values: number[];
  latest: number;
  /** For a coordinate: its change in a millisecond, over the last update. */
  course: number;
}

/** The recent values of those fields of an entity that are updated together. The position's come first. */
export class Track extends Cadence {
  readonly times: number[];
  readonly columns: Column[] = [];
  axes = 0;
  /** A longer move is a teleport, and so is the next one up to the time `jumpUntil`. */
  jumpDistance = Infinity;
  jumpUntil = -Infinity;
  /** At this time it may be another entity that has its instance, so it glides only if it keeps its course. */
  doubtAt = -Infinity;
  /** Its updates since the last that were in lost packets. */
  missed = 0;
  lag = 0;
  /** Time that it spent standing for lack of an update, and has yet to make up. */
  debt = 0;
  drawnAt = -Infinity;
  /** What was last drawn: the time, its row, the share of the way to the next, and how far past the newest it went. */
  time = -Infinity;
  row = 0;
  share = 0;
  ahead = 0;

  constructor(
    timeline: Timeline,
    readonly instance: SdkObject,
  ) {
    super(timeline);
    this.times = [timeline.time];
  }
}

export const last = (values: readonly number[]): number => values[values.length - 1];

export function read(instance: SdkObject, names: readonly string[]): number {
  // The usual coordinates are spelt out, since access by a variable name takes a lookup.
  let value = names[0] === "x" ? instance?.x : names[0] === "y" ? instance?.y : instance?.[names[0]];
  for (let i = 1; i < names.length; i++) value = value?.[names[i]];
  return value;
}

function numberAt(instance: SdkObject, names: readonly string[]): number {
  const value = read(instance, names);
  return typeof value === "number" ? value : Number.NaN;
}

export function shortest(difference: number, period: number): number {
  return period ? difference - period * Math.round(difference / period) : difference;
}

/** A field that is new has always had its present value. */
export function addColumn({ instance, times, columns }: Track, path: string, period = 0): void {
  const names = path.split(".");
  const latest = numberAt(instance, names);
  columns.push({ path, names, period, values: times.map(() => latest), latest, course: 0 });
}

/** The lag with which it always has an update ahead. */
export function intervalOf({ timeline, every }: Track): number {
  return (
    ((every - 1) * timeline.step + timeline.longestStep) * (every > 1 && isCrowded(timeline) ? CROWDED_STRETCH : 1)
  );
}

/** The client's own entity is not what it aims at, so it need not wait for the slowest tier. */
function leastLag({ timeline, isOwn }: Track): number {
  return isOwn && timeline.fixed === undefined ? 0 : timeline.lag;
}

function addRow({ times, columns, ahead }: Track, time: number, isLatest: boolean): void {
  times.push(time);
  for (const { values, latest, course } of columns) values.push(isLatest ? latest : last(values) + course * ahead);
}

/** Takes in the current frame's values, with the rows that say when the move to them began. Returns whether any changed. */
export function update(track: Track): boolean {
  const { timeline, times, columns, ahead } = track;
  const { time, step } = timeline;
  const before = last(times);
  const elapsed = time - before;
  let hasChanged = false;
  let moved = 0;
  let foreseen = 0;
  let missed = 0;
  for (let i = 0; i < columns.length; i++) {
    const column = columns[i];
    const { values, course } = column;
    const latest = numberAt(track.instance, column.names);
    const way = i < track.axes ? shortest(latest - last(values), column.period) : 0;
    column.latest = latest;
    if (elapsed <= 0) values[values.length - 1] = latest;
    hasChanged ||= !Object.is(latest, last(values));
    moved += way ** 2;
    foreseen += (course * elapsed) ** 2;
    missed += (way - course * elapsed) ** 2;
  }
  if (!hasChanged) return false;
  const isOnCourse = 5 * missed < foreseen;
  const jumps = time <= track.jumpUntil || (!isOnCourse && (time === track.doubtAt || moved > track.jumpDistance ** 2));
  const isMoving = noteGap(track, elapsed, isOnCourse);
  const span = jumps ? timeline.longestStep : last(timeline.steps) + step * (track.every - 1);
  const start = isMoving && !jumps ? before : Math.max(before, time - span);
  const stood = ahead > 0 ? Math.max(before, Math.min(track.time, time - step / 2)) : start;
  if (stood > before) addRow(track, stood, false);
  for (let i = 0; i < track.axes; i++) {
    const { latest, values, period } = columns[i];
    columns[i].course =
      (!jumps && shortest(latest - values[values.length - (stood > before ? 2 : 1)], period) / (time - start)) || 0;
  }
  // One that was running on waits where it is, or it would slide from there.
  if (jumps && start > stood) addRow(track, start, false);
  if (jumps) addRow(track, Math.max(stood, start), true);
  addRow(track, time, true);

  // It has been standing, so its lag can change unseen. It sets off from there, however late that is.
  if (track.time >= before) {
    const arrived = track.time + track.lag + track.debt;
    track.lag = Math.max(leastLag(track), Math.min(intervalOf(track), arrived - (ahead > 0 ? stood : before)));
    track.debt = Math.max(0, arrived - track.lag - stood);
    track.time = arrived - track.lag - track.debt;
  }
  track.ahead = track.missed = 0;
  track.jumpUntil = -Infinity;
  if (times.length > SPARE_ROWS && times[SPARE_ROWS] < historyStart(track)) {
    times.splice(0, SPARE_ROWS);
    for (const { values } of columns) values.splice(0, SPARE_ROWS);
  }
  return true;
}

/** Values are kept for a while after they have been drawn, for a delay that grows. */
function historyStart(track: Track): number {
  return track.timeline.time - LONG_MS - Math.max(track.lag + track.debt, intervalOf(track), track.timeline.fixed ?? 0);
}

/** Finds what to draw at the timeline's `localTime`. */
export function seek(track: Track): void {
  const { timeline, times } = track;
  const interval = intervalOf(track);
  const elapsed = timeline.drawnAt - track.drawnAt;
  const least = leastLag(track);
  const isFixed = timeline.fixed !== undefined;
  track.drawnAt = timeline.drawnAt;
  if (isFixed || elapsed > LONG_MS || track.debt > LONG_MS) {
    track.lag = isFixed ? 0 : interval;
    track.debt = 0;
  } else if (elapsed > 0) {
    track.lag += catchUp(Math.max(interval, least) - track.lag, elapsed, RELAXED_MS);
    track.debt -= catchUp(track.debt, elapsed, URGENT_MS);
  }
  track.lag = Math.max(track.lag, least);
  const time = timeline.localTime - timeline.behind - track.lag - track.debt;
  const over = time - last(times);
  let row = times.length - 1;
  while (row > 0 && times[row] > time) row--;
  track.time = time;
  track.row = row;
  track.share = over < 0 && time > times[row] ? (time - times[row]) / (times[row + 1] - times[row]) : 0;
  // While its lag is too short for its tier, it goes on until the update is due. If none comes, it had stopped.
  const reach = Math.min(MAX_AHEAD_MS, interval * (1 + track.missed) - Math.max(track.lag, timeline.longestStep));
  track.ahead = Math.max(0, Math.min(over, reach, 3 * reach - over));
}
