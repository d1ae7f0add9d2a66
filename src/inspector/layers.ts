export interface LayerName {
  id: string;
  name: string;
}

/** Names layers for the page. One that is an object, or that may come from a `@view` field, gets a number. */
export class LayerNames {
  private readonly numbers = new Map<unknown, number>();
  private lastNumber = 0;

  constructor(private readonly arePrivate: boolean) {}

  of(layer: unknown): LayerName {
    if (layer === null) return { id: "null", name: "(none)" };
    if (!this.arePrivate && Object(layer) !== layer) {
      return { id: `${typeof layer}:${String(layer)}`, name: String(layer) };
    }
    const number = this.numbers.get(layer) ?? ++this.lastNumber;
    this.numbers.set(layer, number);
    return { id: `#${number}`, name: `#${number}` };
  }

  /** A game may make a new layer for each dungeon run. */
  keepOnly(living: ReadonlyMap<unknown, unknown>): void {
    for (const layer of this.numbers.keys()) if (!living.has(layer)) this.numbers.delete(layer);
  }
}
