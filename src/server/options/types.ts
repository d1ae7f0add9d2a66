import type { HostObject } from "../colyseus/schema/instances.js";
import type { LeaveReason } from "../query/hooks.js";
import type { Box } from "../viewers/box.js";
import type { Viewer } from "../viewers/viewer.js";
import type { Point } from "../viewers/watchlist.js";
import type { CHANGEABLE } from "./changes.js";

type IsAny<T> = 0 extends 1 & T ? true : false;
/** Counts down the levels that the path types explore. Deeper paths need a cast. */
type Shallower = [never, 0, 1, 2, 3];
type Leaf = number | boolean | string | bigint | ((...args: never[]) => unknown);
type Names<T> = keyof T & string;
type ElementOf<T> = T extends Iterable<infer Item> ? (Item extends [string, infer Value] ? Value : Item) : never;

/** Each collection of Schema instances below `T`, with its path. */
type CollectionsIn<T, Depth extends number> = [Depth] extends [never]
  ? never
  : T extends Leaf | null | undefined
    ? never
    : T extends Iterable<unknown>
      ? ElementOf<T> extends Leaf
        ? never
        : { path: ""; entity: ElementOf<T> } | Prefixed<"*", CollectionsIn<ElementOf<T>, Shallower[Depth]>>
      : {
          [Name in Names<T>]: IsAny<T[Name]> extends true
            ? never
            : Prefixed<Name, CollectionsIn<T[Name], Shallower[Depth]>>;
        }[Names<T>];

type Prefixed<Name extends string, Found> = Found extends { path: infer Path extends string; entity: infer Entity }
  ? { path: Path extends "" ? Name : `${Name}.${Path}`; entity: Entity }
  : never;

/** The dotted paths from `T` to its fields of type `Value`. A union of classes offers the fields of each. */
type FieldPath<T, Value, Depth extends number = 2> =
  IsAny<T> extends true
    ? string
    : [Depth] extends [never]
      ? never
      : T extends Leaf | Iterable<unknown> | null | undefined
        ? never
        : {
            [Name in Names<T>]: NonNullable<T[Name]> extends Value
              ? Name
              : `${Name}.${FieldPath<T[Name], Value, Shallower[Depth]>}`;
          }[Names<T>];

type NumberPath<Entity> = FieldPath<Entity, number>;

/** The same for fields of any type. */
type AnyPath<T, Depth extends number = 2> =
  IsAny<T> extends true
    ? string
    : [Depth] extends [never]
      ? never
      : T extends Leaf | Iterable<unknown> | null | undefined
        ? never
        : {
            [Name in Names<T>]: T[Name] extends (...args: never[]) => unknown
              ? never
              : Name | `${Name}.${AnyPath<T[Name], Shallower[Depth]>}`;
          }[Names<T>];

export interface CollectionOptions<Entity = HostObject> {
  /** Two or three field paths, or a function that returns two or three numbers. Default: `["x", "y"]`. */
  position?:
    | readonly [NumberPath<Entity>, NumberPath<Entity>]
    | readonly [NumberPath<Entity>, NumberPath<Entity>, NumberPath<Entity>]
    | ((entity: Entity) => readonly number[]);
  /** For each field path a step, or `{ angleBits, turn }` for an angle. Other fields arrive as stock Colyseus sends them. */
  precision?: { [Path in NumberPath<Entity>]?: number | { angleBits: number; turn?: number } };
  /** The entity's own radius, subtracted from its distance. Default: 0. */
  size?: number | ((entity: Entity) => number);
  /** Floors, dungeons, instances: a viewer sees only its own layer. */
  layer?: FieldPath<Entity, number | string | boolean> | ((entity: Entity) => unknown);
  /** The weight of these entities when the budget is short, and against `limit`. Default: 1. */
  priority?: number | ((entity: Entity) => number);
  /** In place of the room's. A viewer's radius, its box or a target's sight scales it in proportion. */
  radius?: number;
  /** In place of the room's. */
  tiers?: readonly { within?: number; every: number }[];
  /** How far such an entity sees when it is followed, in place of the viewer's radius. */
  sight?: number | NumberPath<Entity> | ((entity: Entity) => number | undefined);
  /** The entities that are in view whenever this one is: a bullet's owner, a rider's mount. */
  requires?(entity: Entity): object | null | undefined;
  /** What it is attached to. It then has that entity's place, requires it, and is added after it and updated with it. */
  parent?(entity: Entity): object | null | undefined;
  /** Every client has these entities. Out of view it gets only `fields`, once in `every` patches. Default: 1. */
  everywhere?: {
    fields: readonly AnyPath<Entity>[];
    every?: number;
    /** The listed fields also reach those from whom `visible` hides the entity. Default: false. */
    whenHidden?: boolean;
  };
  /** A client has at most this many in view: the nearest, weighted by `priority`. Followed, pinned and required ones come on top. */
  limit?: number;
  /** The rules that do not apply to these entities, as for loot and terrain. */
  ignores?: readonly ("visible" | "fieldOfView" | "lineOfSight")[];
  /** An entity that leaves view stays on the client as it was last seen. Default: false. */
  remember?: boolean;
}

type Found<State> = Extract<CollectionsIn<State, 4>, { path: string }>;
/** The paths of the collections that can be filtered. */
export type PathIn<State> = IsAny<State> extends true ? string : Found<State>["path"];
/** The entities of the collections at these paths. */
export type EntityAt<State, Path> = IsAny<State> extends true ? HostObject : EntityOf<Found<State>, Path>;
type EntityOf<Collection, Path> = Collection extends { path: Path; entity: infer Entity } ? Entity : never;

type CollectionsOf<State> =
  IsAny<State> extends true
    ? Record<string, CollectionOptions>
    : { [Collection in Found<State> as Collection["path"]]?: CollectionOptions<Collection["entity"]> };

/** `Path` names the filtered collections, and so narrows the `entity` of callbacks. `Data` is the type of `viewer.data`. */
export interface InterestOptions<State = HostObject, Path extends PathIn<State> = PathIn<State>, Data = HostObject> {
  /** An entity this close becomes known. */
  radius: number;
  /** A known entity farther than this is forgotten. Default: 1.1 x `radius`. */
  forgetRadius?: number;
  /** The default for every viewer's `box`: a rectangle in place of the circle. */
  box?: Box;
  /** The collections to filter, by path from the root. The rest of the state goes to everyone. */
  collections: CollectionsOf<State> & (IsAny<State> extends true ? unknown : { [Name in Path]?: unknown });
  /** After a join, or a jump longer than `distance`, the radius grows from `minRadius` over `ticks` patches. */
  teleport?: false | { distance?: number; ticks?: number; minRadius?: number };
  /** Update rates by distance, nearest first. The last tier has no `within`. */
  tiers?: readonly { within?: number; every: number }[];
  /** The budget for one client's patch. */
  bytesPerTick?: number;
  /** Patches between scans for entities to learn and to forget. */
  scanEvery?: { learn?: number; forget?: number };
  /** Teams and stealth. It is asked only about entities in range of `target`, a followed entity or point. */
  visible?(viewer: Viewer<Data>, entity: EntityAt<State, Path>, target: EntityAt<State, Path> | Point): boolean;
  /** The full cone angle in radians, the followed entity's heading field, and the distance inside which there is no cone. */
  fieldOfView?: { angle: number; heading: NumberPath<EntityAt<State, Path>>; exceptWithin?: number };
  /** Walls on a tile grid, or the game's own ray, which is true if nothing is in the way and holds for `every` patches. */
  lineOfSight?:
    | { cellSize: number; blocked(column: number, row: number): boolean }
    | { test(target: EntityAt<State, Path> | Point, entity: EntityAt<State, Path>): boolean; every?: number };
  /** Patches for which a known entity stays after only the cone or a wall hides it. A wall stops its values after two. Default: 20. */
  linger?: number;
  /**
   * By default, `"auto"`, a client that has called `registerInterest` gets the compact wire, and any other Colyseus' own.
   * `"compact"` disconnects those others, and `"schema"` sends Colyseus' own to all.
   */
  wire?: "auto" | "compact" | "schema";
  /** Sends entity updates on `client.rawUnreliable`, to the clients on the compact wire that have it. */
  datagrams?: false | { packetBytes?: number };
  /** Called after the patch in which an entity came into a viewer's view. */
  onEnter?(viewer: Viewer<Data>, entity: EntityAt<State, Path>): void;
  /** Called once for each `onEnter`. */
  onLeave?(viewer: Viewer<Data>, entity: EntityAt<State, Path>, reason: LeaveReason): void;
  /** The first viewer has it in view. */
  onWake?(entity: EntityAt<State, Path>): void;
  /** The last viewer no longer has. */
  onSleep?(entity: EntityAt<State, Path>): void;
}

/** What `configure` takes. */
export type OptionChanges<State, Path extends PathIn<State>, Data = HostObject> = {
  [Name in keyof InterestOptions & (typeof CHANGEABLE)[number]]?: InterestOptions<State, Path, Data>[Name] | undefined;
};
