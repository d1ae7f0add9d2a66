import { dirtyFields, readField, type Tree } from "../host/instances.js";
import { lowestBit } from "../wire/bits.js";
import { codeOf } from "../wire/quantize.js";
import { ODD, type Scalar } from "../wire/scalar.js";
import type { Field } from "../wire/shapes.js";
import type { Entities } from "./entities.js";
import { PLACE } from "./layout.js";

/**
 * Reads the commonest change, new numbers in an entity's own lanes, without touching its node: that saves several
 * cache misses for each entity. Returns false if the general reader must take over, which may repeat any of this.
 */
export function readLanesQuickly(entities: Entities, tree: Tree): boolean {
  const slot: number | undefined = tree.interestSlot;
  if (slot === undefined || entities.plainTrees[slot] !== tree) return false;
  const { fields, laneMask } = entities.shapes[slot];
  const dirty = dirtyFields(tree);
  const { places, history } = entities;
  if ((dirty & ~laneMask) !== 0 || Number.isNaN(places[slot * PLACE])) return false;

  const instance = tree.ref;
  let row = entities.row(slot, 0);
  let changed = 0;
  let moved = false;
  let left = dirty;
  for (; left !== 0; left &= left - 1) {
    const index = lowestBit(left);
    const { scalar, lane, axis, info } = fields[index] as Field;
    const value = readField(instance, index, info.name);
    if (typeof value !== "number" || !Number.isFinite(value)) break;
    const code = codeOf(scalar as Scalar, value);
    if (code === ODD) break;
    if (axis >= 0) {
      places[slot * PLACE + axis] = value;
      moved = true;
    }
    if (history[row + lane] === code) continue;
    if (changed === 0) row = entities.revise(slot);
    history[row + lane] = code;
    changed |= 1 << lane;
  }
  if (changed !== 0) entities.activate(slot, changed);
  if (moved) entities.moved.push(slot);
  return left === 0;
}
