import type { Table } from "../wire/table.js";
import type { SdkObject } from "./classes.js";
import type { Entity } from "./nodes.js";

/** A glide lasts a little longer than the time between updates, so that a late one causes no pause. */
const STRETCH = 1.25;
/** A longer pause is rest, and says nothing about the update rate. */
const REST_MS = 1000;
const AXES = ["x", "y", "z"];

export interface Velocity {
  x: number;
  y: number;
  z?: number;
}

function read(instance: SdkObject, path: string): number {
  return path.split(".").reduce((value, name) => value?.[name], instance);
}

/** One field, gliding from where it was drawn to its newest value. */
class Track {
  step = 0;
  private from: number;

  constructor(
    public target: number,
    private readonly period: number,
  ) {
    this.from = target;
  }

  at(progress: number): number {
    return progress >= 1 || this.from === this.target
      ? this.target
      : this.from + this.difference(this.target, this.from) * progress;
  }

  aim(value: number, progress: number): void {
    this.from = this.at(progress);
    this.step = this.difference(value, this.target);
    this.target = value;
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

class Glide {
  readonly tracks = new Map<string, Track>();
  readonly position: Track[];
  updatedAt = -Infinity;
  /** The usual time between this entity's updates, which depends on its tier and on the budget. */
  interval: number;

  constructor(
    private readonly instance: SdkObject,
    private readonly entity: Entity,
    private readonly table: Table,
  ) {
    const { lanes, collection } = entity.node.shape;
    const { position } = table.collections[collection];
    const axes = position.length > 0 ? position : AXES.filter((axis) => typeof instance[axis] === "number");
    this.interval = table.patchMs * table.slowest;
    this.position = axes.map((path) => this.track(path));
    for (const { path, scalar } of lanes) if (scalar.period) this.track(path);
  }

  track(path: string): Track {
    let track = this.tracks.get(path);
    if (!track) {
      const period = this.entity.node.shape.lanes.find((lane) => lane.path === path)?.scalar.period ?? 0;
      track = new Track(read(this.instance, path), period);
      this.tracks.set(path, track);
    }
    return track;
  }

  progress(now: number): number {
    return (now - this.updatedAt) / (this.interval * STRETCH);
  }

  update(now: number): void {
    const { tracks, instance, table } = this;
    if ([...tracks].every(([path, track]) => Object.is(track.target, read(instance, path)))) return;
    const progress = this.progress(now);
    for (const [path, track] of tracks) track.aim(read(instance, path), progress);
    if (Math.hypot(...this.position.map((track) => track.step)) > (table.jump ?? Infinity)) {
      for (const track of tracks.values()) track.snap();
    }

    const slowest = table.patchMs * table.slowest;
    const gap = now - this.updatedAt;
    this.updatedAt = now;
    if (gap > REST_MS + slowest) return;
    const measured = Math.max(table.patchMs / 2, Math.min(gap, Math.max(slowest, 2 * this.interval)));
    // A small difference is network jitter. A large one is a change of tier.
    const isJitter = Math.abs(measured - this.interval) < this.interval * 0.4;
    this.interval = isJitter ? this.interval + (measured - this.interval) / 4 : measured;
  }
}

/** Smooths entities between their updates, each at its own rate. */
export class Motion {
  private readonly glides = new WeakMap<object, Glide>();

  /** Call after each frame has been decoded, with the entities that it may have changed. */
  update(entities: readonly Entity[], instanceOf: (entity: Entity) => object | undefined, table: Table): void {
    const now = performance.now();
    for (const entity of entities) {
      const instance = instanceOf(entity);
      if (!instance) continue;
      if (!this.glides.has(instance)) this.glides.set(instance, new Glide(instance, entity, table));
      this.glides.get(instance)?.update(now);
    }
  }

  sample(instance: object, path: string): number {
    const glide = this.glides.get(instance);
    return glide ? glide.track(path).at(glide.progress(performance.now())) : read(instance, path);
  }

  velocity(instance: object): Velocity {
    const glide = this.glides.get(instance);
    const perSecond = glide && glide.progress(performance.now()) < 1.5 ? 1000 / glide.interval : 0;
    const [x = 0, y = 0, z] = glide?.position.map((track) => track.step * perSecond || 0) ?? [];
    return z === undefined ? { x, y } : { x, y, z };
  }
}
