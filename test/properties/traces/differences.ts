/** The ways in which our callbacks may differ from stock's. docs/guarantees.md lists the same ones. */
import assert from "node:assert/strict";
import { LINE } from "../../support/schemas.js";
import { show } from "./moves.js";
import { textsOf } from "./recorder.js";

/** Up to this many updated entities in a frame, their numbers keep their places. */
const FEW_ENTITIES = 4;
/** Before 0.18, stock's callbacks name the items of a set by other keys than the client's set does. */
const WRONG_SET_KEYS = LINE === "0.18" ? /^$/ : /(?<=^state\.names'* \w+) \d+/;

const withoutPrimes = (name) => name.replaceAll("'", "");
const isNumber = ({ entity, field }) => !!entity && /^(x|y|hp|mana)$/.test(field);
const isReference = ({ field }) => /^(target|leader)$/.test(field);
const isPrivate = ({ field }) => field === "secret";
const isOnChange = ({ field, verb }) => !field && !verb;

function groupBy(calls, keyOf) {
  const groups = {};
  for (const call of calls) groups[keyOf(call)] = [...(groups[keyOf(call)] ?? []), call];
  return groups;
}

function byHolder(calls, summarize) {
  const groups = Object.entries(groupBy(calls, ({ holder }) => holder));
  return Object.fromEntries(groups.map(([holder, own]) => [holder, summarize(own)]));
}

function itemsOf(calls, wanted) {
  return calls.flatMap(({ verb, item }) => (verb === wanted ? item : []));
}

/** Puts each instance's references after its other fields. */
function withReferencesLast(calls) {
  const placeOf = (call, index) =>
    isReference(call) ? calls.findLastIndex(({ holder }) => holder === call.holder) + 0.5 : index;
  const places = new Map(calls.map((call, index) => [call, placeOf(call, index)]));
  return calls.toSorted((a, b) => places.get(a) - places.get(b));
}

/** A new instance's values in the order of declaration, or a new collection's items in any order. */
function firstValuesOf(calls) {
  if (calls[0].verb) return itemsOf(calls, "add").sort();
  return textsOf(calls.toSorted((a, b) => (a.index ?? -1) - (b.index ?? -1)));
}

/** An instance's `onChange` goes with its first field. */
function isAbout(call, calls, test) {
  const fields = isOnChange(call) ? calls.filter(({ holder, field }) => holder === call.holder && field) : [call];
  return fields.length > 0 && fields.every(test);
}

/** The numbers that end our frame, and have an excuse for that. */
function lateNumbersOf(calls, { isFirstPatch, moved }) {
  const updated = new Set(calls.flatMap(({ entity, isFirst }) => (entity && !isFirst ? entity : [])));
  const isBusy = isFirstPatch || updated.size > FEW_ENTITIES;
  const mayBeLate = (call) => (isBusy || moved.has(call.entity)) && !call.isFirst && isAbout(call, calls, isNumber);
  return new Set(textsOf(calls.slice(calls.findLastIndex((call) => !mayBeLate(call)) + 1)));
}

/** Sorts one frame's callbacks by the exception that is about them. Those with none are `ordered`. */
function partsOf(
  calls,
  {
    undone,
    requeued,
    replaced,
    dropped,
    deleted,
    added,
    late,
    wrongOnStock,
    restoredKeys,
    formerlyRestoredKeys,
    restoredAtJoin,
    emptied,
    begunInPrivate,
    clearedInPrivate,
  },
) {
  // A reference waits for its target's entry, and stock sends private fields after everything else.
  const waits = (call) =>
    late?.has(call.text) ||
    isPrivate(call) ||
    clearedInPrivate?.has(`${call.holder}.${call.field}`) ||
    (isReference(call) && added?.has(call.item));
  const partOf = (call) => {
    const { holder, entity, isFirst, text } = call;
    const name = withoutPrimes(holder);
    if (isFirst) return isReference(call) || isPrivate(call) ? "late" : "first";
    if (dropped?.has(name) || replaced?.has(name)) return "replaced";
    if (wrongOnStock?.includes(name)) return "wrongOnStock";
    if (undone?.has(name)) return "undone";
    // Schema 3 and 4 forget a restored key. They take the next write to it for an addition, and when it is restored
    // again, they miss the removal and that one's place.
    if (LINE === "0.17" && restoredKeys?.has(`${name} ${call.key}`) && call.verb === "add") return "wrongOnStock";
    if (LINE !== "0.18" && formerlyRestoredKeys?.has(`${name} ${call.key}`))
      return call.verb === "change" ? "late" : "wrongOnStock";
    // Schema 3 and 4 put a restored key last in a full state, and not in a patch. A `clear` goes by that order.
    if (LINE !== "0.18" && emptied?.has(name) && restoredAtJoin?.has(`${name} ${call.key}`)) return "late";
    if (deleted?.has(entity) && isAbout(call, calls, isReference)) return "cleared";
    if (name === "state.line") return call.verb === "change" ? "filteredChange" : "undone";
    if (late?.has(text) || isAbout(call, calls, waits)) return "late";
    return requeued?.has(entity) || begunInPrivate?.has(holder) ? "requeued" : "ordered";
  };
  const keyless = calls.map((call) => ({ ...call, text: call.text.replace(WRONG_SET_KEYS, "") }));
  const none = { ordered: [], first: [], late: [], requeued: [], undone: [], replaced: [], cleared: [] };
  return { ...none, ...groupBy(keyless, partOf) };
}

/** What must be the same for both serializers. */
export function comparable(calls, patch = {}) {
  const { ordered, first, late, requeued, undone } = partsOf(calls, patch);
  return {
    ordered: textsOf(withReferencesLast(ordered)),
    first: byHolder(first, firstValuesOf),
    requeued: byHolder(requeued, (own) => textsOf(withReferencesLast(own))),
    late: textsOf(late).sort(),
    undone: byHolder(undone, (own) => own.map(({ verb, item }) => `${verb} ${item}`).sort()),
  };
}

/** Our callbacks are where the exceptions put them. */
function assertExceptions(calls, { first, replaced }, patch) {
  const fields = calls.filter(
    ({ field, isFirst, text, entity }) => field && !isFirst && !patch.late.has(text) && !patch.moved.has(entity),
  );
  const isPersonal = (call) => isReference(call) || isPrivate(call);
  const personalLast = (own) => textsOf(own.toSorted((a, b) => isPersonal(a) - isPersonal(b)));
  assert.deepEqual(byHolder(fields, textsOf), byHolder(fields, personalLast));
  for (const [holder, own] of Object.entries(groupBy(first, ({ holder }) => holder))) {
    if (own[0].verb) assertOwnOrder(holder, own, patch);
    else assert.deepEqual(textsOf(own), firstValuesOf(own));
  }
  // A newcomer may have seen a part of this patch, and a holder that comes or goes tells nothing of its items.
  for (const [name, items] of patch.isFirstPatch ? [] : patch.dropped) {
    const [tag] = name.split(".");
    if (patch.added.has(tag) || patch.deleted.has(tag)) continue;
    const own = replaced.filter(({ holder }) => withoutPrimes(holder) === name);
    assert.deepEqual(itemsOf(own, "remove").sort(), items.toSorted(), `The items of the replaced ${name}`);
  }
}

/** A restored key keeps its old place, as on stock's clients, and an entity that replaces another is the newest. */
function assertOwnOrder(holder, calls, { collectionOf, restoredKeys, refilledKeys }) {
  const name = withoutPrimes(holder);
  const hasPlace = (key) => !restoredKeys.has(`${name} ${key}`) && !refilledKeys.has(`${name} ${key}`);
  const expected = [...collectionOf(name).entries()]
    .filter(([key]) => hasPlace(key))
    .flatMap(([key, value]) => ["add", "change"].map((verb) => `${holder} ${verb} ${key}: ${show(value)}`));
  assert.deepEqual(
    textsOf(calls.filter(({ key }) => hasPlace(key))),
    expected.map((text) => text.replace(WRONG_SET_KEYS, "")),
  );
}

/** Checks our callbacks, against stock's unless that has gone wrong. Returns how many were compared in which way. */
export function compare(ours, stock, notes) {
  const patch = { ...notes, late: lateNumbersOf(ours, notes) };
  const parts = partsOf(ours, patch);
  assertExceptions(ours, parts, patch);
  if (!stock) return {};
  assert.deepEqual(comparable(ours, patch), comparable(stock, patch));
  return Object.fromEntries(Object.entries(parts).map(([part, calls]) => [part, calls.length]));
}
