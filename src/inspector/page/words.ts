import type { Explanation, Reason } from "../../server/viewers/viewer.js";
import type { Advice, ClientAnswer, EntityAnswer, MapAnswer, Traffic, Trouble } from "../protocol.js";

const REASONS = new Map(
  Object.entries({
    followed: "The client follows it.",
    pinned: "It is pinned, so its distance does not matter.",
    seeAll: "The client has seeAll, so it knows every entity.",
    inRange: "It is within range, and no rule hides it.",
    group: "One of the client's groups sees it, or has it pinned.",
    hysteresis: "It is too far away to enter, but not yet far enough to leave.",
    lingering: "It is about to leave the view.",
    required: "Another entity in view requires it.",
    everywhere: "Its collection has everywhere, so the client still gets these fields:",
    remembered: "Its collection has remember, so the client keeps it as last seen, and gets no updates.",
    waiting: "It is due to enter, but the budget, a scan interval or a backed-up socket holds it back.",
    expanding: "The radius is still growing after a join or a jump, and has not reached it yet.",
    outOfRange: "It is too far away.",
    otherLayer: "It is on another layer.",
    notVisible: "The room's visible function hides it.",
    outsideFieldOfView: "It is outside the cone of the client's field of view.",
    noLineOfSight: "A wall is in the way.",
    overLimit: "Its collection's limit is filled by entities that are nearer, or have a higher priority.",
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

export function percent(share: number): string {
  return share > 0 && share < 0.005 ? "<1%" : `${number(100 * share)}%`;
}

function reasonInWords(reason: string): string {
  return REASONS.get(reason) ?? `The reason is "${reason}".`;
}

export function verdictInWords({ sessionId }: ClientAnswer, { known, hiddenBy }: Explanation): string {
  if (known) return `${sessionId} ${hiddenBy ? "still has" : "sees"} it.`;
  return `${sessionId} does not see it${hiddenBy ? ", but still has it" : ""}.`;
}

/** The rule that hides it comes first, and then what keeps it. */
export function whyInWords({ mirrors }: ClientAnswer, { rules }: EntityAnswer, explanation: Explanation): string {
  const { known, reason, hiddenBy } = explanation;
  const lacksFarFields = !!rules.everywhere && !known && !hiddenBy && reason !== "waiting" && reason !== "notInView";
  // "waiting" says that no rule hides it, which is not the same for one that is on its way out.
  const rule = reason === "lingering" && hiddenBy === "waiting" ? undefined : hiddenBy;
  return sentences(
    !!rule && reasonInWords(rule),
    reasonInWords(reason),
    reason === "lingering" && rule === "noLineOfSight" && "Its values stop while it is behind the wall.",
    reason === "everywhere" && !!rules.everywhere && `${rules.everywhere.join(", ") || "none"}.`,
    reason === "everywhere" && rule === "notVisible" && rules.whenHidden && "whenHidden sends them despite visible.",
    lacksFarFields && !rules.whenHidden && "Without whenHidden, everywhere sends nothing of what visible hides.",
    (rule ?? reason) === "overLimit" && rules.limit !== undefined && `The limit is ${number(rules.limit)}.`,
    rules.ignores.length > 0 && `Its collection ignores ${rules.ignores.join(" and ")}.`,
    mirrors !== undefined && `The client mirrors ${mirrors}, and so has that one's view.`,
  );
}

export function detailsInWords({ reason, hiddenBy, distance, tier, lastSent }: Explanation): string {
  return sentences(
    distance !== undefined && `Distance ${number(distance, 2)}.`,
    tier !== undefined && `Tier ${tier}.`,
    lastSent === 0 && "Sent in the last patch.",
    !!lastSent && `Last sent ${count(lastSent, "patch", "patches")} ago.`,
    hiddenBy ? `(${reason}, hidden by ${hiddenBy})` : `(${reason})`,
  );
}

export function adviceInWords(advice: Advice, { stateBytes }: Traffic): string {
  if (advice.kind === "wire") {
    return (
      `${count(advice.clients, "client has", "clients have")} the stock wire. ` +
      "A JavaScript client that calls registerInterest gets the state in a fraction of the bytes."
    );
  }
  if (advice.kind === "precision") {
    const { className, field, collection, bytes } = advice;
    return (
      `${className}.${field} in ${collection} takes ${percent(bytes / stateBytes)} of the state's bytes, ` +
      `and is not rounded. Give "${field}" a step in the precision of "${collection}".`
    );
  }
  const { type, sentBy, bytes, ownBytes, seenShare } = advice;
  const ratio = ownBytes / stateBytes;
  return sentences(
    ratio >= 1 &&
      ratio < Infinity &&
      `The room's own messages take ${number(ratio, ratio < 10 ? 1 : 0)} times the bytes of the state.`,
    `"${type}" takes ${count(Math.round(bytes), "byte")} a patch.`,
    sentBy === "broadcast" ? "If it is about" : "If many clients get it, and it is about",
    "an entity or a place, send it with interest.emit, which reaches only the clients near that.",
    seenShare > 0 && `A client sees ${percent(seenShare)} of the entities.`,
  );
}

export function mapInWords(map: MapAnswer, hasClient: boolean): string {
  return sentences(
    `${count(map.inArea, "entity", "entities")} in this area.`,
    !!map.density && "Too many to draw: brighter cells hold more. Click to zoom in.",
    hasClient && "Those that the client sees are bright, and ringed in the colour of their tier.",
    !!map.zone?.isOnMap && "Pink lines are borders, and the dashed one is where this zone's ghosts end.",
    !!map.zone && "Ghosts are hollow.",
    map.unplaced > 0 && `Not drawn: ${number(map.unplaced)} without a position.`,
    map.private > 0 && `Not drawn: ${number(map.private)} whose position is a @view field.`,
    map.layerCount > map.layers.length && `The menu has the fullest of ${number(map.layerCount)} layers.`,
  );
}

export function sentences(...parts: (string | false)[]): string {
  return parts.filter(Boolean).join(" ");
}
