import { type Fields, type Host, make } from "../classes.js";
import { PATCH_MS, RADIUS } from "../scenarios.js";
import { ANIMATIONS, otherAnimation } from "./anim.js";
import type { Content, Setting } from "./content.js";

const ATTRIBUTES = Array.from({ length: 16 }, (_, i) => `attribute${i}`);
const STATS = Array.from({ length: 8 }, (_, i) => `stat${i}`);
const EQUIPMENT = ["head", "body", "hand", "feet"];
const BUFFS = 2;
const INVENTORY = 20;
const TARGET_TRIES = 500;

function numbers(names: readonly string[]): Fields {
  return Object.fromEntries(names.map((name) => [name, "number"]));
}

export function mmo({ kit, simulation, random, holdsIds }: Setting): Content {
  const Position = kit.define(() => ({ x: "float32", y: "float32" }));
  const Stats = kit.define(() => numbers(STATS));
  const Item = kit.define(() => ({ kind: "uint16", count: "uint8" }));
  const Buff = kit.define(() => ({ kind: "uint8", until: "uint32" }));
  const { movers, clients } = simulation.scenario;

  const roll = (names: readonly string[]): object => Object.fromEntries(names.map((name) => [name, random.int(1000)]));
  const newItem = (): Host => make(Item, { kind: random.int(1000), count: random.int(100) });
  const buffValues = (): object => ({ kind: random.int(20), until: (simulation.tick + 200) * PATCH_MS });
  /** A target is mostly in view, as in a game, so that clients have references to resolve. */
  const pickTarget = (slot: number): number => {
    let target = slot;
    for (let tries = 0; tries < TARGET_TRIES; tries++) {
      target = (slot + 1 + random.int(simulation.count - 1)) % simulation.count;
      if (simulation.distance(slot, target) <= RADIUS) break;
    }
    return target;
  };

  return {
    rootFields: { timer: "uint32" },
    entityFields: (Entity) => ({
      ...numbers(ATTRIBUTES),
      anim: "string",
      pos: Position,
      stats: Stats,
      equipment: { map: Item },
      buffs: [Buff],
      target: holdsIds ? "uint16" : Entity,
      inventory: [Item],
    }),
    ownerFields: ["inventory"],
    referenceFields: ["target"],
    placeField: "pos",
    fillRoot(state) {
      state.timer = 0;
    },
    fillEntity(entity, slot) {
      Object.assign(entity, roll(ATTRIBUTES));
      entity.anim = random.pick(ANIMATIONS);
      entity.pos = new Position();
      entity.stats = make(Stats, roll(STATS));
      entity.equipment = kit.map();
      for (const place of EQUIPMENT) entity.equipment.set(place, newItem());
      entity.buffs = kit.array();
      for (let i = 0; i < BUFFS; i++) entity.buffs.push(make(Buff, buffValues()));
      if (slot >= clients) return;
      entity.inventory = kit.array();
      for (let i = 0; i < INVENTORY; i++) entity.inventory.push(newItem());
    },
    plan(state, entities, later) {
      const assign = (object: Host, field: string, value: unknown): void =>
        later(() => {
          object[field] = value;
        });
      assign(state, "timer", simulation.tick * PATCH_MS);
      for (let slot = 0; slot < movers; slot++) {
        const entity = entities[slot];
        if (random.chance(0.1)) assign(entity, "anim", otherAnimation(random, entity.anim));
        if (random.chance(0.1)) {
          const stat = random.pick(STATS);
          assign(entity.stats, stat, (entity.stats[stat] + 1 + random.int(999)) % 1000);
        }
        // Every mover has a target from the first step on, or their number would grow throughout a run.
        if (random.chance(0.02) || simulation.tick === 1) {
          const target = pickTarget(slot);
          assign(entity, "target", holdsIds ? target : entities[target]);
        }
        if (random.chance(0.01)) {
          const values = buffValues();
          later(() => {
            entity.buffs.shift();
            entity.buffs.push(make(Buff, values));
          });
        }
        if (slot < clients && random.chance(0.02)) {
          const item = entity.inventory[random.int(INVENTORY)];
          assign(item, "count", (item.count + 1) % 100);
        }
      }
    },
  };
}
