import { distance, type ZoneMap } from "../shared/map.js";
import type { Place } from "../shared/protocol.js";
import { MONSTER_KINDS } from "../shared/rules.js";
import { Monster } from "../state.js";
import type { Hero } from "./hero.js";
import { advance, angleTo, randomBelow } from "./movement.js";

const REACH = 2.5;
const GIVE_UP_DISTANCE = 25;
const CHASE_SPEEDUP = 1.8;
const STEPS_BETWEEN_BITES = 16;
/** A monster sleeps where it leaves the last view. If all roamed freely, a player who stood still would end up alone. */
const HOME_RANGE = 6;
const REST_CHANCE = 0.3;
/** Radians a step. Straight lines would flatter the plugin, which predicts them almost for free. */
const MAX_SWERVE = 0.15;

/** A monster's entity and its mind. It wanders until it is struck, and then it chases. */
export class Beast {
  readonly monster: Monster;
  readonly kind: (typeof MONSTER_KINDS)[number];
  enemy: Hero | undefined;
  private readonly home: Place;
  private isResting = false;
  private nextWhimAt = 0;
  private nextBiteAt = 0;

  constructor(
    readonly key: string,
    private readonly map: ZoneMap,
  ) {
    // The lesser of two draws makes weak monsters the common ones.
    const kind = Math.min(randomBelow(MONSTER_KINDS.length), randomBelow(MONSTER_KINDS.length));
    this.kind = MONSTER_KINDS[kind];
    this.home = map.randomFreePlace();
    this.monster = new Monster().assign({ ...this.home, kind, health: this.kind.health });
  }

  /** Returns the hero that it bites in this step. */
  step(now: number): Hero | undefined {
    if (this.enemy) return this.chase(this.enemy, now);
    this.wander(now);
    return undefined;
  }

  private wander(now: number): void {
    const { monster } = this;
    if (now >= this.nextWhimAt) {
      this.nextWhimAt = now + 20 + randomBelow(80);
      this.isResting = Math.random() < REST_CHANCE;
      const spread = distance(monster, this.home) > HOME_RANGE ? Math.PI / 2 : 2 * Math.PI;
      if (!this.isResting) monster.heading = angleTo(monster, this.home) + (Math.random() - 0.5) * spread;
    }
    if (this.isResting) return;
    monster.heading += (2 * Math.random() - 1) * MAX_SWERVE;
    if (!advance(monster, monster.heading, this.kind.speed, this.map)) this.nextWhimAt = now;
  }

  private chase(enemy: Hero, now: number): Hero | undefined {
    const { monster } = this;
    const gap = distance(monster, enemy.player);
    if (gap > GIVE_UP_DISTANCE) {
      this.enemy = undefined;
    } else if (gap > REACH) {
      monster.heading = angleTo(monster, enemy.player);
      advance(monster, monster.heading, this.kind.speed * CHASE_SPEEDUP, this.map);
    } else if (now >= this.nextBiteAt) {
      this.nextBiteAt = now + STEPS_BETWEEN_BITES;
      return enemy;
    }
    return undefined;
  }
}
