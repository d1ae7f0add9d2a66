import type { World } from "../capture/world.js";
import type { HostObject } from "../host/instances.js";
import type { Reporter } from "../host/report.js";
import { grown, IntList } from "../tables/arrays.js";
import type { ClientView } from "../visibility/client-view.js";
import type { Viewer } from "../visibility/viewer.js";
import { listInView } from "./in-view.js";

export type LeaveReason = "left" | "deleted" | "disconnected";

export interface HookSettings {
  onEnter?(viewer: Viewer, entity: HostObject): unknown;
  onLeave?(viewer: Viewer, entity: HostObject, reason: LeaveReason): unknown;
  onWake?(entity: HostObject): unknown;
  onSleep?(entity: HostObject): unknown;
}

interface Call {
  hook: keyof HookSettings;
  viewer: Viewer;
  instance: object;
  reason: LeaveReason;
}

/** What the hooks have been told of one viewer. It outlives connections and states, so that each enter gets its leave. */
export class Ledger {
  /** For each instance, how many of its entities are in view. */
  counts = new Map<object, number>();
  /** The same entities as slots, which mean something only to this view. Without a view they are out of date. */
  slots = new IntList();
  view: ClientView | undefined = undefined;

  constructor(readonly viewer: Viewer) {}
}

export interface Observed {
  readonly view: ClientView;
  readonly isHeldBack: boolean;
  /** Set while its view is its known list, and the hooks have heard of all changes to that before this patch's. */
  ledger: Ledger | undefined;
  /** Where those are in the patch's turnover. */
  readonly turnoverStart: number;
  readonly turnoverEnd: number;
}

const MAX_MARK = 1 << 30;

/** Compares each viewer's view with its last, and calls the game's hooks once the patch is over. */
export class Hooks {
  private readonly ledgers = new Map<string, Ledger>();
  /** For each instance that is awake, its number of viewers. */
  private readonly audiences = new Map<object, number>();
  private readonly entered: Call[] = [];
  private readonly left: Call[] = [];
  private readonly queue: Call[] = [];
  private isCalling = false;
  private spare = new IntList();
  /** By slot: `mark` if it was in the view at hand, and one more if it still is. */
  private marks: Int32Array = new Int32Array(0);
  private mark = 0;

  constructor(
    private readonly settings: HookSettings,
    private readonly reporter: Reporter,
  ) {}

  /** Call when the frames are written, while deleted entities still have their slots. */
  observe(world: World, connections: readonly Observed[], turnover: Int32Array): void {
    const { ledgers } = this;
    this.marks = grown(this.marks, world.table.entities.length);
    for (let i = 0; i < connections.length; i++) {
      const connection = connections[i];
      const { ledger, isHeldBack, turnoverStart, turnoverEnd } = connection;
      if (!ledger || isHeldBack) this.compare(world, connection);
      else if (turnoverEnd > turnoverStart) this.follow(world, ledger, turnover, turnoverStart, turnoverEnd);
    }
    if (ledgers.size > connections.length) {
      const present = new Set(connections.map(({ view }) => view.viewer.sessionId));
      for (const [sessionId, ledger] of ledgers) if (!present.has(sessionId)) this.close(ledger);
    }
    this.enqueue();
  }

  /** For a client that has left for good. Its room may be disposed before another patch. */
  dismiss(sessionId: string): void {
    const ledger = this.ledgers.get(sessionId);
    if (ledger) this.close(ledger);
    this.enqueue();
  }

  /** A hook may cause further calls, by sending a patch or removing a client. Those wait their turn. */
  call(): void {
    if (this.isCalling) return;
    const { queue } = this;
    this.isCalling = true;
    for (let i = 0; i < queue.length; i++) this.invoke(queue[i]);
    queue.length = 0;
    this.isCalling = false;
  }

  private ledgerOf(viewer: Viewer): Ledger {
    const present = this.ledgers.get(viewer.sessionId);
    if (present?.viewer === viewer) return present;
    if (present) this.close(present);
    const ledger = new Ledger(viewer);
    this.ledgers.set(viewer.sessionId, ledger);
    return ledger;
  }

  /** Additions come first, so that an instance that moves to another key stays in view. */
  private follow(world: World, ledger: Ledger, turnover: Int32Array, from: number, to: number): void {
    ledger.view = undefined;
    for (let i = from; i < to; i++) {
      if (turnover[i] >= 0) this.add(world, ledger, turnover[i]);
      else this.remove(world, ledger, ~turnover[i]);
    }
  }

  private compare(world: World, connection: Observed): void {
    const { view, isHeldBack } = connection;
    const ledger = this.ledgerOf(view.viewer);
    const slots = this.spare;
    listInView(world.table, view, isHeldBack, slots);
    if (ledger.view === view) this.compareSlots(world, ledger, slots);
    else this.compareInstances(world, ledger, slots);
    this.spare = ledger.slots;
    ledger.slots = slots;
    ledger.view = view;
    connection.ledger = isHeldBack ? undefined : ledger;
  }

  private add({ table }: World, { counts, viewer }: Ledger, slot: number): void {
    const instance = table.instances[slot] as object;
    if (increment(counts, instance)) this.noteEnter(viewer, instance);
  }

  private remove(world: World, { counts, viewer }: Ledger, slot: number): void {
    const { table } = world;
    const instance = table.instances[slot] as object;
    if (!decrement(counts, instance)) return;
    const isAlive = !table.hasDeleted || table.entity(slot).isAlive;
    this.noteLeave(viewer, instance, isAlive ? "left" : reasonFor(world, instance));
  }

  private compareSlots(world: World, ledger: Ledger, { items, length }: IntList): void {
    const { marks } = this;
    if (this.mark > MAX_MARK) {
      marks.fill(0);
      this.mark = 0;
    }
    this.mark += 2;
    const { mark } = this;

    const { items: former, length: formerLength } = ledger.slots;
    let same = 0;
    while (same < length && same < formerLength && items[same] === former[same]) same++;
    for (let i = same; i < formerLength; i++) marks[former[i]] = mark;
    let missing = formerLength - same;
    for (let i = same; i < length; i++) {
      if (marks[items[i]] === mark) {
        marks[items[i]] = mark + 1;
        missing--;
        continue;
      }
      this.add(world, ledger, items[i]);
    }
    for (let i = same; missing > 0; i++) {
      if (marks[former[i]] !== mark) continue;
      missing--;
      this.remove(world, ledger, former[i]);
    }
  }

  /** After a join, a reconnection, a resync or a replaced state. */
  private compareInstances(world: World, ledger: Ledger, { items, length }: IntList): void {
    const { counts: former, viewer } = ledger;
    const counts = new Map<object, number>();
    for (let i = 0; i < length; i++) {
      const instance = world.table.instances[items[i]] as object;
      if (increment(counts, instance) && !former.has(instance)) this.noteEnter(viewer, instance);
    }
    for (const instance of former.keys()) {
      if (!counts.has(instance)) this.noteLeave(viewer, instance, reasonFor(world, instance));
    }
    ledger.counts = counts;
  }

  private close({ viewer, counts }: Ledger): void {
    for (const instance of counts.keys()) this.noteLeave(viewer, instance, "disconnected");
    this.ledgers.delete(viewer.sessionId);
  }

  private noteEnter(viewer: Viewer, instance: object): void {
    this.entered.push({ hook: "onEnter", viewer, instance, reason: "left" });
  }

  private noteLeave(viewer: Viewer, instance: object, reason: LeaveReason): void {
    this.left.push({ hook: "onLeave", viewer, instance, reason });
  }

  /** Enters are counted before leaves, so that an entity that passes from one viewer to another stays awake. */
  private enqueue(): void {
    const { entered, left, queue, audiences, settings } = this;
    for (const call of left) queue.push(call);
    if (settings.onWake || settings.onSleep) {
      const woken = entered.filter(({ instance }) => increment(audiences, instance));
      for (const call of left) if (decrement(audiences, call.instance)) queue.push({ ...call, hook: "onSleep" });
      for (const call of woken) queue.push({ ...call, hook: "onWake" });
    }
    for (const call of entered) queue.push(call);
    entered.length = 0;
    left.length = 0;
  }

  private invoke({ hook, viewer, instance, reason }: Call): void {
    const { settings } = this;
    try {
      let result: unknown;
      if (hook === "onEnter") result = settings.onEnter?.(viewer, instance);
      else if (hook === "onLeave") result = settings.onLeave?.(viewer, instance, reason);
      else result = settings[hook]?.(instance);
      // An unhandled rejection would end the process.
      if (result instanceof Promise) result.catch(this.report.bind(this, hook));
    } catch (cause) {
      this.report(hook, cause);
    }
  }

  private report(hook: string, cause: unknown): void {
    this.reporter.once(`the ${hook} hook threw. It is still called, and its further errors are not shown.`, cause);
  }
}

function reasonFor(world: World, instance: object): LeaveReason {
  return world.entitiesOf(instance).length > 0 ? "left" : "deleted";
}

/** Returns whether it is the first. */
function increment(counts: Map<object, number>, instance: object): boolean {
  const count = counts.get(instance) ?? 0;
  counts.set(instance, count + 1);
  return count === 0;
}

/** Returns whether it was the last. */
function decrement(counts: Map<object, number>, instance: object): boolean {
  const count = counts.get(instance) as number;
  if (count === 1) return counts.delete(instance);
  counts.set(instance, count - 1);
  return false;
}
