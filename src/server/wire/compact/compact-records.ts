/**
 * Records and snapshots on the compact wire. docs/wire-format.md specifies them.
 *
 *   record     path, (op, place, [key], [slot], [value])*, End, a snapshot for each node that it introduced
 *   snapshot   the contents of a node, then those of its children, breadth first
 */

import { type BitWriter, zigzag } from "../../../protocol/bits.js";
import { writeAbsolute, writeBytes } from "../../../protocol/codes.js";
import { Command, INDEX_ORDER, Op, SLOT_ORDER, SMALL_ORDER, Source } from "../../../protocol/constants.js";
import { type Scalar, type ScalarValue, Storage, UNCODED, UNSET } from "../../../protocol/scalar.js";
import { Kind, type ValueType } from "../../../protocol/shapes.js";
import { type Content, type Edit, valueIn } from "../../model/edits.js";
import { codeOf } from "../../model/layout/quantize.js";
import type { Lens } from "../../model/lens.js";
import { type Branch, type Edge, type Entity, type Item, type Node, storedIn } from "../../model/nodes.js";
import type { Frame } from "../format.js";
import type { SnapshotWriter } from "../snapshots.js";

/** Writes exactly this value, in the scalar's short form if it has one. */
export function writeScalar(out: BitWriter, scalar: Scalar, value: ScalarValue | undefined): void {
  const code = value === undefined ? UNSET : codeOf(scalar, value as number);
  const isExact = code === UNSET || (code !== UNCODED && Object.is(scalar.value(code), value));
  writeAbsolute(out, isExact ? code : UNCODED, value as number);
}

/** The steps from the root of its branch down to the node. */
export function writePath(out: BitWriter, node: Node): void {
  if (!node.branch) writeSteps(out, node);
  out.flag(false);
}

function writeSteps(out: BitWriter, node: Node): void {
  const edges = [node.edge as Edge];
  for (let step = edges[0].holder; !step.branch; step = (step.edge as Edge).holder) edges.push(step.edge as Edge);
  for (let i = edges.length - 1; i >= 0; i--) {
    out.flag(true);
    writeStep(out, edges[i].holder, edges[i].slot);
  }
}

export function writeKey(out: BitWriter, { key }: Entity): void {
  if (key !== undefined) writeBytes(out, key);
}

export function writeStep(out: BitWriter, holder: Node, at: number): void {
  out.golomb(at, holder.contents ? SLOT_ORDER : SMALL_ORDER);
}

export function writeSelection(out: BitWriter, number: number): void {
  out.unary(Command.Record);
  writeBranchNumber(out, number);
}

/** Takes an index in the known list, or the complement of a handle. */
export function writeBranchNumber(out: BitWriter, number: number): void {
  if (out.flag(number >= 0)) out.golomb(number, INDEX_ORDER);
  else out.golomb(~number);
}

export class CompactRecords implements SnapshotWriter {
  /** The nodes that the last record introduced. */
  introduced: Node[] = [];
  /** The children from before this capture are on the client already. */
  private opensAt = 0;
  private frame: Frame | undefined = undefined;

  /** Leaves the snapshots to the caller. A personal edit needs its frame. */
  writeEdit(out: BitWriter, edit: Edit, frame?: Frame): void {
    const { holder, changes, rewrite } = edit;
    const { shape } = holder;
    this.opensAt = edit.journal?.opensAt ?? 0;
    this.frame = frame;
    if (this.introduced.length > 0) this.introduced = [];
    writePath(out, holder);
    for (let i = 0; i < changes.length; i++) {
      const { op, at, next } = changes[i];
      const start = out.length;
      const type = shape.typeAt(at);
      out.golomb(op, 1);
      if (op !== Op.Clear && op !== Op.Reverse) writeStep(out, holder, at);
      if (op === Op.Add && shape.kind === Kind.Map) writeBytes(out, (next as Item).key as string);
      if (next !== undefined) this.writeContent(out, holder, type, next, this.introduced);
      if (op !== Op.Lane) out.count(type, start);
    }
    if (rewrite) this.writeRewrite(out, holder, rewrite.after, rewrite.sources);
    out.golomb(Op.End, 1);
    this.opensAt = 0;
  }

  writeEntry(out: BitWriter, entity: Entity, lens?: Lens): void {
    this.writeSnapshots(out, this.writeTop(out, entity, lens), lens);
  }

  writeTop(out: BitWriter, entity: Entity, lens?: Lens): Node[] {
    const start = out.length;
    const children: Node[] = [];
    writeKey(out, entity);
    out.count(entity.container.shape.typeAt(0), start);
    this.writeFields(out, entity.branch.root, children, lens);
    return children;
  }

  /** The list grows by their children. With a lens, they have only the fields that this lists. */
  writeSnapshots(out: BitWriter, nodes: Node[], lens?: Lens): void {
    for (const node of nodes) {
      if (node.contents) this.writeItems(out, node, nodes);
      else this.writeFields(out, node, nodes, lens);
    }
  }

  private writeFields(out: BitWriter, node: Node, nodes: Node[], lens: Lens | undefined): void {
    const { values, shape } = node;
    for (let index = 0, last = -1; index < values.length; index++) {
      if (values[index] === undefined || node.isPersonalAt(index) || lens?.hides(node, index)) continue;
      const start = out.length;
      const type = shape.typeAt(index);
      out.golomb(index - last);
      this.writeValue(out, type, values[index], nodes);
      out.count(type, start);
      last = index;
    }
    out.golomb(0);
  }

  private writeItems(out: BitWriter, node: Node, nodes: Node[]): void {
    const start = out.length;
    const type = node.shape.item as ValueType;
    const items = node.contents?.isPersonal ? [] : storedIn(node).filter((stored) => stored !== undefined);
    let nextSlot = 0;
    out.golomb(items.length, SMALL_ORDER);
    for (const item of items) {
      if (typeof item === "object") {
        out.golomb(zigzag(item.slot - nextSlot));
        nextSlot = item.slot + 1;
        if (node.shape.kind === Kind.Map) writeBytes(out, item.key as string);
      }
      this.writeValue(out, type, item, nodes);
    }
    out.count(type, start);
  }

  private writeRewrite(out: BitWriter, holder: Node, after: readonly Content[], sources: Int32Array): void {
    const start = out.length;
    const type = holder.shape.item as ValueType;
    let expected = 0;
    out.golomb(Op.Rewrite, 1);
    for (let i = 0; i < after.length; ) {
      out.flag(true);
      const first = sources[i];
      if (!out.flag(first >= 0)) {
        this.writeContent(out, holder, type, after[i++], this.introduced);
        continue;
      }
      let count = 1;
      while (i + count < after.length && sources[i + count] === first + count) count++;
      out.golomb(zigzag(first - expected));
      out.golomb(count - 1, SMALL_ORDER);
      expected = first + count;
      i += count;
    }
    out.flag(false);
    out.count(type, start);
  }

  private writeContent(out: BitWriter, holder: Node, type: ValueType, content: Content, nodes: Node[]): void {
    if (holder.shape.kind === Kind.Array && typeof content === "object") out.golomb(content.slot, SLOT_ORDER);
    this.writeValue(out, type, content, nodes);
  }

  private writeValue(out: BitWriter, type: ValueType, content: Content, nodes: Node[]): void {
    const value = valueIn(content);
    if (type.scalar?.storage === Storage.Boolean) out.flag(value as boolean);
    else if (type.scalar) writeScalar(out, type.scalar, value as number);
    else if (type.kind === Kind.BigInt) out.bigint(value as bigint);
    else if (type.kind < Kind.Schema) writeBytes(out, value as string);
    else {
      const child = value as Node;
      const number = child.branch ? (this.frame as Frame).numberOf(child.branch) : 0;
      const source = this.sourceOf(child, number);
      out.unary(source);
      if (source === Source.Entity) out.golomb(number, INDEX_ORDER);
      else if (child.branch) out.golomb(~number);
      if (source !== Source.Child && source !== Source.NewBranch) return;
      if (!type.shape && out.flag(child.shape.classId !== type.classId)) out.golomb(child.shape.classId, SMALL_ORDER);
      nodes.push(child);
    }
  }

  private sourceOf({ branch, bornAt }: Node, number: number): Source {
    if (!branch) return bornAt < this.opensAt ? Source.Kept : Source.Child;
    if (branch.entity) return number >= 0 ? Source.Entity : Source.ReplicaBranch;
    return (this.frame as Frame).introduce(branch as Branch) ? Source.NewBranch : Source.ReplicaBranch;
  }
}
