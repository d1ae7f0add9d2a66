/** A hash table from clients' numbers to what they hold. A `Map` takes a call for each lookup, and another to store. */
export class HeldItems<Item> {
  /** A number and its item in turns, or undefined twice. At most half full. */
  private entries: (number | Item | undefined)[] = blank(4);
  private count = 0;

  get(client: number): Item | undefined {
    return this.entries[this.placeOf(client) + 1] as Item | undefined;
  }

  set(client: number, item: Item): void {
    const { entries } = this;
    const at = this.placeOf(client);
    entries[at + 1] = item;
    if (entries[at] === client) return;
    entries[at] = client;
    if (4 * ++this.count <= entries.length) return;
    this.entries = blank(2 * entries.length);
    for (let from = 0; from < entries.length; from += 2) this.place(entries[from], entries[from + 1]);
  }

  delete(client: number): void {
    const { entries } = this;
    const wrap = entries.length - 2;
    let at = this.placeOf(client);
    if (entries[at] === undefined) return;
    this.count--;
    entries[at] = entries[at + 1] = undefined;
    // Those that follow may have been pushed past this place.
    for (at = (at + 2) & wrap; entries[at] !== undefined; at = (at + 2) & wrap) {
      const other = entries[at];
      const item = entries[at + 1];
      entries[at] = entries[at + 1] = undefined;
      this.place(other, item);
    }
  }

  private place(client: number | Item | undefined, item: number | Item | undefined): void {
    if (client === undefined) return;
    const at = this.placeOf(client as number);
    this.entries[at] = client;
    this.entries[at + 1] = item;
  }

  /** Where the client is, or else where it belongs. */
  private placeOf(client: number): number {
    const { entries } = this;
    const wrap = entries.length - 2;
    let at = (Math.imul(client, 0x9e3779b1 | 0) >>> Math.clz32(wrap)) & wrap;
    while (entries[at] !== undefined && entries[at] !== client) at = (at + 2) & wrap;
    return at;
  }
}

function blank(length: number): undefined[] {
  return new Array(length).fill(undefined);
}
