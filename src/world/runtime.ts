import { setTimeout as sleep } from "node:timers/promises";
import { hashOf, SEAM } from "../protocol/constants.js";
import type { HostObject } from "../server/colyseus/schema/instances.js";
import { failure, Reporter, show } from "../server/model/report.js";
import type { Settings } from "../server/options/settings.js";
import type { Seam } from "../server/room/seam.js";
import { Band, type Stray } from "./band.js";
import { Calls } from "./calls.js";
import type { Context, Hooks, Interest } from "./context.js";
import { Arrivals, Departures } from "./crossings.js";
import { Events } from "./events.js";
import { Ghosts } from "./ghosts.js";
import { Grid, reachOf, type WorldOptions } from "./grid.js";
import { Handoffs } from "./handoffs.js";
import { ZoneRoom } from "./host/room.js";
import { Snapshots } from "./host/snapshots.js";
import type { Link } from "./links/link.js";
import { Links } from "./links/links.js";
import type { Op } from "./links/ops.js";
import { Residents } from "./residents.js";

/** How long a zone that is closing waits for its handoffs and calls to be acknowledged. */
const DRAIN_MS = 2000;
/** Rounds that it gives its neighbours to hear of that, and to stop sending. */
const NOTICE_ROUNDS = 3;
const DRAIN_ROUND_MS = 20;
const RELIST_MS = 3000;

export interface Assignment {
  name: string;
  options: WorldOptions;
  zone: number;
  epoch: number;
}

function checkFeatures({ collections }: Settings): void {
  for (const { path, everywhere, remember } of collections) {
    if (everywhere || remember) {
      throw failure(
        `a world refuses ${remember ? "remember" : "everywhere"}, because a zone has only the entities near it. Remove it from "${path}".`,
      );
    }
    if (path.split(".").includes("*"))
      throw failure(`a world refuses the * in "${path}". Keep its entities in one map.`);
  }
}

/** One zone at work: the order of what follows a patch, and of what it hears from the others. */
export class Runtime implements Context {
  readonly room: ZoneRoom;
  readonly seam: Seam;
  readonly grid: Grid;
  readonly links: Links;
  readonly residents: Residents;
  readonly snapshots: Snapshots;
  readonly calls = new Calls(this);
  readonly reporter = new Reporter();
  now = 0;
  private readonly band: Band;
  private readonly ghosts = new Ghosts(this);
  private readonly events = new Events(this, this.ghosts);
  private readonly handoffs: Handoffs;
  private readonly departures: Departures;
  private readonly arrivals: Arrivals;
  private closing: Promise<void> | undefined;
  private isReplaced = false;
  private checkedViewers = 0;
  private relistAt = RELIST_MS;

  constructor(
    room: object,
    readonly interest: Interest,
    readonly hooks: Hooks,
    private readonly assignment: Assignment,
  ) {
    const { name, options, zone, epoch } = assignment;
    this.seam = (interest as HostObject)?.[Symbol.for(SEAM)];
    if (!this.seam)
      throw failure(
        `Zone got ${show(interest)}, not the room's InterestSerializer. Declare the serializer before the zone.`,
      );
    const { settings } = this.seam;
    checkFeatures(settings);
    this.room = new ZoneRoom(room);
    this.grid = new Grid(options, zone, settings);
    this.links = new Links(name, epoch, this.grid, this.reporter);
    const paths = settings.collections.map(({ path }) => path);
    this.residents = new Residents(paths, () => this.room.state, `${zone.toString(36)}.${epoch.toString(36)}.`);
    this.snapshots = new Snapshots(this.seam, this.residents, this.reporter);
    this.band = new Band(this);
    this.handoffs = new Handoffs(this, this.band, this.ghosts, this.calls);
    this.departures = new Departures(this, this.handoffs, this.events);
    this.arrivals = new Arrivals(this, this.handoffs, this.events);
  }

  /** Call once `onCreate` has run. */
  async start(): Promise<void> {
    const { seam, grid, residents, band, events } = this;
    const { world } = seam;
    if (!world)
      throw failure("a zone needs its state once onCreate has run, and a serializer on which attach(this) was called.");
    residents.bind();
    residents.onChanged = (resident) => band.noteChanged(resident);
    band.start(world);
    grid.checkReach(reachOf(seam.settings));
    this.snapshots.start();
    const ghostOf = (entity: object): number | undefined => {
      const resident = residents.of(entity);
      return resident?.isOwn ? undefined : resident?.owner;
    };
    seam.zone = { grid, ghostOf };
    seam.listener = {
      onSealed: (sealed) => {
        band.onSealed(sealed);
        events.onSealed();
      },
      onEvent: (type, payload, scope) => events.note(type, payload, scope),
      onSettings: (settings) => grid.checkReach(reachOf(settings)),
    };
    this.room.start({
      afterPatch: () => this.afterPatch(),
      onCrossingMessage: (client, message) => this.departures.takeAnswer(client, message),
      beforeClose: () => (this.closing ??= this.drain()),
      onClosed: () => {
        this.links.phase = "closed";
        if (!this.isReplaced) this.links.flush(0);
      },
    });
    const layouts = world.layouts.list.map(({ info }) => info);
    const classes = world.classes.list.map(({ base, fields }) => [base, fields]);
    const shape = [grid.columns, grid.rows, grid.size, grid.band, grid.hysteresis, residents.paths, classes, layouts];
    await this.links.start(hashOf(JSON.stringify(shape)), {
      onOps: (link, ops) => {
        for (const op of ops) this.attempt(`a ${op.is} from another zone`, () => this.take(link, op));
      },
      onRestart: (link) => this.restart(link),
      onReplaced: () => this.retire(),
    });
  }

  attempt(what: string, action: () => unknown): void {
    const report = (cause: unknown): void =>
      this.reporter.onceByCause(`${what} failed in zone ${this.grid.zone}.`, cause);
    try {
      const result = action();
      // An unhandled rejection would end the process.
      if (result instanceof Promise) result.catch(report);
    } catch (cause) {
      report(cause);
    }
  }

  private afterPatch(): void {
    const { links, room, band } = this;
    const { world } = this.seam;
    if (this.isReplaced || !world) return;
    this.now += room.patchMs;
    this.attempt("a patch", () => {
      this.residents.bind();
      this.snapshots.beginPatch();
      this.handoffs.beginPatch();
      const strays = band.sendFrames(world);
      this.events.forward();
      band.sendRemovals();
      this.departures.afterPatch();
      if (links.phase === "open") for (const stray of strays) this.sendAway(stray);
      this.arrivals.afterPatch();
      this.ghosts.afterPatch(room.patchMs);
    });
    links.flush(room.patchMs);
    this.attempt("a viewer's check", () => this.checkViewer());
    if (this.now >= this.relistAt && links.phase === "open") this.attempt("listing the room", () => this.relist());
  }

  private async relist(): Promise<void> {
    this.relistAt = Infinity;
    await this.room.relist().finally(() => (this.relistAt = this.now + RELIST_MS));
  }

  private sendAway({ resident, zone }: Stray): void {
    const { handoffs, links } = this;
    // A player that is held must not be invited, since its messages would wait from then on.
    if (!resident.isOwn || !resident.isPresent || handoffs.isHeld(resident)) return;
    if (handoffs.isPlayer(resident)) this.departures.begin(resident.key, links.to(zone));
    else if (!handoffs.isCarried(resident)) handoffs.give(resident, links.to(zone));
  }

  /** One in each patch, since a viewer does not tell when its radius changes. */
  private checkViewer(): void {
    const { clients } = this.room;
    if (clients.length === 0) return;
    const viewer = this.interest.viewer(clients[this.checkedViewers++ % clients.length]);
    this.grid.checkReach(reachOf(this.seam.settings, viewer));
  }

  private take(link: Link, op: Op): unknown {
    const { ghosts, arrivals } = this;
    this.residents.bind();
    switch (op.is) {
      case "frame":
        return ghosts.takeFrame(link, op);
      case "event":
        return this.events.take(link, op.event);
      case "left":
        return op.numbers.map((number) => ghosts.takeRemoval(link, number));
      case "moved":
        return ghosts.takeRemoval(link, op.number, op.to);
      case "again":
        return this.band.sendAgain(link, op.numbers);
      case "deleted":
        return ghosts.takeDeletion(op.uid);
      case "handoff":
        return op.session
          ? arrivals.takePlayer(link, op.entities, op.session)
          : this.handoffs.take(link, op.entities)();
      case "call":
        return this.calls.take(op.uid, op.type, op.payload);
      case "invite":
        return arrivals.takeInvite(link, op.sessionId, op.attempt);
      case "cancel":
        return arrivals.takeCancel(link, op.sessionId, op.attempt);
      case "seat":
        return this.departures.takeSeat(op.sessionId, op.attempt, op.seat);
    }
  }

  private restart(link: Link): void {
    this.band.restart(link);
    this.ghosts.restart(link);
    this.departures.cancel(link);
    this.arrivals.cancel(link);
    this.events.heard.delete(link.peer);
  }

  private retire(): void {
    const { name, zone } = this.assignment;
    this.isReplaced = true;
    this.links.stopListening();
    this.reporter.once(
      `zone ${zone} of "${name}" shuts down, because it has been started again. Check that no two processes have the same share.`,
    );
    this.attempt("closing", () => this.room.close());
  }

  /** Takes what is on its way here, and delivers what it has given away, before the game's `onLeave` and `onDispose`. */
  private async drain(): Promise<void> {
    const { links } = this;
    const owes = (): boolean => [...links.all].some((link) => link.isAlive && link.owesDelivery);
    links.phase = "closing";
    this.departures.cancel();
    for (let round = 0; !this.isReplaced && round * DRAIN_ROUND_MS < DRAIN_MS; round++) {
      if (round >= NOTICE_ROUNDS && !owes()) break;
      links.flush(0);
      await sleep(DRAIN_ROUND_MS);
    }
    if (!this.isReplaced) links.stopListening();
    this.arrivals.cancel();
  }
}
