import { Op } from "../protocol/constants.js";
import { Kind } from "../protocol/shapes.js";
import type { Primitive } from "../protocol/stock.js";
import { type Entity, type Item, Node, type Value, valueIn } from "./nodes.js";
import type { Output } from "./output.js";

/** Pairs the items of an array or a set whose slots have changed their meaning. */
export type PairItems = (before: Node, after: Node, pair: (from: Value, to: Value) => void) => void;

/**
 * Takes the stock decoder from the nodes that it has to those of a full state. Nodes that pair off keep their
 * instances and callbacks. Any pairing leads to the right values.
 * With `isSameState`, slots mean what they meant before. Returns the entities that are gone.
 */
export function reconcile(
  output: Output,
  formerRoot: Node,
  root: Node,
  isSameState: boolean,
  pairItems: PairItems | undefined,
): Entity[] {
  const successors = new Map<Value, Node>();
  const pairs: [before: Node, after: Node][] = [];
  adopt(formerRoot, root);
  for (let i = 0; i < pairs.length; i++) pairChildren(pairs[i][0], pairs[i][1]);
  const dropped = cutDropped();
  for (const [before, after] of pairs) {
    if (!after.items) mendFields(before, after);
    else if (after.shape.kind === Kind.Array) mendList(before, after);
    else mendItems(before, after);
    output.fill();
  }
  return dropped;

  function adopt(before: Node, after: Node): void {
    after.own = output.classOf(after);
    after.id = before.id;
    after.isFilled = true;
    after.nextStockSlot = before.nextStockSlot;
    successors.set(before, after);
    pairs.push([before, after]);
  }

  function pairChildren(before: Node, after: Node): void {
    const pair = (from: Value, to: Value): void => {
      if (!(from instanceof Node && to instanceof Node) || to.id >= 0 || successors.has(from)) return;
      const isSameEntity = from.entity?.container === before && to.entity?.container === after && to.entity.isSurvivor;
      if ((from.entity || to.entity) && !isSameEntity) return;
      if (output.has(from) && from.shape.kind === to.shape.kind && from.own?.typeId === output.classOf(to)?.typeId)
        adopt(from, to);
    };
    if (!after.items) {
      const former = fieldsOf(before);
      after.own?.indexes.forEach((own, index) => {
        if (own !== undefined) pair(former[own], after.values[index] as Value);
      });
    } else if (isSameState || after.shape.kind === Kind.Map) {
      const former = new Map(before.itemList().map((item) => [item.key ?? item.slot, item.value]));
      for (const item of after.itemList()) pair(former.get(item.key ?? item.slot), item.value);
    } else pairItems?.(before, after, pair);
  }

  /** The stock decoder counts references, so it never frees a cycle that nobody has cut open. */
  function cutDropped(): Entity[] {
    const gone: Entity[] = [];
    const nodes = [formerRoot];
    const seen = new Set(nodes);
    for (let i = 0; i < nodes.length; i++) {
      const node = nodes[i];
      const isDropped = !successors.has(node);
      const items = node.items && node.shape.kind !== Kind.Array ? node.itemList() : undefined;
      if (isDropped && node.entity) gone.push(node.entity);
      (items ?? node.values).forEach((stored: Value | Item, at: number) => {
        const child = valueIn(stored);
        const ownIndex = node.own?.indexes[at];
        if (!(child instanceof Node) || !output.has(child) || (node.own && ownIndex === undefined)) return;
        if (!seen.has(child)) {
          seen.add(child);
          nodes.push(child);
        } else if (isDropped && !successors.has(child)) {
          if (node.own) output.setField(node.id, ownIndex as number, node.shape.typeAt(at), undefined);
          else output.editItem(node.id, node.shape, Op.Remove, items ? items[at].stockSlot : at);
        }
      });
    }
    return gone;
  }

  function successorOf(value: Value): Value {
    return successors.get(value) ?? value;
  }

  function mendFields(before: Node, after: Node): void {
    const former = fieldsOf(before);
    after.own?.indexes.forEach((own, index) => {
      if (own === undefined || !after.shape.fields[index]) return;
      const previous = successorOf(former[own]);
      const value = output.fieldOf(after, index);
      // The copy does not follow numbers that are or were lanes, and the decoder ignores a value that it has.
      const isNumber = !!after.shape.typeAt(index).scalar && before.shape.fields.length > 0;
      if (isNumber || !Object.is(previous, value)) output.writeField(after, index, previous);
    });
  }

  function mendList(before: Node, after: Node): void {
    const from = before.contents().map(successorOf);
    const to = after.contents();
    const places = placesOf(from);
    const sources = to.map((value, at) =>
      value instanceof Node ? (places.get(value)?.shift() ?? -1) : Object.is(from[at], value) ? at : -1,
    );
    output.rewrite(after.id, after.shape, from as Primitive[], to as Primitive[], sources);
  }

  function mendItems(before: Node, after: Node): void {
    const former = before.itemList();
    const places = placesOf(former.map((item) => item.key ?? identityOf(successorOf(item.value))));
    const items = after.itemList();
    const matches = items.map(
      (item): Item | undefined => former[places.get(item.key ?? identityOf(item.value))?.shift() ?? -1],
    );
    const kept = new Set(matches);
    for (const item of former) if (!kept.has(item)) output.writeItem(after, Op.Remove, item);
    items.forEach((item, i) => {
      const previous = matches[i];
      if (!previous) output.writeItem(after, Op.Add, item);
      else if (Object.is(successorOf(previous.value), item.value)) item.stockSlot = previous.stockSlot;
      else output.writeItem(after, item.value instanceof Node ? Op.Swap : Op.Replace, item, previous);
    });
  }
}

/** By the client's own indexes, which stay the same when a restarted server has other classes. */
function fieldsOf({ own, values }: Node): Value[] {
  const fields: Value[] = [];
  own?.indexes.forEach((ownIndex, index) => {
    if (ownIndex !== undefined) fields[ownIndex] = values[index] as Value;
  });
  return fields;
}

/** A `Map` takes -0 for 0, and the stock decoder cannot replace an item of a set. */
function identityOf(value: Value): Value {
  return Object.is(value, -0) ? "-0" : value;
}

function placesOf(values: readonly Value[]): Map<Value, number[]> {
  const places = new Map<Value, number[]>();
  values.forEach((value, at) => {
    if (!places.get(value)?.push(at)) places.set(value, [at]);
  });
  return places;
}
