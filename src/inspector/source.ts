/** With outlines.ts, the inspector's one way into the core. It describes the last patch, and hands out no field's value. */

import { Coding, Storage } from "../protocol/scalar.js";
import { Pair, tierIn } from "../server/baselines/known-list.js";
import { fromBytes, pathReader, toBytes } from "../server/colyseus/schema/instances.js";
import { Place } from "../server/model/entity-table.js";
import type { World } from "../server/model/world.js";
import type { ClientConnection } from "../server/room/clients/client-connection.js";
import type { Patcher } from "../server/room/patcher.js";
import type { PhaseTimes } from "../server/room/phase-clock.js";
import type { SeamZone } from "../server/room/seam.js";
import { tierAt } from "../server/schedule/tiers.js";
import type { Viewpoint } from "../server/viewers/focus.js";
import type { Meter } from "../server/wire/meter.js";
import { outlinesOf } from "./outlines.js";
import { hasPrivateFields, isPrivatePath } from "./private-fields.js";
import type { EntityAnswer, Outline, Question } from "./protocol.js";

export type { Patcher };

export type SourceClient = Pick<ClientConnection, "client" | "stats" | "viewer" | "view">;

/** A place that a client looks from. */
export interface Eye {
  layer: unknown;
  outlines: Outline[];
}

const FRACTIONAL = [Storage.Float32, Storage.Float64, Storage.Number];

export class Source {
  readonly collections: string[];
  readonly hasPrivateLayers: boolean;
  private readonly world: World;
  /** By layout. */
  private readonly privatePlaces: boolean[];

  constructor(
    private readonly patcher: Patcher,
    readonly zone: () => SeamZone | undefined,
  ) {
    const { world } = patcher.pipeline;
    const classes = world.classes.list;
    this.world = world;
    this.collections = world.collections.map(({ path }) => path);
    this.privatePlaces = world.layouts.list.map(({ shape, settings }) =>
      settings.position.some((path) => isPrivatePath(classes, shape.classId, path)),
    );
    this.hasPrivateLayers = world.layouts.list.some(({ shape: { classId }, settings: { layer, layerPath } }) =>
      layerPath ? isPrivatePath(classes, classId, layerPath) : !!layer && hasPrivateFields(classes, classId),
    );
  }

  get stateNumber(): number {
    return this.patcher.pipeline.stateNumber;
  }

  get patches(): number {
    return this.world.tick;
  }

  get times(): PhaseTimes {
    return this.patcher.clock.times;
  }

  get totalBytes(): number {
    return this.patcher.pipeline.totals.bytes;
  }

  get offersCompactWire(): boolean {
    return this.patcher.pipeline.settings.wire !== "schema";
  }

  get meter(): Meter | undefined {
    return this.patcher.pipeline.meter;
  }

  set meter(meter: Meter | undefined) {
    this.patcher.pipeline.meter = meter;
  }

  get entityCount(): number {
    return this.world.table.count;
  }

  get slotCount(): number {
    return this.world.table.entities.length;
  }

  isAlive(slot: number): boolean {
    // Only an entity without a place can be a deleted one, which spares the others a cache miss.
    return !Number.isNaN(this.coordinate(slot, 0)) || !!this.world.table.entities[slot]?.isAlive;
  }

  /** The first is NaN for an entity without a position. */
  coordinate(slot: number, axis: number): number {
    return this.world.table.places[slot * Place.Stride + axis];
  }

  sizeOf(slot: number): number {
    return this.world.table.places[slot * Place.Stride + Place.Size];
  }

  hasPrivatePlace(slot: number): boolean {
    return this.privatePlaces[this.world.table.layouts[slot].id];
  }

  layerOf(slot: number): unknown {
    return this.world.table.layers[slot];
  }

  collectionOf(slot: number): number {
    return this.world.table.layouts[slot].collection;
  }

  classNameOf(slot: number): string {
    return this.world.classes.list[this.world.table.layouts[slot].shape.classId].name;
  }

  instanceOf(slot: number): object {
    return this.world.table.entity(slot).instance;
  }

  /** The zone that owns it, if it is a ghost. */
  ghostOf(slot: number): number | undefined {
    return this.zone()?.ghostOf(this.instanceOf(slot));
  }

  keyOf(slot: number): string | undefined {
    const { key } = this.world.table.entity(slot);
    return key === undefined ? undefined : fromBytes(key);
  }

  /** Unlike a slot, it never passes to another entity. */
  idOf(slot: number): number {
    return this.world.table.serials[slot];
  }

  rulesOf(slot: number): EntityAnswer["rules"] {
    const { limit, ignores, everywhere } = this.world.table.layouts[slot].settings;
    const whenHidden = !!everywhere?.whenHidden;
    return { limit: limit < Infinity ? limit : undefined, ignores, everywhere: everywhere?.fields, whenHidden };
  }

  /** The slots of the living entities with this id or map key. Spaces around a key count only if one has them. */
  find(idOrKey: number | string): number[] {
    const { entities, serials } = this.world.table;
    if (typeof idOrKey === "number") return [serials.indexOf(idOrKey)].filter((slot) => entities[slot]?.isAlive);
    const key = toBytes(idOrKey);
    const slots: number[] = [];
    for (const entity of entities) if (entity?.key === key && entity.isAlive) slots.push(entity.slot);
    return slots.length === 0 && idOrKey !== idOrKey.trim() ? this.find(idOrKey.trim()) : slots;
  }

  clients(): readonly SourceClient[] {
    return this.patcher.connections.list;
  }

  /** From the slot of each entity that the client knows to its tier. */
  knownTiers({ view }: SourceClient): Map<number, number> {
    const { settings, rules } = this.patcher.pipeline;
    const { known } = view;
    const tiers = new Map<number, number>();
    for (let index = 0; index < known.length; index++) {
      const slot = known.slot(index);

      const current = tierIn(known.get(index, Pair.State));
      const own = this.world.table.layouts[slot].settings.tiers;
      tiers.set(slot, tierAt(own ?? settings.tiers, rules.distance(view, slot), current));
    }
    return tiers;
  }

  /** Its own first, then those of its groups. */
  eyesOf({ view }: SourceClient, { hidden = [], usesDepth = false }: Question): Eye[] {
    const viewpoints = view.foci.flatMap((focus) => focus.viewpoints);
    return viewpoints
      .filter(({ slot }) => slot < 0 || !(this.hasPrivatePlace(slot) || this.hasPrivateSight(slot)))
      .map((viewpoint) => {
        const sketch = { hidden, usesDepth, seesAll: view.source.seeAll, heading: this.publicHeadingOf(viewpoint) };
        return { layer: viewpoint.layer, outlines: outlinesOf(this.patcher.pipeline, viewpoint, sketch) };
      });
  }

  /** The field that the meter gives this label, if a `precision` would round it. */
  unroundedField(label: string): { collection: string; className: string; field: string } | undefined {
    const { table, layouts } = this.world;
    const layout = layouts.list.find(({ lanes }) => lanes.some((lane) => lane.label === label));
    const lane = layout?.lanes.find((each) => each.label === label);
    if (!layout || lane?.scalar.coding !== Coding.Plain || !FRACTIONAL.includes(lane.scalar.storage)) return undefined;
    const read = pathReader(lane.path);
    // Games also keep whole numbers in such fields.
    const slot = table.layouts.findIndex(
      (own, at) => own === layout && this.isAlive(at) && Math.abs((read(this.instanceOf(at)) as number) % 1) > 0,
    );
    if (slot < 0) return undefined;
    return { collection: layout.settings.path, className: this.classNameOf(slot), field: lane.path };
  }

  private hasPrivateSight(slot: number): boolean {
    const { shape, settings } = this.world.table.layouts[slot];
    return !!settings.sightPath && isPrivatePath(this.world.classes.list, shape.classId, settings.sightPath);
  }

  private publicHeadingOf({ slot, target }: Viewpoint): number | undefined {
    const { cone, headingPath } = this.patcher.pipeline.settings;
    if (!cone || slot < 0) return undefined;
    const { classId } = this.world.table.layouts[slot].shape;
    if (isPrivatePath(this.world.classes.list, classId, headingPath as string)) return undefined;
    const heading = cone.heading(target) as number;
    return Number.isFinite(heading) ? heading : undefined;
  }
}
