import type { UpdateChannel } from "../encode/encoder.js";
import { Claims } from "../interest/claims.js";
import { Entry } from "../interest/entry.js";
import { grown, type IntList } from "../world/arrays.js";
import type { Mirrored } from "../world/node.js";
import type { Session } from "./session.js";
import type { Stage } from "./stage.js";
import type { FrameWriter } from "./writer.js";

/** When what cannot wait fills this many patches in a row, one claim goes through regardless. */
const MAX_BLOCKED_PATCHES = 8;
/** An expansion that has not settled by now stops insisting on nearest first, which could starve far entities. */
const MAX_ORDERED_PATCHES = 200;
/** Room for the command that ends an expansion. */
const STATUS_BITS = 16;
/** About what a frame takes that only moves the client's own entity. */
const BASIC_FRAME_BITS = 128;

interface EntryClaim {
  entity: Mirrored;
  since: number;
  score: number;
}

/** Fills a frame up to `bytesPerTick`, best claim first. A claim grows with each patch it waits, so none starves. */
export class Budget {
  private readonly limit: number;
  private readonly claims = new Claims();
  private isChosen: Uint8Array = new Uint8Array(0);
  private session!: Session;
  private channel!: UpdateChannel;
  private reservedBits = 0;
  private updateCount = 0;
  private updateBits = 0;
  private granted = 0;
  private isFull = false;

  constructor(
    private readonly stage: Stage,
    private readonly writer: FrameWriter,
  ) {
    this.limit = stage.settings.bytesPerTick * 8;
  }

  /** Writes the entries and tree changes that fit, and cuts `due` down to the updates that do. */
  spend(session: Session, channel: UpdateChannel, due: IntList, entering: IntList, reservedBits: number): void {
    const { claims } = this;
    const { known, focus } = session;
    const { schedule } = this.stage;
    this.session = session;
    this.channel = channel;
    this.reservedBits = reservedBits;
    this.updateCount = 0;
    this.updateBits = 0;
    this.granted = 0;
    this.isFull = false;
    this.isChosen = grown(this.isChosen, known.length);

    claims.length = 0;
    const takesAll = this.takeAll(due, entering.length > 0 ? this.limit / 2 : this.limit);
    for (let i = 0; i < due.length && !takesAll; i++) {
      const index = due.items[i];
      const slot = known.slot(index);
      const waited = known.entries[known.entry(index) + Entry.Overdue]++;
      this.isChosen[index] = 0;
      if (focus.follows(slot)) this.tryUpdate(index, true);
      else claims.add(index, schedule.urgency(session, slot, schedule.priorityOf(slot)) * (waited + 1));
    }
    claims.arrange();

    const entries = this.rankEntries(entering);
    let nextEntry = 0;
    while (!this.isFull && (claims.length > 0 || nextEntry < entries.length)) {
      if (nextEntry < entries.length && entries[nextEntry].score >= claims.bestScore) {
        if (this.tryEntry(entries[nextEntry].entity)) nextEntry++;
      } else if (this.tryUpdate(claims.best, false)) {
        claims.pop();
      }
    }

    const waiting = entries.slice(nextEntry);
    session.waitingSince =
      waiting.length > 0 ? new Map(waiting.map(({ entity, since }) => [entity, since])) : undefined;
    session.stats.deferred = waiting.length + claims.length;
    session.blockedFor = this.isFull && this.granted === 0 ? session.blockedFor + 1 : 0;
    if (takesAll) return;
    let kept = 0;
    for (let i = 0; i < due.length; i++) if (this.isChosen[due.items[i]]) due.items[kept++] = due.items[i];
    due.length = kept;
  }

  /** Most patches fit whole and need no ranking. Here the runs can be measured too, instead of estimated. */
  private takeAll(due: IntList, room: number): boolean {
    const { channel, session } = this;
    const { known } = session;
    if (session.holdings.waitingEntities.length > 0) return false;
    let bits = 0;
    let runBits = 0;
    let start = 0;
    let end = 0;
    for (let i = 0; i < due.length && bits <= room; i++) {
      const index = due.items[i];
      const cost = channel.updateBits(index);
      if (cost === 0) continue;
      if (index !== end || bits === 0) {
        runBits += channel.runBits(index - end, end - start);
        start = index;
      }
      end = index + 1;
      bits += cost;
    }
    bits += runBits + channel.runBits(0, end - start);
    if (this.total(0) + bits + channel.overheadBits(0, bits) > room) return false;
    this.updateBits = bits;
    for (let i = 0; i < due.length; i++) known.entries[known.entry(due.items[i]) + Entry.Overdue] = 0;
    return true;
  }

  private rankEntries(entering: IntList): EntryClaim[] {
    const { session } = this;
    const { world, schedule } = this.stage;
    const { isRunning, age } = session.expansion;
    const keepsOrder = isRunning && age < MAX_ORDERED_PATCHES;
    const entries = Array.from(entering.view(), (slot): EntryClaim => {
      const entity = world.entities.node(slot);
      const since = session.waitingSince?.get(entity) ?? world.tick;
      const waited = keepsOrder ? age : world.tick - since;
      return { entity, since, score: schedule.urgency(session, slot, schedule.priorityOf(slot)) * (waited + 1) };
    });
    return keepsOrder ? entries : entries.sort((a, b) => b.score - a.score);
  }

  private tryEntry(entity: Mirrored): boolean {
    const { session, writer } = this;
    const { out } = this.stage.encoder;
    const start = out.length;
    writer.beginTrial(session);
    const held = writer.enter(session, entity.slot);
    session.holdings.sendLinks();
    const fits = this.grant(out.length - start, 0);
    writer.endTrial(session, fits);
    if (fits) writer.accept(session, held);
    return fits;
  }

  private tryUpdate(index: number, isUrgent: boolean): boolean {
    const { session, writer } = this;
    const { known, holdings } = session;
    const { encoder, world } = this.stage;
    const bits = this.channel.updateBits(index);
    const entity = holdings.waitingEntities.length > 0 ? holdings.entity(known.handle(index)) : undefined;
    if (entity?.waiting) {
      const start = encoder.out.length;
      writer.beginTrial(session);
      writer.sendWaiting(session, entity);
      const fits = isUrgent || this.grant(encoder.out.length - start, bits);
      writer.endTrial(session, fits);
      if (!fits) return false;
      entity.waiting = undefined;
      known.entries[known.entry(index) + Entry.SentAt] = world.tick;
    } else if (!isUrgent && !this.grant(0, bits)) {
      return false;
    }
    this.updateBits += bits;
    this.updateCount++;
    this.isChosen[index] = 1;
    known.entries[known.entry(index) + Entry.Overdue] = 0;
    return true;
  }

  /** `writtenBits` are in the frame already. The first claim that does not fit ends the frame, so order is kept. */
  private grant(writtenBits: number, updateBits: number): boolean {
    if (this.total(updateBits) > this.limit) {
      this.isFull = true;
      const isOversized = writtenBits + updateBits > this.limit - Math.min(BASIC_FRAME_BITS, this.limit / 8);
      if (this.granted > 0 || !(isOversized || this.session.blockedFor >= MAX_BLOCKED_PATCHES)) return false;
    }
    this.granted++;
    return true;
  }

  /** An upper bound on the patch's size with one more update. */
  private total(moreBits: number): number {
    const bits = this.updateBits + moreBits;
    const overhead = this.channel.overheadBits(this.updateCount + (moreBits > 0 ? 1 : 0), bits);
    return this.stage.encoder.out.length + bits + overhead + STATUS_BITS + this.reservedBits;
  }
}
