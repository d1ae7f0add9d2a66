/**
 * This folder owns the server's copy of one state: the entity table, nodes and journals. It takes its contents from
 * the capture, which is its only writer. It gives a `World`, which the phases only read.
 */

import type { ClassInfo } from "../../protocol/table.js";
import type { IntList } from "../tables/arrays.js";
import type { Ending } from "./ending.js";
import type { EntityTable } from "./entity-table.js";
import type { Tree } from "./handles.js";
import type { Journals } from "./journals.js";
import type { Layouts } from "./layout/layouts.js";
import type { CollectionSettings } from "./layout/routes.js";
import type { Location } from "./location.js";
import type { Branch, Entity, Node } from "./nodes.js";
import type { Reporter } from "./report.js";

/** A phase that reads only some of it takes a `Pick`. */
export interface World {
  readonly state: object;
  readonly table: EntityTable;
  readonly journals: Journals;
  readonly root: Node;
  readonly global: Branch;
  readonly collections: readonly CollectionSettings[];
  readonly layouts: Layouts;
  readonly classes: {
    readonly list: ClassInfo[];
    isA(instance: object, classId: number): boolean;
    nameOf(instance: object): string;
  };
  /** The filtered collections that a configured path leads to, in the order of the options. */
  readonly containers: ReadonlySet<Node>;
  readonly streams: ReadonlyMap<Node, unknown>;
  /** The patch that is being prepared. */
  readonly tick: number;
  /** The slots that have been given `News` in this patch. */
  readonly announced: IntList;
  /** The map keys of the entities that this patch added. */
  readonly newKeys: ReadonlySet<unknown>;
  /** The entities that this patch took out of their collection and put back, as a pool does. */
  readonly returned: readonly Entity[];
  /** Whether `@view` fields or streams lie on the path to any filtered collection. */
  readonly isGuarded: boolean;
  /** False for a game with no private data, references or shared instances, which spares clients all lookups. */
  readonly hasPersonalPlaces: boolean;
  /** Whether any instance has been two entities at once. */
  readonly hasDoubles: boolean;
  /** Whether any entity has moved to another key or collection. */
  readonly hasMoves: boolean;
  /** Input rooms need a client's own entity exact, so there precision applies to lanes alone. */
  readonly primitives: { readonly ignoresPrecision: boolean };
  readonly lanes: Lanes;
  readonly placement: Places;
  readonly tracker: Host;
  readonly reporter: Reporter;
  /** The living ones: one for each filtered collection or key that holds the instance. */
  entitiesOf(instance: unknown): Entity[];
  /** Has the entity's last values read if the game deletes it in this patch, or has done so. */
  endingOf(entity: Entity): Ending;
  /** Whether the instance has ever been deleted as an entity, even as one that no capture saw. */
  wasEntity(instance: object): boolean;
  /** The filtered collection that holds the instance right now, or has since the last patch. */
  recentContainerOf(instance: object): Node | undefined;
  /** The first configured collection that could hold this instance, or -1. */
  collectionFor(instance: object): number;
  /** Has a node's full-state-only fields read, whose writes the host does not report, for a client that is to get them. */
  refresh(holder: Node): void;
}

export interface Lanes {
  /** The node whose numbers are this part's lanes. Part 0 is the entity itself. */
  holder(slot: number, part: number): Node | undefined;
  /** What the lane's field holds right now, if that can be sent. */
  liveValue(slot: number, lane: number): unknown;
  /** Loads into the cache what a function of the game's reads of the entities in `wanted`. */
  prefetchInstances(count: number): void;
}

export interface Places {
  /** The slots whose coordinates changed since the index last looked, and those of which anything may have. */
  readonly moved: IntList;
  readonly placed: IntList;
  readonly hasLayers: boolean;
  readonly hasComputed: boolean;
  /** The entities whose position lies in another's. */
  readonly tethered: Iterable<Entity>;
  readonly hasParents: boolean;
  parentOf(entity: Entity): Entity | undefined;
  /** The slots of the entities whose parent this is, as of the first call since the last capture. */
  childrenOf(instance: object): readonly number[];
  /** Finds where the instance is right now. Returns false if it has no valid place. */
  measure(instance: object, settings: CollectionSettings, location: Location): boolean;
  /** Call with the `z` of each point that the game passes. */
  checkDepth(z: number | undefined): void;
}

/** What the phases may ask of Colyseus. */
export interface Host {
  /** The same object for as long as the host numbers instances in one sequence. */
  readonly root: object;
  /** The clock of the game's writes. No other patch of any room has the number `patch`, and a time is 0 without a write. */
  readonly writes: {
    readonly patch: number;
    /** The entities whose lanes have been written to since the last capture. */
    readonly slots: IntList;
    readonly touched: ReadonlySet<Tree> | undefined;
    readonly touchedKeys: Map<object, Set<string>>;
    timeOf(tree: Tree): number;
  };
  /** Returns a set that gets what else is written to or removed after the last capture. It is `touched` until the next. */
  watch(): Set<Tree>;
  /** As in stock Colyseus, a stream goes to everyone until the room uses views. */
  readonly streamsArePublic: boolean;
  reflection(): Uint8Array;
}
