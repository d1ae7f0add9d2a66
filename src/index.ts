export type { EventScope } from "./connection/events.js";
export type { InterestClient } from "./host/room.js";
export type { CollectionOptions, InterestOptions } from "./options/types.js";
export { InterestSerializer, type InterestStats } from "./serializer.js";
export type { Group } from "./visibility/group.js";
export type { Explanation, Viewer } from "./visibility/viewer.js";
export type { Point } from "./visibility/watchlist.js";
