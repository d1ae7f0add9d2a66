import { type Random, seeded } from "./random.js";
import { MAX_SIZE, type Scenario } from "./scenarios.js";
import { mean } from "./statistics.js";
import type { Track } from "./trace.js";

const SPEED = 0.25;
/** The armies' squares overlap, in a ring round the middle of the world. */
const ARMY_COLUMNS = [0, 0.5, 1, 1, 1, 0.5, 0, 0];
const ARMY_ROWS = [0, 0, 0, 0.5, 1, 1, 1, 0.5];

interface Replay {
  track: Track;
  start: number;
  originX: number;
  originY: number;
}

interface Square {
  left: number;
  top: number;
  side: number;
}

/** What changes from step to step, by slot. */
export interface Moment {
  x: Float64Array;
  y: Float64Array;
  heading: Float64Array;
  hp: Uint8Array;
  id: Uint32Array;
}

/**
 * The game's own movement, apart from any way of sending it. Two with the same arguments move alike.
 * It is stationary from the first step, because a fast system gets much further through it than a slow one.
 */
export class Simulation implements Moment {
  /** The slots: entities, then dormant ones, then bullets. */
  readonly count: number;
  readonly firstBullet: number;
  readonly x: Float64Array;
  readonly y: Float64Array;
  readonly heading: Float64Array;
  readonly hp: Uint8Array;
  readonly size: Float32Array;
  readonly layer: Uint16Array;
  /** Equal to the slot, until a new entity takes the slot over. */
  readonly id: Uint32Array;
  /** The slots that got a new entity in the last step. */
  readonly born: number[] = [];
  /** The clients whose entities jumped in the last step. */
  readonly teleported: number[] = [];
  readonly stepsPerPatch: number;
  tick = 0;
  private readonly random: Random = seeded(2024);
  /** The entities that are due to be replaced, with the fraction that is left over. */
  private replacements = 0;
  private readonly replays: Replay[] = [];
  private readonly world: Square;
  private readonly armies: Square[] = [];

  constructor(
    readonly scenario: Scenario,
    tracks: readonly Track[] = [],
  ) {
    const { random } = this;
    const { entities, movers, clients, teams = clients, side, dormant = 0, layers = 1, bullets, army } = scenario;
    this.stepsPerPatch = scenario.stepsWithJoin ?? 1;
    this.world = { left: 0, top: 0, side };
    for (let i = 0; army && i < teams; i++) {
      const room = side - army.side;
      this.armies.push({ left: ARMY_COLUMNS[i % 8] * room, top: ARMY_ROWS[i % 8] * room, side: army.side });
    }
    this.firstBullet = entities + dormant;
    const length = this.firstBullet + (bullets ? bullets.perPatch * bullets.life : 0);
    this.count = length;
    this.x = new Float64Array(length);
    this.y = new Float64Array(length);
    this.heading = Float64Array.from({ length }, () => random.between(-Math.PI, Math.PI));
    this.hp = Uint8Array.from({ length }, () => 1 + random.int(100));
    this.size = Float32Array.from({ length }, () => (scenario.hasSizes ? random.between(0, MAX_SIZE) : 0));
    this.layer = Uint16Array.from({ length }, (_, i) => i % layers);
    this.id = Uint32Array.from({ length }, (_, i) => i);
    const faraway = { left: 2 * side, top: 0, side: 3 * side };
    for (let i = 0; i < length; i++) this.scatter(i, i >= entities && i < this.firstBullet ? faraway : this.homeOf(i));
    if (scenario.usesTrace) this.startReplays(tracks, movers);
  }

  step(): void {
    const { random, scenario } = this;
    const hitShare = 0.005 / this.stepsPerPatch;
    this.tick++;
    for (let i = 0; i < scenario.movers; i++) {
      if (scenario.usesTrace) this.replay(i);
      else this.wander(i);
      if (random.chance(hitShare)) this.hp[i] = 1 + random.int(100);
    }
    this.teleported.length = 0;
    for (let client = 0; scenario.teleports && client < scenario.clients; client++) {
      if (!random.chance(scenario.teleports)) continue;
      this.scatter(client, this.world);
      this.teleported.push(client);
    }
    this.born.length = 0;
    if (scenario.bullets) this.shoot(scenario.bullets);
    if (scenario.turnover) this.replace(scenario.turnover);
  }

  /** The slots that a client follows. */
  targetsOf(client: number): number[] {
    const { army, clients, teams = clients, squad } = this.scenario;
    if (this.isMirror(client)) return this.targetsOf(client - 1);
    if (squad) return Array.from({ length: squad }, (_, mate) => client - (client % squad) + mate);
    return Array.from({ length: army?.units ?? 1 }, (_, unit) => (client % teams) + unit * teams);
  }

  isMirror(client: number): boolean {
    return !!this.scenario.hasMirrors && client % 2 === 1;
  }

  /** The slots that a client has pinned. */
  partyOf(client: number): number[] {
    const { party = 0, clients } = this.scenario;
    return Array.from({ length: party }, (_, mate) => (client + mate + 1) % clients);
  }

  slotOf(id: number): number {
    return id % this.count;
  }

  distance(a: number, b: number): number {
    return Math.sqrt((this.x[a] - this.x[b]) ** 2 + (this.y[a] - this.y[b]) ** 2);
  }

  private homeOf(i: number): Square {
    const { army, clients, teams = clients } = this.scenario;
    return army && i < army.units * teams ? this.armies[i % teams] : this.world;
  }

  private scatter(i: number, { left, top, side }: Square): void {
    this.x[i] = left + this.random.next() * side;
    this.y[i] = top + this.random.next() * side;
  }

  /** Wanderers bounce off the border, which keeps the density even. */
  private wander(i: number): void {
    const { x, y, heading, random, stepsPerPatch } = this;
    const { left, top, side } = this.homeOf(i);
    const { speed = SPEED } = this.scenario;
    if (random.chance(0.1 / stepsPerPatch)) heading[i] += random.between(-1, 1);
    let dx = (speed / stepsPerPatch) * Math.cos(heading[i]);
    let dy = (speed / stepsPerPatch) * Math.sin(heading[i]);
    const leavesSideways = x[i] + dx < left || x[i] + dx > left + side;
    const leavesLengthways = y[i] + dy < top || y[i] + dy > top + side;
    if (leavesSideways) dx = -dx;
    if (leavesLengthways) dy = -dy;
    if (leavesSideways || leavesLengthways) heading[i] = Math.atan2(dy, dx);
    x[i] += dx;
    y[i] += dy;
  }

  private shoot({ perPatch, speed, life }: NonNullable<Scenario["bullets"]>): void {
    const { x, y, heading, firstBullet, count } = this;
    for (let i = firstBullet; i < count; i++) {
      x[i] += speed * Math.cos(heading[i]);
      y[i] += speed * Math.sin(heading[i]);
    }
    const oldest = firstBullet + (this.tick % life) * perPatch;
    for (let i = oldest; i < oldest + perPatch; i++) this.renew(i);
  }

  /** Nobody follows those that it replaces. */
  private replace(share: number): void {
    const { entities, clients, army, teams = clients } = this.scenario;
    const followed = army ? army.units * teams : clients;
    for (this.replacements += (share * entities) / this.stepsPerPatch; this.replacements >= 1; this.replacements--) {
      const i = followed + this.random.int(entities - followed);
      if (!this.born.includes(i)) this.renew(i);
    }
  }

  private renew(i: number): void {
    this.id[i] += this.count;
    this.born.push(i);
    if (i < this.replays.length) return;
    this.scatter(i, this.world);
    this.heading[i] = this.random.between(-Math.PI, Math.PI);
  }

  /** A copy is placed by its track's middle. Placed by its start, the crowd would thin out as it played. */
  private startReplays(tracks: readonly Track[], movers: number): void {
    const middles = tracks.map((track) => [0, 1].map((axis) => mean(track.map((pose) => pose[axis]))));
    for (let i = 0; i < movers; i++) {
      const choice = this.random.int(tracks.length);
      const track = tracks[choice];
      const [middleX, middleY] = middles[choice];
      const start = this.random.int(track.length);
      this.replays.push({ track, start, originX: this.x[i] - middleX, originY: this.y[i] - middleY });
      this.replay(i);
    }
  }

  /** A track that has run out plays backwards, which adds no jump of our own. */
  private replay(i: number): void {
    const { track, start, originX, originY } = this.replays[i];
    const last = track.length - 1;
    const [x, y, heading] = track[last - Math.abs(last - ((start + this.tick) % (2 * last)))];
    this.x[i] = originX + x;
    this.y[i] = originY + y;
    this.heading[i] = heading;
  }
}
