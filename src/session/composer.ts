import { type Timing, toFrame } from "../encode/encoder.js";
import type { Held } from "../encode/holdings.js";
import { Entry } from "../interest/entry.js";
import { IntList } from "../world/arrays.js";
import { Budget } from "./budget.js";
import { readExactValues, sendExactValues } from "./exact.js";
import type { Session } from "./session.js";
import type { Stage } from "./stage.js";
import { FrameWriter } from "./writer.js";

/** Makes one client's frame and packets, whatever the wire. */
export class Composer {
  private readonly writer: FrameWriter;
  private readonly changed = new IntList();
  private readonly budget: Budget | undefined;

  constructor(private readonly stage: Stage) {
    this.writer = new FrameWriter(stage);
    this.budget = stage.settings.bytesPerTick < Infinity ? new Budget(stage, this.writer) : undefined;
  }

  scan(session: Session): void {
    session.datagrams?.startPatch();
    this.stage.scanner.scan(session);
  }

  /** Turns the last scan into `session.frame` and `session.packets`. */
  assemble(session: Session, isFullState: boolean, timing: Timing | undefined): void {
    const { writer } = this;
    const { encoder, scanner } = this.stage;
    const { holdings, stats, expansion, known, datagrams } = session;
    const { leaving, urgent, entering } = scanner;

    encoder.begin(session, isFullState, timing);
    if (timing) readExactValues(this.stage, session);
    if (isFullState) holdings.sendRoot();
    if (leaving.length > 0) writer.leave(session, leaving);
    holdings.sendDue();
    if (urgent.length > 0) writer.enterAll(session, urgent);
    if (session.learnRadius !== session.sentRadius) encoder.status(session.learnRadius, false);
    session.sentRadius = session.learnRadius;

    // A client that gets every change at once needs no list of them.
    const needsList = this.stage.isScheduled || known.mayLag || datagrams !== undefined || encoder.meter !== undefined;
    const changed = needsList ? this.findChanged(session) : undefined;
    if (timing) this.sendExact(session, changed);
    if (changed && this.stage.isScheduled) this.findDue(session, changed);
    const probeBits = datagrams?.planProbe(!!changed?.length, session.knownOwn) ?? 0;
    if (changed && this.budget && !session.ignoresBudget) {
      this.budget.spend(session, datagrams?.isActive ? datagrams : encoder, changed, entering, probeBits);
    } else {
      if (changed && holdings.waitingEntities.length > 0) this.sendWaiting(session, changed);
      if (entering.length > 0) writer.enterAll(session, entering);
    }
    holdings.sendLinks();
    holdings.sweep();
    if (expansion.isRunning && expansion.isAtFullRadius && !session.waitingSince) {
      expansion.isRunning = false;
      encoder.status(undefined, true);
    }
    if (changed) this.sendUpdates(session, changed);
    else encoder.updates(undefined);

    if (encoder.hasBody || isFullState) session.frames++;
    session.frame = encoder.hasBody || isFullState || timing ? toFrame(encoder.out) : undefined;
    session.datagrams?.send(session.packets);
    encoder.meter?.commit();
    stats.left = leaving.length;
    stats.entered = writer.finishEntries(session);
    stats.known = session.known.length;
  }

  private findChanged({ known, datagrams }: Session): IntList {
    known.findChanged(this.changed);
    known.mayLag = false;
    if (datagrams?.isActive) datagrams.keepUnconfirmed(this.changed);
    return this.changed;
  }

  /** Tree changes go first, because a replaced part must exist before its values arrive. */
  private sendExact(session: Session, changed: IntList | undefined): void {
    if (this.stage.isScheduled) {
      for (const node of session.exact.keys()) {
        if (session.holds(node)) this.flushEntity(session, session.holdings.copyOf(node));
      }
    }
    sendExactValues(this.stage, session, changed);
  }

  /** Adds the entities with tree changes to `changed`, then keeps those whose turn it is. */
  private findDue(session: Session, changed: IntList): void {
    const { known, holdings } = session;
    const { marks, world, schedule, settings } = this.stage;
    const { waitingEntities } = holdings;
    if (waitingEntities.length > 0) {
      marks.clear(world.entities.nodes.length);
      for (let i = 0; i < changed.length; i++) marks.add(known.slot(changed.items[i]));
      for (const entity of new Set(waitingEntities.splice(0))) {
        if (!entity.waiting || (holdings.hidesChanges && !this.hasNews(session, entity))) continue;
        waitingEntities.push(entity);
        marks.add(entity.node.slot);
      }
      changed.length = 0;
      for (let index = 0; index < known.length; index++) if (marks.has(known.slot(index))) changed.push(index);
    }
    if (settings.tiers.length > 0) schedule.keepDue(session, changed);
  }

  /** A change that the client may not see must not even affect the order of what it gets. */
  private hasNews(session: Session, entity: Held): boolean {
    this.writer.beginTrial(session);
    const hasNews = this.writer.sendWaiting(session, entity);
    this.writer.endTrial(session, !hasNews);
    if (!hasNews) entity.waiting = undefined;
    return hasNews;
  }

  private sendWaiting(session: Session, due: IntList): void {
    const { known, holdings } = session;
    for (let i = 0; i < due.length; i++) {
      const index = due.items[i];
      if (!this.flushEntity(session, holdings.entity(known.handle(index)))) continue;
      known.entries[known.entry(index) + Entry.SentAt] = this.stage.world.tick;
    }
  }

  private flushEntity(session: Session, entity: Held): boolean {
    const wrote = this.writer.sendWaiting(session, entity);
    entity.waiting = undefined;
    return wrote;
  }

  private sendUpdates(session: Session, due: IntList): void {
    const { encoder, schedule } = this.stage;
    const { datagrams, known, focus } = session;
    if (!datagrams?.isActive) {
      encoder.updates(due);
      datagrams?.sendProbe();
      return;
    }
    datagrams.route(due, (index, waited) => {
      const slot = known.slot(index);
      if (focus.follows(slot)) return Number.MAX_VALUE;
      return schedule.urgency(session, slot, schedule.priorityOf(slot)) * (waited + 1);
    });
    encoder.updates(datagrams.detoured);
  }
}
