/**
 * This folder owns the smoothing of entities between their updates. It takes the time of each frame, and the lanes
 * that it wrote. It gives `sample`, `sampleRotation` and `velocity`.
 */

import { DecodeError, type SdkObject } from "../sdk/classes.js";
import { Tag } from "../sdk/tag.js";
import { BUNCH_MS, JITTER, now, PatchRate } from "./patch-rate.js";

/** A glide lasts a little longer than the time between updates, so that a late one causes no pause. */
const STRETCH = 1.25;
/** A longer pause is rest, and says nothing about the update rate. */
const REST_MS = 1000;
/** How closely a step's length must fit the time that it took, to show that the speed is the same. */
const SAME_SPEED = 0.1;
const AXES = ["x", "y", "z"];
const glides = new Tag<Glide>();

export interface Velocity {
  x: number;
  y: number;
  z?: number;
}

export interface Quaternion {
  x: number;
  y: number;
  z: number;
  w: number;
}

/** What a full state says about the room. */
export interface MotionSettings {
  readonly patchMs: number;
  /** Patches between updates in the slowest tier. */
  readonly slowest: number;
  /** A longer move between two updates is a teleport. */
  readonly jump: number | null;
}

/** A field that wraps round, and the length of its full turn. */
export interface Angle {
  readonly path: string;
  readonly period: number;
}

function read(instance: SdkObject, names: readonly string[]): number {
  let value = instance[names[0]];
  for (let i = 1; i < names.length; i++) value = value?.[names[i]];
  return value;
}

/** What a glide knows of its entity's updates. They are the first of its numbers. */
enum Timing {
  UpdatedAt,
  /** The usual time between updates, which depends on the entity's tier and on the budget. */
  Interval,
  /** The room's rate at the last update, and that update's length. */
  PatchMs,
  Distance,
  End,
}

/** One field, gliding from where it was drawn to its newest value. */
enum Track {
  Target,
  /** The way to that from where it was drawn. */
  Span,
  Step,
  Period,
  /** Its lane, or -1. A lane is much quicker to read than the instance. */
  Lane,
  /** What `update` has just read. */
  Latest,
  Stride,
}

function asNumber(value: unknown): number {
  return typeof value === "number" ? value : Number.NaN;
}

function shortest(difference: number, period: number): number {
  return period === 0 ? difference : difference - period * Math.round(difference / period);
}

/** One entity's tracks, which share its update rate. */
export class Glide {
  /** The timing, then the tracks, of which the position's come first. Objects would box each of these numbers. */
  private readonly numbers: number[];
  /** By track. */
  private readonly paths: string[] = [];
  private readonly names: string[][] = [];
  private readonly positionEnd: number;
  /** The lanes of the entity's own fields. Those of a part hold its numbers only as long as it is one. */
  private ownLanes = 0;
  private checkedIn: number;

  constructor(
    private readonly motion: Motion,
    private readonly instance: SdkObject,
    position: readonly string[],
    angles: readonly Angle[],
  ) {
    const { rate, settings, frame } = motion;
    this.numbers = [-Infinity, rate.slowestMs(settings.slowest), rate.patchMs, 0];
    const paths = position.length > 0 ? position : AXES.filter((axis) => typeof instance[axis] === "number");
    for (const path of paths) this.track(path, angles.find((angle) => angle.path === path)?.period);
    this.positionEnd = this.numbers.length;
    for (const { path, period } of angles) this.track(path, period);
    this.checkedIn = frame;
  }

  /** Names the lanes that `update` will be given. */
  findLanes(lanePaths: readonly string[]): void {
    this.ownLanes = 0;
    this.paths.forEach((path, i) => {
      const lane = lanePaths.indexOf(path);
      this.numbers[Timing.End + i * Track.Stride + Track.Lane] = lane;
      if (lane >= 0 && this.names[i].length === 1) this.ownLanes |= 1 << lane;
    });
  }

  /**
   * Takes in the current frame's values. `written` masks the lanes that `lanes` has, and `unknown` the others that may
   * have changed. A second call in one frame does nothing.
   */
  update(lanes?: Float64Array, written = 0, unknown = -1): void {
    const { numbers, motion } = this;
    if (this.checkedIn === motion.frame) return;
    this.checkedIn = motion.frame;
    const still = this.ownLanes & ~unknown;
    let hasChanged = false;
    for (let at = Timing.End, i = 0; at < numbers.length; at += Track.Stride, i++) {
      const lane = numbers[at + Track.Lane] | 0;
      const target = numbers[at + Track.Target];
      let latest = target;
      if ((written >> lane) & 1) latest = (lanes as Float64Array)[lane];
      else if (((still >> lane) & 1) === 0) latest = +asNumber(read(this.instance, this.names[i]));
      numbers[at + Track.Latest] = latest;
      hasChanged ||= latest !== target && !(Number.isNaN(latest) && Number.isNaN(target));
    }
    if (hasChanged) this.aim();
  }

  sample(path: string): number {
    this.update();
    const at = this.track(path);
    const value = this.numbers[at + Track.Target] - this.numbers[at + Track.Span] * this.remainder(now());
    return Number.isNaN(value) ? read(this.instance, path.split(".")) : value;
  }

  /** A quaternion and its negative are one rotation. The glide starts from whichever is nearer its end. */
  align(paths: readonly string[]): void {
    const { numbers } = this;
    this.update();
    const tracks = paths.map((path) => this.track(path));
    const start = (at: number): number => numbers[at + Track.Target] - numbers[at + Track.Span];
    if (tracks.reduce((dot, at) => dot + start(at) * numbers[at + Track.Target], 0) < 0)
      for (const at of tracks) numbers[at + Track.Span] += 2 * start(at);
  }

  velocity(): Velocity {
    const { numbers, positionEnd } = this;
    this.update();
    const perSecond = this.progress(now()) < 1.5 ? 1000 / numbers[Timing.Interval] : 0;
    const velocity: Record<string, number> & Velocity = { x: 0, y: 0 };
    for (let at = Timing.End, axis = 0; at < positionEnd; at += Track.Stride)
      velocity[AXES[axis++]] = numbers[at + Track.Step] * perSecond || 0;
    return velocity;
  }

  /** Returns where the track's numbers start. */
  private track(path: string, period = 0): number {
    let index = this.paths.indexOf(path);
    if (index < 0) {
      index = this.paths.push(path) - 1;
      this.names.push(path.split("."));
      const value = asNumber(read(this.instance, this.names[index]));
      this.numbers.push(value, 0, 0, period, -1, 0);
    }
    return Timing.End + index * Track.Stride;
  }

  private progress(time: number): number {
    const elapsed = time - this.numbers[Timing.UpdatedAt];
    return elapsed < 0 ? Infinity : elapsed / (this.numbers[Timing.Interval] * STRETCH);
  }

  /** The share of the spans that is still to go. */
  private remainder(time: number): number {
    const progress = this.progress(time);
    return progress < 1 ? 1 - progress : 0;
  }

  private aim(): void {
    const { numbers, motion } = this;
    const remainder = this.remainder(motion.rate.frameAt);
    let squared = 0;
    for (let at = Timing.End; at < numbers.length; at += Track.Stride) {
      const latest = numbers[at + Track.Latest];
      const period = numbers[at + Track.Period];
      let step = latest - numbers[at + Track.Target];
      let span = numbers[at + Track.Span] * remainder + step;
      if (span - span !== 0) step = span = 0;
      else if (step !== 0) {
        step = shortest(step, period);
        span = shortest(span, period);
      }
      numbers[at + Track.Target] = latest;
      numbers[at + Track.Span] = span;
      numbers[at + Track.Step] = step;
      if (at < this.positionEnd) squared += step * step;
    }
    const distance = Math.sqrt(squared);
    const isJump = distance > (motion.settings.jump ?? Infinity);
    for (let at = Timing.End; isJump && at < numbers.length; at += Track.Stride)
      numbers[at + Track.Span] = numbers[at + Track.Step] = 0;
    motion.noteMovement();
    numbers[Timing.Interval] = this.measure(distance);
    numbers[Timing.UpdatedAt] = motion.rate.frameAt;
    numbers[Timing.PatchMs] = motion.rate.patchMs;
    numbers[Timing.Distance] = distance;
  }

  private measure(distance: number): number {
    const { numbers } = this;
    const { rate, settings, slowestMs, fastestMs } = this.motion;
    const interval = numbers[Timing.Interval];
    const gap = rate.frameAt - numbers[Timing.UpdatedAt];
    const former = numbers[Timing.Distance];
    const tolerance = Math.min(gap, Math.abs(gap - interval) * 3) * SAME_SPEED;
    // The step grew or shrank with the gap, so the server's timing changed, and not the network's.
    if (gap >= BUNCH_MS && Math.abs(interval * distance - gap * former) < tolerance * former) return gap;
    if (gap <= REST_MS + rate.patchMs * settings.slowest) {
      const measured = Math.max(fastestMs, gap <= slowestMs ? gap : Math.min(gap, Math.max(slowestMs, 2 * interval)));
      // A small difference is network jitter. A large one is a change of tier or of rate.
      return Math.abs(measured - interval) < interval * JITTER ? interval + (measured - interval) / 4 : measured;
    }
    return numbers[Timing.PatchMs] === rate.patchMs ? interval : Math.max(rate.patchMs, Math.min(interval, slowestMs));
  }
}

/**
 * Smooths entities between their updates, each at its own rate. It knows nothing of the wire: the reader calls
 * `startFrame` before it decodes, `Glide.update` for the entities that moved, and afterwards `follow` for new ones.
 * A change that the reader does not report is noticed when the entity is next sampled.
 */
export class Motion {
  readonly rate = new PatchRate();
  /** Set before the first entity is followed. */
  settings!: MotionSettings;
  frame = 0;
  /** The bounds of the time between an entity's updates, as of the last frame that moved one. */
  slowestMs = 0;
  fastestMs = 0;
  private movedIn = -1;

  configure(settings: MotionSettings): void {
    this.settings = settings;
    this.rate.patchMs = this.rate.declaredMs = settings.patchMs;
  }

  startFrame(): void {
    this.frame++;
    this.rate.noteFrame();
  }

  noteMovement(): void {
    if (this.movedIn === this.frame) return;
    const { rate } = this;
    this.movedIn = this.frame;
    rate.noteMovement();
    this.slowestMs = rate.slowestMs(this.settings.slowest);
    this.fastestMs = Math.min(rate.patchMs, rate.declaredMs) / 2;
  }

  /** An instance that survived a reconnection keeps its glide. With no `position`, its `x`, `y` and `z` serve. */
  follow(instance: object, position: readonly string[], angles: readonly Angle[]): Glide {
    let glide = glides.get(instance);
    if (!glide) {
      glide = new Glide(this, instance, position, angles);
      glides.set(instance, glide);
    }
    return glide;
  }
}

export function sample(instance: object, path: string): number {
  const glide = glides.get(instance);
  return glide ? glide.sample(path) : instance && read(instance, path.split("."));
}

export function sampleRotation(instance: object, paths: readonly string[]): Quaternion {
  if (!Array.isArray(paths) || paths.length !== 4) throw new DecodeError("sampleRotation() needs four field names.");
  glides.get(instance)?.align(paths);
  const [x, y, z, w] = paths.map((path) => sample(instance, path) || 0);
  const length = Math.hypot(x, y, z, w);
  return length ? { x: x / length, y: y / length, z: z / length, w: w / length } : { x: 0, y: 0, z: 0, w: 1 };
}

export function velocity(instance: object): Velocity {
  return glides.get(instance)?.velocity() ?? { x: 0, y: 0 };
}
