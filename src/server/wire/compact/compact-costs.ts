import { golombBits } from "../../../protocol/bits.js";
import { Command, INDEX_ORDER, SLOT_ORDER, SMALL_ORDER, SOURCE_COUNT } from "../../../protocol/constants.js";
import { INSERTS_ANYWHERE } from "../../colyseus/schema/logs.js";
import { type Branch, branchOf, type Edge, isFilteredArray, type Node } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import type { Planned } from "../../schedule/plan.js";
import { type Costs, payloadBits, type Recipient } from "../format.js";
import type { Pieces } from "../pieces.js";
import type { CompactEncoder } from "./compact-encoder.js";
import { Runs } from "./runs.js";

/** An upper bound on an index, a slot or a handle. */
const NUMBER_BITS = 2 * 22;

export class CompactCosts implements Costs {
  readonly leaveBits = Command.Leave + 3 + golombBits(1 << 12, INDEX_ORDER);
  readonly selectBits = Command.Record + 2 + golombBits(1 << 12, INDEX_ORDER);
  readonly presenceBits = Command.Presence + 3 + 2 * golombBits(1 << 12, INDEX_ORDER);
  private readonly runs = new Runs();

  constructor(
    private readonly world: World,
    private readonly pieces: Pieces,
    private readonly encoder: CompactEncoder,
  ) {}

  /** The check, the time, three flags, the status that starts or ends an expansion, the end and the padding. */
  frameBits({ stamps, needsFullState }: Recipient): number {
    return 8 + (needsFullState ? 32 : stamps.bits) + 3 + Command.Status + 4 + 1 + 7;
  }

  get fullStateBits(): number {
    return 160 + 7 * this.encoder.tableText().length;
  }

  entryBits(slot: number, recipient: Recipient): number {
    const { lastContainer, lastLayout } = recipient;
    const { containers, layouts } = this.world.table;
    const isUsual =
      this.world.layouts.list.length === 1 && containers[slot] === lastContainer && layouts[slot].id === lastLayout;
    const header = Command.Enter + 3 + (isUsual ? 0 : 16 + addressBits(containers[slot]));
    const lens = recipient.lensOf(this.world.table.entity(slot));
    if (lens) return header + this.pieces.bits(this.encoder.farEntry(slot, lens)) + this.presenceBits;
    return (
      header +
      this.encoder.snapshots.pieces.bits(this.encoder.snapshots.entry(slot)) +
      this.pieces.bits(this.encoder.absolutesOf(slot))
    );
  }

  branchBits(branch: Branch): number {
    return this.encoder.snapshots.pieces.bits(this.encoder.snapshots.branch(branch));
  }

  changeBits(holder: Node, edge: Edge | undefined, length: number, nextSlot: number): number {
    if (INSERTS_ANYWHERE && isFilteredArray(holder)) {
      // One operation in a record of its own. Several share one, which pays for the indexes that they make longer.
      const entity = edge ? golombBits(nextSlot, SLOT_ORDER) + SOURCE_COUNT + golombBits(1 << 12, INDEX_ORDER) : 0;
      return Command.Record + 9 + addressBits(holder) + golombBits(length, SLOT_ORDER) + entity;
    }
    const places = holder.contents ? 2 * golombBits(nextSlot, SLOT_ORDER) + 32 : 12;
    return Command.Record + 7 + addressBits(holder) + places + (edge?.tree ? 32 : 0) + payloadBits(edge);
  }

  /** Its first run. Each change has paid for the run that follows it. */
  rewriteBits(length: number): number {
    return length === 0 ? 0 : 10 + golombBits(2 * length, 0) + golombBits(length, SMALL_ORDER);
  }

  framingBits(known: number, plan: Planned, count?: number): number {
    if (count === undefined) return this.runs.find(plan) > 0 ? this.runs.bits + 1 : 0;
    return count === 0 ? 0 : Runs.bound(known, count) + 1;
  }
}

function addressBits(node: Node): number {
  let bits = 2 + (branchOf(node).root.edge?.holder || branchOf(node).entity ? NUMBER_BITS / 2 : 1);
  for (let step = node; !step.branch; step = (step.edge as Edge).holder)
    bits += 3 + golombBits((step.edge as Edge).slot, SMALL_ORDER);
  return bits;
}
