import { IntList } from "../tables/arrays.js";

/** The columns of `ReferenceEdits.changes`. */
export enum ReferenceChange {
  /** The slots of the entity that has the field, and of its new target or else -1. */
  Holder,
  Target,
  Index,
  /** 1 if the client has a value there. */
  WasSet,
  /** 1 for the last change of its edit. */
  IsLast,
  Stride,
}

/** What a frame does to the references of the entities that its client keeps. An edit has all changes to one entity. */
export class ReferenceEdits {
  readonly changes = new IntList();
  /** By edit: the offset of its first change, and when the game made it. That is 0 if the view did, or -1 if unknown. */
  readonly starts = new IntList();
  readonly times = new IntList();
  private start = 0;

  clear(): void {
    this.start = this.changes.length = this.starts.length = this.times.length = 0;
  }

  get isOpen(): boolean {
    return this.changes.length > this.start;
  }

  add(holder: number, target: number, index: number, wasSet: boolean): void {
    const { changes } = this;
    const at = changes.length;
    changes.length = at + ReferenceChange.Stride;
    if (changes.length > changes.items.length) changes.reserve(changes.length);
    const { items } = changes;
    items[at] = holder;
    items[at + ReferenceChange.Target] = target;
    items[at + ReferenceChange.Index] = index;
    items[at + ReferenceChange.WasSet] = +wasSet;
    items[at + ReferenceChange.IsLast] = 0;
  }

  /** Makes an edit of the changes since the last call. */
  close(time: number): void {
    const { items, length } = this.changes;
    items[length - ReferenceChange.Stride + ReferenceChange.IsLast] = 1;
    this.starts.push(this.start);
    this.times.push(time);
    this.start = length;
  }
}
