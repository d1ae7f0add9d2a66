import { lowestBit } from "../protocol/bits.js";
import { fromBytes } from "../server/colyseus/schema/instances.js";
import { type EntityTable, Place } from "../server/model/entity-table.js";
import { collectionOf } from "../server/model/nodes.js";
import type { World } from "../server/model/world.js";
import { grown } from "../server/tables/arrays.js";
import type { Context } from "./context.js";
import { topsOf } from "./host/snapshots.js";
import type { Link } from "./links/link.js";
import { Outlet } from "./links/outlet.js";
import type { Resident } from "./residents.js";

/** An own entity that has gone past the border. */
export interface Stray {
  resident: Resident;
  zone: number;
}

enum Owner {
  Unknown,
  Self,
  Other,
}

/**
 * Sends each neighbour the own entities near its border. It reads the entity table, so tiers, budgets, sight rules and
 * hooks have no say.
 */
export class Band {
  private outlets: Outlet[] = [];
  private readonly byDirection: Outlet[] = [];
  /** Those that have a frame in this patch. The next frame of any other has the merged changes. */
  private open: Outlet[] = [];
  /** By slot, for the entities near a border: what was found for the entity with this serial. */
  private owners: Uint8Array = new Uint8Array(0);
  private serials: Float64Array = new Float64Array(0);
  private readonly residents: (Resident | undefined)[] = [];
  private world: World | undefined;

  constructor(private readonly context: Context) {}

  start({ layouts }: World): void {
    const { grid, links, snapshots } = this.context;
    const mostLanes = Math.max(0, ...layouts.list.map(({ lanes }) => lanes.length));
    grid.neighbours.forEach((peer, direction) => {
      if (peer !== undefined) this.byDirection[direction] = new Outlet(links.to(peer), snapshots, mostLanes);
    });
    this.outlets = this.byDirection.filter(Boolean);
  }

  /** Notes the entities of which more than the lanes has changed. */
  onSealed({ announced, journals, global }: World): void {
    for (let i = 0; i < announced.length; i++) this.markStale(announced.items[i]);
    for (const branch of journals.changed) {
      if (branch.entity || branch === global || !branch.root.isAlive) continue;
      for (const { entity } of topsOf(branch)) if (entity) this.markStale(entity.slot);
    }
  }

  /** Call when an entity has gone, or has another owner. */
  noteChanged(resident: Resident): void {
    const { uid, term, slot, isOwn, isPresent } = resident;
    if (this.residents[slot] === resident) this.owners[slot] = Owner.Unknown;
    // Neighbours may still be waiting for this zone to show an entity that it has just taken over.
    if (isPresent || !isOwn || term === 0 || this.outlets.some((outlet) => outlet.numberOf(resident))) return;
    for (const { link } of this.outlets) if (link.isFlowing) link.send({ is: "deleted", uid });
  }

  /** Sends the entries and the changes, and returns the entities that belong elsewhere. */
  sendFrames(world: World): Stray[] {
    const { table } = world;
    const { length } = table.entities;
    const isNew = world !== this.world;
    let directions = 0;
    this.world = world;
    this.owners = grown(this.owners, length);
    this.serials = grown(this.serials, length);
    while (this.residents.length < length) this.residents.push(undefined);
    if (isNew) this.serials.fill(-1);
    for (const outlet of this.outlets) outlet.numbers = grown(outlet.numbers, length);
    this.open = this.outlets.filter(({ link }) => link.isFlowing);
    for (const outlet of this.open) directions |= 1 << this.byDirection.indexOf(outlet);
    const strays = this.scan(table, directions);
    for (const outlet of this.open) outlet.sendFrame();
    return strays;
  }

  /** Call after the events, which may be about those that go. */
  sendRemovals(): void {
    for (const outlet of this.open) outlet.sendRemovals();
  }

  /** Tells those who have the entity to keep it until its next zone shows it. */
  noteMoved(resident: Resident, to: number): void {
    for (const outlet of this.outlets) {
      const number = outlet.numberOf(resident);
      outlet.drop(number);
      if (number) outlet.link.send({ is: "moved", number, to });
    }
  }

  sendAgain(link: Link, numbers: readonly number[]): void {
    const outlet = this.outlets.find((other) => other.link === link);
    for (const number of numbers) outlet?.markStale(number);
  }

  restart(link: Link): void {
    this.outlets.find((other) => other.link === link)?.dropAll();
  }

  private scan(table: EntityTable, open: number): Stray[] {
    const { grid } = this.context;
    const { owners, serials, byDirection } = this;
    const { places } = table;
    const { band } = grid;
    // An entity stays a little further out than it enters.
    const margin = grid.hysteresis / 4;
    const strays: Stray[] = [];
    for (let slot = 0, count = table.entities.length; slot < count; slot++) {
      const x = places[slot * Place.Stride];
      const y = places[slot * Place.Stride + Place.Y];
      const reach = band + places[slot * Place.Stride + Place.Size];
      const kept = grid.directionsAt(x, y, reach + margin);
      if (kept === 0 || Number.isNaN(x)) continue;
      if (owners[slot] === Owner.Unknown || serials[slot] !== table.serials[slot]) this.identify(table, slot);
      if (owners[slot] !== Owner.Self) continue;
      if (grid.isOutside(x, y)) strays.push({ resident: this.residents[slot] as Resident, zone: grid.zoneAt(x, y) });
      for (let left = kept & open; left !== 0; left &= left - 1) {
        const direction = lowestBit(left);
        const outlet = byDirection[direction];
        let number = outlet.numbers[slot];
        if (number === 0 && grid.directionsAt(x, y, reach) & (1 << direction))
          number = outlet.add(this.residents[slot] as Resident);
        if (number !== 0) outlet.update(number, table, slot);
      }
    }
    return strays;
  }

  private identify(table: EntityTable, slot: number): void {
    const { container, key, instance } = table.entity(slot);
    const found = this.context.residents.at(collectionOf(container), fromBytes(key as string));
    // A hook may have replaced it since the patch read the state.
    const resident = found?.instance === instance ? found : undefined;
    this.residents[slot] = resident;
    this.serials[slot] = table.serials[slot];
    this.owners[slot] = resident ? (resident.isOwn ? Owner.Self : Owner.Other) : Owner.Unknown;
    if (resident) resident.slot = slot;
    for (const outlet of this.outlets) outlet.numbers[slot] = resident ? outlet.numberOf(resident) : 0;
    this.markStale(slot);
  }

  private markStale(slot: number): void {
    for (const outlet of this.outlets) outlet.markStale(outlet.numbers[slot] ?? 0);
  }
}
