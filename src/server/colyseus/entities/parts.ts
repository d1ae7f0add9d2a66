import type { EntityTable } from "../../model/entity-table.js";
import type { Tree } from "../../model/handles.js";
import { childOf, type Edge, type Entity, type Node, Trait, UNKNOWN } from "../../model/nodes.js";
import type { LaneWrites } from "../schema/writes.js";
import type { JournalWriter } from "./journal-writer.js";
import type { LaneReader } from "./lanes.js";
import type { Primitives } from "./primitives.js";
import { firstTwin } from "./twins.js";

/** Ties an entity's node and its parts to the entity's lanes. */
export class PartBinder {
  constructor(
    private readonly table: EntityTable,
    private readonly lanes: LaneReader,
    private readonly writes: LaneWrites,
    private readonly journals: JournalWriter,
    private readonly primitives: Primitives,
  ) {}

  /** Also binds the parts that it has from an earlier entity. Returns all the nodes that it bound. */
  bindEntity(entity: Entity): Node[] {
    const nodes = [entity.branch.root];
    this.bind(nodes[0], entity, "", true);
    for (const node of nodes) {
      for (const stored of node.values) {
        const child = childOf(stored);
        if (child?.binding && this.bindChild(stored as Edge, child)) nodes.push(child);
      }
    }
    this.writes.mark(entity.slot, ~(-1 << entity.layout.lanes.length));
    return nodes;
  }

  /** Whether the place holds a part that an option names. */
  isNamed({ holder, key }: Edge): boolean {
    const { binding } = holder;
    return !!binding?.layout.isNamed(binding.prefix + holder.shape.typeAt(key as number).info.name);
  }

  /** Returns whether the child is a part. */
  bindChild(edge: Edge, child: Node): boolean {
    const { holder, key } = edge;
    const isPersonal = holder.isPersonalAt(key);
    if (!holder.binding || (isPersonal && child.has(Trait.Shareable))) return false;
    const prefix = `${holder.binding.prefix}${holder.shape.typeAt(key as number).info.name}.`;
    return this.bind(child, holder.entity as Entity, prefix, !!holder.laneBits && !isPersonal);
  }

  /** For a part that has been taken out of its place. */
  detach(node: Node): void {
    const { entity, binding } = node;
    if (!entity?.isAlive || !binding || !node.laneBits) return;
    if (binding.lanes !== 0 && this.lanes.holder(entity.slot, binding.part) === node) {
      this.lanes.setHolder(entity.slot, binding.part, undefined);
      this.writes.mark(entity.slot, binding.lanes);
    }
    for (const stored of node.values) {
      const child = childOf(stored);
      if (child) this.detach(child);
    }
  }

  /** For a part that becomes a branch of its own. Its numbers travel in records from now on. */
  unbind(node: Node): void {
    const { laneBits } = node;
    if (!laneBits) return;
    const everSet = node.entity?.isAlive ? this.table.everSet(node.entity.slot) : -1;
    this.detach(node);
    node.traits &= ~Trait.CarriesLanes;
    node.binding = undefined;
    node.entity = undefined;
    rewatch(node.tree);
    for (const type of node.shape.fields) {
      if (!type) continue;
      const child = childOf(node.values[type.index]);
      if (child) this.unbind(child);
      if (laneBits[type.index] === 0 || !node.isAlive) continue;
      // A delayed client may hold any earlier value.
      this.journals.noteUnknown(node, type.index, UNKNOWN);
      node.setField(type.index, this.primitives.read(type, this.primitives.fieldOf(node.instance, type)));
      if (node.values[type.index] === undefined && (everSet & laneBits[type.index]) !== 0) node.noteUnset(type.index);
    }
  }

  private bind(node: Node, entity: Entity, prefix: string, carriesLanes: boolean): boolean {
    const binding = entity.layout.binding(prefix, node.shape);
    if (!binding) return false;
    node.entity = entity;
    node.binding = binding;
    node.traits = carriesLanes ? node.traits | Trait.CarriesLanes : node.traits & ~Trait.CarriesLanes;
    // A deleted entity's last writes are still read, but its slot has been released for the next.
    if (carriesLanes && binding.lanes !== 0 && entity.isAlive) {
      this.lanes.setHolder(entity.slot, binding.part, node);
      this.writes.mark(entity.slot, binding.lanes);
    }
    rewatch(node.tree);
    return true;
  }
}

/** An instance's writes skip the host's queue only while it has one node, which has lanes. */
export function rewatch(tree: Tree, owner = firstTwin(tree)?.owner): void {
  const node = firstTwin(tree);
  const entity = node && !node.twin && node.entity?.isAlive ? node.entity : undefined;
  ((node?.owner ?? owner) as LaneWrites | undefined)?.watch(tree, entity?.slot ?? 0, entity && node?.writeBits);
}
