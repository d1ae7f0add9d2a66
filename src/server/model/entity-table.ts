import { LAST_SPECIAL, type ScalarValue, UNSET } from "../../protocol/scalar.js";
import { IntList } from "../tables/arrays.js";
import { type Layout, MAX_LANES } from "./layout/layouts.js";
import type { Entity, Node } from "./nodes.js";

export const MAX_ENTITIES = 1 << 22;
const MAX_CACHED_ENTITIES = 1500;
export const OPEN = 1 << MAX_LANES;

/** The columns of `EntityTable.hot`: all that a client's loop reads of an entity that it knows. */
export enum Hot {
  /** Goes up by one in each patch that changes a lane's code. */
  Version,
  News,
  /** Fixes the patches on which a tier updates it, so that all clients in that tier share its bits. */
  Phase,
  /** The last patch in which its branch got a journal, or -1. */
  JournaledIn,
  Stride,
}

/** The bits of `Hot.News`: what changed in the entity's branch in this patch, apart from lanes. */
export enum News {
  Public = 1,
  Personal = 2,
  /** One of its own strings, with no journal. */
  Text = 4,
}

/** The columns of `EntityTable.rows`. */
export enum Row {
  /** Where its ring starts in `history`. */
  History,
  /** The lanes that may have more than one code in the ring. Nothing looks at the others. */
  Active,
  /** The lanes that have changed since the ring last came round, and before that. */
  Recent,
  Earlier,
  /** 0 until the next version has been started. Then `OPEN`, and the lanes that it changes. */
  Open,
  /** The last capture that changed a lane, or -1 until the first has read them. */
  AmendedAt,
  /** The lanes that the newest version changed, and the patch that sealed it. */
  Changed,
  ChangedIn,
  /** The patch that sealed the version before, and the lanes that either of the two changed. */
  FormerlyChangedIn,
  RecentlyChanged,

  /** The patch that added it. */
  AddedIn,
  Stride,
}

/** The columns of `EntityTable.places`. X is NaN for an entity that is deleted or has no finite position. */
export enum Place {
  X,
  Y,
  Z,
  Size,
  Stride,
}

/** The hot data of all entities, in typed arrays indexed by slot. Only `TableWriter` changes it. */
export class EntityTable {
  readonly entities: readonly (Entity | undefined)[] = [];
  /** The same as each entity's, without the cache miss. */
  readonly layouts: readonly Layout[] = [];
  readonly instances: readonly unknown[] = [];
  readonly containers: readonly Node[] = [];
  /** Undefined for an entity that is on every layer. */
  readonly layers: readonly unknown[] = [];
  readonly hot: Readonly<Int32Array> = new Int32Array(0);
  readonly rows: Readonly<Int32Array> = new Int32Array(0);
  readonly places: Readonly<Float64Array> = new Float64Array(0);
  /** Count up. Only their order is ever used: a value would reveal how much else was created. */
  readonly serials: Readonly<Float64Array> = new Float64Array(0);
  /** For each entity, a ring of its last `depth` versions, each with a code for every lane. */
  readonly history: Readonly<Int32Array> = new Int32Array(0);
  /** The slots whose next version has been started, and those that got a new one in this patch. */
  readonly opened = new IntList();
  readonly changed = new IntList();
  readonly count: number = 0;

  /** By slot: the lanes that this patch sends whatever they hold. */
  readonly forced: ReadonlyMap<number, number> = new Map();
  protected readonly uncodedValues = new Map<number, number[]>();
  readonly deleted: readonly Entity[] = [];
  /** Of the first `count` of that list, made on demand. */
  private deletedIndex: { list: readonly Entity[]; count: number; byInstance: Map<object, Entity[]> } | undefined =
    undefined;
  /** The deleted ones that a client still had at the last look. Clients may remember a great many. */
  protected readonly outlasting: Entity[] = [];
  /** By slot: the deleted entities of `remember` collections whose key or instance it has taken. Some may be forgotten. */
  readonly predecessors: ReadonlyMap<number, readonly Entity[]> = new Map();

  /** `depth` is a power of two. */
  constructor(readonly depth: number) {}

  entity(slot: number): Entity {
    return this.entities[slot] as Entity;
  }

  /** The entities of this instance that were deleted since the last patch. */
  deletedAs(instance: object): Entity[] {
    const { deleted } = this;
    if (this.deletedIndex?.list !== deleted) this.deletedIndex = { list: deleted, count: 0, byInstance: new Map() };
    const index = this.deletedIndex;
    for (; index.count < deleted.length; index.count++) {
      const entity = deleted[index.count];
      index.byInstance.set(entity.instance, [...(index.byInstance.get(entity.instance) ?? []), entity]);
    }
    return index.byInstance.get(instance) ?? [];
  }

  /** Whether any client may still know an entity that has been deleted. */
  get hasDeleted(): boolean {
    return this.deleted.length > 0 || this.outlasting.length > 0;
  }

  /** Below this, prefetching what belongs to an entity only costs time. */
  get outgrowsCache(): boolean {
    return this.entities.length > MAX_CACHED_ENTITIES;
  }

  /** Between patches, this is the version that the next patch will seal. */
  newestVersion(slot: number): number {
    return (this.hot[slot * Hot.Stride] + (this.rows[slot * Row.Stride + Row.Open] >> MAX_LANES)) | 0;
  }

  /** Where a version's codes start in `history`. */
  codesAt(slot: number, version: number): number {
    return this.rows[slot * Row.Stride] + (version & (this.depth - 1)) * this.layouts[slot].lanes.length;
  }

  code(slot: number, lane: number): number {
    return this.history[this.codesAt(slot, this.newestVersion(slot)) + lane];
  }

  /** A lane's newest value, as a client will hold it. */
  value(slot: number, lane: number): ScalarValue | undefined {
    const code = this.code(slot, lane);
    if (code > LAST_SPECIAL) return this.layouts[slot].lanes[lane].scalar.value(code);
    return code === UNSET ? undefined : this.uncodedValue(slot, lane);
  }

  uncodedValue(slot: number, lane: number): number {
    return this.uncodedValues.size === 0 ? 0 : (this.uncodedValues.get(slot)?.[lane] ?? 0);
  }

  /** The lanes in which some client may hold a value. */
  everSet(slot: number): number {
    const { rows } = this;
    const row = slot * Row.Stride;
    let lanes = rows[row + Row.Recent] | rows[row + Row.Earlier] | (rows[row + Row.Open] & ~OPEN);
    const count = rows[row + Row.AmendedAt] < 0 ? 0 : this.layouts[slot].lanes.length;
    for (let lane = 0; lane < count; lane++) if (this.code(slot, lane) !== UNSET) lanes |= 1 << lane;
    return lanes;
  }

  changedLanes(slot: number, tick: number): number {
    const row = slot * Row.Stride;
    return this.rows[row + Row.ChangedIn] === tick ? this.rows[row + Row.Changed] : 0;
  }
}
