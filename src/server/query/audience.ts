import type { World } from "../model/world.js";
import type { ClientView } from "../sight/client-view.js";
import { grown, IntList } from "../tables/arrays.js";
import type { Viewer } from "../viewers/viewer.js";
import { listInView } from "./in-view.js";

/** Tells who has an entity in view. The first question after a frame turns the clients' lists around. */
export class Audience {
  /** By slot: its last link, or 0. A link is a position in `viewers`, and the link before it. */
  private heads: Int32Array = new Int32Array(0);
  private readonly links = new IntList();
  private readonly slots = new IntList();
  private viewers: Viewer[] | undefined = undefined;

  constructor(private readonly world: World) {}

  /** Call when a client's view has changed, or a client has gone. */
  invalidate(): void {
    this.viewers = undefined;
  }

  of(instance: object, connections: readonly { view: ClientView }[]): Viewer[] {
    const viewers = this.viewers ?? this.link(connections);
    const { items } = this.links;
    const entities = this.world.entitiesOf(instance);
    const found: Viewer[] = [];
    for (const { slot } of entities) {
      for (let at = this.heads[slot] ?? 0; at !== 0; at = items[at]) found.push(viewers[items[at - 1]]);
    }
    return entities.length > 1 ? [...new Set(found)] : found;
  }

  private link(connections: readonly { view: ClientView }[]): Viewer[] {
    const { links, slots } = this;
    const { table } = this.world;
    this.heads = grown(this.heads, table.entities.length).fill(0);
    const { heads } = this;
    links.length = 0;
    for (let i = connections.length - 1; i >= 0; i--) {
      listInView(table, connections[i].view, false, slots);
      for (let j = 0; j < slots.length; j++) {
        links.push(i);
        links.push(heads[slots.items[j]]);
        heads[slots.items[j]] = links.length - 1;
      }
    }
    this.viewers = connections.map(({ view }) => view.viewer);
    return this.viewers;
  }
}
