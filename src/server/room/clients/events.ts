import { type InterestClient, messageFrame } from "../../colyseus/room/room.js";
import { treeOf } from "../../colyseus/schema/instances.js";
import { Location } from "../../model/location.js";
import type { Entity } from "../../model/nodes.js";
import { failure, show } from "../../model/report.js";
import type { World } from "../../model/world.js";
import type { ClientView } from "../../sight/client-view.js";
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
  /** Those who were in earshot when the entity that they followed was deleted. */
  victims: ClientConnection[];
}

interface Event {
  bytes: Uint8Array;
  subjects: Subject[];
  sound: Sound | undefined;
  /** Session ids, which outlast a reconnection. */
  except: ReadonlySet<string> | undefined;
  /** The entities whose delayed updates it brings. */
  about: Entity[];
}

/** Events that wait for the next patch. */
export class Events {
  private queue: Event[] = [];
  /** Those of the patch that is being written. */
  private current: Event[] = [];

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
          victims: [],
        }
      : undefined;
    // The patch takes the place, but only this call can throw to the game.
    if (sound && world && !mayBeEntity(world, origin)) pointOf(world, sound);
    this.queue.push({
      bytes: messageFrame(type, payload),
      subjects: isSound ? [] : (between ?? [source]).map((instance) => new Subject(instance, world)),
      sound,
      except: except === undefined ? undefined : sessionIdsOf(except, type),
      about: [],
    });
  }

  /** Call after the capture, and before the clients' views move on. */
  begin(world: World, connections: readonly ClientConnection[]): void {
    if (this.current.length === 0 && this.queue.length === 0) return;
    this.current = this.queue;
    this.queue = [];
    let bereaved: ClientConnection[] | undefined;
    for (const { subjects, sound, about } of this.current) {
      for (const subject of subjects) {
        subject.resolve(world);
        about.push(...subject.entities);
      }
      if (!sound) continue;
      about.push(...world.entitiesOf(sound.at));
      bereaved ??= connections.filter(({ view }) =>
        view.foci.some(({ followed }) => followed.some((entity) => !entity.isAlive)),
      );
      sound.place = placeOf(world, sound);
      sound.victims = bereaved.filter(({ view }) => isInEarshot(view, sound));
    }
  }

  /** Queues what the client at hand hears. `formerly` are the entities that it followed before this patch. */
  distribute(pipeline: Pipeline, connection: ClientConnection, formerly: readonly Entity[]): void {
    for (const event of this.current) {
      if (!isHeard(pipeline, connection, event, formerly, true)) continue;
      connection.events.push(event.bytes);
      connection.eventBytes += event.bytes.length;
      if (!connection.isHeldBack) continue;
      connection.eventSubjects ??= new Set();
      for (const entity of event.about) connection.eventSubjects.add(entity);
    }
  }

  /** The entities that the client at hand may hear of in this frame. A handler must see their current values. */
  subjectsFor(pipeline: Pipeline, connection: ClientConnection, formerly: readonly Entity[]): Entity[] {
    const subjects = [...(connection.eventSubjects ?? [])].filter(({ isAlive }) => isAlive);
    connection.eventSubjects = undefined;
    if (!connection.mayLag) return [];
    for (const event of this.current) {
      if (event.about.length > 0 && isHeard(pipeline, connection, event, formerly, false))
        subjects.push(...event.about);
    }
    return subjects;
  }
}

function sessionIdsOf(except: unknown, type: string | number): Set<string> {
  const clients = (Array.isArray(except) ? except : [except]) as InterestClient[];
  if (clients.every((client) => typeof client?.sessionId === "string")) {
    return new Set(Array.from(clients, ({ sessionId }) => sessionId));
  }
  throw failure(`emit("${type}") got except: ${show(except)}. Pass a client, or an array of clients.`);
}

function isHeard(
  pipeline: Pipeline,
  connection: ClientConnection,
  { subjects, sound, except }: Event,
  formerly: readonly Entity[],
  isPlanned: boolean,
): boolean {
  const { view } = connection;
  if (except?.has(view.viewer.sessionId)) return false;
  return sound
    ? isInEarshot(view, sound) || sound.victims.includes(connection)
    : isWitnessed(pipeline, view, subjects, formerly, isPlanned);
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

function isInEarshot({ viewer, foci }: ClientView, { place, radius, everyLayer }: Sound): boolean {
  if (!place) return false;
  const { x, y, z = 0 } = place;
  const layer = everyLayer ? undefined : place.layer;
  for (const { viewpoints } of foci) {
    for (const viewpoint of viewpoints) {
      if (viewpoint.seesLayer(layer) && viewpoint.distanceSquared(x, y, z) <= radius * radius) return true;
    }
  }
  return viewer.seeAll;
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
