/** Keeps the clients' data close together and loads it ahead. Cache misses are otherwise a third of a patch. */

import { Pair } from "../../baselines/known-list.js";
import { consume } from "../../tables/prefetch.js";
import type { ClientConnection } from "./client-connection.js";

/** A longer list gains nothing from its neighbours. */
const MAX_PACKED_WORDS = 4096;
const SPARE_WORDS = 12 * Pair.Stride;

/**
 * Moves the clients' lists into one slab, in the order in which a patch reads them. One that outgrows its place leaves.
 * It gains 1.1x on large.
 */
export function pack(list: readonly ClientConnection[]): void {
  const roomFor = (used: number): number => (used > MAX_PACKED_WORDS ? 0 : (used + SPARE_WORDS + 3) & ~3);
  let words = 0;
  for (const { view } of list) {
    words += roomFor(view.fringe.end) + roomFor(view.known.length * Pair.Stride);
  }
  const slab = new ArrayBuffer(4 * words);
  let at = 0;
  const move = (array: Int32Array, used: number): Int32Array => {
    if (roomFor(used) === 0) return array.length < array.buffer.byteLength >> 2 ? array.slice() : array;
    const moved = new Int32Array(slab, at, roomFor(used));
    moved.set(array.length > moved.length ? array.subarray(0, used) : array);
    at += moved.byteLength;
    return moved;
  };
  for (const { view } of list) {
    const { fringe, known } = view;
    fringe.entries = move(fringe.entries, fringe.end);
    const words = roomFor(known.length * Pair.Stride);
    if (words > 0) known.relocate(new Int32Array(slab, at, words));
    at += 4 * words;
  }
}

/** Loads what every frame reads of these clients. Each loop goes one pointer further than the one before. */
export function prefetch(list: readonly ClientConnection[], from: number, to: number): void {
  let sum = 0;
  for (let i = from; i < to; i++) {
    const { view, replica, stats, viewer, pace, budget, frameEnd, lastLayout } = list[i];
    sum ^= view.phase ^ view.expansionAge ^ replica.baseline ^ stats.known ^ stats.heldBack ^ viewer.revision;
    sum ^= frameEnd ^ lastLayout ^ pace.floor ^ +(budget < 0) ^ +(view.waiting === undefined) ^ +viewer.wantsExpansion;
  }
  for (let i = from; i < to; i++) {
    const { view, replica, sentRadius, stamps } = list[i];
    const { fringe, known, focus } = view;
    sum ^= stamps.time ^ fringe.end ^ fringe.ownRow ^ known.length ^ known.currentAt ^ replica.changedBranches.length;
    sum ^= +focus.hasJumped ^ +focus.hasNewReach ^ +(view.learnRadius === sentRadius) ^ +(fringe.around === undefined);
  }
  for (let i = from; i < to; i++) {
    const { fringe, known, focus } = list[i].view;
    const { loneViewpoint } = focus;
    sum ^= known.pairs.length ^ fringe.entries.length ^ focus.viewpoints.length;
    sum ^= +(fringe.used < focus.step) ^ +(fringe.width < focus.smallestRadius) ^ +(fringe.step < 0);
    if (loneViewpoint !== undefined) sum ^= loneViewpoint.slot ^ loneViewpoint.age ^ +(loneViewpoint.layer === null);
  }
  for (let i = from; i < to; i++) {
    const { viewpoints } = list[i].view.focus;
    if (viewpoints.length === 0) continue;
    const { x, z, formerY, learnRadius } = viewpoints[0];
    sum ^= +(x < learnRadius) ^ +(z < formerY);
  }
  consume(sum);
}
