import type { SdkObject } from "./classes.js";
import { BUNCH_MS, JITTER, now, Pace } from "./pace.js";
import { Tag } from "./tag.js";

/** A glide lasts a little longer than the time between updates, so that a late one causes no pause. */
const STRETCH = 1.25;
/** A longer pause is rest, and says nothing about the update rate. */
const REST_MS = 1000;
/** How closely a step's length must fit the time that it took, to show that the speed is the same. */
const SAME_SPEED = 0.1;
const AXES = ["x", "y", "z"];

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

/** One field, gliding from where it was drawn to its newest value. */
class Track {
  readonly names: readonly string[];
  /** The instance's value at the last look. */
  latest: number;
  target: number;
  step = 0;
  /** Its lane, or -1. A lane is much quicker to read than the instance. */
  lane = -1;
  from: number;

  constructor(
    instance: object,
    readonly path: string,
    private readonly period: number,
  ) {
    this.names = path.split(".");
    this.latest = read(instance, this.names);
    this.target = this.latest;
    this.from = this.latest;
  }

  at(progress: number): number {
    return progress >= 1 || this.from === this.target
      ? this.target
      : this.from + this.difference(this.target, this.from) * progress;
  }

  aim(progress: number): void {
    this.from = this.at(progress);
    this.step = this.difference(this.latest, this.target);
    this.target = this.latest;
    if (!Number.isFinite(this.step + this.from)) this.snap();
  }

  snap(): void {
    this.from = this.target;
    this.step = 0;
  }

  private difference(to: number, from: number): number {
    return to - from - (this.period && this.period * Math.round((to - from) / this.period));
  }
}

/** One entity's tracks, which share its update rate. */
export class Glide {
  /** The position's come first. */
  private readonly tracks: Track[] = [];
  private readonly axes: number;
  private checkedIn: number;
  private updatedAt = -Infinity;
  /** The usual time between this entity's updates, which depends on its tier and on the budget. */
  private interval: number;
  /** The room's pace at the last update, and that update's length. */
  private patchMs: number;
  private distance = 0;

  constructor(
    private readonly motion: Motion,
    private readonly instance: SdkObject,
    position: readonly string[],
    angles: readonly Angle[],
  ) {
    const paths = position.length > 0 ? position : AXES.filter((axis) => typeof instance[axis] === "number");
    for (const path of paths) this.track(path, angles.find((angle) => angle.path === path)?.period);
    this.axes = this.tracks.length;
    for (const { path, period } of angles) this.track(path, period);
    this.checkedIn = motion.frame;
    this.patchMs = motion.pace.patchMs;
    this.interval = motion.pace.slowestMs(motion.settings.slowest);
  }

  /** Names the lanes that `update` will be given. */
  findLanes(paths: readonly string[]): void {
    // A part may stop being one, and its numbers then travel another way.
    for (const track of this.tracks) track.lane = track.names.length > 1 ? -1 : paths.indexOf(track.path);
  }

  /** Takes in the current frame's values. It allocates nothing, and a second call in one frame does nothing. */
  update(lanes?: readonly unknown[]): void {
    const { tracks, motion } = this;
    if (this.checkedIn === motion.frame) return;
    this.checkedIn = motion.frame;
    let hasChanged = false;
    for (let i = 0; i < tracks.length; i++) {
      const track = tracks[i];
      track.latest = lanes && track.lane >= 0 ? (lanes[track.lane] as number) : read(this.instance, track.names);
      hasChanged ||= !Object.is(track.latest, track.target);
    }
    if (!hasChanged) return;

    const progress = this.progress(motion.pace.frameAt);
    let squared = 0;
    for (let i = 0; i < tracks.length; i++) {
      tracks[i].aim(progress);
      if (i < this.axes) squared += tracks[i].step * tracks[i].step;
    }
    const distance = Math.sqrt(squared);
    if (distance > (motion.settings.jump ?? Infinity)) for (let i = 0; i < tracks.length; i++) tracks[i].snap();
    this.measure(distance);
  }

  sample(path: string): number {
    this.update();
    return this.track(path).at(this.progress(now()));
  }

  /** A quaternion and its negative are one rotation. The glide starts from whichever is nearer its end. */
  takeShortWay(paths: readonly string[]): void {
    this.update();
    const tracks = paths.map((path) => this.track(path));
    if (tracks.reduce((dot, { from, target }) => dot + from * target, 0) < 0)
      for (const track of tracks) track.from *= -1;
  }

  velocity(): Velocity {
    this.update();
    const perSecond = this.progress(now()) < 1.5 ? 1000 / this.interval : 0;
    const along = (axis: number): number => (axis < this.axes && this.tracks[axis].step * perSecond) || 0;
    return this.axes > 2 ? { x: along(0), y: along(1), z: along(2) } : { x: along(0), y: along(1) };
  }

  private track(path: string, period = 0): Track {
    const { tracks } = this;
    for (let i = 0; i < tracks.length; i++) if (tracks[i].path === path) return tracks[i];
    return tracks[tracks.push(new Track(this.instance, path, period)) - 1];
  }

  private progress(time: number): number {
    return time < this.updatedAt ? Infinity : (time - this.updatedAt) / (this.interval * STRETCH);
  }

  private measure(distance: number): void {
    const { pace, settings } = this.motion;
    const { interval } = this;
    pace.noteMovement();
    const gap = pace.frameAt - this.updatedAt;
    const slowest = pace.slowestMs(settings.slowest);
    const fastest = Math.min(pace.patchMs, pace.declaredMs) / 2;
    const timeAtSameSpeed = (interval * distance) / this.distance;

    if (gap >= BUNCH_MS && Math.abs(timeAtSameSpeed - gap) < Math.min(gap, Math.abs(gap - interval) * 3) * SAME_SPEED) {
      // The step grew or shrank with the gap, so the server's timing changed, and not the network's.
      this.interval = gap;
    } else if (gap <= REST_MS + pace.patchMs * settings.slowest) {
      const measured = Math.max(fastest, Math.min(gap, Math.max(slowest, 2 * interval)));
      // A small difference is network jitter. A large one is a change of tier or of rate.
      const isJitter = Math.abs(measured - interval) < interval * JITTER;
      this.interval = isJitter ? interval + (measured - interval) / 4 : measured;
    } else if (this.patchMs !== pace.patchMs) {
      this.interval = Math.max(pace.patchMs, Math.min(interval, slowest));
    }
    this.updatedAt = pace.frameAt;
    this.patchMs = pace.patchMs;
    this.distance = distance;
  }
}

/**
 * Smooths entities between their updates, each at its own rate. It knows nothing of the wire: the reader calls
 * `startFrame` before it decodes, and afterwards `follow` for new entities and `Glide.update` for those that moved.
 * A change that the reader does not report is noticed when the entity is next sampled.
 */
export class Motion {
  readonly pace = new Pace();
  settings: MotionSettings = { patchMs: 0, slowest: 1, jump: null };
  frame = 0;
  private readonly glides = new Tag<Glide>();

  configure(settings: MotionSettings): void {
    this.settings = settings;
    this.pace.declare(settings.patchMs);
  }

  startFrame(): void {
    this.frame++;
    this.pace.noteFrame();
  }

  /** An instance that survived a reconnection keeps its glide. With no `position`, its `x`, `y` and `z` serve. */
  follow(instance: object, position: readonly string[], angles: readonly Angle[]): Glide {
    let glide = this.glides.get(instance);
    if (!glide) {
      glide = new Glide(this, instance, position, angles);
      this.glides.set(instance, glide);
    }
    return glide;
  }

  sample(instance: object, path: string): number {
    const glide = this.glides.get(instance);
    return glide ? glide.sample(path) : instance && read(instance, path.split("."));
  }

  sampleRotation(instance: object, paths: readonly string[]): Quaternion {
    this.glides.get(instance)?.takeShortWay(paths);
    const [x, y, z, w] = paths.map((path) => this.sample(instance, path) || 0);
    const length = Math.hypot(x, y, z, w);
    return length ? { x: x / length, y: y / length, z: z / length, w: w / length } : { x: 0, y: 0, z: 0, w: 1 };
  }

  velocity(instance: object): Velocity {
    return this.glides.get(instance)?.velocity() ?? { x: 0, y: 0 };
  }
}
