import type { Client } from "colyseus";
import type { InterestSerializer } from "colyseus-interest";
import { FIRST_TOWER, type ZoneMap } from "../shared/map.js";
import type { Death, Hit, Place, Swing, Zone } from "../shared/protocol.js";
import { ATTACK_RANGE } from "../shared/rules.js";
import { Player, Tower, type WorldState } from "../state.js";
import { Beast } from "./beast.js";
import { Hero } from "./hero.js";
import { randomBelow } from "./movement.js";
import { Treasure } from "./treasure.js";

const MONSTERS = 8000;
const TOWERS = 60;
const PICKUP_RANGE = 2.5;

/** What a player brings into a room. */
export interface Character extends Place {
  zone: Zone;
  name: string;
  heading: number;
  health: number;
  score: number;
  inventory: Record<string, number>;
}

/** The simulation. It changes the state as any Colyseus game would, and asks the plugin who is near and who is seen. */
export class Game {
  /** The monsters that someone sees. The others cost nothing. */
  readonly awake = new Set<Beast>();
  private readonly heroes = new Map<string, Hero>();
  private readonly beasts = new Map<object, Beast>();
  private readonly treasure: Treasure;
  private now = 0;
  private births = 0;

  constructor(
    private readonly state: WorldState,
    readonly map: ZoneMap,
    private readonly interest: InterestSerializer<WorldState>,
  ) {
    this.treasure = new Treasure(state.loot, map);
    for (let index = 0; index < TOWERS; index++) {
      state.towers.set(String(index), new Tower().assign(index === 0 ? FIRST_TOWER : map.randomFreePlace()));
    }
    this.replenish();
  }

  heroOf(client: Client): Hero | undefined {
    return this.heroes.get(client.sessionId);
  }

  add({ sessionId }: Client, ticket: string, character: Character | undefined): Hero {
    const hero = new Hero(sessionId, ticket, new Player(), this.map);
    hero.respawn();
    if (character) {
      const { zone, x, y, inventory, ...fields } = character;
      hero.player.assign(fields);
      if (zone === this.map.zone) hero.teleport({ x, y });
      for (const [kind, count] of Object.entries(inventory)) hero.player.inventory.set(kind, count);
    }
    // Under the session id, so the client's view follows it with no further code.
    this.state.players.set(sessionId, hero.player);
    this.heroes.set(sessionId, hero);
    return hero;
  }

  remove(ticket: string): Character | undefined {
    const hero = [...this.heroes.values()].find((candidate) => candidate.ticket === ticket);
    if (!hero) return undefined;
    const { x, y, name, heading, health, score, inventory } = hero.player;
    const character = { x, y, name, heading, health, score, inventory: Object.fromEntries(inventory.entries()) };
    this.callOffChase(hero);
    this.heroes.delete(hero.id);
    this.state.players.delete(hero.id);
    return { ...character, zone: this.map.zone };
  }

  wake(entity: object): void {
    const beast = this.beasts.get(entity);
    if (beast) this.awake.add(beast);
  }

  sleep(entity: object): void {
    const beast = this.beasts.get(entity);
    if (beast) this.awake.delete(beast);
  }

  step(): void {
    const now = ++this.now;
    for (const hero of this.heroes.values()) {
      hero.step(now);
      for (const item of this.interest.near(hero.player, PICKUP_RANGE, "loot")) this.treasure.give(item, hero.player);
      if (hero.takeAttack(now)) this.swing(hero);
    }
    for (const beast of this.awake) {
      const victim = beast.step(now);
      if (victim) this.bite(beast, victim);
    }
    this.replenish();
  }

  /** The plugin notices a long jump, and starts the expansion. A short one would pass for a step. */
  teleport(hero: Hero | undefined, place: Place | undefined): void {
    if (hero?.teleport(place)) this.interest.snap(hero.player);
  }

  private swing(hero: Hero): void {
    this.interest.emit("swing", { player: hero.id } satisfies Swing, { at: hero.player });
    for (const tower of this.interest.near(hero.player, ATTACK_RANGE, "towers")) tower.owner = hero.player.name;
    for (const monster of this.interest.near(hero.player, ATTACK_RANGE, "monsters")) {
      const beast = this.beasts.get(monster);
      if (beast) this.strike(hero, beast);
    }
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
    hero.player.score++;
    this.treasure.drop(monster);
    this.awake.delete(beast);
    this.beasts.delete(monster);
    this.state.monsters.delete(beast.key);
  }

  private bite({ monster, kind }: Beast, hero: Hero): void {
    const hit: Hit = { x: hero.player.x, y: hero.player.y, damage: kind.bite, victim: "player" };
    this.interest.emit("hit", hit, { between: [monster, hero.player] });
    if (hero.player.health > hit.damage) {
      hero.player.health -= hit.damage;
      return;
    }
    this.interest.emit("death", { player: hero.id, killer: kind.name } satisfies Death, { at: hero.player });
    hero.respawn();
    this.interest.snap(hero.player);
    this.callOffChase(hero);
  }

  private callOffChase(hero: Hero): void {
    for (const beast of this.beasts.values()) if (beast.enemy === hero) beast.enemy = undefined;
  }

  private replenish(): void {
    this.treasure.replenish();
    while (this.beasts.size < MONSTERS) {
      const beast = new Beast((this.births++).toString(36), this.map);
      this.beasts.set(beast.monster, beast);
      this.state.monsters.set(beast.key, beast.monster);
    }
  }
}
