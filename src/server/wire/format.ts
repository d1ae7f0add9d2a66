/**
 * This folder owns the pieces, which are encoded once and copied into many frames, and what a wire must implement. It
 * takes the model's versions and journals. It gives deltas and records, each with its length.
 */

import type { BitWriter } from "../../protocol/bits.js";
import type { Departure } from "../../protocol/constants.js";
import type { ScalarValue } from "../../protocol/scalar.js";
import type { Edit } from "../model/edits.js";
import type { Lens } from "../model/lens.js";
import type { Branch, Edge, Entity, Node } from "../model/nodes.js";
import type { ClientReplica } from "../replica/client-replica.js";
import type { Share } from "../replica/splitter.js";
import type { Planned } from "../schedule/plan.js";
import type { ClientView } from "../sight/client-view.js";
import type { ReadonlyList } from "../tables/arrays.js";
import type { DeltaWriter } from "./deltas.js";
import type { EntryLog } from "./entry-log.js";
import type { Stamps } from "./stamps.js";

/** The prefix of frames in rooms that called `defineInput()`. */
export interface Timing {
  now: number;
  lastInput: number;
}

/** In input rooms: a followed entity's lanes without precision, and the mask of those that the client lacks. */
export interface ExactLanes {
  values: (ScalarValue | undefined)[];
  unsent: number;
}

/** What a client may still hold when its full state arrives. */
export interface Resumption {
  /** False after a replaced state. */
  isSameState: boolean;
  /** What `FrameWriter.leftoversOf` gave for this very connection, which has lost no frames. */
  leftovers: unknown;
}

/** What a frame is written for. */
export interface Recipient {
  readonly view: ClientView;
  readonly replica: ClientReplica;
  readonly exact: Map<Entity, ExactLanes>;
  /** See `Plan.lensOf`. */
  lensOf(entity: Entity | undefined): Lens | undefined;
  /** Reliable frames with a body sent to this session, over all its connections. */
  readonly frames: number;
  readonly needsFullState: boolean;
  /** Set until the full state is written, if the session has had one before. */
  readonly resumption: Resumption | undefined;
  /** On the compact wire: what the last entry named. */
  lastContainer: Node | undefined;
  lastLayout: number;
  readonly entries: EntryLog;
  readonly stamps: Stamps;
  /** For a full state: the entries' numbers of the entities that it may still hold, and may know to be deleted. */
  deletedEntries(): number[];
  /** On the stock wire: the sets that have an id of their own on this connection. */
  setIds: WeakMap<Node, number> | undefined;
}

/** The frame that is being written, as a format sees it. */
export interface Frame {
  readonly out: BitWriter;
  readonly recipient: Recipient;
  readonly isFullState: boolean;
  /** An entity's index in the client's known list, or else the complement of the branch's handle. */
  numberOf(branch: Branch): number;
  /** Whether the client gets the branch whole in this frame. */
  isArriving(branch: Branch): boolean;
  /** Returns true for the first mention of a branch that the client gets in this frame. Its contents must follow. */
  introduce(branch: Branch): boolean;
}

/** Writes what is the same for all clients of a wire. */
export interface Encoder {
  readonly deltaWriter: DeltaWriter;
  /** Whether deltas build on earlier ones, and whether a record can hold lanes' values, so that none is needed. */
  readonly predicts: boolean;
  readonly inlinesLanes: boolean;
  handshake(): Uint8Array;
  /** Call whenever the pieces are cleared. */
  refresh?(): void;
  /** Loads into the cache what the entries of these rows will read, whose slots `slots` has. */
  prefetch?(rows: ReadonlyList, slots: Int32Array): void;
  /** `number` is as from `Frame.numberOf`. */
  selectBranch(out: BitWriter, number: number): void;
  /** A public edit. One for the global state names its branch, and any other follows `selectBranch`. */
  writeRecord(out: BitWriter, edit: Edit, isGlobal: boolean, lens?: Lens): void;
  /** The record of an entity that has changed one of its own strings and these lanes. False if it takes the general way. */
  writeTextAmongLanes?(out: BitWriter, slot: number, index: number, text: string, lanes: number): boolean;
  /** The lanes in the mask, with no baseline. With a lens, those that it does not list are emptied. */
  writeLanes(out: BitWriter, slot: number, mask: number, lens: Lens | undefined): void;
}

/** Writes one client's frame, from pieces and from what only that client gets. */
export interface FrameWriter {
  /** After the prefix. `regroups` tells the client to move the updated entities to the front of its list. */
  open(frame: Frame, plan: Planned, regroups: boolean): void;
  share(share: Share): void;
  personal(edit: Edit): void;
  leave(row: number, slot: number, departure: Departure): void;
  /** `formerRow` is -1 unless the client has the instance under another key. */
  enter(slot: number, formerRow: number, isSurvivor: boolean, replaces: boolean): void;
  /** `isNew` says that the entity has just been written whole. */
  exact(entity: Entity, index: number, lanes: ExactLanes, isNew: boolean): void;
  /** A known entity goes onto the shelf under this handle, or with -1 is in view. `lanes` is a piece from `writeLanes`, or 0. */
  presence(index: number, handle: number, lanes: number): void;
  /** Takes pairs of a handle on the shelf and such a piece. */
  farLanes(pairs: ReadonlyList): void;
  status(radius: number | undefined, hasSettled: boolean, isExpanding: boolean): void;
  snap?(number: number, isDoubtful: boolean): void;
  /** Returns false if the frame has no body. An epilogue starts with `resume`, and is closed without a plan. */
  close(plan: Planned | undefined, hasEpilogue: boolean): boolean;
  resume?(): void;
  /** What a later full state needs to know of this connection. */
  leftoversOf?(recipient: Recipient): object;
}

/** Upper bounds, in bits, on what a `FrameWriter` writes. */
export interface Costs {
  frameBits(recipient: Recipient): number;
  readonly leaveBits: number;
  readonly selectBits: number;
  readonly presenceBits: number;
  readonly fullStateBits: number;
  entryBits(slot: number, recipient: Recipient): number;
  branchBits(branch: Branch): number;
  /** One change to a personal place. The counts are the client's, since the holder's include hidden items. */
  changeBits(holder: Node, edge: Edge | undefined, length: number, nextSlot: number): number;
  /** What giving an array of this length new contents takes, on top of its changes. */
  rewriteBits(length: number): number;
  /** What it takes to say which of `known` entities are updated: those of the plan, or else any `count`. */
  framingBits(known: number, plan: Planned, count?: number): number;
}

export interface Format {
  readonly encoder: Encoder;
  readonly writer: FrameWriter;
  readonly costs: Costs;
}

/** An upper bound on the bits of an edge's key and primitive value, on either wire. */
export function payloadBits(edge: Edge | undefined): number {
  const bitsOf = (value: unknown): number => (typeof value === "string" ? 8 * value.length + 56 : 0);
  return edge ? bitsOf(edge.key) + bitsOf(edge.value) + (edge.tree ? 0 : 72) : 0;
}
