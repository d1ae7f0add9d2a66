import type { Entity } from "../capture/nodes.js";
import { Location } from "../capture/placement.js";
import type { World } from "../capture/world.js";
import { treeOf } from "../host/instances.js";
import { failure, show } from "../host/report.js";
import { messageFrame } from "../host/room.js";
import type { ClientView } from "../visibility/client-view.js";
import { isPoint, type Point } from "../visibility/watchlist.js";
import type { ClientConnection } from "./client-connection.js";
import type { Stage } from "./stage.js";
import { Subject } from "./subjects.js";

/** Who hears an event. */
export type EventScope = { between: readonly [object, object] } | { at: object | Point; radius?: number };

interface Sound {
  at: object;
  radius: number;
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
    const { between, at, radius, ...others } = (scope ?? {}) as { between?: object[]; at?: object; radius?: number };
    const isPair = Array.isArray(between) && between.length === 2 && between.every(treeOf);
    const isSound = typeof radius === "number" && radius >= 0 && (treeOf(at) || isPoint(at));
    const isValid = between ? isPair && !at && radius === undefined : radius === undefined ? treeOf(at) : isSound;
    if (!isValid || Object.keys(others).length > 0) {
      throw failure(
        `emit("${type}") got the scope ${show(scope)}. ` +
          "Pass { between: [entity, entity] }, { at: entity } or { at: entityOrPoint, radius }.",
      );
    }
    const source = at as object;
    const origin = isSound && !treeOf(source) ? copyOf(source as Point) : source;
    this.queue.push({
      bytes: messageFrame(type, payload),
      subjects: isSound ? [] : (between ?? [source]).map((instance) => new Subject(instance, world)),
      sound: isSound
        ? { at: origin, radius, entity: world?.entitiesOf(source)[0], place: undefined, victims: [] }
        : undefined,
    });
  }

  /** Call after the capture, and before the clients' views move on. */
  begin(world: World, connections: readonly ClientConnection[]): void {
    if (this.current.length === 0 && this.queue.length === 0) return;
    this.current = this.queue;
    this.queue = [];
    let bereaved: ClientConnection[] | undefined;
    for (const { subjects, sound } of this.current) {
      for (const subject of subjects) subject.resolve(world);
      if (!sound) continue;
      bereaved ??= connections.filter(({ view }) =>
        view.foci.some(({ followed }) => followed.some((entity) => !entity.isAlive)),
      );
      sound.place = placeOf(world, sound.at, world.entitiesOf(sound.at)[0] ?? sound.entity);
      sound.victims = bereaved.filter(({ view }) => isInEarshot(view, sound));
    }
  }

  /** Queues what the client at hand hears. `formerly` are the entities that it followed before this patch. */
  distribute(stage: Stage, connection: ClientConnection, formerly: readonly Entity[]): void {
    const { view } = connection;
    for (const { bytes, subjects, sound } of this.current) {
      const isHeard = sound
        ? isInEarshot(view, sound) || sound.victims.includes(connection)
        : isWitnessed(stage, view, subjects, formerly);
      if (!isHeard) continue;
      connection.events.push(bytes);
      connection.eventBytes += bytes.length;
    }
  }
}

/** A client hears of what happens to an entity that it follows, whoever else took part. */
function isWitnessed(
  stage: Stage,
  view: ClientView,
  subjects: readonly Subject[],
  formerly: readonly Entity[],
): boolean {
  let witnessed = 0;
  for (const subject of subjects) {
    if (subject.isWitnessed(stage, view) && (++witnessed === subjects.length || subject.isFollowed(view, formerly)))
      return true;
  }
  return false;
}

function isInEarshot({ viewer, foci }: ClientView, { place, radius }: Sound): boolean {
  if (!place) return false;
  const { x, y, z = 0, layer } = place;
  for (const { viewpoints } of foci) {
    for (const viewpoint of viewpoints) {
      if (viewpoint.seesLayer(layer) && viewpoint.distanceSquared(x, y, z) <= radius * radius) return true;
    }
  }
  return viewer.seeAll;
}

function placeOf(world: World, source: object, entity: Entity | undefined): Point | undefined {
  const settings = entity ? entity.layout.settings : world.collections[world.collectionFor(source)];
  const location = new Location();
  if (settings) return world.placement.measure(source, settings, location) ? location : undefined;
  if (isPoint(source)) {
    world.placement.checkDepth(source.z);
    return source;
  }
  world.reporter.once("an event reached nobody, because its `at` is neither an entity nor a point with x and y.");
  return undefined;
}

function copyOf({ x, y, z, layer }: Point): Point {
  return { x, y, z, layer };
}
