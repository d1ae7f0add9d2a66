import type { Entity } from "../capture/nodes.js";
import { tierAt } from "../schedule/tiers.js";
import type { ClientView } from "../visibility/client-view.js";
import { Pair, State } from "../visibility/known-list.js";
import { Verdict } from "../visibility/verdicts.js";
import type { Explanation, Reason } from "../visibility/viewer.js";
import type { Stage } from "./stage.js";

const REASONS: Record<Verdict, Reason> = {
  [Verdict.Followed]: "followed",
  [Verdict.Pinned]: "pinned",
  [Verdict.SeeAll]: "seeAll",
  [Verdict.InRange]: "inRange",
  [Verdict.Lingering]: "lingering",
  [Verdict.Waiting]: "waiting",
  [Verdict.NoLineOfSight]: "noLineOfSight",
  [Verdict.OutsideFieldOfView]: "outsideFieldOfView",
  [Verdict.NotVisible]: "notVisible",
  [Verdict.OutOfRange]: "outOfRange",
  [Verdict.OtherLayer]: "otherLayer",
  [Verdict.NoFocus]: "noFocus",
  [Verdict.NoPosition]: "noPosition",
  [Verdict.NotInView]: "notInView",
  [Verdict.NotAnEntity]: "notAnEntity",
};

function knownEntityOf({ world }: Stage, { known }: ClientView, instance: object): Entity | undefined {
  return world.entitiesOf(instance).find(({ slot }) => known.indexOf(slot) >= 0);
}

export function sees(stage: Stage, view: ClientView, instance: object): boolean {
  return knownEntityOf(stage, view, instance) !== undefined;
}

export function explain(stage: Stage, view: ClientView, instance: object): Explanation {
  const { world, rules, settings } = stage;
  const entity = knownEntityOf(stage, view, instance) ?? world.entitiesOf(instance)[0];
  if (!entity)
    return { known: false, reason: "notAnEntity", distance: undefined, tier: undefined, lastSent: undefined };

  const row = view.known.indexOf(entity.slot);
  const known = row >= 0;
  const distance = rules.distance(view, entity.slot);
  const verdict = rules.judge(view, entity.slot, known ? view.forgetRadius : view.viewer.radius);
  let reason = REASONS[verdict];
  if (known && verdict > Verdict.InRange) reason = "lingering";
  if (!known && verdict <= Verdict.InRange) {
    const isBeyond = verdict === Verdict.InRange && rules.judge(view, entity.slot, undefined) !== Verdict.InRange;
    reason = isBeyond ? "expanding" : "waiting";
  }
  const current = known ? ((view.known.get(row, Pair.State) >> State.TierShift) & State.TierMask) - 1 : -1;
  return {
    known,
    reason,
    distance: distance === Infinity ? undefined : distance,
    tier: known ? tierAt(settings.tiers, distance, current) : undefined,
    lastSent: known ? Math.max(0, world.tick - 1 - view.known.get(row, Pair.SentAt)) : undefined,
  };
}
