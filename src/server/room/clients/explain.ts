import { Pair, tierIn } from "../../baselines/known-list.js";
import { collectionOf, type Entity } from "../../model/nodes.js";
import { tierAt } from "../../schedule/tiers.js";
import type { ClientView } from "../../sight/client-view.js";
import { Extent } from "../../sight/rules/rules.js";
import { Verdict } from "../../sight/rules/verdicts.js";
import type { Explanation, Reason } from "../../viewers/viewer.js";
import type { Pipeline } from "../pipeline.js";

const REASONS: Record<Verdict, Reason> = {
  [Verdict.Followed]: "followed",
  [Verdict.Pinned]: "pinned",
  [Verdict.SeeAll]: "seeAll",
  [Verdict.Required]: "required",
  [Verdict.InRange]: "inRange",
  [Verdict.Lingering]: "lingering",
  [Verdict.Far]: "everywhere",
  [Verdict.Remembered]: "remembered",
  [Verdict.Accompanying]: "waiting",
  [Verdict.NoLineOfSight]: "noLineOfSight",
  [Verdict.OutsideFieldOfView]: "outsideFieldOfView",
  [Verdict.NotVisible]: "notVisible",
  [Verdict.OverLimit]: "overLimit",
  [Verdict.OutOfRange]: "outOfRange",
  [Verdict.OtherLayer]: "otherLayer",
  [Verdict.NoFocus]: "noFocus",
  [Verdict.NoPosition]: "noPosition",
  [Verdict.NotGranted]: "notInView",
  [Verdict.NotAnEntity]: "notAnEntity",
};

function knownEntityOf({ world }: Pipeline, { known }: ClientView, instance: object): Entity | undefined {
  return world.entitiesOf(instance).find(({ slot }) => known.indexOf(slot) >= 0);
}

export function sees(pipeline: Pipeline, view: ClientView, instance: object): boolean {
  return knownEntityOf(pipeline, view, instance) !== undefined;
}

/** Whether another entity that the client knows requires this one. */
function isRequired({ requirements }: Pipeline, view: ClientView, slot: number): boolean {
  for (let row = 0; requirements.exist && row < view.known.length; row++) {
    if (requirements.of(view.known.slot(row)).includes(slot)) return true;
  }
  return false;
}

function whyKnown(pipeline: Pipeline, view: ClientView, slot: number): Reason {
  const { rules } = pipeline;
  const own = rules.judge(
    view,
    slot,
    Extent.Full,
    view.foci.filter((focus) => !view.groups.some((group) => group.focus === focus)),
  );
  if (own <= Verdict.InRange) return REASONS[own];
  if (view.groups.length > 0 && rules.judge(view, slot, Extent.Full) <= Verdict.InRange) return "group";
  if (isRequired(pipeline, view, slot)) return "required";
  return rules.judge(view, slot, Extent.Forget) === Verdict.InRange ? "hysteresis" : "lingering";
}

function whyUnknown({ rules, world }: Pipeline, view: ClientView, slot: number): Reason {
  const verdict = rules.judge(view, slot, Extent.Full);
  if (verdict > Verdict.InRange) return REASONS[verdict];
  if (rules.judge(view, slot, Extent.Current) > Verdict.InRange) return "expanding";
  const isFull = (view.horizons?.[collectionOf(world.table.containers[slot])] ?? Infinity) < Infinity;
  const waits = view.waiting?.view().some((value, at) => at % 2 === 0 && value === slot);
  return isFull && verdict === Verdict.InRange && !waits ? "overLimit" : "waiting";
}

/** What lingers is judged as far as a known entity is seen. */
function whyHidden(pipeline: Pipeline, view: ClientView, slot: number, reason: Reason): Reason {
  const verdict = reason === "lingering" ? pipeline.rules.judge(view, slot, Extent.Forget) : Verdict.InRange;
  return verdict > Verdict.InRange ? REASONS[verdict] : whyUnknown(pipeline, view, slot);
}

export function explain(pipeline: Pipeline, view: ClientView, instance: object): Explanation {
  const { world, rules, settings } = pipeline;
  const entity = knownEntityOf(pipeline, view, instance) ?? world.entitiesOf(instance)[0];
  if (!entity)
    return { known: false, reason: "notAnEntity", distance: undefined, tier: undefined, lastSent: undefined };

  const row = view.known.indexOf(entity.slot);
  const known = row >= 0;
  const isRetained = !!view.shelf && view.shelf.handleOf(entity.slot) >= 0;
  const sentAt = known ? view.known.lastSentAt(row) : isRetained ? view.shelf?.lastSentAt(entity.slot) : undefined;
  const distance = rules.distance(view, entity.slot);
  const { remember, everywhere } = entity.layout.settings;
  const retention = remember ? "remembered" : everywhere ? "everywhere" : "lingering";
  const reason = isRetained ? retention : (known ? whyKnown : whyUnknown)(pipeline, view, entity.slot);
  const isKept = isRetained || reason === "lingering" || reason === "required";
  const current = known ? tierIn(view.known.get(row, Pair.State)) : -1;
  return {
    known,
    reason,
    ...(isKept && { hiddenBy: whyHidden(pipeline, view, entity.slot, reason) }),
    distance: distance === Infinity ? undefined : distance,
    tier: known ? tierAt(entity.layout.settings.tiers ?? settings.tiers, distance, current) : undefined,
    lastSent: sentAt === undefined ? undefined : Math.max(0, world.tick - 1 - sentAt),
  };
}
