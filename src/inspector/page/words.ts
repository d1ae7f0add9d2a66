import type { Reason } from "../../server/viewers/viewer.js";
import type { EntityAnswer, MapAnswer, Trouble } from "../protocol.js";

const REASONS = new Map(
  Object.entries({
    followed: "The client follows it.",
    pinned: "It is pinned, so its distance does not matter.",
    seeAll: "The client has seeAll, so it knows every entity.",
    inRange: "It is within range, and no rule hides it.",
    group: "One of the client's groups sees it, or has it pinned.",
    hysteresis: "It is too far away to enter, but not yet far enough to leave.",
    lingering:
      "It is about to leave: the cone or a wall hides it, or it is waiting for a scan. A wall stops its values.",
    required: "Another entity in view requires it.",
    everywhere: "It is out of view. Its collection is everywhere, so the client gets only the listed fields.",
    remembered: "It is out of view. The client remembers it as last seen, and gets no updates.",
    waiting: "It is due to enter, but the budget, a scan interval or a backed-up socket holds it back.",
    expanding: "The radius is still growing after a join or a jump, and has not reached it yet.",
    outOfRange: "It is too far away.",
    otherLayer: "It is on another layer.",
    notVisible: "The room's visible function hides it.",
    outsideFieldOfView: "It is outside the cone of the client's field of view.",
    noLineOfSight: "A wall is in the way.",
    overLimit: "Nearer entities fill its collection's limit.",
    notInView: "Its collection has @view(), and the client's StateView lacks it.",
    noPosition: "It has no finite position, or one of its functions threw. The server's log has the cause.",
    noFocus: "The client follows nothing. Store its entity under its sessionId, or call follow.",
    notAnEntity: "It is in no filtered collection, or was added after the last patch.",
    notConnected: "The client has had no full state yet, or has dropped.",
  } satisfies Record<Reason, string>),
);

export const TROUBLES: Record<Trouble, string> = {
  heldBack: "held back",
  overBudget: "over budget",
  deferred: "updates wait",
};

export function number(value: number, digits = 0): string {
  return value.toLocaleString("en", { maximumFractionDigits: digits });
}

export function count(value: number, one: string, many = `${one}s`): string {
  return `${number(value)} ${value === 1 ? one : many}`;
}

export function reasonInWords(reason: string): string {
  return REASONS.get(reason) ?? `The reason is "${reason}".`;
}

export function detailsInWords({ distance, tier, lastSent }: NonNullable<EntityAnswer["explanation"]>): string {
  return sentences(
    distance !== undefined && `Distance ${number(distance, 2)}.`,
    tier !== undefined && `Tier ${tier}.`,
    lastSent === 0 && "Sent in the last patch.",
    !!lastSent && `Last sent ${count(lastSent, "patch", "patches")} ago.`,
  );
}

export function mapInWords(map: MapAnswer, hasClient: boolean): string {
  return sentences(
    `${count(map.inArea, "entity", "entities")} in this area.`,
    !!map.density && "Too many to draw: brighter cells hold more. Click to zoom in.",
    hasClient && "Those that the client knows are bright, and ringed in the colour of their tier.",
    map.unplaced > 0 && `Not drawn: ${number(map.unplaced)} without a position.`,
    map.private > 0 && `Not drawn: ${number(map.private)} whose position is a @view field.`,
    map.layerCount > map.layers.length && `The menu has the fullest of ${number(map.layerCount)} layers.`,
  );
}

export function sentences(...parts: (string | false)[]): string {
  return parts.filter(Boolean).join(" ");
}
