export interface LayerName {
  id: string;
  name: string;
}

/** Names layers for the page. One that is an object, or that may come from a `@view` field, gets a number. */
export class LayerNames {
  private numbers = new Map<unknown, number>();
  private formerNumbers = new Map<unknown, number>();
  private lastNumber = 0;

  constructor(private readonly arePrivate: boolean) {}

  of(layer: unknown): LayerName {
    if (layer === null) return { id: "null", name: "(none)" };
    if (!this.arePrivate && Object(layer) !== layer) {
      return { id: `${typeof layer}:${String(layer)}`, name: String(layer) };
    }
    const number = this.numbers.get(layer) ?? this.formerNumbers.get(layer) ?? ++this.lastNumber;
    this.numbers.set(layer, number);
    return { id: `#${number}`, name: `#${number}` };
  }

  /** Forgets the layers that the last answer did not name: a game may make a new one for each dungeon run. */
  startAnswer(): void {
    this.formerNumbers = this.numbers;
    this.numbers = new Map();
  }
}
