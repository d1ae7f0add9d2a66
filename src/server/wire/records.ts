import { lowestBit } from "../../protocol/bits.js";
import { Op } from "../../protocol/constants.js";
import type { Watchers } from "../baselines/watchers.js";
import { KEEPS_WRITE_ORDER } from "../colyseus/schema/logs.js";
import { writeOrderOf } from "../colyseus/schema/write-order.js";
import { collectionEdit, type Edit, fieldEdit, isEmpty, NO_LANES } from "../model/edits.js";
import type { Branch, Journal, Node, PreviousValues } from "../model/nodes.js";
import type { World } from "../model/world.js";
import { byPath } from "../replica/canonical-order.js";
import { IntList } from "../tables/arrays.js";
import { ListMap } from "../tables/list-map.js";
import { Sorter } from "../tables/sort.js";
import type { Encoder } from "./format.js";
import type { Pieces, SlotCache } from "./pieces.js";

/** The columns of a record in `Records.table`: the changes to one node, encoded. */
export enum Encoded {
  /** When the game first wrote to the node, within the patch. 0 for a merged record. */
  Time,
  Piece,
  /** 1 if it holds nothing but lanes, in the order in which they fire without it. */
  IsImplied,
  Stride,
}

/** The run without records. No record has this offset. */
const NONE = 0;

/**
 * Encodes a branch's public changes at most once per patch and baseline, and only when some client needs them.
 * A branch's records are a run: the offset in `table` of their count, which their own offsets follow, by time.
 */
export class Records {
  readonly table = new IntList();
  /** A journal's run, and an image's record, which several runs may have. */
  private readonly encoded: Map<Journal | PreviousValues, number>;
  /** The runs of this patch's changes to entities, plus 1, so that clients visit no object for them. */
  private readonly bySlot: SlotCache;
  private readonly bySlotWithLanes: SlotCache;
  /** By field index: the pieces that set it to a string. A game tends to give many entities the same few. */
  private readonly textPieces: Map<string | undefined, number>[] = [];
  /** For clients that lag: a journal's run, and the last run of strings alone with the fields that it is for. */
  private readonly missed: Map<Journal, number>;
  private readonly missedTexts: SlotCache;
  private readonly missedFields: SlotCache;
  private readonly found = new IntList();
  private readonly sorter = new Sorter();

  constructor(
    private readonly world: World,
    private readonly pieces: Pieces,
    private readonly encoder: Encoder,
    private readonly selectBits: number,
  ) {
    this.encoded = pieces.map();
    this.missed = pieces.map();
    this.missedTexts = pieces.bySlot();
    this.missedFields = pieces.bySlot();
    this.bySlot = pieces.bySlot();
    this.bySlotWithLanes = pieces.bySlot();
  }

  /** Call whenever the pieces are cleared. */
  begin(watchers: Watchers): void {
    this.table.length = 0;
    this.table.push(0);
    // On the stock wire most records hold lanes too.
    if (!this.encoder.inlinesLanes) this.encodeTexts(watchers);
  }

  /** An upper bound on what a run adds to a frame. */
  bits(run: number): number {
    const { items } = this.table;
    let bits = items[run] * this.selectBits;
    for (let i = 1; i <= items[run]; i++) bits += this.pieces.bits(items[items[run + i] + Encoded.Piece]);
    return bits;
  }

  /** With `isMissed`, the changes are merged, whenever they were made. */
  of(journal: Journal | undefined, isMissed = false): number {
    if (!journal) return NONE;
    if (isMissed) return this.missed.get(journal) ?? this.encodeMissed(journal);
    let run = this.encoded.get(journal);
    if (run === undefined) {
      const { journals } = this.world;
      run = this.encodeRun(journal, journal === journals.since(journal.branch, journals.released), undefined);
      this.encoded.set(journal, run);
    }
    return run;
  }

  /** For a client that was last sent the entity in this patch, and lacks the journal. Own strings go by their stamps. */
  ofMissed(slot: number, sentAt: number, journal: Journal | undefined): number {
    const run = this.of(journal, true);
    const fields = this.world.journals.texts.changedAfter(slot, sentAt);
    if (fields === 0) return run;
    const texts =
      this.missedFields.values[slot] === fields ? this.missedTexts.values[slot] : this.encodeMissedTexts(slot, fields);
    if (run === NONE) return texts;
    const { items } = this.table;
    for (const part of [texts, run]) for (let i = 1; i <= items[part]; i++) this.found.push(items[part + i]);
    return this.endRun();
  }

  private encodeMissedTexts(slot: number, fields: number): number {
    for (let left = fields; left !== 0; left &= left - 1) {
      const index = lowestBit(left);
      this.found.push(
        this.addRecord(this.textPiece(slot, index, this.world.journals.texts.textAt(slot, index)), 0, false),
      );
    }
    this.missedFields.set(slot, fields);
    return this.missedTexts.set(slot, this.endRun());
  }

  /** All of an entity's own strings. Their stamps do not follow it to another key. */
  ofTexts({ root }: Branch): number {
    const changes = root.values.flatMap((next, at) =>
      typeof next === "string" && root.isOwnText(at) ? { op: Op.Add, at, next, previous: undefined } : [],
    );
    if (changes.length > 0) this.found.push(this.encode({ holder: root, changes }, false, 0, false));
    return this.endRun();
  }

  private encodeMissed(journal: Journal): number {
    for (const node of journal.byNode
      .entries()
      .map(([key]) => key)
      .sort(byPath)) {
      if (!isKnownBefore(node, journal) || node.contents?.isPersonal) continue;
      const edit = node.contents ? collectionEdit(node, journal, false) : fieldEdit(node, journal, NO_LANES, undefined);
      if (node.branch) edit.changes = edit.changes.filter(({ at }) => !node.isOwnText(at));
      if (!isEmpty(edit)) this.found.push(this.encode(edit, false, 0, false));
    }
    const run = this.endRun();
    this.missed.set(journal, run);
    return run;
  }

  /** For a client that has the entity as of the last patch. */
  ofEntity(slot: number): number {
    const kept = this.bySlot.values[slot];
    return kept > 0 ? kept - 1 : this.encodeEntity(slot, false);
  }

  /** The same, with records that also say where its lanes fire. */
  ofEntityWithLanes(slot: number): number {
    const kept = this.bySlotWithLanes.values[slot];
    return kept > 0 ? kept - 1 : (this.encodeTextAmongLanes(slot) ?? this.encodeEntity(slot, true));
  }

  /** With `RecordLister.addCurrent` and the insertion sort of `Timeline`, this gains 1.4x on `anim`. */
  private encodeTexts(watchers: Watchers): void {
    const { texts } = this.world.journals;

    const { items: slots, length } = texts.slots;
    for (let entry = 0; entry < length; entry++) {
      const slot = slots[entry];
      if (!watchers.isInView(slot) || texts.entryOf(slot) < 0) continue;
      const piece = this.textPiece(slot, texts.indexes.items[entry], texts.next[entry]);
      this.found.push(this.addRecord(piece, texts.times.items[entry], false));
      this.bySlot.set(slot, this.endRun() + 1);
    }
  }

  /** On the compact wire the record names neither the entity nor its class, so any with a string there can use it. */
  private textPiece(slot: number, index: number, text: string | undefined): number {
    const { pieces, textPieces } = this;
    while (textPieces.length <= index) textPieces.push(pieces.map());
    let piece = textPieces[index].get(text);
    if (piece === undefined) {
      const holder = this.world.table.entity(slot).branch.root;
      const changes = [{ op: text === undefined ? Op.Remove : Op.Add, at: index, next: text, previous: undefined }];
      const start = pieces.begin();
      this.encoder.writeRecord(pieces.out, { holder, changes }, false);
      piece = pieces.end(start);
      if (!this.encoder.inlinesLanes) textPieces[index].set(text, piece);
    }
    return piece;
  }

  /** The same as the general way, without a journal or an edit. It gains 1.4x on `anim+stock`. */
  private encodeTextAmongLanes(slot: number): number | undefined {
    const { pieces, encoder } = this;
    const {
      table,
      tick,
      journals: { texts },
    } = this.world;
    const entry = encoder.writeTextAmongLanes && !pieces.isCounted ? texts.entryOf(slot) : -1;
    if (entry < 0) return undefined;
    const start = pieces.begin();
    const lanes = table.changedLanes(slot, tick);
    const isWritten = encoder.writeTextAmongLanes?.(
      pieces.out,
      slot,
      texts.indexes.items[entry],
      texts.next[entry],
      lanes,
    );
    const piece = pieces.end(start);
    if (!isWritten) return undefined;
    this.found.push(this.addRecord(piece, texts.times.items[entry], false));
    return this.bySlotWithLanes.set(slot, this.endRun() + 1) - 1;
  }

  private encodeEntity(slot: number, withLanes: boolean): number {
    const { journals, table } = this.world;
    const journal = journals.since(table.entity(slot).branch, journals.released);
    const run = this.encodeRun(journal, true, withLanes ? this.changedLanes(slot) : undefined);
    return (withLanes ? this.bySlotWithLanes : this.bySlot).set(slot, run + 1) - 1;
  }

  /** By holder, the indexes of the fields whose lanes changed in this patch. */
  private changedLanes(slot: number): ListMap<Node, number[]> {
    const { table, lanes, tick } = this.world;
    const holders = new ListMap<Node, number[]>();
    for (let left = table.changedLanes(slot, tick); left !== 0; left &= left - 1) {
      const { part, index } = table.layouts[slot].lanes[lowestBit(left)];
      const holder = lanes.holder(slot, part);
      if (holder && !holders.get(holder)?.push(index)) holders.add(holder, [index]);
    }
    return holders;
  }

  /** With `replays`, the journal holds this patch and nothing more, and the records are the game's own operations. */
  private encodeRun(
    journal: Journal | undefined,
    replays: boolean,
    lanes: ListMap<Node, number[]> | undefined,
  ): number {
    const changed = journal?.byNode.entries() ?? [];
    if (!replays) changed.sort(([a], [b]) => byPath(a, b));
    for (const [node, old] of changed) {
      const own = lanes?.get(node);
      if (own) this.addWithLanes(node, journal, own, lanes?.size === 1);
      else this.addPlain(node, old, journal as Journal, replays);
    }
    for (let i = 0; lanes && i < lanes.size; i++) {
      const node = lanes.keyAt(i);
      if (!journal?.byNode.has(node)) this.addWithLanes(node, journal, lanes.valueAt(i), lanes.size === 1);
    }
    return this.endRun();
  }

  private addPlain(node: Node, image: PreviousValues, journal: Journal, replays: boolean): void {
    if (!isKnownBefore(node, journal) || node.contents?.isPersonal) return;
    let record = this.encoded.get(image);
    if (record === undefined) {
      const edit = node.contents
        ? collectionEdit(node, journal, replays)
        : fieldEdit(node, journal, NO_LANES, replays ? this.orderOf(node) : undefined);
      const time = replays ? this.timeOf(node) : 0;
      record = isEmpty(edit) ? NONE : this.encode(edit, journal.branch === this.world.global, time, false);
      this.encoded.set(image, record);
    }
    if (record !== NONE) this.found.push(record);
  }

  private addWithLanes(node: Node, journal: Journal | undefined, lanes: readonly number[], isAlone: boolean): void {
    if (!isKnownBefore(node, journal)) return;
    const edit = fieldEdit(node, journal, lanes, this.orderOf(node));
    const { changes } = edit;
    const isInOrder = !KEEPS_WRITE_ORDER || changes.every(({ at }, i) => at === lanes[i]);
    const isImplied = changes.length === lanes.length && isAlone && isInOrder && !this.encoder.inlinesLanes;
    this.found.push(this.encode(edit, false, this.timeOf(node), isImplied));
  }

  private orderOf({ tree, extras }: Node): readonly number[] | undefined {
    return KEEPS_WRITE_ORDER ? writeOrderOf(tree, this.world.tracker.writes.patch, extras?.writeOrder) : undefined;
  }

  private timeOf({ tree }: Node): number {
    return this.world.tracker.writes.timeOf(tree);
  }

  private encode(edit: Edit, isGlobal: boolean, time: number, isImplied: boolean): number {
    const { pieces } = this;
    const start = pieces.begin();
    this.encoder.writeRecord(pieces.out, edit, isGlobal);
    return this.addRecord(pieces.end(start), time, isImplied);
  }

  private addRecord(piece: number, time: number, isImplied: boolean): number {
    const { table } = this;
    const record = table.length;
    table.push(time);
    table.push(piece);
    table.push(isImplied ? 1 : 0);
    return record;
  }

  /** Makes a run of the records in `found`. */
  private endRun(): number {
    const { found, table, sorter } = this;
    if (found.length === 0) return NONE;
    if (found.length > 1) {
      for (let i = 0; i < found.length; i++) sorter.setKey(i, table.items[found.items[i] + Encoded.Time]);
      sorter.sort(found);
    }
    const run = table.length;
    table.push(found.length);
    for (let i = 0; i < found.length; i++) table.push(found.items[i]);
    found.length = 0;
    return run;
  }
}

/** A node that is newer than the journal comes whole, with its holder's record. */
function isKnownBefore(node: Node, journal: Journal | undefined): boolean {
  return node.isAlive && (!journal || node.bornAt < journal.opensAt);
}
