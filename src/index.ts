// A game that emits declarations must be able to name every type that a public member mentions.
export type { ClientStats } from "./connection/client-connection.js";
export type { EventScope } from "./connection/events.js";
export type { PhaseTimes } from "./connection/phase-clock.js";
export type { InterestClient } from "./host/room.js";
export type { CollectionOptions, EntityAt, InterestOptions, OptionChanges, PathIn } from "./options/types.js";
export type { LeaveReason } from "./query/hooks.js";
export { InterestSerializer, type InterestStats } from "./serializer.js";
export type { Box } from "./visibility/box.js";
export type { Group } from "./visibility/group.js";
export type { Explanation, Reason, Viewer } from "./visibility/viewer.js";
export type { Point } from "./visibility/watchlist.js";
