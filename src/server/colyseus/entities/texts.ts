import { lowestBit } from "../../../protocol/bits.js";
import type { ValueType } from "../../../protocol/shapes.js";
import type { Node, Stored } from "../../model/nodes.js";
import type { TextLog } from "../../model/text-log.js";
import { consume } from "../../tables/prefetch.js";
import { type FieldSource, fieldSourceOf, readSource, touchSource } from "../schema/instances.js";
import { type LaneWrites, TextWrite } from "../schema/writes.js";
import type { Primitives } from "./primitives.js";
import type { TableWriter } from "./table-writer.js";

interface FieldReader {
  readField(node: Node, type: ValueType): void;
}

const PREFETCHED = 32;

/** Reads the strings that the game wrote to entities' own fields. It seldom visits a node, which gains 1.2x on `anim`. */
export class TextReader {
  /** By slot, from an entity's first logged change on: where the host has its fields, and where its node has. */
  private readonly sources: (FieldSource | undefined)[] = [];
  private readonly copies: (Stored[] | undefined)[] = [];

  constructor(
    private readonly table: TableWriter,
    private readonly writes: LaneWrites,
    private readonly primitives: Primitives,
    private readonly log: TextLog,
  ) {}

  release(slot: number): void {
    this.log.forget(slot);
    this.writes.texts[slot * TextWrite.Stride] = 0;
    if (slot < this.copies.length) this.sources[slot] = this.copies[slot] = undefined;
  }

  /** The log lasts only until the patch ends, so an early capture leaves every change to the mirror. */
  read(mirror: FieldReader, isEarly: boolean, tick: number): void {
    const { table } = this;
    const { texts, textSlots } = this.writes;
    const { items, length } = textSlots;
    while (length > 0 && this.copies.length < table.entities.length) {
      this.sources.push(undefined);
      this.copies.push(undefined);
    }
    for (let i = 0; i < length; i++) {
      if (i % PREFETCHED === 0 && table.outgrowsCache) this.prefetch(i, Math.min(i + PREFETCHED, length));
      const slot = items[i];
      const at = slot * TextWrite.Stride;
      const written = texts[at];
      const {
        shape: { fields },
        settings,
      } = table.layouts[slot];
      // What `everywhere` sends is read from journals.
      const mayLog = !isEarly && !settings.everywhere && (written & (written - 1)) === 0;
      texts[at] = 0;
      for (let left = written; left !== 0; left &= left - 1) {
        const type = fields[lowestBit(left)] as ValueType;
        if (!mayLog || !this.logChange(slot, type, texts[at + TextWrite.Time], tick))
          mirror.readField(table.entity(slot).branch.root, type);
      }
    }
    textSlots.length = 0;
  }

  private prefetch(from: number, to: number): void {
    const { copies, sources } = this;
    const { texts, textSlots } = this.writes;
    const { items } = textSlots;
    let sum = 0;
    for (let i = from; i < to; i++) sum ^= +Array.isArray(copies[items[i]]) ^ +Array.isArray(sources[items[i]]);
    for (let i = from; i < to; i++) {
      const index = lowestBit(texts[items[i] * TextWrite.Stride] || 1);
      sum ^= +(copies[items[i]]?.[index] === undefined) ^ touchSource(sources[items[i]], index);
    }
    consume(sum);
  }

  /** Returns false unless the field held a string, and holds one now. */
  private logChange(slot: number, type: ValueType, time: number, tick: number): boolean {
    const copy = this.copies[slot] ?? this.table.entity(slot).branch.root.values;
    const previous = copy[type.index];
    if (typeof previous !== "string") return false;
    if (this.copies[slot] === undefined) {
      // A node that has a value has its own array, and keeps that.
      this.copies[slot] = copy;
      this.sources[slot] = fieldSourceOf(this.table.instances[slot]);
    }
    const next = this.primitives.read(type, readSource(this.sources[slot], type.index, type.info.name));
    if (typeof next !== "string") return false;
    if (next === previous) return true;
    copy[type.index] = next;
    this.log.add(slot, type.index, time, previous, next);
    this.log.stamp(slot, type.index, tick, next);
    return true;
  }
}
