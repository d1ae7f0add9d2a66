/** The ways in which our callbacks may differ from stock's. docs/guarantees.md lists the same ones. */
import { LINE } from "../support/schemas.js";
import { textsOf } from "./recorder.js";

/** Up to this many updated entities in a frame, their numbers keep their places. */
const FEW_ENTITIES = 4;
const NUMBERS = /^unit[^.]*(\.(x|y|hp):| changed)|^stats[^.]*(\.mana:| changed)/;
const REFERENCES = /\.(target|leader):/;
/** Before 0.18, stock's callbacks name the items of a set by other keys than the client's set does. */
const WRONG_SET_KEYS = LINE === "0.18" ? /^$/ : /(?<=^state\.names'* \w+) \d+/;

const withoutPrimes = (name) => name.replaceAll("'", "");
const byIndex = (a, b) => (a.index ?? -1) - (b.index ?? -1);

/** A collection's first items come in its own order, and stock's in the order of the edits that built it. */
function firstValuesOf(calls) {
  if (!calls[0].verb) return textsOf(calls.toSorted(byIndex));
  return calls.flatMap(({ verb, item }) => (verb === "add" ? item : [])).sort();
}

function groupBy(calls, keyOf) {
  const groups = {};
  for (const call of calls) groups[keyOf(call)] = [...(groups[keyOf(call)] ?? []), call];
  return groups;
}

/** One frame's callbacks, with those set apart whose place may differ. All others stay in their order. */
export function comparable(
  calls,
  { updated = new Set(), undone = new Set(), hasMoved, linked = [], isFirstPatch } = {},
) {
  const itemsOf = (wanted) => calls.flatMap(({ verb, item }) => (verb === wanted ? item : []));
  const removed = itemsOf("remove").filter((item) => !itemsOf("add").includes(item));
  // Stock moves an instance in its queue when it gains or loses a holder.
  const isShuffled = hasMoved || undone.size > 0 || [...linked].some((unit) => updated.has(unit));
  const partOf = ({ isFirst, holder, text }) => {
    if (undone.has(withoutPrimes(holder))) return "undone";
    if (isFirst) return "first";
    if (holder.startsWith("unit") && removed.includes(holder)) return "leaving";
    const isLate = NUMBERS.test(text) && (updated.size > FEW_ENTITIES || isFirstPatch);
    return isLate || isShuffled || REFERENCES.test(text) ? "unordered" : "ordered";
  };
  const keyless = calls.map((call) => ({ ...call, text: call.text.replace(WRONG_SET_KEYS, "") }));
  const { ordered = [], first = [], unordered = [] } = groupBy(keyless, partOf);
  const byHolder = Object.entries(groupBy(first, ({ holder }) => holder));
  return {
    ordered: textsOf(ordered),
    unordered: textsOf(unordered).sort(),
    firstValues: Object.fromEntries(byHolder.map(([holder, own]) => [holder, firstValuesOf(own)])),
  };
}
