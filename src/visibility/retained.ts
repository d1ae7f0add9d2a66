import type { Lens } from "../capture/lens.js";
import { Location } from "../capture/location.js";
import type { Branch, Entity } from "../capture/nodes.js";
import { grown, IntList } from "../tables/arrays.js";

/** Keys that came and went are cleared from the journals of remembered entities this often. */
export const PRUNE_PATCHES = 64;

/** An entity's lanes as of one capture. Clients share it, and so they share its comparison with a later one. */
export interface LaneCopy {
  readonly values: readonly (number | string)[];
  readonly capture: number;
  comparedAt: number;
  changed: number;
}

/** An entity that one client knows, and may keep when it is out of view. */
export class Retainee {
  /** Whether it is out of view after the current frame, and whether it was before. */
  isOut = false;
  wasOut = false;
  /** Whether the client has it from an earlier frame. */
  isKnown = false;
  /** For `remember`: where the client last saw it, and whether it was in view there whatever the distance. */
  readonly place = Object.assign(new Location(), { x: Number.NaN });
  wasHeld = false;
  /** For `everywhere`, while out of view: what the client has in each lane. */
  lanes: LaneCopy | undefined = undefined;
  /** The patch since which the budget has put off its update. */
  waitsSince = Infinity;
  /** Whether it leaves while out of view, and its instance comes into view under another key. */
  returnsElsewhere = false;
  /** Its place on the shelf, or -1. */
  shelvedAt = -1;

  constructor(
    readonly entity: Entity,
    /** Undefined for `remember`. */
    readonly lens: Lens | undefined,
  ) {}
}

/** The columns of `Shelf.columns`. */
export enum Shelved {
  Slot,
  /** For `everywhere`: the version of the lanes that were last compared, and the patches between its turns. Else 0. */
  Version,
  Every,
  /** For `remember`: where it was last seen. */
  X,
  Y,
  Size,
  Stride,
}

/** What it takes to tell, without visiting an object, that a frame has nothing to do about an entity out of view. */
class Shelf {
  readonly retainees: Retainee[] = [];
  columns: Float64Array = new Float64Array(0);

  /** Adds it, or updates it. */
  put(retainee: Retainee, version: number, every: number): void {
    const { entity, place } = retainee;
    if (retainee.shelvedAt < 0) retainee.shelvedAt = this.retainees.push(retainee) - 1;
    const at = retainee.shelvedAt * Shelved.Stride;
    this.columns = grown(this.columns, at + Shelved.Stride);
    const { columns } = this;
    columns[at] = entity.slot;
    columns[at + Shelved.Version] = version;
    columns[at + Shelved.Every] = every;
    columns[at + Shelved.X] = place.x;
    columns[at + Shelved.Y] = place.y;
    columns[at + Shelved.Size] = place.size;
  }

  take(retainee: Retainee): void {
    const { retainees } = this;
    const index = retainee.shelvedAt;
    if (index < 0) return;
    const last = retainees.pop() as Retainee;
    const from = retainees.length * Shelved.Stride;
    this.columns.copyWithin(index * Shelved.Stride, from, from + Shelved.Stride);
    if (last !== retainee) retainees[index] = last;
    last.shelvedAt = index;
    retainee.shelvedAt = -1;
  }
}

/** One client's entities of the `everywhere` and `remember` collections. They stay in its known list. */
export class Retained {
  readonly bySlot = new Map<number, Retainee>();
  /** Each is in one of these two. */
  readonly inView = new Set<Retainee>();
  readonly shelf = new Shelf();
  /** The ones that the current frame deals with, and the rows of the others. */
  awake: Retainee[] = [];
  readonly idleRows = new IntList();
  /** The remembered ones, oldest first. */
  readonly remembered = new Set<Retainee>();
  /** By slot: those that the last frame removed while they were out of view, and whether it was only for the limit. */
  readonly dropped = new Map<number, boolean>();

  isOutOfView(slot: number): boolean {
    return this.bySlot.get(slot)?.isOut ?? this.dropped.has(slot);
  }

  /** Undefined unless the client has only the listed fields after the current frame. */
  lensOf(entity: Entity | undefined): Lens | undefined {
    const retainee = entity && this.bySlot.get(entity.slot);
    return retainee?.isOut ? retainee.lens : undefined;
  }

  /** The same for before the current frame, which may remove the entity or give its branch to another. */
  formerLensOf(branch: Branch): Lens | undefined {
    const retainee = branch.entity && this.bySlot.get(branch.entity.slot);
    if (retainee?.wasOut) return retainee.lens;
    return this.awake.find(
      ({ entity, wasOut, returnsElsewhere }) => entity.branch === branch && (wasOut || returnsElsewhere),
    )?.lens;
  }
}
