import { DatagramChannel } from "../encode/datagrams.js";
import type { Holdings } from "../encode/holdings.js";
import { treeOf } from "../host/instances.js";
import { type InterestClient, takesDatagrams } from "../host/room.js";
import { drainView, liveView, type View } from "../host/views.js";
import { explain } from "../interest/explain.js";
import { findTwin } from "../world/node.js";
import type { Roster } from "./roster.js";
import { Session } from "./session.js";
import type { Stage } from "./stage.js";

const SORT_PATCHES = 32;

/** The connected clients of one stage. */
export class Sessions {
  /** Neighbours in the world are neighbours here, so that they find each other's entities in the CPU's cache. */
  list: Session[] = [];
  private readonly byClient = new Map<InterestClient, Session>();
  private readonly byId = new Map<string, Session>();
  private readonly byHoldings = new Map<Holdings, Session>();
  private opened = 0;

  constructor(
    private readonly stage: Stage,
    private readonly roster: Roster,
  ) {}

  readonly holding = (holdings: Holdings): Session | undefined => this.byHoldings.get(holdings);

  of(client: InterestClient): Session | undefined {
    return this.byClient.get(client);
  }

  open(client: InterestClient): Session {
    const { stage, roster } = this;
    const { world, settings, sight, schedule, encoder } = stage;
    const earlier = this.byId.get(client.sessionId);
    if (earlier) this.close(earlier);
    const seat = roster.seatOf(client);
    const session = new Session(stage, client, seat.viewer, this.opened++, seat.legacy);
    if (settings.packetBytes && takesDatagrams(client)) {
      session.datagrams = new DatagramChannel(world, encoder, session, settings.packetBytes, session.fullState);
    }
    seat.legacy = undefined;
    seat.viewer.client = client;
    seat.viewer.connection = {
      sees: (entity) => !!findTwin(treeOf(entity), (node) => !!node.container && session.holds(node)),
      explain: (entity) => explain(world, sight, schedule, session, entity),
    };
    roster.arrive(client.sessionId);
    this.list.push(session);
    this.byClient.set(client, session);
    this.byId.set(client.sessionId, session);
    this.byHoldings.set(session.holdings, session);
    return session;
  }

  /** Whether a newer connection has taken this client's place. */
  isSuperseded(client: InterestClient, clients: readonly InterestClient[]): boolean {
    const current = this.byId.get(client.sessionId);
    return !!current && clients.includes(current.client);
  }

  closeById(sessionId: string): void {
    const session = this.byId.get(sessionId);
    if (session) this.close(session);
  }

  close(session: Session): void {
    if (this.byClient.get(session.client) !== session) return;
    this.list = this.list.filter((other) => other !== session);
    this.byClient.delete(session.client);
    this.byId.delete(session.client.sessionId);
    this.byHoldings.delete(session.holdings);
    this.roster.depart(session.viewer, session.close());
  }

  /** Notes whose grants changed. Clients may share a view, so each view is drained once. */
  refreshViews(): void {
    const { tracker, reporter } = this.stage.world;
    let changed: Set<View> | undefined;
    for (const { client } of this.list) {
      if (!client.view || !drainView(client.view, tracker.root, reporter)) continue;
      changed ??= new Set();
      changed.add(client.view);
    }
    for (const { client, holdings } of this.list) {
      const view = liveView(client.view);
      if (view === holdings.view && view?.id === holdings.viewId && !changed?.has(view)) continue;
      holdings.view = view;
      holdings.viewId = view?.id;
      holdings.grantsChanged();
    }
  }

  sortByPlace(): void {
    const { world, grid } = this.stage;
    if (world.tick % SORT_PATCHES !== 1) return;
    const band = ({ focus: { eyes } }: Session): number => (eyes.length > 0 ? grid.cell(eyes[0].y / 2) : 0);
    const along = ({ focus: { eyes } }: Session): number => (eyes.length > 0 ? eyes[0].x : 0);
    this.list.sort((a, b) => band(a) - band(b) || along(a) - along(b));
  }
}
