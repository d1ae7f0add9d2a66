import { type HostObject, treeOf } from "../colyseus/schema/instances.js";
import { Place } from "../model/entity-table.js";
import { MAX_PARENTS } from "../model/layout/routes.js";
import { show } from "../model/report.js";
import type { World } from "../model/world.js";
import { grown, IntList } from "../tables/arrays.js";
import type { ClientView } from "./client-view.js";
import type { Rules } from "./rules/rules.js";
import { Verdict } from "./rules/verdicts.js";
import type { Sighting } from "./sighting.js";

/** The columns of `Requirements.spans`. */
enum Span {
  /** The capture that the answer is from. */
  Capture,
  /** Its place in `Requirements.answers`. */
  Start,
  End,
  /** Its parent's slot, or -1. */
  Parent,
  Stride,
}

/** The collection options `requires` and `parent`: keeps in view what the entities in view depend on. */
export class Requirements {
  readonly exist: boolean;
  /** By slot. Each function is asked once per capture and entity, and only about entities that someone sees. */
  private spans: Int32Array = new Int32Array(0);
  private readonly answers = new IntList();
  private answeredAt = -1;

  private readonly revived = new IntList();

  constructor(
    private readonly world: World,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
  ) {
    this.exist = world.collections.some(({ requires }) => requires);
  }

  /** Call once the scan has decided what leaves and what may enter. */
  apply(view: ClientView): void {
    const { sighting, revived } = this;
    const { verdicts, slots, knownCount } = sighting;
    revived.length = 0;
    for (let row = 0; row < knownCount; row++) {
      if (verdicts[row] <= Verdict.Lingering) this.demand(view, view.known.slot(row), true);
    }
    // This visits the rows that it adds, too.
    for (let row = knownCount, next = 0; row < sighting.count || next < revived.length; ) {
      if (next < revived.length) {
        const other = revived.items[next++];
        this.demand(view, sighting.slotAt(other), other < knownCount);
      } else {
        if (sighting.mayEnter(row)) this.demand(view, slots[row], false);
        row++;
      }
    }
  }

  /** The slots that the entity in this one requires. */
  of(slot: number): Readonly<Int32Array> {
    const span = this.spanOf(slot);
    return this.answers.items.subarray(this.spans[span + Span.Start], this.spans[span + Span.End]);
  }

  /** All that these require in this view, by any chain. */
  closureOf(view: ClientView, slots: readonly number[]): Set<number> {
    const required = new Set<number>();
    const add = (slot: number): void => {
      for (const other of this.of(slot)) if (this.isAllowed(view, other)) required.add(other);
    };
    slots.forEach(add);
    required.forEach(add);
    return required;
  }

  parentOf(slot: number): number {
    if (!this.world.table.layouts[slot].settings.parent) return -1;
    const span = this.spanOf(slot);
    return this.spans[span + Span.Parent];
  }

  /** The topmost of its parents, or the entity itself. One in a circle of parents has no place, and no top but itself. */
  topOf(slot: number): number {
    let top = slot;
    for (let depth = 0; this.parentOf(top) >= 0; depth++) {
      if (depth === MAX_PARENTS) return slot;
      top = this.parentOf(top);
    }
    return top;
  }

  /** What a known entity needs enters whatever the budget. What an entering one needs comes with it. */
  private demand(view: ClientView, slot: number, isKnown: boolean): void {
    if (!this.world.table.layouts[slot].settings.requires) return;
    const { sighting } = this;
    const { verdicts, knownCount } = sighting;
    const span = this.spanOf(slot);
    for (let at = this.spans[span + Span.Start]; at < this.spans[span + Span.End]; at++) {
      const required = this.answers.items[at];
      let row = sighting.rowOf(required);
      if (row >= 0 && row < knownCount && verdicts[row] <= Verdict.Lingering) {
        // The budget may put off a return to view, unless it is required.
        if (verdicts[row] !== Verdict.Followed && !view.known.isInView(row)) verdicts[row] = Verdict.Required;
        continue;
      }
      if (!this.isAllowed(view, required)) continue;
      if (row < 0) row = sighting.add(required, Verdict.Accompanying);
      else if (verdicts[row] > Verdict.Accompanying) {
        verdicts[row] = row < knownCount ? Verdict.Required : Verdict.Accompanying;
        this.revived.push(row);
      }
      if (row < knownCount || verdicts[row] === Verdict.Followed) continue;

      if (isKnown) verdicts[row] = Verdict.Required;
    }
  }

  private isAllowed(view: ClientView, slot: number): boolean {
    return !Number.isNaN(this.world.table.places[slot * Place.Stride]) && this.rules.forbid(view, slot) === undefined;
  }

  private spanOf(slot: number): number {
    const { answers } = this;
    const { capture } = this.world.journals;
    const span = slot * Span.Stride;
    this.spans = grown(this.spans, span + Span.Stride);
    if (this.spans[span] === capture) return span;
    if (this.answeredAt !== capture) answers.length = 0;
    this.answeredAt = capture;
    this.spans[span] = capture;
    this.spans[span + Span.Start] = answers.length;
    this.spans[span + Span.Parent] = this.askParent(slot);
    this.ask(slot);
    this.spans[span + Span.End] = answers.length;
    return span;
  }

  private askParent(slot: number): number {
    const { table, placement } = this.world;
    const hasPlace = !Number.isNaN(table.places[slot * Place.Stride]);
    const parent = hasPlace ? placement.parentOf(table.entity(slot)) : undefined;
    if (parent) this.answers.push(parent.slot);
    return parent?.slot ?? -1;
  }

  private ask(slot: number): void {
    const { world } = this;
    const { length } = this.answers;
    const { requires, path } = world.table.layouts[slot].settings;
    try {
      const answer: HostObject = requires?.(world.table.instances[slot]);
      if (answer === undefined || answer === null) return;
      const isMany = typeof answer === "object" && Symbol.iterator in answer;
      for (const instance of isMany ? (answer.values?.() ?? answer) : [answer]) {
        if (instance === undefined || instance === null) continue;
        if (!treeOf(instance)) throw new TypeError(`It returned ${show(instance)}. Return entities, or undefined.`);
        const [entity] = world.entitiesOf(instance);
        if (entity && entity.slot !== slot) this.answers.push(entity.slot);
      }
    } catch (cause) {
      this.answers.length = length;
      world.reporter.once(`the requires function of "${path}" failed, so that entity brings no others.`, cause);
    }
  }
}
