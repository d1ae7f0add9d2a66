import type { HostObject } from "../server/colyseus/schema/instances.js";
import { Location } from "../server/model/location.js";
import type { World } from "../server/model/world.js";
import type { EventScope } from "../server/room/clients/events.js";
import type { Context } from "./context.js";
import type { Ghosts } from "./ghosts.js";
import type { Client } from "./host/room.js";
import { type Encoded, encode, type Link } from "./links/link.js";
import type { ForwardedEvent, Session } from "./links/ops.js";
import { freeze, thaw } from "./links/payloads.js";
import type { Resident } from "./residents.js";

const MAX_MISSED = 10_000;

interface Outgoing extends Omit<ForwardedEvent, "subjects"> {
  subjects: (Resident | undefined)[];
  zones: Set<number>;
}

/** Forwards `emit` and `snap` to the zones whose clients may hear them. */
export class Events {
  /** By zone, this one included: the serial of its last event that the clients here have been offered. */
  readonly heard = new Map<number, number>();
  /**
   * By the session id of each client that is on its way here: the events since it was invited. Its former zone may have
   * given it some of them, so it hears none until it has said which.
   */
  readonly missed = new Map<string, [zone: number, event: ForwardedEvent][]>();
  private readonly outgoing: Outgoing[] = [];
  private readonly location = new Location();
  private serial = 0;
  private isRepeating = false;

  constructor(
    private readonly context: Context,
    private readonly ghosts: Ghosts,
  ) {}

  /** For what the game emits here. The serializer has checked the scope. */
  note(type: string | number | undefined, payload: unknown, scope: EventScope): void {
    const { grid, residents, seam, reporter } = this.context;
    const { world } = seam;
    if (this.isRepeating || !world) return;
    const { between, at, radius, everyLayer = false, except = [] } = scope as HostObject;
    const instances: HostObject[] = between ?? [at];
    const subjects = instances.map((instance) => residents.of(instance));
    const zones = new Set<number>();
    let sound: ForwardedEvent["sound"];
    instances.forEach((instance, index) => {
      const place = this.placeOf(world, instance, subjects[index], radius !== undefined);
      if (!place) return;
      const { x, y, z, layer, size = 0 } = place;
      if (radius !== undefined) sound = { x, y, z, layer, radius, everyLayer };
      // A client may be past its zone's border.
      grid.addZonesNear(x, y, Math.max(grid.band + size, (radius ?? 0) + 2 * grid.hysteresis), zones);
    });
    if (zones.size === 0) return;
    try {
      const copy = structuredClone(freeze(payload, residents));
      const sessionIds = [except].flat().map(({ sessionId }) => sessionId);
      this.outgoing.push({ serial: ++this.serial, type, payload: copy, subjects, sound, except: sessionIds, zones });
    } catch (cause) {
      reporter.onceByCause(`the event "${type}" stays in its zone, because its payload holds more than data.`, cause);
    }
  }

  /** What hooks emit after this goes out with the next patch, which a client that crosses does not get. */
  onSealed(): void {
    this.heard.set(this.context.grid.zone, this.serial);
  }

  /** Call after the patch's frames, and before its removals. */
  forward(): void {
    const { grid, links, snapshots, reporter } = this.context;
    for (const { zones, subjects, ...rest } of this.outgoing.splice(0)) {
      const named = subjects.map((subject) => {
        if (!subject?.isOwn || subject.isPresent) return subject?.uid;
        const { uid, collection, key, term, instance } = subject;
        return { uid, collection, key, term, snapshot: snapshots.take(instance, false) };
      });
      const event = { ...rest, subjects: named };
      let encoded: Encoded | undefined;
      this.log(grid.zone, event);
      for (const link of Array.from(zones, (zone) => links.to(zone))) {
        link.keepAwake();
        encoded ??= encode({ is: "event", event });
        if (!link.isLost && !link.isBusy) link.send(encoded);
        else reporter.once(`events do not reach zone ${link.peer} while it does not answer or keep up.`);
      }
    }
  }

  take(link: Link, event: ForwardedEvent): void {
    const { residents } = this.context;
    const passing: Resident[] = [];
    const subjects = event.subjects.map((subject) => {
      if (typeof subject !== "object") return subject === undefined ? undefined : residents.find(subject)?.instance;
      let ghost = residents.find(subject.uid);
      // It came and went between two frames. So it does here, for those who would have seen it.
      if (!ghost && !residents.at(subject.collection, subject.key)) {
        ghost = this.ghosts.create(subject);
        ghost.owner = link.peer;
        passing.push(ghost);
      }
      if (ghost && !ghost.isOwn) this.ghosts.fill(ghost, subject);
      return ghost?.instance;
    });
    this.heard.set(link.peer, event.serial);
    this.log(link.peer, event);
    this.isRepeating = true;
    try {
      this.repeat(event, subjects);
    } finally {
      this.isRepeating = false;
      for (const ghost of passing) this.ghosts.remove(ghost);
    }
  }

  /** Gives a client that has arrived the events that fell between its two zones. */
  catchUp(client: Client, { sessionId, heard, known }: Session): void {
    const { residents, seam } = this.context;
    const avatar = residents.avatarOf(sessionId);
    const eye = avatar && this.placeOf(seam.world as World, avatar.instance, avatar, false);
    for (const [zone, { serial, type, payload, subjects, sound, except }] of this.missed.get(sessionId) ?? []) {
      if (type === undefined || serial <= (heard.get(zone) ?? 0) || except.includes(sessionId)) continue;
      const uids = subjects.map((subject) => (typeof subject === "object" ? subject.uid : (subject ?? "")));
      const hears = sound
        ? !!eye &&
          Math.hypot(sound.x - eye.x, sound.y - eye.y, (sound.z ?? 0) - (eye.z ?? 0)) <= sound.radius &&
          (sound.everyLayer || sound.layer === eye.layer)
        : uids.includes(avatar?.uid as string) || uids.every((uid) => known.includes(uid));
      if (hears) client.send(type, thaw(payload, residents));
    }
  }

  private log(zone: number, event: ForwardedEvent): void {
    for (const list of this.missed.values()) if (list.length < MAX_MISSED) list.push([zone, event]);
  }

  private repeat({ type, payload, sound, except: left }: ForwardedEvent, subjects: HostObject[]): void {
    const { interest, residents } = this.context;
    const present = subjects.find(Boolean);
    const except = [...left, ...this.missed.keys()].map((sessionId) => ({ sessionId }) as Client);
    let scope: EventScope = { at: present };
    if (sound) {
      const { radius, everyLayer, ...point } = sound;
      scope = { at: present ?? point, radius, ...(everyLayer && { everyLayer }) };
    } else if (!present) return;
    // Nobody here sees the one that is too far away, but those who follow the other still hear of it.
    else if (subjects.length === 2)
      scope = { between: subjects.map((it) => it ?? new present.constructor()) as [object, object] };
    if (type === undefined) interest.snap(present);
    else interest.emit(type, thaw(payload, residents), { ...scope, except });
  }

  private placeOf(
    world: World,
    at: HostObject,
    resident: Resident | undefined,
    mayBePoint: boolean,
  ): { x: number; y: number; z?: number; layer?: unknown; size?: number } | undefined {
    const { location } = this;
    const settings = world.collections[resident?.collection ?? world.collectionFor(at)];
    if (settings)
      return world.placement.measure(at, settings, location) ? { ...location, z: location.z || undefined } : undefined;
    return mayBePoint ? { x: at.x, y: at.y, z: at.z, layer: at.layer } : undefined;
  }
}
