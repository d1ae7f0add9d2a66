/** In input rooms the reconciler replays inputs on a client's own entity, so that entity skips precision. */

import { pathReader } from "../host/instances.js";
import { Entry, EXACT, LONG_AGO } from "../interest/entry.js";
import { rounded } from "../wire/quantize.js";
import { type ScalarValue, UNSET } from "../wire/scalar.js";
import type { Lane } from "../wire/shapes.js";
import type { IntList } from "../world/arrays.js";
import type { Mirrored } from "../world/node.js";
import type { Session } from "./session.js";
import type { Stage } from "./stage.js";

const readers = new WeakMap<Lane, (instance: unknown) => unknown>();

function exactValue(stage: Stage, entity: Mirrored, index: number): ScalarValue | undefined {
  const { entities } = stage.world;
  const lane = entity.shape.lanes[index];
  if (entities.history[entities.row(entity.slot, 0) + index] === UNSET) return undefined;
  let read = readers.get(lane);
  if (!read) {
    read = pathReader(lane.path);
    readers.set(lane, read);
  }
  return rounded(lane.scalar.exact, read(entity.instance) as number);
}

export function readExactValues(stage: Stage, { exact, focus, known }: Session): void {
  for (const entity of exact.keys()) {
    if (focus.followed.includes(entity)) continue;
    exact.delete(entity);
    known.mayLag = true;
  }
  for (const entity of focus.followed) {
    const laneCount = entity.shape.lanes.length;
    if (laneCount === 0) continue;
    const state = exact.get(entity) ?? { values: [], unsent: ~(-1 << laneCount) };
    exact.set(entity, state);
    for (let lane = 0; lane < laneCount; lane++) {
      const value = exactValue(stage, entity, lane);
      if (!Object.is(value, state.values[lane])) state.unsent |= 1 << lane;
      state.values[lane] = value;
    }
  }
}

/** Writes the exact values, and takes their entities out of the ordinary updates. */
export function sendExactValues(stage: Stage, session: Session, updates: IntList | undefined): void {
  const { known, holdings } = session;
  for (const [entity, state] of session.exact) {
    const index = known.indexOf(entity.slot);
    if (index < 0) {
      session.exact.delete(entity);
      continue;
    }
    // Once the entity is no longer followed, this makes its next update a full one.
    const version = stage.world.entities.versions[entity.slot] - LONG_AGO;
    const entry = known.spellOut(index);
    known.entries[entry + Entry.Version] = version;
    known.entries[entry + Entry.Trail] = EXACT;
    updates?.remove(index);
    if (state.unsent === 0) continue;
    stage.encoder.exact(holdings.entity(known.handle(index)), state.values, state.unsent);
    known.entries[entry + Entry.SentAt] = stage.world.tick;
    if (session.datagrams?.isActive) session.datagrams.anchor(known.handle(index), version);
    state.unsent = 0;
  }
}
