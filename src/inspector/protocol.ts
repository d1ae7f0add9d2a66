/** What the page asks and a room answers. All of it is JSON, because it may cross processes. */

import type { SentBy } from "../server/colyseus/room/message-tap.js";
import type { Explanation } from "../server/viewers/viewer.js";
import type { WireName } from "../server/wire/frame/wire.js";

export const QUESTION_PARAMETER = "inspect";
/** The method that the matchmaker calls on a room. */
export const ROOM_METHOD = "_inspectInterest";

/** The presence's hash from each zone of a world to its room's id. */
export const zoneRoomsKey = (name: string): string => `world:${name}:rooms`;

export const MAX_ROOMS = 500;
export const MAX_CLIENTS = 100;
export const MAX_LAYERS = 200;
export const MAX_DOTS = 3000;
export const MAX_SHAPES = 500;
export const MAX_MATCHES = 20;
export const MAX_MESSAGES = 30;
/** Cells along each side of the density grid. */
export const GRID_SIDE = 96;
export const PHASES = ["collect", "index", "interest", "encode", "send", "total"] as const;

export interface RoomRow {
  roomId: string;
  name: string;
  clients: number;
  processId: string;
  /** As text, which is empty if it has none. */
  metadata: string;
  zone?: number;
}

export interface RoomList {
  total: number;
  rooms: RoomRow[];
}

export type Area = [left: number, top: number, right: number, bottom: number];

export interface Question {
  roomId: string;
  /** By default, all that is on the map. */
  area?: Area;
  /** Whether the map shows the third coordinate in place of the second. */
  usesDepth?: boolean;
  /** Indexes of collections to leave out. */
  hidden?: number[];
  /** A layer's id. By default, all. */
  layer?: string;
  sessionId?: string;
  /** Lists only the clients whose session id contains this. */
  clientFilter?: string;
  onlyTroubled?: boolean;
  /** What to explain: an entity's id, or a map key, which several may have. */
  entity?: number | string;
}

/** `tier` is -1 for an entity that the chosen client does not know. */
export type Dot = [id: number, x: number, y: number, size: number, collection: number, tier: number, isGhost: boolean];

export type Outline = { x: number; y: number; label: string; role: "view" | "forget" | "tier"; tier?: number } & (
  | { kind: "circle"; radius: number }
  | { kind: "box"; width: number; height: number }
  | { kind: "cone"; radius: number; heading: number; angle: number }
);

/** A room's place in a world. Zones are numbered row by row. */
export interface ZoneAnswer {
  zone: number;
  columns: number;
  rows: number;
  size: number;
  band: number;
  ghosts: number;
  /** False while the map shows the third coordinate, which has no borders. */
  isOnMap: boolean;
}

export interface MapAnswer {
  zone?: ZoneAnswer;
  collections: { path: string; count: number }[];
  layers: { id: string; name: string; count: number }[];
  layerCount: number;
  hasDepth: boolean;
  /** Entities that are on no map: those without a position, and those whose position is a `@view` field. */
  unplaced: number;
  private: number;
  /** Around the entities of the chosen collections and layer. */
  bounds?: Area;
  inArea: number;
  dots: Dot[];
  /** For an area with too many entities to list: counts, row by row. `dots` then has only known ones. */
  density?: { area: Area; counts: number[] };
}

export interface ClientRow {
  sessionId: string;
  wire: WireName;
  known: number;
  /** The mean per patch. */
  bytes: number;
  /** Totals since the client's last full state. */
  heldBack: number;
  overBudget: number;
  /** What has happened to it lately. */
  troubles: Trouble[];
}

export type Trouble = "heldBack" | "overBudget" | "deferred";

export interface ClientAnswer {
  sessionId: string;
  inView: number;
  /** Those that it has although they are out of view. */
  kept: number;
  seesAll: boolean;
  /** The session id of the viewer whose view it has. */
  mirrors?: string;
  /** The id of the layer that it looks at first. */
  layer?: string;
  outlines: Outline[];
}

export interface EntityAnswer {
  id: number;
  key?: string;
  className: string;
  collection: string;
  place?: [x: number, y: number];
  layer?: { id: string; name: string };
  /** The zone that owns it, if it is a ghost. */
  ghostOf?: number;
  /** Its collection's options, as far as they explain a verdict. */
  rules: { limit?: number; ignores: readonly string[]; everywhere?: readonly string[]; whenHidden: boolean };
  explanation?: Explanation;
}

/** Columns, with one entry for each recent patch. */
export interface History {
  patches: number[];
  /** How many of the last ones the means are over. */
  recent: number;
  /** In the order of `PHASES`. Null for a patch that counting fields has slowed. */
  phases: (number | null)[][];
  meanBytes: number[];
  maxBytes: number[];
  clientBytes: (number | null)[];
}

export interface FieldRow {
  className: string;
  field: string;
  bytes: number;
}

export interface MessageRow {
  type: string;
  sentBy: SentBy;
  bytes: number;
}

export type Advice =
  /** `ownBytes` is for all that the room sends without `emit`. A client sees `seenShare` of the entities. */
  | ({ kind: "emit"; ownBytes: number; seenShare: number } & MessageRow)
  | { kind: "wire"; clients: number }
  | ({ kind: "precision"; collection: string } & FieldRow);

/** Bytes are means per recent patch, over all clients. Rows with more come first. */
export interface Traffic {
  stateBytes: number;
  /** The full states of clients that joined. */
  joinBytes: number;
  messages: MessageRow[];
  unlistedBytes: number;
  /** From a sample of the patches. They add up to `stateBytes` at most. */
  fields: FieldRow[];
  advice: Advice[];
}

export interface Answer {
  /** Changes when the state is replaced, which ends all entity ids. */
  stateNumber: number;
  patches: number;
  entities: number;
  clientCount: number;
  troubledCount: number;
  clients: ClientRow[];
  map: MapAnswer;
  client?: ClientAnswer;
  matches: EntityAnswer[];
  matchCount: number;
  history: History;
  traffic: Traffic;
}
