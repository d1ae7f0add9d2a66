/**
 * This folder owns the drawing of entities on the server's timeline. It takes the stamp of each frame, and the entities
 * that it changed. It gives `sample`, `sampleRotation`, `velocity`, `isDrawn` and `delay`.
 */

import type { FrameReader } from "../frames.js";
import type { Entity } from "../nodes.js";
import { DecodeError, type SdkObject } from "../sdk/classes.js";
import { guessRate } from "./cadence.js";
import { Figure, figures } from "./figure.js";
import { LONG_MS } from "./link.js";
import { advance, isCrowded, localNow, noteFullState, noteStamp, type Stamp, Timeline } from "./timeline.js";
import { addColumn, intervalOf, last, update } from "./track.js";

/** The shared lag waits this long for the slowest tier to move again. */
const SLOW_HOLD_MS = 5000;

/** Draws the entities of one room. */
export interface Motion {
  /**
   * Call once a frame's values are in its instances, and before their callbacks fire. In a full state, `entered` has
   * all entities.
   */
  take(frames: FrameReader, stamp: Stamp | "full", entered: readonly Entity[], hasInputs: boolean): void;
  /** Those that have left view or returned to it, and stay in the state. Whoever tells the game empties this. */
  readonly viewChanges: Figure[];
  getDelay(): number;
  setDelay(ms: number | undefined): void;
  /** The server's time that is on the screen, or undefined if the game does not draw with `sample`. */
  drawnTime(): number | undefined;
}

/** One that is put back in every patch is no new entity each time. */
function doubt(figure: Figure, time: number): void {
  figure.doubtAt = figure.doubtedAt === last(figure.times) ? -Infinity : time;
  figure.doubtedAt = time;
}

export function createMotion(room: SdkObject, instanceOf: (entity: Entity) => SdkObject): Motion {
  let timeline: Timeline | undefined;
  let fixed: number | undefined;
  /** The client's own entity. Distances from it suggest the others' tiers. */
  let eye: Figure | undefined;
  const viewChanges: Figure[] = [];
  return { take, viewChanges, getDelay, setDelay, drawnTime };

  function take(frames: FrameReader, stamp: Stamp | "full", entered: readonly Entity[], hasInputs: boolean): void {
    const { known, table } = frames.values;
    const isJoin = !timeline;
    timeline ??= new Timeline(frames.stamp.time, table.patchMs);
    timeline.fixed = fixed;
    timeline.frames++;
    if (stamp === "full") noteFullState(timeline, frames.stamp.time);
    else noteStamp(timeline, stamp, frames.updatedCount > 0);
    const { lost } = stamp as Stamp;
    const { time, step, lostAt } = timeline;

    // An entity whose turn was in a lost packet goes on until its next.
    for (const { figure } of lost ? known : []) {
      if (!figure || figure.every < 2) continue;
      const late = lostAt - last(figure.times) - step * (figure.every * (figure.missed + 1) - 0.5);
      if (late > 0 && late < lost) figure.missed++;
    }
    // One that was moving does not stand about until the patch that tells of its end.
    for (const { figure } of frames.gone) {
      if (!figure) continue;
      const updatedAt = last(figure.times);
      const wasMoving = figure.gap > 0 && time - updatedAt <= intervalOf(figure);
      figure.removedAt = wasMoving ? Math.min(time, Math.max(updatedAt + timeline.gap, figure.time)) : time;
    }
    for (const entity of entered) {
      const instance = instanceOf(entity);
      if (!instance) continue;
      const figure = figures.get(instance) ?? createFigure(entity, instance, isJoin ? -Infinity : time);
      // It has come back under another key, or has outlasted a disconnection.
      if (figure.removedAt < Infinity || time - last(figure.times) > 2 * intervalOf(figure)) doubt(figure, time);
      figure.removedAt = Infinity;
      figure.jumpDistance = table.jump ?? Infinity;
      figure.isOwn = entity.item?.key === room.sessionId;
      if (figure.isOwn) eye = figure;
      entity.figure = figure;
    }
    for (const entity of entered.concat(frames.switched)) {
      const { figure, isInView } = entity;
      const { tiers = [], everywhere } = entity.layout.info;
      if (!figure) continue;
      if (figure.isInView === !isInView) viewChanges.push(figure);
      figure.isInView = isInView;
      figure.tiers = figure.isOwn ? [] : !isInView && everywhere ? [{ every: everywhere }] : tiers;
      measure(figure);
      if (!figure.gap || everywhere) guessRate(figure);
    }
    // What a remembered entity did out of view may have to wait for the budget.
    for (const { figure, isInView, layout } of frames.switched) {
      if (figure && isInView && !layout.info.everywhere) figure.jumpUntil = time + (isCrowded(timeline) ? LONG_MS : 0);
    }
    for (const [{ figure, isInView }, isDoubtful] of frames.snapped) {
      if (figure && isDoubtful && isInView) doubt(figure, time);
      else if (figure) figure.jumpUntil = isInView ? time : Infinity;
    }
    for (const { figure } of entered) if (figure) update(figure);
    for (let i = 0; i < frames.updatedCount; i++) {
      const { figure, isInView } = frames.updated[i];
      if (!figure) continue;
      measure(figure);
      if (!update(figure) || !hasInputs || !isInView) continue;
      // Rewind has one time for all that a client sees, so in a room with inputs all tiers share the slowest one's lag.
      const every = Math.min(figure.every, figure.tiers[figure.tiers.length - 1]?.every ?? 1);
      if (every < timeline.slowest && time - timeline.slowAt < SLOW_HOLD_MS) continue;
      timeline.slowest = every;
      timeline.slowAt = time;
    }
  }

  /** With no `position`, its `x`, `y` and `z` serve. */
  function createFigure({ layout: { info, periods } }: Entity, instance: SdkObject, enteredAt: number): Figure {
    const figure = new Figure(timeline as Timeline, instance, periods, enteredAt);
    const axes = info.position[0]
      ? info.position
      : ["x", "y", "z"].filter((axis) => typeof instance[axis] === "number");
    for (const path of axes) addColumn(figure, path, periods.get(path));
    periods.forEach((period, path) => {
      if (period && !axes.includes(path)) addColumn(figure, path, period);
    });
    figure.axes = axes.length;
    figures.set(instance, figure);
    return figure;
  }

  function measure(figure: Figure): void {
    if (!eye || figure.tiers.length < 2) return;
    let squares = 0;
    for (let i = 0; i < figure.axes; i++) squares += (figure.columns[i].latest - eye.columns[i]?.latest) ** 2;
    figure.distance = Math.sqrt(squares);
  }

  function getDelay(): number {
    if (!timeline || fixed !== undefined) return fixed ?? 0;
    const { localTime } = timeline;
    timeline.localTime = localNow();
    advance(timeline);
    timeline.localTime = localTime;
    return Math.max(0, timeline.behind + timeline.lag - timeline.link.usual);
  }

  function setDelay(ms: number | undefined): void {
    if (ms !== undefined && !(Number.isFinite(ms) && ms >= 0))
      throw new DecodeError(`delay was set to ${ms}. Pass milliseconds from 0 up, or undefined.`);
    fixed = ms;
    if (!timeline) return;
    timeline.fixed = ms;
    if (ms === undefined) return;
    timeline.lag = ms;
    timeline.behind = timeline.link.usual;
  }

  function drawnTime(): number | undefined {
    const now = localNow();
    if (!timeline || now - timeline.localTime > LONG_MS) return undefined;
    return now - timeline.behind - timeline.lag - timeline.clockShift;
  }
}
