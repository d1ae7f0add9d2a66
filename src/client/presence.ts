import type { Assignments } from "./assignments.js";
import type { Entity } from "./nodes.js";
import { guarded } from "./sdk/callbacks.js";
import { Tag } from "./sdk/tag.js";

export type ViewCallback = (entity: object, inView: boolean) => void;

/** Tells entities in view from those that `everywhere` and `remember` keep. It exists once the game has asked. */
export class Presence {
  readonly callbacks = new Set<ViewCallback>();
  private readonly tags = new Tag<{ entity: Entity; isInView: boolean }>();
  private readonly changes: [instance: object, isInView: boolean][] = [];

  constructor(private readonly assignments: Assignments) {}

  inView(instance: object): boolean {
    const tag = this.tags.get(instance);
    return !!tag && tag.isInView && tag.entity.isKnown;
  }

  /** Call when the instances exist, and before their callbacks fire. */
  note(entities: readonly Entity[]): void {
    for (const entity of entities) {
      const instance = this.assignments.instanceOf(entity.node);
      const { isInView } = entity;
      if (!instance) continue;
      if (this.tags.get(instance)?.isInView === !isInView) this.changes.push([instance, isInView]);
      this.tags.set(instance, { entity, isInView });
    }
  }

  announce(): void {
    for (const change of this.changes.splice(0)) {
      for (const callback of Array.from(this.callbacks)) guarded(callback as () => void)(change[0], change[1]);
    }
  }
}
