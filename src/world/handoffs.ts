import type { World } from "../server/model/world.js";
import type { Band } from "./band.js";
import type { Calls } from "./calls.js";
import type { Context } from "./context.js";
import type { Ghosts } from "./ghosts.js";
import type { Client } from "./host/room.js";
import { type Encoded, encode, type Link } from "./links/link.js";
import type { Handoff, Session } from "./links/ops.js";
import { freeze, thaw } from "./links/payloads.js";
import type { Resident } from "./residents.js";

/** Passes the ownership of entities from zone to zone. */
export class Handoffs {
  /**
   * Arrivals whose sender is not yet known to have the acknowledgement. If this zone died now, its successor would get
   * them again, so they must not have gone on to a third.
   */
  private readonly held = new Map<Resident, { link: Link; epoch: number; batch: number }>();

  constructor(
    private readonly context: Context,
    private readonly band: Band,
    private readonly ghosts: Ghosts,
    private readonly calls: Calls,
  ) {}

  beginPatch(): void {
    for (const [resident, { link, epoch, batch }] of this.held) {
      if (link.confirmed >= batch || link.epoch !== epoch || link.phase === "closed" || !resident.isPresent)
        this.held.delete(resident);
      else link.keepAwake();
    }
  }

  isHeld(resident: Resident): boolean {
    return this.held.has(resident);
  }

  isPlayer(resident: Resident): boolean {
    const { room, residents } = this.context;
    return room.hasSession(resident.key) && residents.avatarOf(resident.key) === resident;
  }

  /** Whether it waits for its parent, and goes with it. */
  isCarried({ instance }: Resident): boolean {
    const world = this.context.seam.world as World;
    const [entity] = world.placement.hasParents ? world.entitiesOf(instance) : [];
    const parent = entity && world.placement.parentOf(entity);
    return !!parent && !!this.context.residents.of(parent.instance)?.isOwn;
  }

  /** `session` is asked once nothing else stands in the way. `failed` says that the game's data could not be packed. */
  give(resident: Resident, link: Link, session?: () => Session): "given" | "waiting" | "failed" {
    const { residents, snapshots, hooks, reporter } = this.context;
    if (!link.takesEntities()) return "waiting";
    const family = this.familyOf(resident);
    if (family.some((member) => this.held.has(member))) return "waiting";
    let handoff: Encoded;
    try {
      const entities = family.map(({ uid, collection, key, term, instance }): Handoff => {
        const packed = freeze(hooks.pack?.(instance), residents);
        return { uid, collection, key, term: term + 1, packed, snapshot: snapshots.take(instance, true) };
      });
      handoff = encode({ is: "handoff", entities, session: session?.() });
    } catch (cause) {
      reporter.onceByCause(
        "an entity cannot leave its zone, because pack threw, or because its result or its client's auth, userData or viewer.data holds more than data.",
        cause,
      );
      return "failed";
    }
    for (const member of family) {
      this.band.noteMoved(member, link.peer);
      this.calls.noteLeft(member.uid, link.peer);
      residents.setOwn(member, false);
      member.owner = link.peer;
      this.ghosts.linger(member, link.peer);
      snapshots.setLocked(member.instance, true);
      snapshots.clearPrivate(member.instance);
    }
    link.send(handoff);
    return "given";
  }

  /** Returns the function that tells the game. It takes the client of the first entity, if that is a player's. */
  take(link: Link, entities: readonly Handoff[]): (client?: Client) => void {
    const { residents, snapshots, hooks } = this.context;
    const family = entities.map((handoff) => this.ghostFor(handoff));
    family.forEach((member, at) => {
      this.ghosts.release(member);
      this.ghosts.fill(member, entities[at]);
    });
    family.forEach((member, at) => {
      snapshots.setLocked(member.instance, false);
      residents.setOwn(member, true);
      member.term = entities[at].term;
      this.calls.noteArrived(member.uid);
      this.held.set(member, { link, epoch: link.epoch, batch: link.received });
    });
    return (client) => {
      family.forEach(({ instance }, at) => {
        const packed = thaw(entities[at].packed, residents);
        this.context.attempt("onArrive", () => hooks.onArrive?.(instance, packed, at === 0 ? client : undefined));
      });
    };
  }

  private ghostFor(handoff: Handoff): Resident {
    const { residents, reporter } = this.context;
    const { uid, collection, key } = handoff;
    const ghost = residents.find(uid);
    if (ghost) return ghost;
    const occupant = residents.at(collection, key);
    if (occupant && !occupant.isOwn) this.ghosts.remove(occupant);
    if (!occupant?.isOwn) return this.ghosts.create(handoff);
    reporter.onceByCause(
      `a key is used twice in "${residents.paths[collection]}", so the entity that has arrived gets a suffix. Make keys unique across the world.`,
      key,
    );
    return this.ghosts.create({ ...handoff, key: `${key}~${uid}` });
  }

  /** The entity and the own ones that are attached to it. Players go by themselves. */
  private familyOf(resident: Resident): Resident[] {
    const { placement, table } = this.context.seam.world as World;
    const family = new Set([resident]);
    for (const { instance } of placement.hasParents ? family : []) {
      for (const slot of placement.childrenOf(instance)) {
        const child = this.context.residents.of(table.instances[slot] as object);
        if (child?.isOwn && child.isPresent && !this.isPlayer(child)) family.add(child);
      }
    }
    return [...family];
  }
}
