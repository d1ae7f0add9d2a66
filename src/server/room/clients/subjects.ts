import { Presence } from "../../baselines/known-list.js";
import type { Ending } from "../../model/ending.js";
import { Row } from "../../model/entity-table.js";
import { Location } from "../../model/location.js";
import { collectionOf, type Entity, type Node } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import type { ClientView } from "../../sight/client-view.js";
import { Extent } from "../../sight/rules/rules.js";
import { Verdict } from "../../sight/rules/verdicts.js";
import type { Pipeline } from "../pipeline.js";

/** Where an entity that no patch has shown yet was when its event happened. */
interface Newborn {
  container: Node;
  location: Location;
}

function newbornOf(world: World, instance: object, entities: readonly Entity[]): Newborn | undefined {
  const { table, placement, collections } = world;
  if (entities.some(({ slot }) => table.rows[slot * Row.Stride + Row.AddedIn] < world.tick)) return undefined;
  const container = entities[0]?.container ?? world.recentContainerOf(instance);
  const location = new Location();
  const hasPlace = container && placement.measure(instance, collections[collectionOf(container)], location);
  return hasPlace ? { container, location } : undefined;
}

/** One of the entities that an event is about. */
export class Subject {
  /** Once `resolve` has run: its living entities, and its deleted ones. The blow that kills is still heard of. */
  entities: Entity[] = [];
  /** Those of the deleted ones. */
  endings: Ending[] = [];
  newborn: Newborn | undefined;

  constructor(
    readonly instance: object,
    private readonly world: World | undefined,
  ) {
    if (!world) return;
    this.entities = world.entitiesOf(instance);
    // A join reads a deletion before the patch does.
    if (this.entities.length === 0 && world.wasEntity(instance)) this.entities = world.table.deletedAs(instance);
    this.newborn = newbornOf(world, instance, this.entities);
    for (const entity of this.entities) world.endingOf(entity);
  }

  /** Call after the capture. */
  resolve(world: World): void {
    const living = world.entitiesOf(this.instance);
    const deleted = this.entities.filter((entity) => !entity.isAlive && world.table.entities[entity.slot] === entity);
    this.entities = [...living, ...deleted];
    this.endings = deleted.map((entity) => world.endingOf(entity));
    if (living.length > 0 || world !== this.world) this.newborn = undefined;
  }

  /** For the client at hand. Until its frame is planned, `isPlanned` is false and whatever may enter counts. */
  isWitnessed(pipeline: Pipeline, view: ClientView, isPlanned: boolean): boolean {
    const { sighting, plan } = pipeline;
    for (const { slot, isAlive } of this.entities) {
      const row = sighting.rowOf(slot);
      if (row < 0 || sighting.verdicts[row] === Verdict.Far || sighting.verdicts[row] === Verdict.Remembered) continue;
      if (!isAlive) {
        if (view.known.isInView(row) && !sighting.evicted.has(row)) return true;
      } else if (
        isPlanned ? plan.presenceAt(row) <= Presence.Lingering : sighting.verdicts[row] <= Verdict.Accompanying
      )
        return true;
    }
    return !!this.newborn && this.wouldHaveSeen(pipeline, view, this.newborn);
  }

  /** `formerly` are the entities that the client followed before this patch. */
  isFollowed(view: ClientView, formerly: readonly Entity[]): boolean {
    const { focus, groups } = view;
    if (this.newborn && view.watchlists.some(({ targets }) => targets?.includes(this.instance))) return true;
    return this.entities.some(
      (entity) =>
        (entity.isAlive ? focus.followed : formerly).includes(entity) ||
        groups.some((group) => (entity.isAlive ? group.focus.followed : group.formerly).includes(entity)),
    );
  }

  /** An entity that came and went between two patches was known to nobody, so ask who would have seen it. */
  private wouldHaveSeen({ rules, world }: Pipeline, view: ClientView, { container, location }: Newborn): boolean {
    const { instance } = this;
    if (!rules.isGranted(view, container, instance)) return false;
    return (
      view.source.seeAll ||
      view.watchlists.some(({ pins, targets }) => pins.has(instance) || targets?.includes(instance)) ||
      rules.judgeAt(view, instance, location, world.collections[collectionOf(container)], Extent.Current) ===
        Verdict.InRange
    );
  }
}
