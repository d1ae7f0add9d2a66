import { Op } from "../../../protocol/constants.js";
import type { Branch, Edge, Node } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import { type Costs, payloadBits, type Recipient } from "../format.js";
import type { Pieces } from "../pieces.js";

import type { StockEncoder } from "./stock-encoder.js";

/** An upper bound on an operation with a slot or an id. */
const OP_BITS = 48;

export class StockCosts implements Costs {
  readonly leaveBits = 2 * OP_BITS;
  readonly selectBits = 0;
  readonly presenceBits = 0;
  readonly fullStateBits = 4 * OP_BITS;

  constructor(
    private readonly world: World,
    private readonly pieces: Pieces,
    private readonly encoder: StockEncoder,
  ) {}

  frameBits(): number {
    return 0;
  }

  entryBits(slot: number, recipient: Recipient): number {
    return this.encoder.ids.draft(() => this.priceEntry(slot, recipient));
  }

  branchBits(branch: Branch): number {
    return this.encoder.ids.draft(() => this.pieces.bits(this.encoder.snapshotOf(branch)));
  }

  /** An insertion rewrites the items after it. */
  changeBits(_holder: Node, edge: Edge | undefined, length: number): number {
    return (3 + 2 * length) * OP_BITS + payloadBits(edge);
  }

  framingBits(): number {
    return 0;
  }

  private priceEntry(slot: number, recipient: Recipient): number {
    const { needsFullState, view } = recipient;
    const { pieces } = this;
    const { records, ids } = this.encoder;
    const entity = this.world.table.entity(slot);
    const { branch, key, container, layout } = entity;
    const start = pieces.begin();
    records.begin(pieces.out, undefined);
    records.editItem(
      ids.of(container),
      container.shape,
      Op.Add,
      key === undefined ? 0 : ids.slotOf(entity),
      branch.root,
      key ?? "",
    );
    const placing = pieces.bits(pieces.end(start));
    // An entry that overwrites also clears each collection.
    const overwrites = needsFullState || ids.strays.mayInclude(view.viewer, branch);
    const factor = overwrites && layout.shape.fields.some((type) => type?.shape) ? 1.25 : 1;
    const snapshot = this.encoder.snapshotOf(branch, recipient.lensOf(branch.entity));
    return placing + Math.ceil(factor * pieces.bits(snapshot));
  }
}
