import type { Client } from "colyseus";
import type { InterestSerializer } from "colyseus-interest";
import { distance, type ZoneMap } from "../shared/map.js";
import type { Hit, Place, Swing } from "../shared/protocol.js";
import { ATTACK_RANGE } from "../shared/rules.js";
import { Player, type WorldState } from "../state.js";
import { Beast } from "./beast.js";
import { Hero } from "./hero.js";
import { randomBelow } from "./movement.js";
import { Treasure } from "./treasure.js";

const MONSTERS = 8000;

/** What a player brings into a room. */
export interface Character extends Place {
  name: string;
  heading: number;
  health: number;
  inventory: Record<string, number>;
}

/** The simulation. It changes the state as any Colyseus game would, and uses the plugin only to send events. */
export class Game {
  private readonly heroes = new Map<string, Hero>();
  private readonly beasts = new Set<Beast>();
  private readonly treasure: Treasure;
  private now = 0;
  private births = 0;

  constructor(
    private readonly state: WorldState,
    private readonly map: ZoneMap,
    private readonly interest: InterestSerializer<WorldState>,
  ) {
    this.treasure = new Treasure(state.loot, map);
    this.replenish();
  }

  heroOf(client: Client): Hero | undefined {
    return this.heroes.get(client.sessionId);
  }

  add({ sessionId }: Client, { inventory, ...fields }: Character): Player {
    const player = new Player().assign(fields);
    for (const [kind, count] of Object.entries(inventory)) player.inventory.set(kind, count);
    this.state.players.set(sessionId, player);
    this.heroes.set(sessionId, new Hero(sessionId, player, this.map));
    return player;
  }

  remove(client: Client): Character | undefined {
    const hero = this.heroOf(client);
    if (!hero) return undefined;
    const { x, y, name, heading, health, inventory } = hero.player;
    const character = { x, y, name, heading, health, inventory: Object.fromEntries(inventory.entries()) };
    for (const beast of this.beasts) if (beast.enemy === hero) beast.enemy = undefined;
    this.heroes.delete(hero.id);
    this.state.players.delete(hero.id);
    return character;
  }

  step(): void {
    const now = ++this.now;
    for (const hero of this.heroes.values()) {
      hero.step(now);
      this.treasure.collect(hero.player);
      if (hero.takeAttack(now)) this.swing(hero);
    }
    for (const beast of this.beasts) {
      const victim = beast.step(now);
      if (victim) this.bite(beast, victim);
    }
    this.replenish();
  }

  private swing(hero: Hero): void {
    this.interest.emit("swing", { player: hero.id } satisfies Swing, { at: hero.player });
    for (const beast of this.beasts) if (distance(beast.monster, hero.player) <= ATTACK_RANGE) this.strike(hero, beast);
  }

  private strike(hero: Hero, beast: Beast): void {
    const { monster } = beast;
    const hit: Hit = { x: monster.x, y: monster.y, damage: 20 + randomBelow(15), victim: "monster" };
    this.interest.emit("hit", hit, { between: [hero.player, monster] });
    if (monster.health > hit.damage) {
      monster.health -= hit.damage;
      beast.enemy = hero;
      return;
    }
    this.treasure.drop(monster);
    this.beasts.delete(beast);
    this.state.monsters.delete(beast.key);
  }

  private bite({ monster, kind }: Beast, hero: Hero): void {
    const hit: Hit = { x: hero.player.x, y: hero.player.y, damage: kind.bite, victim: "player" };
    this.interest.emit("hit", hit, { between: [monster, hero.player] });
    hero.hurt(hit.damage);
  }

  private replenish(): void {
    this.treasure.replenish();
    while (this.beasts.size < MONSTERS) {
      const beast = new Beast((this.births++).toString(36), this.map);
      this.beasts.add(beast);
      this.state.monsters.set(beast.key, beast.monster);
    }
  }
}
