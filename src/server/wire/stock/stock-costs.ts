import { Kind } from "../../../protocol/shapes.js";
import type { Lens } from "../../model/lens.js";
import type { Branch, Edge, Entity, Node } from "../../model/nodes.js";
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
  /** Prices last for one capture, so they are the same for a client whose turn comes after another has had the ids. */
  private readonly placings: Map<Entity, number>;
  private readonly snapshots: Map<Branch, number>;
  private readonly farSnapshots: Map<Branch, number>;

  constructor(
    private readonly world: World,
    private readonly pieces: Pieces,
    private readonly encoder: StockEncoder,
  ) {
    this.placings = pieces.map();
    this.snapshots = pieces.map();
    this.farSnapshots = pieces.map();
  }

  frameBits(): number {
    return 0;
  }

  entryBits(slot: number, recipient: Recipient): number {
    const { needsFullState, view } = recipient;
    const entity = this.world.table.entity(slot);
    const { branch, layout } = entity;
    const placing = this.price(this.placings, entity, () => this.placingOf(entity));
    // An entry that overwrites also clears each collection.
    const overwrites = needsFullState || this.encoder.ids.strays.mayInclude(view.viewer, branch);
    const factor = overwrites && layout.shape.fields.some((type) => type?.shape) ? 1.25 : 1;
    return placing + Math.ceil(factor * this.branchBits(branch, recipient.lensOf(branch.entity)));
  }

  branchBits(branch: Branch, lens?: Lens): number {
    return this.price(lens ? this.farSnapshots : this.snapshots, branch, () => this.encoder.snapshotOf(branch, lens));
  }

  changeBits(holder: Node, edge: Edge | undefined): number {
    const lengthens = !!edge && holder.shape.kind === Kind.Array;
    return 3 * OP_BITS + payloadBits(edge) + (lengthens ? this.rewriteBits(1) : 0);
  }

  rewriteBits(length: number): number {
    return 2 * length * OP_BITS;
  }

  framingBits(): number {
    return 0;
  }

  private placingOf(entity: Entity): number {
    const { pieces } = this;
    const { records, ids } = this.encoder;
    const { branch, key, container } = entity;
    const start = pieces.begin();
    records.begin(pieces.out, undefined);
    const at = key === undefined ? 0 : ids.slotOf(entity);
    records.place(container, at, branch.root, key ?? "");
    return pieces.end(start);
  }

  private price<Key>(prices: Map<Key, number>, key: Key, encode: () => number): number {
    const bits = prices.get(key) ?? this.pieces.bits(this.encoder.ids.draft(encode));
    prices.set(key, bits);
    return bits;
  }
}
