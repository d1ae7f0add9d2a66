import { type Reporter, show } from "../host/report.js";
import { hashOf } from "../wire/protocol.js";
import type { Entities } from "./entities.js";
import { PLACE, SIZE } from "./layout.js";
import type { Mirrored } from "./node.js";
import type { CollectionSettings } from "./routes.js";

export interface Place {
  x: number;
  y: number;
  z: number;
  size: number;
  layer: unknown;
}

/** Keeps each entity's position, size and layer in the store. */
export class Placement {
  readonly hasComputed: boolean;
  /** The most coordinates that any position has, as far as is known. */
  private axes: number;
  private readonly pending = new Set<Mirrored>();
  private readonly tethered = new Set<Mirrored>();

  constructor(
    private readonly entities: Entities,
    private readonly collections: readonly CollectionSettings[],
    private readonly reporter: Reporter,
  ) {
    this.hasComputed = collections.some((collection) => collection.isComputed);
    this.axes = Math.max(...collections.map(({ position }) => position.length));
  }

  /** Call with the `z` of each point that the game passes. */
  checkDepth(z: number | undefined): void {
    if (!z || this.axes !== 2) return;
    this.reporter.once(
      "a point has a z, but positions have two coordinates, so it lies that far off the ground. " +
        'Pass the two as x and y: with position: ["x", "z"], that is { x: point.x, y: point.z }.',
    );
  }

  /** The quick way, for a position field that was just read. */
  setCoordinate(slot: number, axis: number, value: unknown): void {
    const { places, moved } = this.entities;
    if (Number.isFinite(value) && !Number.isNaN(places[slot * PLACE])) {
      places[slot * PLACE + axis] = value as number;
      if (moved.length === 0 || moved.items[moved.length - 1] !== slot) moved.push(slot);
    } else {
      this.invalidate(this.entities.node(slot));
    }
  }

  invalidate(entity: Mirrored): void {
    this.pending.add(entity);
  }

  /** For an entity whose position may lie in another entity, as a rider's in its mount. It is placed in each collect. */
  tether(entity: Mirrored): void {
    this.tethered.add(entity);
  }

  /** A function may read anything inside its entity, so any change there places the entity again. */
  invalidateAround(node: Mirrored): void {
    if (node.container) {
      if (this.collections[node.shape.collection].isComputed) this.pending.add(node);
      return;
    }
    const ancestors = new Set(node.parents);
    for (const ancestor of ancestors) {
      if (ancestor.container) this.invalidateAround(ancestor);
      else for (const parent of ancestor.parents) ancestors.add(parent);
    }
  }

  update(): void {
    for (const entity of this.tethered) {
      if (entity.alive) this.pending.add(entity);
      else this.tethered.delete(entity);
    }
    if (this.pending.size === 0) return;
    for (const entity of this.pending) if (entity.alive) this.place(entity);
    this.pending.clear();
  }

  /** Where the instance is right now, or undefined if it has no valid place. */
  measure(instance: object, collection: number): Place | undefined {
    const { path, locate, size: sizeOf, layer } = this.collections[collection];
    try {
      const position = locate(instance) as ArrayLike<number>;
      if (typeof position?.length !== "number")
        throw new TypeError(`The position is ${show(position)}. Return [x, y].`);
      const size = typeof sizeOf === "number" ? sizeOf : sizeOf(instance);
      if (position.length > this.axes) this.axes = position.length;
      const x = position[0];
      const y = position[1];
      const z = position.length > 2 ? position[2] : 0;
      if (Number.isFinite(x) && Number.isFinite(y) && Number.isFinite(z) && size >= 0) {
        return { x, y, z, size, layer: layer ? (layer(instance) ?? null) : undefined };
      }
      this.reporter.once(
        `an entity in "${path}" is hidden, because its position is not finite or its size is not a number from 0 up.`,
        `It is a ${instance.constructor.name} at (${Array.from(position).map(String).join(", ")}) with size ${size}.`,
      );
    } catch (cause) {
      this.reporter.once(
        `an entity in "${path}" is hidden, because its position, size or layer function threw.`,
        cause,
      );
    }
    return undefined;
  }

  private place(entity: Mirrored): void {
    const { places, layers, phases, moved } = this.entities;
    const { slot, key } = entity;
    const place = this.measure(entity.instance, entity.shape.collection);
    moved.push(slot);
    places[slot * PLACE] = place ? place.x : Number.NaN;
    if (!place) return;
    places[slot * PLACE + 1] = place.y;
    places[slot * PLACE + 2] = place.z;
    places[slot * PLACE + SIZE] = place.size;
    layers[slot] = place.layer;
    // From the entity alone: a counter would tell clients how many hidden ones were created.
    if (phases[slot] < 0) phases[slot] = hashOf(typeof key === "string" ? key : `${place.x} ${place.y}`) >>> 8;
  }
}
