import { Departure, Op } from "../../../protocol/constants.js";
import type { ScalarValue } from "../../../protocol/scalar.js";
import { Kind } from "../../../protocol/shapes.js";
import type { Change, Content, Edit } from "../../model/edits.js";
import type { Ending } from "../../model/ending.js";
import type { Lens } from "../../model/lens.js";
import { matchInstances } from "../../model/match.js";
import { branchOf, childOf, type Edge, type Entity, type Journal, type Node, storedIn } from "../../model/nodes.js";
import type { BuilderParts, OpenFrame } from "../parts.js";

/**
 * The end of a frame that waits for the client's events, so that their handlers find the entities that the patch has
 * deleted. It has their removals, and the entries that take their keys.
 */
export class Epilogue {
  /** The rows that leave in it, and those that enter. */
  private readonly rows = new Set<number>();
  private readonly roots = new Set<unknown>();
  private edits: Edit[] = [];
  private hasEntries = false;

  constructor(
    private readonly parts: BuilderParts,
    private readonly frame: OpenFrame,
  ) {}

  get exists(): boolean {
    return this.rows.size > 0;
  }

  holds(row: number): boolean {
    return this.rows.size > 0 && this.rows.has(row);
  }

  /** Call once the frame is open. Writes the entities' last values. */
  begin(endings: readonly Ending[]): void {
    const { sighting, plan, world } = this.parts;
    const { frame } = this;
    const leaving = new Set(sighting.leaving.items.subarray(0, sighting.leaving.length));
    const heirs = new Map<Node, Map<string | undefined, number>>();
    for (const row of plan.entering.items.subarray(0, plan.entering.length)) {
      const { container, key } = frame.entityAt(row);
      if (key !== undefined) heirs.set(container, (heirs.get(container) ?? new Map()).set(key, row));
    }
    for (const ending of endings) {
      const { entity } = ending;
      let row: number | undefined = sighting.rowOf(entity.slot);
      if (!leaving.has(row) || sighting.evicted.has(row) || frame.entityAt(row) !== entity || this.rows.has(row))
        continue;
      // One that has moved lives on, and one whose collection has gone has no place to be found in.
      if (entity.branch.entity !== entity || !world.containers.has(entity.container)) continue;
      const lens = plan.formerLensAt(row);
      if (!lens && !sighting.known.isInView(row)) continue;
      this.writeLastValues(ending, row, lens);
      // An heir that comes from another key keeps that one until it has its new one.
      while (row !== undefined && !this.rows.has(row)) {
        const { container, key, branch }: Entity = frame.entityAt(row);
        const heir = heirs.get(container)?.get(key);
        this.rows.add(row);
        this.roots.add(branch.root);
        if (heir === undefined) break;
        this.rows.add(heir);
        this.hasEntries = true;
        row = plan.transfers.get(heir);
      }
    }
  }

  /** Keeps what must wait of an edit, and returns the rest. */
  split(edit: Edit): Edit | undefined {
    const { holder, changes } = edit;
    const isLeaving = (content: Content): boolean => this.roots.has(childOf(content));
    if (!holder.contents?.members) {
      // The stock decoder would drop an instance that passes from this place to an entry.
      const releases = !!edit.rewrite || changes.some(({ op, previous }) => mayRelease(holder, op, previous));
      if (!this.hasEntries || !releases || this.frame.isArriving(branchOf(holder))) return edit;
      this.edits.push(edit);
      return undefined;
    }
    if (holder.shape.kind !== Kind.Array) {
      const waits = ({ op, previous }: Change): boolean => op === Op.Remove && isLeaving(previous);
      if (!changes.some(waits)) return edit;
      this.edits.push({ holder, changes: changes.filter(waits) });
      return changes.every(waits) ? undefined : { holder, changes: changes.filter((change) => !waits(change)) };
    }
    const { formerList: before, list } = this.frame.recipient.replica.replicaNodeOf(holder);
    const after = list.slice();
    before.forEach((item, at) => {
      if (isLeaving(item)) after.splice(at, 0, item);
    });
    if (after.length === list.length) return edit;
    const removals = after.flatMap((item, at): Change | [] =>
      isLeaving(item) && !list.includes(item) ? { op: Op.Remove, at, next: undefined, previous: item } : [],
    );
    this.edits.push({ holder, changes: removals });
    if (after.length === before.length && after.every((item, at) => item === before[at])) return undefined;
    return { holder, changes: [], rewrite: { before, after, sources: matchInstances(before, after) } };
  }

  /** Writes the removals from maps. Returns the edits that have waited. */
  write(): Edit[] {
    const { sighting } = this.parts;
    const { edits, frame } = this;
    for (const row of this.rows)
      if (row < sighting.knownCount) frame.wire.writer.leave(row, sighting.slotAt(row), Departure.Deleted);
    this.rows.clear();
    this.roots.clear();
    this.edits = [];
    this.hasEntries = false;
    return edits;
  }

  /** A client that is behind gets all of them, and one that has the entity out of view all that are listed. */
  private writeLastValues({ entity, values }: Ending, row: number, lens: Lens | undefined): void {
    const { recipient, wire } = this.frame;
    const journal = recipient.replica.journalOf(entity.branch);
    const lanes = { values: [] as (ScalarValue | undefined)[], unsent: 0 };
    const changes = new Map<Node, Change[]>();
    for (const { holder: node, index, lane, value, isChanged } of values) {
      if (lens ? lens.hides(node, index) : recipient.wasCurrent && !isChanged) continue;
      const holder = heldAs(node, entity, journal);
      if (lane >= 0 && !wire.encoder.inlinesLanes) {
        lanes.values[lane] = value as ScalarValue | undefined;
        lanes.unsent |= 1 << lane;
      } else if (holder) {
        const change = { op: value === undefined ? Op.Remove : Op.Add, at: index, next: value, previous: undefined };
        changes.set(holder, [...(changes.get(holder) ?? []), change]);
      }
    }
    if (lanes.unsent !== 0) wire.writer.exact(entity, row, lanes, false);
    for (const [holder, own] of changes) wire.writer.personal({ holder, changes: own });
  }
}

/** The object that a client has in this one's place, if it has yet to get the journal. */
function heldAs(node: Node, entity: Entity, journal: Journal | undefined): Node | undefined {
  if (node === entity.branch.root) return node;
  const { holder, key } = node.edge as Edge;
  const parent = heldAs(holder, entity, journal);
  const held = parent && childOf(storedIn(parent, journal?.byNode.get(parent))[key as number]);
  return held?.shape === node.shape && !held.branch ? held : undefined;
}

function mayRelease({ shape }: Node, op: Op, previous: Content): boolean {
  const branch = childOf(previous)?.branch;
  return shape.kind === Kind.Array ? op !== Op.Add : !!branch && !branch.entity;
}
