import { lowestBit } from "../wire/bits.js";
import { holderOf } from "../wire/graph.js";
import { Op } from "../wire/stock.js";
import type { SdkObject } from "./classes.js";
import type { Entity, Received } from "./nodes.js";

/** The Schema instance of a node, once the stock decoder has made one. */
export function instanceOf(decoder: SdkObject, node: Received): SdkObject {
  if (node.instance === undefined && node.copies.length > 0) {
    node.refId = node.copies[0].id;
    node.instance = decoder.root.refs.get(node.refId);
  }
  return node.instance;
}

/**
 * Applies a frame: lanes straight to their instances, and `bytes` through the stock decoder. Callbacks then fire
 * once, for both. Sending lanes through the stock decoder too would make a frame take half as long again.
 */
export function applyFrame(decoder: SdkObject, updated: Entity[], bytes: Uint8Array | undefined): unknown[] {
  const changes: unknown[] = [];
  for (const entity of updated) writeLanes(decoder, entity, changes);
  updated.length = 0;

  const { triggerChanges } = decoder;
  const finish = (structural: unknown[]): void => {
    for (const change of structural) changes.push(change);
    decoder.triggerChanges = triggerChanges;
    decoder.triggerChanges?.(changes);
  };
  if (bytes) {
    decoder.triggerChanges = finish;
    try {
      decoder.decode(bytes);
    } finally {
      if (decoder.triggerChanges === finish) decoder.triggerChanges = triggerChanges;
    }
  } else {
    finish([]);
  }
  return changes;
}

/** A holder without an instance is new, and gets its lanes with its other fields. */
function writeLanes(decoder: SdkObject, entity: Entity, changes: unknown[]): void {
  const { node, values } = entity;
  for (let left = entity.unwritten; left !== 0; left &= left - 1) {
    const lane = node.shape.lanes[lowestBit(left)];
    const holder = holderOf(node, lane);
    const ref = holder && instanceOf(decoder, holder);
    if (!ref) continue;
    const field = lane.name;
    const value = values[lowestBit(left)];
    const previousValue = ref[field];
    if (Object.is(value, previousValue)) continue;
    ref[field] = value;
    changes.push({
      ref,
      refId: holder.refId,
      op: value === undefined ? Op.Delete : Op.Add,
      field,
      value,
      previousValue,
    });
  }
  entity.unwritten = 0;
}
