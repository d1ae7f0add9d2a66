/**
 * This folder owns a world: a grid of zones, each a room, that show each other their borders and pass entities and
 * clients on. It takes a serializer's `Seam` and Colyseus' presence. It gives `startWorld` and `Zone`.
 */

export type { Bounds, WorldOptions } from "./grid.js";
export { startWorld } from "./start.js";
export { Zone, type ZoneOptions } from "./zone.js";
