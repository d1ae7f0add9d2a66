import type { Held } from "../encode/holdings.js";
import { IntList } from "../world/arrays.js";
import type { Session } from "./session.js";
import type { Stage } from "./stage.js";

/** The steps of a frame that change a client's holdings. A trial lets the budget take one back. */
export class FrameWriter {
  /** The slots that entered in the current frame. */
  private readonly entered = new IntList();
  private trialBits = 0;
  private trialMeter = 0;

  constructor(private readonly stage: Stage) {}

  leave(session: Session, indexes: IntList): void {
    const { known, holdings, nearby } = session;
    const entities: Held[] = [];
    for (let i = 0; i < indexes.length; i++) entities.push(holdings.entity(known.handle(indexes.items[i])));
    holdings.unlink(entities);
    this.stage.encoder.leave(indexes, entities);
    for (const entity of entities) {
      holdings.dismiss(entity);
      if (entity.node.slot === session.knownOwn) session.knownOwn = -1;
      if (entity.node.alive) nearby.unknown.push(entity.node.slot);
    }
    known.remove(indexes);
  }

  /** `accept` must follow, unless a trial takes this back. */
  enter({ holdings }: Session, slot: number): Held {
    const entity = holdings.admit(this.stage.world.entities.node(slot));
    this.stage.encoder.enter(entity);
    if (entity.announced) holdings.sync(entity);
    return entity;
  }

  accept(session: Session, { node, handle }: Held): void {
    const { entities, tick } = this.stage.world;
    const version = entities.versions[node.slot];
    session.known.push(node.slot, version, handle, tick);
    if (session.datagrams?.isActive) session.datagrams.anchor(handle, version);
    session.nearby.noteEntry(node.slot);
    this.entered.push(node.slot);
  }

  enterAll(session: Session, slots: IntList): void {
    for (let i = 0; i < slots.length; i++) this.accept(session, this.enter(session, slots.items[i]));
    session.holdings.sendLinks();
  }

  /** Returns how many entities entered. */
  finishEntries({ nearby }: Session): number {
    const { entered } = this;
    const { marks, world } = this.stage;
    const count = entered.length;
    if (count === 0) return 0;
    marks.clear(world.entities.nodes.length);
    for (let i = 0; i < count; i++) marks.add(entered.items[i]);
    nearby.removeMarked();
    entered.length = 0;
    return count;
  }

  /** Writes an entity's waiting tree changes. The caller clears `waiting` once they are sure to be sent. */
  sendWaiting({ holdings }: Session, entity: Held): boolean {
    const { out } = this.stage.encoder;
    const start = out.length;
    if (entity.waiting) holdings.flush(entity.waiting);
    return out.length > start;
  }

  beginTrial({ holdings }: Session): void {
    const { out, meter } = this.stage.encoder;
    this.trialBits = out.length;
    this.trialMeter = meter?.mark ?? 0;
    holdings.beginTrial();
  }

  endTrial({ holdings }: Session, keep: boolean): void {
    const { encoder } = this.stage;
    holdings.endTrial(keep);
    if (keep) return;
    encoder.rewind(this.trialBits);
    encoder.meter?.rewind(this.trialMeter);
  }
}
