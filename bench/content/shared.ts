import { make } from "../classes.js";
import type { Content, Setting } from "./content.js";

/** All entities hold the same instance, as they might the description of their kind. */
export function shared({ kit }: Setting): Content {
  const Breed = kit.define(() => ({ title: "string", speed: "uint8" }));
  const breed = make(Breed, { title: "wolf", speed: 6 });
  return {
    entityFields: () => ({ breed: Breed }),
    fillEntity(entity) {
      entity.breed = breed;
    },
    plan() {},
  };
}
