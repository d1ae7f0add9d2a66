export type { InterestClient } from "./host/room.js";
export type { Explanation, Point, Viewer } from "./interest/viewer.js";
export type { CollectionOptions, InterestOptions } from "./options/types.js";
export { InterestSerializer, type InterestStats } from "./serializer.js";
export type { EventScope } from "./session/events.js";
