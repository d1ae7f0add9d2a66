import type { Random } from "../random.js";
import type { Content, Setting } from "./content.js";

export const ANIMATIONS = ["idle", "walk", "run", "attack", "cast", "jump"];

export function otherAnimation(random: Random, current: string): string {
  return ANIMATIONS[(ANIMATIONS.indexOf(current) + 1 + random.int(ANIMATIONS.length - 1)) % ANIMATIONS.length];
}

export function anim({ simulation, random }: Setting): Content {
  return {
    entityFields: () => ({ anim: "string" }),
    fillEntity(entity) {
      entity.anim = random.pick(ANIMATIONS);
    },
    plan(_, entities, later) {
      for (let i = 0; i < simulation.scenario.movers; i++) {
        if (!random.chance(0.25)) continue;
        const next = otherAnimation(random, entities[i].anim);
        later(() => {
          entities[i].anim = next;
        });
      }
    },
  };
}
