import type { Lens } from "../capture/lens.js";
import type { Entity } from "../capture/nodes.js";
import { Location } from "../capture/placement.js";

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
  readonly lanes: (number | string)[] = [];
  /** The patch since which the budget has put off its update. */
  waitsSince = Infinity;

  constructor(
    readonly entity: Entity,
    /** Undefined for `remember`. */
    readonly lens: Lens | undefined,
  ) {}
}

/** One client's entities of the `everywhere` and `remember` collections. They stay in its known list. */
export class Retained {
  readonly bySlot = new Map<number, Retainee>();
  /** The remembered ones, oldest first. */
  readonly remembered = new Set<Retainee>();
  /** By slot: those that the last frame removed while they were out of view, and whether it was only for the limit. */
  readonly dropped = new Map<number, boolean>();

  /** `seenWhole` outlives the connection. It lists the `everywhere` entities that the viewer has had in view. */
  constructor(readonly seenWhole: WeakSet<Entity>) {}

  isOutOfView(slot: number): boolean {
    return this.bySlot.get(slot)?.isOut ?? this.dropped.has(slot);
  }

  /** Undefined unless the client has only the listed fields after the current frame. */
  lensOf(entity: Entity | undefined): Lens | undefined {
    const retainee = entity && this.bySlot.get(entity.slot);
    return retainee?.isOut ? retainee.lens : undefined;
  }

  /** The same for before the current frame. */
  formerLensOf(entity: Entity | undefined): Lens | undefined {
    const retainee = entity && this.bySlot.get(entity.slot);
    return retainee?.wasOut ? retainee.lens : undefined;
  }
}
