import { DOUBLE } from "../tables/arrays.js";
import { Place } from "./entity-table.js";

export class Location {
  x = DOUBLE;
  y = DOUBLE;
  z = DOUBLE;
  size = DOUBLE;
  layer: unknown = undefined;
}

/** `at` is where a row of `Place` columns starts. */
export function storeLocation(places: Float64Array, at: number, { x, y, z, size }: Location): void {
  places[at] = x;
  places[at + Place.Y] = y;
  places[at + Place.Z] = z;
  places[at + Place.Size] = size;
}

export function loadLocation(places: Readonly<Float64Array>, at: number, location: Location): void {
  location.x = places[at];
  location.y = places[at + Place.Y];
  location.z = places[at + Place.Z];
  location.size = places[at + Place.Size];
}

export function isStored(places: Readonly<Float64Array>, at: number, location: Location, layer: unknown): boolean {
  const { x, y, z, size } = location;
  const isThere = places[at] === x && places[at + Place.Y] === y && places[at + Place.Z] === z;
  return isThere && places[at + Place.Size] === size && Object.is(layer, location.layer);
}
