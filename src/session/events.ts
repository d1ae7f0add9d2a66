import type { Holdings } from "../encode/holdings.js";
import { treeOf } from "../host/instances.js";
import { failure, show } from "../host/report.js";
import { messageFrame } from "../host/room.js";
import type { Sight } from "../interest/sight.js";
import { isPoint, type Point } from "../interest/viewer.js";
import { findTwin, firstTwin, type Mirrored, wasEverMirrored } from "../world/node.js";
import type { Place } from "../world/placement.js";
import type { World } from "../world/world.js";
import type { Session } from "./session.js";

/** Who hears an event. */
export type EventScope = { between: readonly [object, object] } | { at: object | Point; radius?: number };

type SessionOf = (holdings: Holdings) => Session | undefined;

/** Where an entity that no patch has shown yet was when its event happened. */
interface Newborn {
  container: Mirrored;
  place: Place;
}

function newbornOf(world: World, instance: object, entities: readonly Mirrored[]): Newborn | undefined {
  if (entities.some(({ bornAt }) => bornAt < world.tick)) return undefined;
  const container =
    entities[0]?.container ??
    findTwin(world.tracker.recentHomeOf(treeOf(instance)), (node) => world.containers.has(node));
  const place = container?.route && world.placement.measure(instance, container.route.collection);
  return container && place && { container, place };
}

/** One of the entities that an event is about. */
class Subject {
  /** Those that knew or followed it when it was deleted: the blow that kills is still heard of. */
  readonly witnesses = new Set<Holdings>();
  readonly followers = new Set<Session>();
  private readonly earlier: Mirrored[];
  private readonly newborn: Newborn | undefined;

  constructor(
    readonly instance: object,
    private readonly world: World | undefined,
  ) {
    const living = this.entities();
    // A join reads a deletion before the patch does.
    this.earlier =
      living.length > 0 || !world || !wasEverMirrored(treeOf(instance)) ? living : world.entities.deletedAs(instance);
    this.newborn = world && newbornOf(world, instance, this.earlier);
  }

  /** An entity that came and went between two patches was known to nobody, so ask who would have seen it. */
  noteMissed(sessions: readonly Session[], sight: Sight): void {
    if (!this.newborn || this.newborn.container.world !== sight.world || this.entities().length > 0) return;
    const { container, place } = this.newborn;
    for (const session of sessions) {
      if (!sight.wouldSee(session, this.instance, container, place)) continue;
      this.witnesses.add(session.holdings);
      if (session.viewer.targets?.includes(this.instance)) this.followers.add(session);
    }
  }

  noteDeletion(sessionOf: SessionOf): void {
    for (const entity of this.earlier) if (!entity.alive) this.note(entity, sessionOf);
  }

  noteCurrent(sessionOf: SessionOf): void {
    for (const entity of this.entities()) this.note(entity, sessionOf);
  }

  private note(entity: Mirrored, sessionOf: SessionOf): void {
    for (const { replica } of entity.copies) {
      const session = sessionOf(replica as Holdings);
      this.witnesses.add(replica as Holdings);
      if (session?.focus.followed.includes(entity)) this.followers.add(session);
    }
  }

  private entities(): Mirrored[] {
    const entities: Mirrored[] = [];
    for (let node = firstTwin(treeOf(this.instance)); node; node = node.twin) {
      if (node.container && node.world === this.world) entities.push(node);
    }
    return entities;
  }
}

interface Sound {
  at: object;
  radius: number;
  /** Set if `at` was an entity already, in case it is deleted before the patch. */
  entity: Mirrored | undefined;
  place?: Point;
  /** Those who were in earshot when the entity that they followed was deleted. */
  victims?: Session[];
}

interface Event {
  bytes: Uint8Array;
  subjects: Subject[];
  sound: Sound | undefined;
}

/** Events that wait for the end of the next patch. */
export class Events {
  private readonly queue: Event[] = [];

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
    this.queue.push({
      bytes: messageFrame(type, payload),
      subjects: isSound ? [] : (between ?? [source]).map((instance) => new Subject(instance, world)),
      sound: isSound
        ? { at: treeOf(source) ? source : copyOf(source as Point), radius, entity: world?.entityOf(source) }
        : undefined,
    });
  }

  /** Call after the collect and before the frames, which make clients forget deleted entities. */
  noteDeletions(world: World, sessions: readonly Session[], sessionOf: SessionOf): void {
    let bereaved: Session[] | undefined;
    for (const { subjects, sound } of this.queue) {
      for (const subject of subjects) subject.noteDeletion(sessionOf);
      if (!sound) continue;
      bereaved ??= sessions.filter(({ focus }) => focus.followed.some((entity) => !entity.alive));
      sound.place = placeOf(world, sound.at, world.entityOf(sound.at) ?? sound.entity);
      sound.victims = bereaved.filter(withinEarshot(sound.place, sound.radius));
    }
  }

  /** Hands each event to the sessions that hear it. */
  distribute(sessions: readonly Session[], sessionOf: SessionOf, sight: Sight): void {
    for (const { bytes, subjects, sound } of this.queue) {
      for (const subject of subjects) subject.noteMissed(sessions, sight);
      const hearers = sound
        ? new Set([...sessions.filter(withinEarshot(sound.place, sound.radius)), ...(sound.victims ?? [])])
        : witnessesOf(subjects, sessionOf);
      for (const session of hearers) {
        session.events.push(bytes);
        session.eventBytes += bytes.length;
      }
    }
    this.queue.length = 0;
  }
}

function witnessesOf(subjects: Subject[], sessionOf: SessionOf): Set<Session> {
  const hearers = new Set<Session>();
  for (const subject of subjects) {
    subject.noteCurrent(sessionOf);
    for (const follower of subject.followers) hearers.add(follower);
  }
  for (const holdings of subjects[0].witnesses) {
    const session = subjects.every((subject) => subject.witnesses.has(holdings)) && sessionOf(holdings);
    if (session) hearers.add(session);
  }
  return hearers;
}

function withinEarshot(place: Point | undefined, radius: number): (session: Session) => boolean {
  if (!place) return () => false;
  const { x, y, z = 0, layer } = place;
  return ({ viewer, focus }) =>
    viewer.seeAll || focus.eyes.some((eye) => eye.seesLayer(layer) && eye.distanceSquared(x, y, z) <= radius * radius);
}

function placeOf(world: World, source: object, entity: Mirrored | undefined): Point | undefined {
  const collection = entity ? entity.shape.collection : world.collectionFor(source);
  if (collection >= 0) return world.placement.measure(source, collection);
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
