import type { Branch } from "../../model/nodes.js";

/**
 * The stock decoder counts references. A cycle that goes out of view while its client is disconnected is never cut
 * open, so the decoder keeps it and all that it holds, and reuses such a stray when its id comes back.
 */
export class Strays {
  /** By viewer: the branches that it has been sent as values. Only those can lie on a cycle, or hang from one. */
  private readonly held = new WeakMap<object, WeakSet<Branch>>();
  private readonly resumed = new WeakSet<object>();

  noteHeld(viewer: object, branch: Branch | undefined): void {
    if (branch) this.held.set(viewer, (this.held.get(viewer) ?? new WeakSet()).add(branch));
  }

  noteResumed(viewer: object): void {
    if (this.held.has(viewer)) this.resumed.add(viewer);
  }

  mayHaveAny(viewer: object): boolean {
    return this.resumed.has(viewer);
  }

  /** A stray's child may have become a branch since, so any branch but an entity's may be one. */
  mayInclude(viewer: object, branch: Branch): boolean {
    return this.resumed.has(viewer) && (!branch.entity || !!this.held.get(viewer)?.has(branch));
  }
}
