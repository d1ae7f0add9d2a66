// A game that emits declarations must be able to name every type that a public member mentions.

export type { InterestClient } from "./colyseus/room/room.js";
export type { CollectionOptions, EntityAt, InterestOptions, OptionChanges, PathIn } from "./options/types.js";
export type { LeaveReason } from "./query/hooks.js";
export type { ClientStats } from "./room/clients/client-connection.js";
export type { EventScope } from "./room/clients/events.js";
export type { PhaseTimes } from "./room/phase-clock.js";
export type { RoomTotals } from "./room/totals.js";
export { InterestSerializer, type InterestStats } from "./serializer.js";
export type { Box } from "./viewers/box.js";
export type { Group } from "./viewers/group.js";
export type { Explanation, Reason, Viewer } from "./viewers/viewer.js";
export type { PinOptions, Point } from "./viewers/watchlist.js";
