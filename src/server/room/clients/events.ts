import { Presence } from "../../baselines/known-list.js";
import { type InterestClient, messageFrame } from "../../colyseus/room/room.js";
import { treeOf } from "../../colyseus/schema/instances.js";
import type { Hearing } from "../../model/ending.js";
import { Location } from "../../model/location.js";
import type { Entity } from "../../model/nodes.js";
import { failure, show } from "../../model/report.js";
import type { World } from "../../model/world.js";
import { Earshots } from "../../query/earshots.js";
import type { ClientView } from "../../sight/client-view.js";
import { Reach } from "../../viewers/reach.js";
import { isPoint, layerOf, type Point } from "../../viewers/watchlist.js";
import type { Pipeline } from "../pipeline.js";
import type { ClientConnection } from "./client-connection.js";
import { Subject } from "./subjects.js";

/** Who hears an event. */
export type EventScope = (
  | { between: readonly [object, object] }
  | { at: object | Point; radius?: number; everyLayer?: boolean }
) & {
  /** Clients to leave out. */
  except?: InterestClient | readonly InterestClient[];
};

interface Sound {
  at: object;
  radius: number;
  everyLayer: boolean;
  /** Set if `at` was an entity already, in case it is deleted before the patch. */
  entity: Entity | undefined;
  place: Point | undefined;
}

interface Event extends Hearing {
  /** Among those of its patch. */
  index: number;
  subjects: Subject[];
  sound: Sound | undefined;
  /** Session ids, which outlast a reconnection. */
  except: ReadonlySet<string> | undefined;
}

const NO_EVENTS: readonly Event[] = [];

/** Events that wait for the next patch. */
export class Events {
  private queue: Event[] = [];
  /** Those of the patch that is being written. */
  private current: Event[] = [];
  /** Their indexes: by the slots of their subjects, and by the instances and places of those that no patch has shown. */
  private readonly bySlot: (number[] | undefined)[] = [];
  private readonly slots: number[] = [];
  /** Those that have snapped and belong to `everywhere`, so that a client may have them on its shelf. */
  private readonly farSlots: number[] = [];
  private readonly byNewborn = new Map<object, number[]>();
  private newborns = new Earshots(1);
  private sounds = new Earshots(1);
  /** The sounds that a client was in earshot of when the entity that it followed was deleted. */
  private readonly lastHeard = new Map<ClientConnection, Event[]>();
  /** What the client at hand may hear. */
  private candidates: readonly Event[] = NO_EVENTS;
  private readonly found = new Set<number>();
  /** The patch in which an entity was last put back. */
  private readonly returnedIn = new WeakMap<Entity, number>();

  get hasCurrent(): boolean {
    return this.current.length > 0;
  }

  add(world: World | undefined, type: string | number, payload: unknown, scope: EventScope): void {
    if (typeof type !== "string" && typeof type !== "number") {
      throw failure(`emit() got the type ${show(type)}. Pass a string or a number.`);
    }
    const { between, at, radius, everyLayer, except, ...others } = (scope ?? {}) as {
      between?: object[];
      at?: object;
      radius?: number;
      everyLayer?: unknown;
      except?: unknown;
    };
    const isPair = Array.isArray(between) && between.length === 2 && between.every(treeOf);
    const isSound = typeof radius === "number" && radius >= 0 && (treeOf(at) || isPoint(at));
    const isValid = between ? isPair && !at && radius === undefined : radius === undefined ? treeOf(at) : isSound;
    if (!isValid || (everyLayer && !(isSound && everyLayer === true)) || Object.keys(others).length > 0) {
      throw failure(
        `emit("${type}") got the scope ${show(scope)}. ` +
          "Pass { between: [entity, entity] }, { at: entity } or { at: entityOrPoint, radius }. The last may have everyLayer: true.",
      );
    }
    const source = at as object;
    const origin = isSound && !treeOf(source) ? copyOf(source as Point) : source;
    const sound: Sound | undefined = isSound
      ? {
          at: origin,
          radius,
          everyLayer: !!everyLayer,
          entity: world?.entitiesOf(source)[0],
          place: undefined,
        }
      : undefined;
    // The patch takes the place, but only this call can throw to the game.
    if (sound && world && !mayBeEntity(world, origin)) pointOf(world, sound);
    this.queue.push({
      index: 0,
      bytes: messageFrame(type, payload),
      subjects: (between ?? (treeOf(source) ? [source] : [])).map((instance) => new Subject(instance, world)),
      sound,
      except: except === undefined ? undefined : sessionIdsOf(except, type),
      about: [],
      endings: [],
    });
  }

  /** Travels as an event does: to those who have the entity, with its update, whatever its tier. */
  addSnap(world: World | undefined, instance: object, isDoubtful = false): void {
    if (!treeOf(instance)) throw failure(`snap() got ${show(instance)}. Pass an entity of a filtered collection.`);
    const subjects = [new Subject(instance, undefined)];
    const event = {
      index: 0,
      bytes: undefined,
      isDoubtful,
      subjects,
      sound: undefined,
      except: undefined,
      about: [],
      endings: [],
    };
    if (world) this.queue.push(event);
  }

  /** Call after the capture, and before the clients' views move on. */
  begin(world: World, connections: readonly ClientConnection[]): void {
    for (const entity of world.returned) {
      // A game that refills a collection in each patch is no pool.
      if (entity.isAlive && this.returnedIn.get(entity) !== world.tick - 1) this.addSnap(world, entity.instance, true);
      this.returnedIn.set(entity, world.tick);
    }
    if (this.current.length === 0 && this.queue.length === 0) return;
    this.current = this.queue;
    this.queue = [];
    for (const slot of this.slots.splice(0)) this.bySlot[slot] = undefined;
    this.farSlots.length = 0;
    this.byNewborn.clear();
    this.lastHeard.clear();
    this.sounds = new Earshots(2 ** -10);
    this.newborns = new Earshots(connections[0]?.viewer.radius || 1);
    this.current.forEach((event, index) => {
      this.file(world, event, index);
    });
    for (const connection of this.sounds.isEmpty ? [] : connections) {
      const { view } = connection;
      if (view.foci.every(({ followed }) => followed.every(({ isAlive }) => isAlive))) continue;
      this.findSounds(view);
      const heard = this.takeFound().filter(({ sound }) => sound && isInEarshot(view, sound));
      this.lastHeard.set(connection, heard);
    }
  }

  /** Finds what the client at hand may hear, without looking at any other event. Call it once it has its sighting. */
  approach({ sighting, world, settings }: Pipeline, connection: ClientConnection): void {
    const { bySlot, found, current } = this;
    const { view } = connection;
    const { capture, released } = world.journals;
    connection.wasCurrent = view.known.currentAt === world.tick && capture === released + 1;
    const note = (indexes: readonly number[] | undefined): void => {
      for (let i = 0; indexes && i < indexes.length; i++) found.add(indexes[i]);
    };
    for (let row = 0; this.slots.length > 0 && row < sighting.count; row++) note(bySlot[sighting.slotAt(row)]);
    for (const slot of this.farSlots) if (sighting.rowOf(slot) < 0) note(bySlot[slot]);
    if (!this.sounds.isEmpty) this.findSounds(view);
    if (view.source.seeAll) note(current.map((_, index) => index));
    if (this.byNewborn.size > 0) {
      const reach = new Reach(settings);
      for (const { pins, targets } of view.watchlists)
        for (const instance of [...pins.keys(), ...(targets ?? [])]) note(this.byNewborn.get(instance));
      for (const viewpoint of view.foci.flatMap(({ viewpoints }) => viewpoints)) {
        const extents = world.collections.map(({ radius }) => {
          const { learn } = reach.set(viewpoint, radius);
          return learn.isBox ? Math.max(learn.halfWidth, learn.halfHeight) : learn.radius;
        });
        this.newborns.search(viewpoint, Math.max(...extents), found);
      }
    }
    for (const { index } of this.lastHeard.get(connection) ?? NO_EVENTS) found.add(index);
    this.candidates = this.takeFound();
  }

  /** The entities that the client at hand may hear of in this frame. A handler must see their current values. */
  subjectsFor(pipeline: Pipeline, connection: ClientConnection, formerly: readonly Entity[]): Entity[] {
    const heard = connection.mayLag
      ? this.candidates.filter((event) => this.isHeard(pipeline, connection, event, formerly, false))
      : [];
    return [...(connection.waiting ?? []), ...heard].flatMap(({ about }) => about.filter(({ isAlive }) => isAlive));
  }

  /**
   * Queues what the client at hand hears, and tells its frame of snaps and endings. `formerly` are the entities that it
   * followed before this patch.
   */
  distribute(pipeline: Pipeline, connection: ClientConnection, formerly: readonly Entity[], hasFrame: boolean): void {
    const { waiting = [] } = connection;
    const heard = this.candidates.filter((event) => this.isHeard(pipeline, connection, event, formerly, true));
    connection.waiting = hasFrame ? undefined : waiting;
    connection.epilogueAt = connection.events.length;
    for (const event of heard) {
      if (event.bytes) connection.events.push(event.bytes);
      connection.eventBytes += event.bytes?.length ?? 0;
      if (event.endings.length > 0) connection.epilogueAt = connection.events.length;
      if (event.about.length > 0) waiting.push(event);
    }
    if (!hasFrame || connection.needsFullState || waiting.length === 0) return;
    connection.endings = waiting.flatMap(({ endings }) => endings);
    connection.snaps = waiting.flatMap(({ bytes, about, isDoubtful }) =>
      bytes
        ? []
        : about.filter((entity) => showsMoves(pipeline, entity)).map(({ slot }) => (isDoubtful ? ~slot : slot)),
    );
  }

  private file(world: World, event: Event, index: number): void {
    const { subjects, sound, about, endings } = event;
    event.index = index;
    for (const subject of subjects) {
      subject.resolve(world);
      about.push(...subject.entities);
      endings.push(...subject.endings);
      if (sound || !subject.newborn) continue;
      const { x, y, layer, size } = subject.newborn.location;
      this.newborns.add(index, x, y, layer, size);
      if (!this.byNewborn.get(subject.instance)?.push(index)) this.byNewborn.set(subject.instance, [index]);
    }
    if (sound) {
      const place = placeOf(world, sound);
      sound.place = place;
      if (place) this.sounds.add(index, place.x, place.y, sound.everyLayer ? undefined : place.layer, sound.radius);
      return;
    }
    for (const { slot, layout } of about) {
      if (!event.bytes && layout.settings.everywhere) this.farSlots.push(slot);
      while (this.bySlot.length <= slot) this.bySlot.push(undefined);
      if (!this.bySlot[slot]?.push(index)) this.bySlot[slot] = [index];
      this.slots.push(slot);
    }
  }

  private findSounds({ foci }: ClientView): void {
    for (const { viewpoints } of foci) for (const viewpoint of viewpoints) this.sounds.search(viewpoint, 0, this.found);
  }

  /** In the order in which the game sent them. */
  private takeFound(): readonly Event[] {
    if (this.found.size === 0) return NO_EVENTS;
    const indexes = [...this.found].sort((a, b) => a - b);
    this.found.clear();
    return indexes.map((index) => this.current[index]);
  }

  private isHeard(
    pipeline: Pipeline,
    connection: ClientConnection,
    event: Event,
    formerly: readonly Entity[],
    isPlanned: boolean,
  ): boolean {
    const { view } = connection;
    const { bytes, subjects, sound, except } = event;
    if (except?.has(view.viewer.sessionId)) return false;
    if (sound) return isInEarshot(view, sound) || !!this.lastHeard.get(connection)?.includes(event);
    return !bytes || isWitnessed(pipeline, view, subjects, formerly, isPlanned);
  }
}

/** Whether the client at hand has the entity already, and gets its position. */
function showsMoves({ sighting, plan }: Pipeline, entity: Entity): boolean {
  if (!entity.isAlive || !plan.knows(entity.slot)) return false;
  const row = sighting.rowOf(entity.slot);
  const lens = plan.lensOf(entity);
  return (
    row < sighting.knownCount &&
    (lens ? (lens.lanes & entity.layout.axisLanes) !== 0 : plan.presenceAt(row) <= Presence.Lingering)
  );
}

function sessionIdsOf(except: unknown, type: string | number): Set<string> {
  const clients = (Array.isArray(except) ? except : [except]) as InterestClient[];
  if (clients.every((client) => typeof client?.sessionId === "string")) {
    return new Set(Array.from(clients, ({ sessionId }) => sessionId));
  }
  throw failure(`emit("${type}") got except: ${show(except)}. Pass a client, or an array of clients.`);
}

/** A client hears of what happens to an entity that it follows, whoever else took part. */
function isWitnessed(
  pipeline: Pipeline,
  view: ClientView,
  subjects: readonly Subject[],
  formerly: readonly Entity[],
  isPlanned: boolean,
): boolean {
  let witnessed = 0;
  for (const subject of subjects) {
    if (
      subject.isWitnessed(pipeline, view, isPlanned) &&
      (++witnessed === subjects.length || subject.isFollowed(view, formerly))
    )
      return true;
  }
  return false;
}

function isInEarshot({ source, foci }: ClientView, { place, radius, everyLayer }: Sound): boolean {
  if (!place) return false;
  const { x, y, z = 0 } = place;
  const layer = everyLayer ? undefined : place.layer;
  for (const { viewpoints } of foci) {
    for (const viewpoint of viewpoints) {
      if (viewpoint.seesLayer(layer) && viewpoint.distanceSquared(x, y, z) <= radius * radius) return true;
    }
  }
  return source.seeAll;
}

/** By its class, because no patch may have seen its collection yet. */
function mayBeEntity({ layouts, classes }: World, at: object): boolean {
  return !!treeOf(at) && layouts.list.some(({ shape }) => classes.isA(at, shape.classId));
}

function pointOf({ placement }: World, { at, everyLayer }: Sound): Point | undefined {
  const point = copyOf(at as Point);
  if (!isPoint(point)) return undefined;
  point.layer = layerOf(point, placement.hasLayers && !everyLayer, "emit");
  return point;
}

function placeOf(world: World, sound: Sound): Point | undefined {
  const entity = world.entitiesOf(sound.at)[0] ?? sound.entity;
  const settings = entity ? entity.layout.settings : world.collections[world.collectionFor(sound.at)];
  const location = new Location();
  if (settings) return world.placement.measure(sound.at, settings, location) ? location : undefined;
  try {
    const point = pointOf(world, sound);
    world.placement.checkDepth(point?.z);
    if (point) return point;
    world.reporter.once("an event reached nobody, because its `at` is neither an entity nor a point with x and y.");
  } catch (cause) {
    world.reporter.once("an event reached nobody, because its point could not be read.", cause);
  }
  return undefined;
}

function copyOf({ x, y, z, layer, everyLayer }: Point): Point {
  return { x, y, z, layer, everyLayer };
}
