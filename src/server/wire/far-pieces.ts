import { Op } from "../../protocol/constants.js";
import type { RosterEntry } from "../baselines/roster.js";
import { type Change, collectionEdit, type Edit, fieldEdit, isEmpty, NO_LANES } from "../model/edits.js";
import { type Lens, WHOLE } from "../model/lens.js";
import { childOf, type Entity, type Journal, type Node, storedIn } from "../model/nodes.js";
import { byPath } from "../replica/canonical-order.js";
import type { Encoder } from "./format.js";
import type { Pieces } from "./pieces.js";

const NO_PIECES: readonly number[] = [];

/** Encodes what clients get of `everywhere` entities out of view, at most once per patch and baseline. */
export class FarPieces {
  private readonly listed: Map<Journal, readonly number[]>;
  private readonly revealed: Map<Entity, readonly number[]>;
  private readonly concealed: Map<Entity | Journal, readonly number[]>;
  /** By slot: pairs of a lane mask, or its complement for a whole entity, and a piece. */
  private readonly lanes: Map<number, number[]>;
  /** The pieces of the roster's step, for the list of entries that it changed. */
  private readonly steps: Map<readonly RosterEntry[], Int32Array>;

  constructor(
    private readonly pieces: Pieces,
    private readonly encoder: Encoder,
  ) {
    this.listed = pieces.map();
    this.revealed = pieces.map();
    this.concealed = pieces.map();
    this.lanes = pieces.map();
    this.steps = pieces.map();
  }

  /** For each of the roster's `stepped`: its index, and its changed lanes as a piece. */
  ofStep(stepped: readonly RosterEntry[]): Int32Array {
    let step = this.steps.get(stepped);
    if (step) return step;
    step = new Int32Array(2 * stepped.length);
    for (const [i, { index, slot, steppedLanes, lens }] of stepped.entries()) {
      step[2 * i] = index;
      step[2 * i + 1] = this.ofLanes(slot, steppedLanes, lens);
    }
    this.steps.set(stepped, step);
    return step;
  }

  /** Sets the lanes in the mask. With a lens, it empties those of them that are not listed. */
  ofLanes(slot: number, mask: number, lens: Lens | undefined): number {
    const variants = this.lanes.get(slot) ?? [];
    const key = lens ? mask : ~mask;
    for (let at = 0; at < variants.length; at += 2) if (variants[at] === key) return variants[at + 1];
    const start = this.pieces.begin();
    this.encoder.writeLanes(this.pieces.out, slot, mask, lens);
    const piece = this.pieces.end(start);
    variants.push(key, piece);
    this.lanes.set(slot, variants);
    return piece;
  }

  /** The changes to listed fields. They are merged and sorted, so that no other change can affect their form. */
  ofListed(journal: Journal | undefined, lens: Lens): readonly number[] {
    if (!journal) return NO_PIECES;
    return this.encode(this.listed, journal, lens, () =>
      journal.byNode
        .entries()
        .map(([node]) => node)
        .filter((node) => node.isAlive && node.bornAt < journal.opensAt && !node.contents?.isPersonal)
        .filter((node) => lens.scopeOf(node))
        .sort(byPath)
        .map((node) => {
          if (node.contents) return collectionEdit(node, journal, false);
          const edit = fieldEdit(node, journal, NO_LANES, undefined);
          return { ...edit, changes: edit.changes.filter(({ at }) => !lens.hides(node, at)) };
        }),
    );
  }

  /** Fills the fields that are not listed. */
  ofReveal(entity: Entity, lens: Lens): readonly number[] {
    return this.encode(this.revealed, entity, undefined, () =>
      partialNodes(entity, lens).map((holder) => ({
        holder,
        changes: unlisted(holder, lens, undefined).map(
          (at): Change => ({ op: Op.Add, at, next: holder.values[at], previous: undefined }),
        ),
      })),
    );
  }

  /** Empties them, for a client that has yet to get this journal. */
  ofConceal(entity: Entity, lens: Lens, journal: Journal | undefined): readonly number[] {
    return this.encode(this.concealed, journal ?? entity, undefined, () =>
      partialNodes(entity, lens)
        .filter(({ bornAt }) => !journal || bornAt < journal.opensAt)
        .map((holder) => ({
          holder,
          changes: unlisted(holder, lens, journal).map(
            (at): Change => ({ op: Op.Remove, at, next: undefined, previous: undefined }),
          ),
        })),
    );
  }

  private encode<Key>(
    cache: Map<Key, readonly number[]>,
    key: Key,
    lens: Lens | undefined,
    editsOf: () => Edit[],
  ): readonly number[] {
    const cached = cache.get(key);
    if (cached) return cached;
    const { pieces, encoder } = this;
    const encoded = editsOf().flatMap((edit) => {
      if (isEmpty(edit)) return [];
      const start = pieces.begin();
      encoder.writeRecord(pieces.out, edit, false, lens);
      return pieces.end(start);
    });
    cache.set(key, encoded);
    return encoded;
  }
}

/** The entity, and the children that a listed path runs through. */
function partialNodes({ branch }: Entity, lens: Lens): Node[] {
  const nodes = [branch.root];
  for (const node of nodes) {
    for (const child of node.values.map(childOf)) {
      if (child && !child.branch && (lens.scopeOf(child) ?? WHOLE) !== WHOLE) nodes.push(child);
    }
  }
  return nodes;
}

/** The public fields that are not listed and have a value, now or when the journal opened. Lanes are not among them. */
function unlisted(holder: Node, lens: Lens, journal: Journal | undefined): number[] {
  return storedIn(holder, journal?.byNode.get(holder)).flatMap((stored, at) =>
    stored === undefined || holder.isPersonalAt(at) || !lens.hides(holder, at) ? [] : at,
  );
}
