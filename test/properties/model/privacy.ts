/** What a view grants, by the tests that the stock encoder itself applies. `stock-privacy.test.ts` runs that encoder. */
import assert from "node:assert/strict";
import { fieldsOf, schema } from "../../support/schemas.js";
import { itemsOf } from "./fields.js";

const TAGS = [1, 2];
const AWAITS_REFRESH = 256;

/** The stock encoder's verdict depends on which holder came first, and on schema 5 on bookkeeping that it does itself. */
function isShared(instance) {
  const tree = instance[schema.$changes];
  return !!(tree.flags & AWAITS_REFRESH) || tree.getAllParents().length !== 1;
}

export function stockSendsField(view, instance, { index, tag }, sharedItems) {
  if (tag === undefined || !view) return tag === undefined;
  // Asking the filter would grant one that has just lost its other holder, which stock does only at its next write.
  if (tag === -1 && (isShared(instance) || sharedItems?.has(instance)) && !view.has(instance)) return false;
  return !!instance.constructor[schema.$filter](instance, index, view);
}

/** A shared instance inherits a holder's grant while a frame is made. Its other places follow with the next one. */
const ungrantedBefore = new WeakMap();

export function noteGrantsBeforeFrame(view, sharedItems) {
  if (view) ungrantedBefore.set(view, new Set([...sharedItems].filter((item) => !view.has(item))));
}

/** Whether its own private fields may still follow in the next frame. */
export function hasJustInherited(view, instance) {
  return !!view && view.has(instance) && !!ungrantedBefore.get(view)?.has(instance);
}

/** For the value of a private field, or an item of one. Undefined where either answer is right. */
export function stockSendsChild(view, child, isItem, sharedItems) {
  const tree = child[schema.$changes];
  if (view?.has(child)) return hasJustInherited(view, child) ? undefined : true;
  // The host forgets all but one holder of what it attaches again.
  if (isShared(child) || sharedItems.has(child)) return undefined;
  return (!isItem && !tree.isFiltered) || !!view?.isChangeTreeVisible(tree);
}

/** Whether `@view` lets the client know the entity. Undefined where either answer is right. */
export function stockSendsEntity(game, view, entity) {
  const { container } = game.homes.get(entity);
  if (!container.view) return true;
  const field = fieldsOf(game.state).find(({ name }) => name === container.name);
  if (!stockSendsField(view, game.state, field)) return false;
  // An entity needs a grant of its own. Stock would also send one that a referrer once held, by a flag that it leaves set.
  if (view.has(entity)) return true;
  return isShared(entity) ? undefined : false;
}

/** An instance and everything below it, up to the references to entities. */
export function ownedBy(game, top) {
  const found = new Set([top]);
  for (const holder of found) {
    const isInstance = holder instanceof schema.Schema;
    for (const value of isInstance ? fieldsOf(holder).map(({ name }) => holder[name]) : itemsOf(holder)) {
      if (value?.[schema.$changes] && !(value instanceof game.Entity)) found.add(value);
    }
  }
  return found;
}

/** A call for one instance may change what the view has of no entity but those that hold or held that instance. */
export function assertStopsAtReferences(game, view, instance, call) {
  const owners = new Set([instance]);
  for (const owner of owners) {
    if (!game.entities.includes(owner)) for (const { ref } of owner[schema.$changes].getAllParents()) owners.add(ref);
  }
  const others = instance === game.state ? [] : game.entities.filter((entity) => !owners.has(entity));
  const grants = () => others.map((entity) => [view.has(entity), ...TAGS.map((tag) => view.hasTag(entity, tag))]);
  const before = grants();
  call();
  assert.deepEqual(grants(), before, "a grant ran through a reference");
}
