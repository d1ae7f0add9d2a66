import { type Random, seeded } from "./random.js";
import type { Scenario } from "./scenarios.js";
import type { Track } from "./trace.js";

const SPEED = 0.25;
const PATCHES_PER_SECOND = 20;

interface Replay {
  track: Track;
  start: number;
  originX: number;
  originY: number;
}

/** The game's own movement, apart from any way of sending it. Two with the same arguments move alike. */
export class Simulation {
  readonly count: number;
  readonly x: Float64Array;
  readonly y: Float64Array;
  readonly heading: Float64Array;
  readonly hp: Uint8Array;
  /** The clients whose entities jumped in the last step. */
  readonly teleported: number[] = [];
  tick = 0;
  private readonly random: Random = seeded(2024);
  private readonly replays: Replay[] = [];

  constructor(
    readonly scenario: Scenario,
    tracks: readonly Track[] = [],
  ) {
    const { random } = this;
    const { entities, movers, side, dormant = 0, usesTrace } = scenario;
    this.count = entities + dormant;
    this.x = Float64Array.from(
      { length: this.count },
      (_, i) => (i < entities ? random.next() : 2 + 3 * random.next()) * side,
    );
    this.y = Float64Array.from({ length: this.count }, (_, i) => (i < entities ? 1 : 3) * random.next() * side);
    this.heading = Float64Array.from({ length: this.count }, () => random.between(-Math.PI, Math.PI));
    this.hp = new Uint8Array(this.count).fill(100);
    for (let i = 0; usesTrace && i < movers; i++) {
      const track = random.pick(tracks);
      const start = random.int(track.length);
      this.replays.push({ track, start, originX: this.x[i] - track[start][0], originY: this.y[i] - track[start][1] });
    }
  }

  step(): void {
    const { random, scenario } = this;
    this.tick++;
    for (let i = 0; i < scenario.movers; i++) {
      if (scenario.usesTrace) this.replay(i);
      else this.wander(i);
      if (random.chance(0.005)) this.hp[i] = 1 + random.int(100);
    }
    this.teleported.length = 0;
    if (!scenario.teleports) return;
    // Each client jumps once in ten seconds, on its own patch.
    const period = 10 * PATCHES_PER_SECOND;
    for (let client = (this.tick * 7) % period; client < scenario.clients; client += period) {
      this.x[client] = random.next() * scenario.side;
      this.y[client] = random.next() * scenario.side;
      this.teleported.push(client);
    }
  }

  distance(a: number, b: number): number {
    return Math.sqrt((this.x[a] - this.x[b]) ** 2 + (this.y[a] - this.y[b]) ** 2);
  }

  /** Wanderers turn back at the border, which keeps the density as it started. */
  private wander(i: number): void {
    const { x, y, heading, random } = this;
    const { side } = this.scenario;
    if (random.chance(0.1)) heading[i] += random.between(-1, 1);
    if (Math.max(Math.abs(x[i] - side / 2), Math.abs(y[i] - side / 2)) > side / 2) {
      heading[i] = Math.atan2(side / 2 - y[i], side / 2 - x[i]);
    }
    x[i] += SPEED * Math.cos(heading[i]);
    y[i] += SPEED * Math.sin(heading[i]);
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
