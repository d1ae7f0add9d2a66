import { lowestBit } from "../protocol/bits.js";
import { UNSET } from "../protocol/scalar.js";
import type { Instance } from "../server/colyseus/schema/instances.js";
import type { Lane } from "../server/model/layout/layouts.js";
import type { World } from "../server/model/world.js";
import { consume } from "../server/tables/prefetch.js";
import type { Context } from "./context.js";
import { touch, unlocked } from "./host/locks.js";
import type { Gap, Snapshots } from "./host/snapshots.js";
import { isUncoded, LaneReader } from "./links/lanes.js";
import { type Link, LOST_MS } from "./links/link.js";
import type { Entry, Frame, Identity } from "./links/ops.js";
import { Resident } from "./residents.js";

/** How long an entity between two zones is kept for the second to show it, while that one keeps up. */
const LINGER_MS = 1000;
/** A key may pass from one zone's entity to another's, and the news of the two come in either order. */
const CONTEST_MS = 2000;
const BATCH = 64;

/** An entity of a neighbour's band. It has no ghost while another zone knows better, or while its key is taken. */
interface Source extends Omit<Entry, "snapshot" | "layout"> {
  readonly link: Link;
  readonly lanes: readonly Lane[];
  readonly codes: number[];
  resident: Resident | undefined;
  /** How long its key has been taken, and whether its entry has been asked for again. */
  contestedMs: number;
  isRequested: boolean;
}

/** Keeps the neighbours' entities in this zone's state. */
export class Ghosts {
  /** By link and number. */
  private readonly sources = new Map<Link, (Source | undefined)[]>();
  /** The sources that may have no ghost. */
  private readonly idle = new Set<Source>();
  private readonly lingering = new Map<Resident, { awaited: Link; leftMs: number; until: number }>();
  private readonly gaps = new Map<Resident, { list: Gap[]; until: number }>();
  private readonly faded = new Set<Link>();

  constructor(private readonly context: Context) {}

  takeFrame(link: Link, { entries, numbers, lanes: bytes }: Frame): void {
    const { layouts } = this.context.seam.world as World;
    const sources = this.sourcesOf(link);
    // All exist before any is filled, since they may refer to each other.
    const shown = entries.map((entry) => {
      const { uid, collection, key, term, number, layout } = entry;
      const { lanes } = layouts.list[layout];
      const codes = lanes.map(() => 0);
      const source: Source = {
        lanes,
        codes,
        resident: undefined,
        link,
        uid,
        collection,
        key,
        term,
        number,
        contestedMs: 0,
        isRequested: false,
      };
      const former = sources[entry.number];
      if (former) this.idle.delete(former);
      sources[entry.number] = source;
      return this.show(source, entry);
    });
    shown.forEach((ghost, at) => {
      if (ghost) this.fill(ghost, entries[at]);
    });
    unlocked(() => writeFrame(new LaneReader(numbers), new LaneReader(bytes), sources, this.context.snapshots));
    if (entries.length > 0) this.mendGaps();
  }

  /** With `to`, the entity has gone to that zone. */
  takeRemoval(link: Link, number: number, to?: number): void {
    const sources = this.sourcesOf(link);
    const source = sources[number];
    const ghost = source?.resident;
    sources[number] = undefined;
    if (source) this.idle.delete(source);
    if (ghost && to === undefined) this.remove(ghost);
    else if (ghost && to !== undefined) this.linger(ghost, to);
  }

  takeDeletion(uid: string): void {
    const ghost = this.context.residents.find(uid);
    if (ghost && this.lingering.has(ghost)) this.remove(ghost);
  }

  /** Keeps a ghost as it is until the zone that it has gone to shows it. */
  linger(ghost: Resident, to: number): void {
    const { residents, links, grid, now } = this.context;
    residents.cutSource(ghost);
    ghost.term++;
    // Its own handoff follows in the same stream.
    const awaited = links.to(to === grid.zone ? ghost.owner : to);
    this.lingering.set(ghost, { awaited, leftMs: LINGER_MS, until: now + LOST_MS });
  }

  /** A new ghost, which has yet to be filled. Its key must be free. */
  create({ uid, collection, key, term, snapshot }: Identity): Resident {
    const { residents, snapshots } = this.context;
    const instance = residents.findDeparted(uid)?.instance ?? snapshots.create(snapshot);
    return residents.add(new Resident(uid, collection, key, instance, false, term));
  }

  fill(ghost: Resident, { snapshot }: Identity): void {
    const list = this.context.snapshots.fill(ghost.instance, snapshot);
    if (list.length > 0) this.gaps.set(ghost, { list, until: this.context.now + LINGER_MS });
    else this.gaps.delete(ghost);
  }

  /** Call before a ghost is removed or becomes an own entity. */
  release(ghost: Resident): void {
    if (ghost.source) this.idle.add(ghost.source as Source);
    this.lingering.delete(ghost);
    this.gaps.delete(ghost);
  }

  remove(ghost: Resident): void {
    const source = ghost.source as Source | undefined;
    this.release(ghost);
    this.context.residents.removeGhost(ghost);
    if (source && this.sourcesOf(source.link)[source.number] !== source) this.idle.delete(source);
  }

  restart(link: Link): void {
    for (const source of this.sourcesOf(link)) if (source) this.takeRemoval(link, source.number);
  }

  mendGaps(): void {
    const { residents, now } = this.context;
    for (const [resident, waiting] of this.gaps) {
      const found = waiting.list.filter(({ uid }) => residents.find(uid));
      for (const { mend } of found) mend();
      if (found.length > 0) waiting.list = waiting.list.filter((gap) => !found.includes(gap));
      if (waiting.list.length === 0 || (resident.isOwn && now > waiting.until)) this.gaps.delete(resident);
    }
  }

  afterPatch(elapsedMs: number): void {
    for (const [ghost, waiting] of this.lingering) {
      if (waiting.awaited.isFlowing && !this.carriesOwn(ghost)) waiting.leftMs -= elapsedMs;
      if (waiting.leftMs < 0 || this.context.now >= waiting.until) this.remove(ghost);
    }
    for (const [link, sources] of this.sources) {
      if (!link.isLost) this.faded.delete(link);
      else if (!this.faded.has(link)) {
        this.faded.add(link);
        for (const source of sources) if (source?.resident) this.remove(source.resident);
      }
    }
    if (this.idle.size > 0) this.requestIdle(elapsedMs);
    this.mendGaps();
  }

  /** A player follows its mount only once its client has connected, and has no position without it. */
  private carriesOwn({ instance }: Resident): boolean {
    const { placement, table } = this.context.seam.world as World;
    if (!placement.hasParents) return false;
    return placement
      .childrenOf(instance)
      .some((slot) => this.context.residents.of(table.instances[slot] as object)?.isOwn);
  }

  private sourcesOf(link: Link): (Source | undefined)[] {
    if (!this.sources.has(link)) this.sources.set(link, []);
    return this.sources.get(link) as Source[];
  }

  private show(source: Source, identity: Identity): Resident | undefined {
    const { residents } = this.context;
    const { uid, collection, key, term, link } = source;
    let ghost = residents.find(uid);
    const occupant = residents.at(collection, key);
    // Its own zone has replaced it.
    if (!ghost && occupant && !occupant.isOwn && (occupant.source as Source)?.link === link) this.remove(occupant);
    if (ghost ? ghost.isOwn || ghost.term > term : residents.at(collection, key)) {
      this.idle.add(source);
      return undefined;
    }
    ghost ??= this.create(identity);
    residents.cutSource(ghost);
    this.lingering.delete(ghost);
    Object.assign(ghost, { source, term, owner: link.peer });
    source.resident = ghost;
    return ghost;
  }

  private requestIdle(elapsedMs: number): void {
    const { residents, reporter } = this.context;
    const requests = new Map<Link, number[]>();
    for (const source of this.idle) {
      const { link, collection, key, uid, number } = source;
      if (source.isRequested || !link.isFlowing || residents.find(uid)) continue;
      if (!residents.at(collection, key)) {
        source.isRequested = true;
        if (!requests.get(link)?.push(number)) requests.set(link, [number]);
        continue;
      }
      source.contestedMs += elapsedMs;
      if (source.contestedMs < CONTEST_MS) continue;
      reporter.onceByCause(
        `a key is used twice in "${residents.paths[collection]}", so only one of its entities is seen across the border. Make keys unique across the world.`,
        key,
      );
    }
    for (const [link, numbers] of requests) link.send({ is: "again", numbers });
  }
}

/** Each batch is first loaded level by level, so that its cache misses overlap. */
function writeFrame(
  numbers: LaneReader,
  input: LaneReader,
  sources: readonly (Source | undefined)[],
  snapshots: Snapshots,
): void {
  const batch: Source[] = [];
  const instances: Instance[] = [];
  while (numbers.hasMore) {
    let count = 0;
    let sum = 0;
    while (count < BATCH && numbers.hasMore) batch[count++] = sources[numbers.unsigned()] as Source;
    for (let i = 0; i < count; i++) sum ^= +!batch[i].resident ^ +!batch[i].codes;
    for (let i = 0; i < count; i++) {
      instances[i] = batch[i].resident?.instance;
      sum ^= batch[i].codes.length;
    }
    for (let i = 0; i < count; i++) sum ^= batch[i].codes[0];
    consume(sum ^ touch(instances, count));
    for (let i = 0; i < count; i++) writeLanes(input, batch[i], instances[i], snapshots);
  }
}

function writeLanes(input: LaneReader, { lanes, codes }: Source, instance: Instance, snapshots: Snapshots): void {
  for (let mask = input.unsigned(); mask !== 0; mask &= mask - 1) {
    const index = lowestBit(mask);
    const { scalar, part, name, path } = lanes[index];
    const code = (codes[index] + input.signed()) | 0;
    const value = isUncoded(code) ? input.double() : scalar.value(code);
    const holder = part === 0 || !instance ? instance : partAt(instance, path, snapshots);
    codes[index] = code;
    if (!holder || code === UNSET) continue;
    // The usual coordinates are spelt out, since a store by a variable name takes a lookup.
    if (name === "x") holder.x = value;
    else if (name === "y") holder.y = value;
    else holder[name] = value;
  }
}

const parts = new Map<string, string[]>();

/** Undefined where the lane's holder is not the ghost's own: another entity, or a part of the global state. */
function partAt(instance: Instance, path: string, snapshots: Snapshots): Instance {
  if (!parts.has(path)) parts.set(path, path.split(".").slice(0, -1));
  let holder = instance;
  for (const name of parts.get(path) as string[]) {
    holder = holder[name];
    if (!snapshots.isPart(holder)) return undefined;
  }
  return holder;
}
