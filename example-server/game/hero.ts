import { distance, PORTAL, SPAWN, type ZoneMap } from "../shared/map.js";
import type { Place } from "../shared/protocol.js";
import { PLAYER_HEALTH } from "../shared/rules.js";
import type { Player } from "../state.js";
import { advance } from "./movement.js";

const SPEED = 18;
const STEPS_BETWEEN_ATTACKS = 6;
const STEPS_BETWEEN_HEALS = 10;
const SPAWN_SPREAD = 12;

/** A player's entity, and what the server alone knows about it. */
export class Hero {
  private direction: number | undefined;
  private wantsAttack = false;
  private nextAttackAt = 0;

  constructor(
    readonly id: string,
    readonly ticket: string,
    readonly player: Player,
    private readonly map: ZoneMap,
  ) {}

  get isInPortal(): boolean {
    return distance(this.player, PORTAL) < PORTAL.radius;
  }

  walk(direction: number | undefined): void {
    this.direction = direction;
  }

  attack(): void {
    this.wantsAttack = true;
  }

  /** Returns whether the place was free. */
  teleport(place: Place | undefined): boolean {
    if (!place || !this.map.isFree(place.x, place.y)) return false;
    this.player.assign(place);
    return true;
  }

  respawn(): void {
    const offset = (): number => (Math.random() - 0.5) * SPAWN_SPREAD;
    this.player.assign({ x: SPAWN.x + offset(), y: SPAWN.y + offset(), health: PLAYER_HEALTH });
  }

  rename(name: string | undefined): void {
    if (name) this.player.name = name;
  }

  step(now: number): void {
    const { player, direction } = this;
    if (now % STEPS_BETWEEN_HEALS === 0 && player.health < PLAYER_HEALTH) player.health++;
    if (direction === undefined) return;
    player.heading = direction;
    advance(player, direction, SPEED, this.map);
  }

  /** Whether an attack lands in this step. Asking more often does not make attacks faster. */
  takeAttack(now: number): boolean {
    if (!this.wantsAttack || now < this.nextAttackAt) return false;
    this.wantsAttack = false;
    this.nextAttackAt = now + STEPS_BETWEEN_ATTACKS;
    return true;
  }
}
