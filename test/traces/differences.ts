/** The ways in which our callbacks may differ from stock's. docs/guarantees.md lists the same ones. */
import { textsOf } from "./recorder.js";

/** Up to this many updated entities in a frame, their numbers keep their places. */
const FEW_ENTITIES = 4;
const NUMBERS = /^unit[^.]*(\.(x|y|hp)| changed)|^stats[^.]*(\.mana| changed)/;
const PERSONAL = /\.(target|leader):/;
const FILTERED_ARRAY = /^state\.line'*$/;

const byIndex = (a, b) => (a.index ?? -1) - (b.index ?? -1);

function groupBy(calls, keyOf) {
  const groups = {};
  for (const call of calls) groups[keyOf(call)] = [...(groups[keyOf(call)] ?? []), call];
  return groups;
}

function mapValues(groups, convert) {
  return Object.fromEntries(Object.entries(groups).map(([key, calls]) => [key, convert(calls)]));
}

/** One frame's callbacks, with those set apart whose place may differ. All others stay in their order. */
export function comparable(calls, updatedEntities) {
  const partOf = ({ isFirst, holder, text }) => {
    if (FILTERED_ARRAY.test(holder)) return "canonical";
    if (isFirst) return "first";
    if (PERSONAL.test(text)) return "personal";
    return updatedEntities > FEW_ENTITIES && NUMBERS.test(text) ? "numbers" : "ordered";
  };
  const { ordered = [], first = [], personal = [], numbers = [] } = groupBy(calls, partOf);
  return {
    ordered: textsOf(ordered),
    firstValues: mapValues(
      groupBy(first, ({ holder }) => holder),
      (own) => textsOf(own.toSorted(byIndex)),
    ),
    personal: textsOf(personal).sort(),
    numbers: textsOf(numbers).sort(),
  };
}
