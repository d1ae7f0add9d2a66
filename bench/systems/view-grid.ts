import { FORGET_RADIUS, RADIUS } from "../scenarios.js";
import type { Simulation } from "../simulation.js";
import type { Entity, Host } from "../state.js";

export interface Watcher {
  index: number;
  view: Host;
  known: number[];
}

/** The spatial work that StateView leaves to its user, done well: an incremental grid, typed arrays, no allocation. */
export class ViewGrid {
  private readonly cells = new Map<number, number[]>();
  private readonly cellOf: Int32Array;
  private readonly stamps: Int32Array;
  private stamp = 0;

  constructor(
    private readonly simulation: Simulation,
    private readonly entities: readonly Entity[],
  ) {
    this.cellOf = new Int32Array(simulation.count).fill(-1);
    this.stamps = new Int32Array(simulation.count);
    this.index(simulation.count);
  }

  /** Files the first `count` entities. */
  index(count: number): void {
    const { x, y } = this.simulation;
    for (let i = 0; i < count; i++) {
      const key = cellKey(Math.floor(x[i] / RADIUS), Math.floor(y[i] / RADIUS));
      if (key === this.cellOf[i]) continue;
      const old = this.cells.get(this.cellOf[i]);
      old?.splice(old.indexOf(i), 1);
      if (!this.cells.has(key)) this.cells.set(key, []);
      this.cells.get(key)?.push(i);
      this.cellOf[i] = key;
    }
  }

  update({ index, view, known }: Watcher): void {
    const { x, y } = this.simulation;
    const { stamps, entities } = this;
    const stamp = ++this.stamp;
    const ownX = x[index];
    const ownY = y[index];
    let kept = 0;
    for (const i of known) {
      if ((x[i] - ownX) ** 2 + (y[i] - ownY) ** 2 > FORGET_RADIUS ** 2) {
        view.remove(entities[i]);
      } else {
        stamps[i] = stamp;
        known[kept++] = i;
      }
    }
    known.length = kept;
    const column = Math.floor(ownX / RADIUS);
    const row = Math.floor(ownY / RADIUS);
    for (let neighbour = 0; neighbour < 9; neighbour++) {
      const cell = this.cells.get(cellKey(column - 1 + (neighbour % 3), row - 1 + Math.floor(neighbour / 3)));
      if (!cell) continue;
      for (const i of cell) {
        if (stamps[i] === stamp || (x[i] - ownX) ** 2 + (y[i] - ownY) ** 2 > RADIUS ** 2) continue;
        known.push(i);
        view.add(entities[i]);
      }
    }
  }
}

function cellKey(column: number, row: number): number {
  return (column + 8192) * 16384 + row + 8192;
}
