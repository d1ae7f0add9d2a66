import type { DatagramChannel } from "../encode/datagrams.js";
import type { Connection } from "../encode/encoder.js";
import { type Held, Holdings } from "../encode/holdings.js";
import { type Leftover, leftoversOf } from "../encode/leftovers.js";
import { fromBytes } from "../host/instances.js";
import type { InterestClient } from "../host/room.js";
import type { View } from "../host/views.js";
import { Expansion } from "../interest/expansion.js";
import { Focus } from "../interest/focus.js";
import { KnownList } from "../interest/known.js";
import { Nearby } from "../interest/nearby.js";
import type { Outlook } from "../interest/outlook.js";
import type { ViewerState } from "../interest/viewer.js";
import type { ScalarValue } from "../wire/scalar.js";
import type { Mirrored } from "../world/node.js";
import type { Stage } from "./stage.js";

export interface ClientStats {
  known: number;
  /** These four are for the last patch. */
  entered: number;
  left: number;
  /** Entries and updates that were due but did not fit in the budget. */
  deferred: number;
  bytes: number;
  /** These three are totals since the client's last full state. */
  totalBytes: number;
  /** Patches that exceeded the budget for something that could not wait or be split. */
  overBudget: number;
  /** Patches skipped because the socket was backed up. */
  heldBack: number;
}

/** What a connection leaves for the next one of the same session. */
export interface Legacy {
  frames: number;
  fullState: number;
  /** Identifies the state that the ordinals belong to. */
  stateNumber: number;
  /** By node serial. */
  ordinals: Map<number, number>;
  slots: number[];
  /** The map keys of the known entities, as bytes. */
  keys: string[];
  /** Those that were waiting to be sent. */
  events: Uint8Array[];
  /** On the stock wire. They are exact only for this very connection, which has lost no frames. */
  leftovers: WeakMap<InterestClient, Map<number, Leftover>>;
}

/** One connection to one state. */
export class Session implements Outlook, Connection {
  readonly focus: Focus;
  readonly expansion: Expansion;
  readonly known: KnownList;
  readonly nearby: Nearby;
  readonly holdings: Holdings;
  readonly stats: ClientStats = {
    known: 0,
    entered: 0,
    left: 0,
    deferred: 0,
    bytes: 0,
    totalBytes: 0,
    overBudget: 0,
    heldBack: 0,
  };
  learnRadius = 0.5;
  forgetRadius = 0.5;
  sentRadius = Number.NaN;
  knownOwn = -1;
  survivors: readonly Mirrored[] | undefined = undefined;
  waitingSince: Map<Mirrored, number> | undefined = undefined;
  /** Patches in a row in which the budget let nothing through. */
  blockedFor = 0;

  frames: number;
  readonly fullState: number;
  formerFullState: number | undefined = undefined;
  readonly isReturning: boolean;
  leftovers: Map<number, Leftover> | undefined;
  lastContainer: Held | undefined = undefined;
  framesSinceRegroup = 0;
  /** In input rooms: the followed entities' values, as they are now and as last sent. */
  readonly exact = new Map<Mirrored, { values: (ScalarValue | undefined)[]; unsent: number }>();
  datagrams: DatagramChannel | undefined = undefined;

  /** The patch in which the room last listed this client as joined. */
  seenAt = -1;
  isHeldBack = false;
  ignoresBudget = false;
  /** What the current patch has for the client. */
  frame: Uint8Array | undefined = undefined;
  readonly packets: Uint8Array[] = [];
  readonly events: Uint8Array[];
  eventBytes: number;
  private formerKeys: string[] | undefined;

  constructor(
    private readonly stage: Stage,
    readonly client: InterestClient,
    readonly viewer: ViewerState,
    readonly phase: number,
    legacy: Legacy | undefined,
  ) {
    const { world, settings } = stage;
    const isResumed = legacy?.stateNumber === stage.stateNumber;
    this.known = new KnownList(world.entities);
    this.focus = new Focus(world, viewer, settings.teleport?.distance ?? Infinity);
    this.expansion = new Expansion(settings.teleport, !!legacy && !isResumed, stage);
    this.nearby = new Nearby(stage.grid, world.entities, this.known, stage.marks);
    this.holdings = new Holdings(world, stage.encoder.sink, stage.isScheduled);
    this.frames = legacy?.frames ?? 0;
    this.fullState = this.frames + 1;
    this.events = legacy?.events ?? [];
    this.eventBytes = this.events.reduce((sum, event) => sum + event.length, 0);
    this.formerKeys = isResumed ? undefined : legacy?.keys;
    this.isReturning = legacy !== undefined;
    this.leftovers = isResumed ? undefined : legacy?.leftovers.get(client);
    if (!legacy || !isResumed) return;
    this.formerFullState = legacy.fullState;
    this.holdings.formerOrdinals = legacy.ordinals;
    this.survivors = legacy.slots
      .map((slot) => world.entities.nodes[slot])
      .filter((entity): entity is Mirrored => !!entity && legacy.ordinals.has(entity.serial));
  }

  get view(): View | undefined {
    return this.holdings.view;
  }

  /** After a replaced state, an entity survives if a map has its key. Call this once that state has been read. */
  findNamesakes(): void {
    const keys = this.formerKeys?.map(fromBytes);
    this.formerKeys = undefined;
    if (!keys) return;
    this.survivors = [...this.stage.world.containers].flatMap(({ members }) =>
      keys.flatMap((key) => members?.get(key) ?? []),
    );
  }

  holds(node: Mirrored): boolean {
    return this.holdings.find(node) !== undefined;
  }

  sentAt(index: number): number {
    return Math.max(this.known.sentAt(index), this.holdings.entity(this.known.handle(index)).sentAt);
  }

  exactValues(slot: number): (ScalarValue | undefined)[] | undefined {
    return this.exact.size > 0 ? this.exact.get(this.stage.world.entities.node(slot))?.values : undefined;
  }

  close(): Legacy {
    const { known, holdings, frames, fullState, events } = this;
    const { world, stateNumber, settings } = this.stage;
    const ordinals = new Map<number, number>();
    for (const held of holdings.all()) ordinals.set(held.node.serial, held.ordinal);
    const leftovers: Legacy["leftovers"] = new WeakMap();
    if (settings.wire === "schema") leftovers.set(this.client, leftoversOf(holdings, world.root));
    holdings.dispose();
    const slots = Array.from({ length: known.length }, (_, index) => known.slot(index));
    const keys = slots.map((slot) => world.entities.node(slot).key).filter((key) => typeof key === "string");
    return { frames, fullState, stateNumber, ordinals, slots, keys, events, leftovers };
  }
}
