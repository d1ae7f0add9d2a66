import type { HostObject } from "../colyseus/schema/instances.js";
import type { Reporter } from "../model/report.js";
import type { World } from "../model/world.js";
import type { ClientView } from "../sight/client-view.js";
import { IntList } from "../tables/arrays.js";
import type { Viewer } from "../viewers/viewer.js";
import { listInView } from "./in-view.js";

export type LeaveReason = "left" | "deleted" | "disconnected";

export interface HookSettings {
  onEnter?(viewer: Viewer, entity: HostObject): unknown;
  onLeave?(viewer: Viewer, entity: HostObject, reason: LeaveReason): unknown;
  onWake?(entity: HostObject): unknown;
  onSleep?(entity: HostObject): unknown;
}

interface Change {
  viewer: Viewer;
  instance: object;
  reason?: LeaveReason;
}

/** What the hooks have been told of one viewer. It outlives connections and states, so that each enter gets its leave. */
class Seen {
  /** For each instance, how many of its entities are in view. */
  readonly counts = new Map<object, number>();
  /** The view whose turnover continues these counts. */
  view: ClientView | undefined = undefined;
  /** The slots that were deleted while the client was held back. Its turnover will name them again. */
  readonly deleted = new Set<number>();

  constructor(readonly viewer: Viewer) {}
}

export interface Observed {
  readonly view: ClientView;
  readonly isHeldBack: boolean;
  /** Its part of the patch's turnover: the slots that came into view, then the complements of those that went out. */
  readonly turnoverStart: number;
  readonly turnoverEnd: number;
}

/** Counts what enters and leaves each viewer's view, and calls the game's hooks once the patch is over. */
export class Hooks {
  private readonly bySession = new Map<string, Seen>();
  /** For each instance that is awake, its number of viewers. */
  private readonly audiences = new Map<object, number>();
  private readonly entered: Change[] = [];
  private readonly left: Change[] = [];
  private readonly queue: [hook: keyof HookSettings, change: Change][] = [];
  private isCalling = false;
  private readonly slots = new IntList();

  constructor(
    private readonly settings: HookSettings,
    private readonly reporter: Reporter,
  ) {}

  /** Call when the frames are written, while deleted entities still have their slots. */
  observe(world: World, connections: readonly Observed[], turnover: Int32Array): void {
    const { bySession } = this;
    for (const { view, isHeldBack, turnoverStart, turnoverEnd } of connections) {
      const seen = this.seenBy(view.viewer);
      if (seen.view !== view) this.restart(world, seen, view, isHeldBack);
      else if (isHeldBack) this.leaveDeleted(world, seen, view);
      else {
        for (let i = turnoverStart; i < turnoverEnd; i++) {
          const slot = turnover[i];
          if (slot >= 0) this.enter(world, seen, slot);
          else if (!world.table.hasDeleted) this.leave(world, seen, instanceAt(world, ~slot), true);
          else if (!seen.deleted.delete(~slot)) this.leave(world, seen, instanceAt(world, ~slot));
        }
      }
    }
    if (bySession.size > connections.length) {
      const present = new Set(connections.map(({ view }) => view.viewer.sessionId));
      for (const [sessionId, seen] of bySession) if (!present.has(sessionId)) this.close(seen);
    }
    this.enqueue();
  }

  /** For a client that has left for good. Its room may be disposed before another patch. */
  dismiss(sessionId: string): void {
    const seen = this.bySession.get(sessionId);
    if (seen) this.close(seen);
    this.enqueue();
  }

  /** A hook may cause further calls, by sending a patch or removing a client. Those wait their turn. */
  call(): void {
    if (this.isCalling) return;
    const { queue } = this;
    this.isCalling = true;
    for (let i = 0; i < queue.length; i++) this.invoke(...queue[i]);
    queue.length = 0;
    this.isCalling = false;
  }

  private seenBy(viewer: Viewer): Seen {
    const present = this.bySession.get(viewer.sessionId);
    if (present?.viewer === viewer) return present;
    if (present) this.close(present);
    const seen = new Seen(viewer);
    this.bySession.set(viewer.sessionId, seen);
    return seen;
  }

  /** After a join, a reconnection, a resync or a replaced state: all enters and all leaves, and the pairs cancel. */
  private restart(world: World, seen: Seen, view: ClientView, isHeldBack: boolean): void {
    const { slots } = this;
    const former = [...seen.counts.keys()];
    for (const instance of former) seen.counts.set(instance, 1);
    listInView(world.table, view, isHeldBack, slots);
    for (const slot of slots.view()) this.enter(world, seen, slot);
    for (const instance of former) this.leave(world, seen, instance);
    seen.deleted.clear();
    seen.view = isHeldBack ? undefined : view;
  }

  /** A client that is held back has no turnover. */
  private leaveDeleted(world: World, seen: Seen, view: ClientView): void {
    listInView(world.table, view, false, this.slots);
    for (const slot of this.slots.view()) {
      if (world.table.entity(slot).isAlive || seen.deleted.has(slot)) continue;
      seen.deleted.add(slot);
      this.leave(world, seen, instanceAt(world, slot));
    }
  }

  private enter(world: World, { counts, viewer }: Seen, slot: number): void {
    const instance = instanceAt(world, slot);
    if (increment(counts, instance)) this.entered.push({ viewer, instance });
  }

  private leave(world: World, { counts, viewer }: Seen, instance: object, isSurelyAlive = false): void {
    if (!decrement(counts, instance)) return;
    const isAlive = isSurelyAlive || world.entitiesOf(instance).length > 0;
    this.left.push({ viewer, instance, reason: isAlive ? "left" : "deleted" });
  }

  private close({ viewer, counts }: Seen): void {
    for (const instance of counts.keys()) this.left.push({ viewer, instance, reason: "disconnected" });
    this.bySession.delete(viewer.sessionId);
  }

  /** Enters are counted before leaves, so that an entity that passes from one viewer to another stays awake. */
  private enqueue(): void {
    const { entered, left, queue, audiences, settings } = this;
    for (const change of left) queue.push(["onLeave", change]);
    if (settings.onWake || settings.onSleep) {
      const woken = entered.filter(({ instance }) => increment(audiences, instance));
      for (const change of left) if (decrement(audiences, change.instance)) queue.push(["onSleep", change]);
      for (const change of woken) queue.push(["onWake", change]);
    }
    for (const change of entered) queue.push(["onEnter", change]);
    entered.length = 0;
    left.length = 0;
  }

  private invoke(hook: keyof HookSettings, { viewer, instance, reason = "left" }: Change): void {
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

function instanceAt({ table }: World, slot: number): object {
  return table.instances[slot] as object;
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
