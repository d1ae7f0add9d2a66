/**
 * This folder owns all writes to the entity table and the journals. It takes the entities that the capture finds, and
 * the bits that their setters left. It gives current lanes, strings and places, and what they were before.
 */

import { LAST_SPECIAL, UNCODED, UNSET } from "../../../protocol/scalar.js";
import { EntityTable, Hot, OPEN, Place, Row } from "../../model/entity-table.js";
import { type Layout, MAX_LANES } from "../../model/layout/layouts.js";
import type { Entity, Node } from "../../model/nodes.js";
import { NONE } from "../../model/nodes.js";
import { grown } from "../../tables/arrays.js";

/** Of the deleted entities that clients still have, each patch looks at this many, and one in 64. */
const MIN_LOOKS = 32;

/** The entity table as the capture has it: with columns that can be written. */
export class TableWriter extends EntityTable {
  declare entities: (Entity | undefined)[];
  declare layouts: Layout[];
  declare instances: unknown[];
  declare containers: Node[];
  declare layers: unknown[];
  declare hot: Int32Array;
  declare rows: Int32Array;
  declare places: Float64Array;
  declare serials: Float64Array;
  declare deleted: Entity[];
  declare history: Int32Array;
  declare forced: Map<number, number>;
  declare predecessors: Map<number, readonly Entity[]>;
  declare count: number;
  declare depth: number;
  private readonly freeSlots: number[] = [];
  private readonly freeRings: number[][] = Array.from({ length: MAX_LANES + 1 }, () => []);
  /** Where `recycle` goes on in `outlasting`. */
  private turn = 0;
  private historyEnd = 0;
  private serial = 0;

  /** `former` is the entity that its branch was until now. */
  add(entity: Entity, tick: number, former: Entity | undefined): void {
    const slot = this.freeSlots.pop() ?? this.entities.length;
    const laneCount = entity.layout.lanes.length;
    const start = this.freeRings[laneCount].pop() ?? this.newRings(laneCount);
    if (slot >= this.serials.length) {
      this.serials = grown(this.serials, slot + 64);
      this.hot = grown(this.hot, this.serials.length * Hot.Stride);
      this.rows = grown(this.rows, this.serials.length * Row.Stride);
      this.places = grown(this.places, this.serials.length * Place.Stride);
    }
    const { hot, rows } = this;
    entity.slot = slot;
    this.entities[slot] = entity;
    this.layouts[slot] = entity.layout;
    this.instances[slot] = entity.instance;
    this.containers[slot] = entity.container;
    this.layers[slot] = undefined;
    this.serials[slot] = this.serial++;
    this.places[slot * Place.Stride] = Number.NaN;
    for (let i = 0; i < Hot.Stride; i++) hot[slot * Hot.Stride + i] = i >= Hot.Phase ? -1 : 0;
    for (let i = 0; i < Row.Stride; i++) rows[slot * Row.Stride + i] = 0;
    rows[slot * Row.Stride + Row.History] = start;
    rows[slot * Row.Stride + Row.AddedIn] = tick;
    rows[slot * Row.Stride + Row.ChangedIn] = -1;
    rows[slot * Row.Stride + Row.AmendedAt] = -1;
    this.count++;
    const namesakes = entity.container.contents?.graves?.get(entity.key);
    if (!former && !namesakes) return;
    const selves = former ? [former, ...(this.predecessors.get(former.slot) ?? NONE)] : NONE;
    const all = [
      ...(namesakes ?? NONE),
      ...selves.filter((other) => other.branch === entity.branch && other.layout.settings.mayFreeze),
    ];
    if (all.length > 0)
      this.predecessors.set(
        slot,
        all.filter((other) => this.entities[other.slot] === other),
      );
  }

  remove(entity: Entity): void {
    if (entity.end) {
      const [x, y, z, size] = this.places.subarray(entity.slot * Place.Stride);
      entity.end = { x, y, z, size, layer: this.layers[entity.slot] };
    }
    this.places[entity.slot * Place.Stride] = Number.NaN;
    this.deleted.push(entity);
    const {
      key,
      container: { contents },
      layout,
    } = entity;
    if (contents && key !== undefined && layout.settings.mayFreeze) {
      contents.graves ??= new Map();
      contents.graves.set(key, [...(contents.graves.get(key) ?? NONE), entity]);
    }
    this.count--;
  }

  /** For an entity that has moved. A client that was away meanwhile still holds what its former self had. */
  inheritEverSet({ slot, layout }: Entity, former: Entity): void {
    const lanes = this.entities[former.slot] === former ? this.everSet(former.slot) : -1;
    layout.lanes.forEach(({ path }, lane) => {
      const formerLane = former.layout.lanes.findIndex((other) => other.path === path);
      if (formerLane < 0 || (lanes >> formerLane) & 1) this.rows[slot * Row.Stride + Row.Earlier] |= 1 << lane;
    });
  }

  /** Stands in the ring for a value that has no code. It differs from the ring's other markers unless the value is the same. */
  markerFor(slot: number, lane: number, value: number, isFirst: boolean): number {
    const values = this.uncodedValues.get(slot) ?? [];
    const code = this.code(slot, lane);
    if (!isFirst && code !== UNSET && code <= LAST_SPECIAL && Object.is(values[lane], value)) return code;
    values[lane] = value;
    this.uncodedValues.set(slot, values);
    const next = UNCODED + ((this.hot[slot * Hot.Stride] + (isFirst ? 0 : 1)) & (LAST_SPECIAL - UNCODED));
    // Rewriting an open version keeps the code, yet a client that joined in between must hear of it.
    return next === code && !isFirst ? UNCODED + ((next - UNCODED + 64) & (LAST_SPECIAL - UNCODED)) : next;
  }

  /** Makes clients get these lanes in the next patch, whatever they hold. */
  force(slot: number, lanes: number, capture: number): void {
    const { rows, history } = this;
    const row = slot * Row.Stride;
    if (rows[row + Row.Open] === 0) {
      const sealed = this.codesAt(slot, this.hot[slot * Hot.Stride]);
      const next = this.codesAt(slot, this.hot[slot * Hot.Stride] + 1);
      history.copyWithin(next, sealed, sealed + this.layouts[slot].lanes.length);
      rows[row + Row.Open] = OPEN;
      this.opened.push(slot);
    }
    this.rows[slot * Row.Stride + Row.AmendedAt] = capture;
    this.forced.set(slot, lanes | (this.forced.get(slot) ?? 0));
  }

  /** Gives each changed entity its one new version of this patch. */
  seal(tick: number): void {
    const { hot, rows, changed, forced } = this;
    const { items, length } = this.opened;
    const wrap = (this.depth - 1) | 0;
    const now = tick | 0;
    for (const [slot, lanes] of forced) {
      rows[slot * Row.Stride + Row.Open] |= lanes;
      // A jump past the ring's length leaves no client with a baseline.
      hot[slot * Hot.Stride] += this.depth;
    }
    changed.reserve(length);
    const slots = changed.items;
    let count = 0;
    for (let i = 0; i < length; i++) {
      const slot = items[i];
      const row = Math.imul(slot, Row.Stride);
      const lanes = rows[(row + Row.Open) | 0] & ~OPEN;
      rows[(row + Row.Open) | 0] = 0;
      if (lanes === 0) continue;
      const version = (hot[slot << 2] + 1) | 0;
      let recent = rows[(row + Row.Recent) | 0];
      if ((version & wrap) === 0) {
        // A lane that has rested for a whole round has one code all through the ring.
        rows[row + Row.Active] = recent | lanes;
        rows[row + Row.Earlier] |= recent;
        recent = 0;
      }
      rows[(row + Row.Recent) | 0] = recent | lanes;
      rows[(row + Row.FormerlyChangedIn) | 0] = rows[(row + Row.ChangedIn) | 0];
      rows[(row + Row.ChangedIn) | 0] = now;
      rows[(row + Row.RecentlyChanged) | 0] = rows[(row + Row.Changed) | 0] | lanes;
      rows[(row + Row.Changed) | 0] = lanes;
      hot[slot << 2] = version;
      slots[count++] = slot;
    }
    changed.length = count;
    this.opened.length = 0;
  }

  /** A slot is free once every client has been told of the deletion, so a known slot never changes meaning. */
  recycle(isKnown: (slot: number) => boolean): void {
    if (this.forced.size > 0) this.forced.clear();
    const { deleted, outlasting } = this;
    for (let left = Math.min(outlasting.length, MIN_LOOKS + (outlasting.length >> 6)); left > 0; left--) {
      this.turn = (this.turn + 1) % outlasting.length;
      if (isKnown(outlasting[this.turn].slot)) continue;
      this.free(outlasting[this.turn]);
      outlasting[this.turn] = outlasting[outlasting.length - 1];
      outlasting.pop();
    }
    if (deleted.length === 0) return;
    for (const entity of deleted) {
      if (isKnown(entity.slot)) outlasting.push(entity);
      else this.free(entity);
    }
    this.deleted = [];
  }

  private free(entity: Entity): void {
    const { slot, layout, key, container } = entity;
    this.freeRings[layout.lanes.length].push(this.rows[slot * Row.Stride]);
    this.freeSlots.push(slot);
    this.entities[slot] = undefined;
    this.instances[slot] = undefined;
    this.layers[slot] = undefined;
    if (this.uncodedValues.size > 0) this.uncodedValues.delete(slot);
    if (this.predecessors.size > 0) this.predecessors.delete(slot);
    const graves = container.contents?.graves;
    const others = graves?.get(key)?.filter((other) => other !== entity);
    if (others?.length) graves?.set(key, others);
    else graves?.delete(key);
  }

  /** Makes all rings longer. The versions that they never held read as the oldest one that they do. */
  deepen(depth: number): void {
    const { history: former, depth: formerDepth, rows } = this;
    const factor = depth / formerDepth;
    this.history = new Int32Array(former.length * factor);
    for (let slot = 0; slot < this.entities.length; slot++) {
      if (!this.entities[slot]) continue;
      const newest = this.newestVersion(slot);
      const start = rows[slot * Row.Stride + Row.History];
      const { length } = this.layouts[slot].lanes;
      for (let age = 0; age < depth; age++) {
        const from = start + ((newest - Math.min(age, formerDepth - 1)) & (formerDepth - 1)) * length;
        const to = start * factor + ((newest - age) & (depth - 1)) * length;
        for (let lane = 0; lane < length; lane++) this.history[to + lane] = former[from + lane];
      }
      // Those have not rested for a round of the longer ring.
      rows[slot * Row.Stride + Row.Recent] |= rows[slot * Row.Stride + Row.Active];
      rows[slot * Row.Stride + Row.History] *= factor;
    }
    for (const starts of this.freeRings) for (let i = 0; i < starts.length; i++) starts[i] *= factor;
    this.historyEnd *= factor;
    this.depth = depth;
  }

  private newRings(laneCount: number): number {
    const start = this.historyEnd;
    this.historyEnd += laneCount * this.depth;
    // A prefetch reads the start of a ring that has no lanes, too.
    this.history = grown(this.history, this.historyEnd + 1);
    return start;
  }
}
