import { treeOf } from "../host/instances.js";
import { findTwin } from "../world/node.js";
import type { World } from "../world/world.js";
import type { Outlook } from "./outlook.js";
import type { Schedule } from "./schedule.js";
import { isSeen, REASONS, type Sight, Verdict } from "./sight.js";
import type { Explanation, Reason } from "./viewer.js";

export function explain(
  world: World,
  sight: Sight,
  schedule: Schedule,
  outlook: Outlook,
  instance: object,
): Explanation {
  const entity =
    findTwin(treeOf(instance), (node) => !!node.container && outlook.holds(node)) ?? world.entityOf(instance);
  if (!entity)
    return { known: false, reason: "notAnEntity", distance: undefined, tier: undefined, lastSent: undefined };

  const index = outlook.known.indexOf(entity.slot);
  const known = index >= 0;
  const distance = sight.distance(outlook, entity.slot);
  const verdict = sight.judge(outlook, entity.slot, known ? outlook.forgetRadius : outlook.viewer.radius, true);
  let reason: Reason = REASONS[verdict];
  if (known && !isSeen(verdict)) reason = "lingering";
  if (!known && isSeen(verdict)) {
    reason = verdict === Verdict.InRange && distance > outlook.learnRadius ? "expanding" : "waiting";
  }
  return {
    known,
    reason,
    distance: distance === Infinity ? undefined : distance,
    tier: known ? schedule.tierOf(outlook, index) : undefined,
    lastSent: known ? Math.max(0, world.tick - 1 - outlook.sentAt(index)) : undefined,
  };
}
