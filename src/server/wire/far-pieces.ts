import { Op } from "../../protocol/constants.js";
import { LAST_SPECIAL, UNSET } from "../../protocol/scalar.js";
import { type Change, collectionEdit, type Edit, fieldEdit, isEmpty, NO_LANES } from "../model/edits.js";
import { type Lens, WHOLE } from "../model/lens.js";
import { childOf, type Entity, type Journal, type Node, storedIn } from "../model/nodes.js";
import type { World } from "../model/world.js";
import { byPath } from "../replica/canonical-order.js";
import type { Encoder } from "./format.js";
import type { Pieces } from "./pieces.js";

/** An entity's lanes as of one capture. Clients share it, and so they share its comparison with a later one. */
export interface LaneCopy {
  readonly values: readonly (number | string)[];
  readonly capture: number;
  comparedAt: number;
  changed: number;
}

/** What a client has of a far entity. */
export interface FarCopy {
  lanes: LaneCopy;
  /** The patch since which the budget has put off its update. */
  waitsSince: number;
}

const NO_PIECES: readonly number[] = [];

/** Encodes what clients get of `everywhere` entities out of view, at most once per patch and baseline. */
export class FarPieces {
  private readonly listed: Map<Journal, readonly number[]>;
  private readonly revealed: Map<Entity, readonly number[]>;
  private readonly concealed: Map<Entity | Journal, readonly number[]>;
  /** By slot: pairs of a lane mask, or its complement for a whole entity, and a piece. */
  private readonly lanes: Map<number, number[]>;
  private readonly copies: (LaneCopy | undefined)[] = [];

  constructor(
    private readonly world: World,
    private readonly pieces: Pieces,
    private readonly encoder: Encoder,
  ) {
    this.listed = pieces.map();
    this.revealed = pieces.map();
    this.concealed = pieces.map();
    this.lanes = pieces.map();
  }

  copyOf(slot: number): LaneCopy {
    const { table, journals } = this.world;
    const cached = this.copies[slot];
    if (cached?.capture === journals.capture) return cached;
    const values = table.layouts[slot].lanes.map((_, lane) => {
      const code = table.code(slot, lane);
      return code > LAST_SPECIAL || code === UNSET ? code : String(table.uncodedValue(slot, lane));
    });
    const copy = { values, capture: journals.capture, comparedAt: -1, changed: 0 };
    this.copies[slot] = copy;
    return copy;
  }

  /** The mask of the lanes that differ. Versions will not do, since they also count changes to other lanes. */
  changedSince(former: LaneCopy, slot: number): number {
    if (former.comparedAt === this.world.journals.capture) return former.changed;
    const { values, capture } = this.copyOf(slot);
    former.comparedAt = capture;
    former.changed = 0;
    for (let lane = 0; lane < values.length; lane++)
      if (values[lane] !== former.values[lane]) former.changed |= 1 << lane;
    return former.changed;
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
