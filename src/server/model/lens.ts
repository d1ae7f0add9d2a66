import type { Layout } from "./layout/layouts.js";
import type { Edge, Key, Node } from "./nodes.js";

/** The listed fields of one instance, by name. */
class Scope extends Map<string, Scope> {}

/** Stands for a listed field, and for everything under it. */
export const WHOLE = new Scope();

/** What a client gets of an `everywhere` entity that is out of its view. */
export class Lens {
  /** The mask of the listed lanes. */
  readonly lanes: number = 0;
  private readonly root = new Scope();

  constructor(layout: Layout, fields: readonly string[]) {
    for (const field of fields) {
      const names = field.split(".");
      let scope = this.root;
      for (const [depth, name] of names.entries()) {
        if (scope === WHOLE) break;
        const next = depth === names.length - 1 ? WHOLE : (scope.get(name) ?? new Scope());
        scope.set(name, next);
        scope = next;
      }
    }
    for (const [lane, { path }] of layout.lanes.entries()) {
      if (fields.some((field) => `${path}.`.startsWith(`${field}.`))) this.lanes |= 1 << lane;
    }
  }

  /** For a node of the entity's branch. Undefined if the client does not get it. */
  scopeOf(node: Node): Scope | undefined {
    if (node.branch) return node.branch.entity ? this.root : WHOLE;
    const { holder, key } = node.edge as Edge;
    return this.scopeAt(holder, key);
  }

  hides(holder: Node, key: Key): boolean {
    return !this.scopeAt(holder, key);
  }

  private scopeAt(holder: Node, key: Key): Scope | undefined {
    const scope = this.scopeOf(holder);
    return scope === WHOLE ? WHOLE : scope?.get(holder.shape.typeAt(key as number).info.name);
  }
}

const lenses = new WeakMap<Layout, Lens>();

/** Undefined unless its collection has `everywhere`. */
export function lensOf(layout: Layout): Lens | undefined {
  const { everywhere } = layout.settings;
  if (everywhere && !lenses.has(layout)) lenses.set(layout, new Lens(layout, everywhere.fields));
  return lenses.get(layout);
}
