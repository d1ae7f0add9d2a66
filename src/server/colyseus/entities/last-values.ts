import { lowestBit } from "../../../protocol/bits.js";
import { Kind } from "../../../protocol/shapes.js";
import type { Ending, LastValue } from "../../model/ending.js";
import type { Tree } from "../../model/handles.js";
import { rounded } from "../../model/layout/quantize.js";
import { childOf, type Entity, type Node } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import { type Instance, treeOf } from "../schema/instances.js";
import type { Primitives } from "./primitives.js";

/** Reads what an entity holds when it is deleted, since a pool may reset or reuse the instance before the patch. */
export class LastValues {
  private readonly watched = new Map<Tree, Ending[]>();

  constructor(
    private readonly world: Pick<World, "table" | "collectionFor">,
    private readonly primitives: Primitives,
  ) {}

  /** Holds until the patch ends. `mayBeGone` says that the game may have deleted it already. */
  watch(entity: Entity, mayBeGone: boolean): Ending {
    const { tree } = entity.branch.root;
    const endings = this.watched.get(tree) ?? [];
    let ending = endings.find((other) => other.entity === entity);
    if (!ending) {
      ending = { entity, values: [] };
      this.watched.set(tree, [...endings, ending]);
    }
    // The host does not report each entity of a set that is cleared, so that may show only after the capture.
    if (ending.values.length === 0 && (mayBeGone || !entity.isAlive)) this.read(ending);
    return ending;
  }

  noteRemoval(tree: Tree): void {
    if (this.watched.size > 0) for (const ending of this.watched.get(tree) ?? []) this.read(ending);
  }

  endPatch(): void {
    if (this.watched.size > 0) this.watched.clear();
  }

  private read(ending: Ending): void {
    const { entity } = ending;
    ending.values = [];
    this.readNode(entity, entity.branch.root, entity.instance, ending.values);
  }

  private readNode(entity: Entity, holder: Node, instance: Instance, values: LastValue[]): void {
    const { primitives, world } = this;
    for (const type of holder.shape.fields) {
      if (!type || type.kind > Kind.Schema || type.info.tag !== undefined || type.info.delivery) continue;
      const { index } = type;
      if (holder.isPersonalAt(index)) continue;
      const raw = primitives.fieldOf(instance, type);
      const child = childOf(holder.values[index]);
      if (type.kind === Kind.Schema) {
        // Another object may have taken a child's place, but an entity's values are not for these clients.
        const fits = child && treeOf(raw) && (raw as object).constructor === child.instance.constructor;
        if (fits && !child.branch && (raw === child.instance || world.collectionFor(raw as object) < 0))
          this.readNode(entity, child, raw, values);
        continue;
      }
      const bit = holder.laneBits?.[index] ?? 0;
      const lane = bit === 0 ? -1 : lowestBit(bit);
      let value = primitives.read(type, raw, holder.binding?.scalars[index]);
      if (lane >= 0 && value !== undefined) value = rounded(entity.layout.lanes[lane].scalar, value as number);
      const former = lane < 0 ? holder.values[index] : world.table.value(entity.slot, lane);
      const isChanged = !entity.isAlive || !Object.is(value, former);
      if (isChanged || value !== undefined) values.push({ holder, index, lane, value, isChanged });
    }
  }
}
