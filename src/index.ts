export type { EventScope } from "./connection/events.js";
export type { InterestClient } from "./host/room.js";
export type { CollectionOptions, InterestOptions } from "./options/types.js";
export { InterestSerializer, type InterestStats } from "./serializer.js";
export type { Explanation, Point, Viewer } from "./visibility/viewer.js";
