import type { Precision } from "../../../protocol/scalar.js";

export interface Tier {
  /** Where the tier before it ends. */
  beyond: number;
  within: number;
  every: number;
}

/** The rules that a collection can ignore. */
export const IGNORABLE = ["visible", "fieldOfView", "lineOfSight"] as const;
export type Ignorable = (typeof IGNORABLE)[number];

/** A filtered collection's options, checked and with paths turned into functions. */
export interface CollectionSettings {
  path: string;
  /** Empty when the position comes from a function. */
  position: readonly string[];
  precision: Record<string, Precision | undefined>;
  locate(entity: unknown): ArrayLike<unknown>;
  size: number | ((entity: unknown) => number);
  layer: ((entity: unknown) => unknown) | undefined;
  layerPath: string | undefined;
  priority: number | ((entity: unknown) => number);
  /** These two are undefined where the room's apply. */
  radius: number | undefined;
  tiers: readonly Tier[] | undefined;
  sight: number | ((entity: unknown) => unknown) | undefined;
  sightPath: string | undefined;
  requires: ((entity: unknown) => unknown) | undefined;
  parent: ((entity: unknown) => unknown) | undefined;
  everywhere: { fields: readonly string[]; every: number; whenHidden: boolean } | undefined;
  remember: boolean;
  /** Set with `remember`, and from when its entities can linger behind walls. */
  mayFreeze: boolean;
  ignores: readonly Ignorable[];
  /** Infinite if it has none. */
  limit: number;
  /** Its placement comes from functions, which are asked in every patch. */
  isComputed: boolean;
}

export const WILDCARD = "*";
/** A longer chain of parents is taken for a circle. */
export const MAX_PARENTS = 64;

/** A node in the tree that the configured collection paths form. */
export class Route {
  readonly next = new Map<string, Route>();
  /** The index of the collection that ends here, or -1. */
  collection = -1;

  leadsTo(route: Route | undefined): boolean {
    for (const next of this.next.values()) if (next === route) return true;
    return false;
  }

  static of(collections: readonly CollectionSettings[]): Route {
    const root = new Route();
    collections.forEach(({ path }, index) => {
      let route = root;
      for (const name of path.split(".")) {
        const next = route.next.get(name) ?? new Route();
        route.next.set(name, next);
        route = next;
      }
      route.collection = index;
    });
    return root;
  }
}

export function usesRemember(collections: readonly CollectionSettings[]): boolean {
  return collections.some(({ remember }) => remember);
}
