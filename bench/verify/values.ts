/** Compares what a client holds with the plain state. */
import assert from "node:assert/strict";
import type { Host } from "../classes.js";
import type { Moment } from "../simulation.js";
import type { Entity, World } from "../state.js";
import type { Accuracy } from "../systems/system.js";

/** Float32 rounding at these coordinates. */
const ROUNDING = 3e-4;
const MOTION_FIELDS = ["x", "y", "heading", "hp"];

/** How many patches old an entity's numbers are, or -1 if it had no such numbers. `past` is newest first. */
export function lagOf(past: readonly Moment[], slot: number, entity: Entity, truth: World, accuracy: Accuracy): number {
  const place = truth.placeOf(entity);
  const lag = past.findIndex(({ x, y, heading, hp }) => {
    const turn = entity.heading - heading[slot];
    return (
      Math.max(Math.abs(place.x - x[slot]), Math.abs(place.y - y[slot])) <= accuracy.position + ROUNDING &&
      Math.abs(Math.atan2(Math.sin(turn), Math.cos(turn))) <= accuracy.heading + ROUNDING &&
      entity.hp === hp[slot]
    );
  });
  return lag <= accuracy.lagPatches ? lag : -1;
}

/** Returns the path to the first difference, and what it is. */
export function differenceOf(held: Host, truth: Host): string | undefined {
  if (typeof truth !== "object" || held === undefined) {
    return held === truth ? undefined : ` is ${held}, not ${truth}`;
  }
  const isMap = truth instanceof Map;
  const isArray = Array.isArray(truth);
  if (isMap && held.size !== truth.size) return ` has ${held.size} items, not ${truth.size}`;
  if (isArray && held.length !== truth.length) return ` has ${held.length} items, not ${truth.length}`;
  // An ArraySchema is a proxy, which is slow to index.
  const items = isArray ? [...held] : held;
  for (const [key, value] of isMap || isArray ? truth.entries() : Object.entries(truth)) {
    const difference = differenceOf(isMap ? held.get(key) : items[key], value);
    if (difference) return `.${key}${difference}`;
  }
  return undefined;
}

function assertSame(name: string, held: Host, truth: Host): void {
  const difference = differenceOf(held, truth);
  assert.ok(!difference, `${name}${difference}`);
}

export function checkRoot(state: Host, truth: World): void {
  for (const field of Object.keys(truth.content?.rootFields ?? {})) assertSame(field, state[field], truth.state[field]);
}

/** Everything but the numbers that `lagOf` covers. `references` is undefined where they are sent as ids. */
export function checkEntity(
  entity: Host,
  slot: number,
  isOwn: boolean,
  truth: World,
  references: Map<number, Entity> | undefined,
): void {
  const { placeField, ownerFields = [], referenceFields = [] } = truth.content ?? {};
  const real: Host = truth.entities[slot];
  for (const field of new Set([...Object.keys(real), ...referenceFields])) {
    if (field === placeField || MOTION_FIELDS.includes(field)) continue;
    const name = `${real.name}: ${field}`;
    if (ownerFields.includes(field) && !isOwn) {
      assert.ok(!entity[field]?.length, `${name} is not the client's to see`);
    } else if (references && referenceFields.includes(field)) {
      assert.ok((entity[field] ?? undefined) === references.get(real[field]), `${name} is not entity ${real[field]}`);
    } else {
      assertSame(name, entity[field], real[field]);
    }
  }
}
