/**
 * This folder owns the streams between zones. It takes operations, and messages from Colyseus' presence, which may lose
 * them. It gives each operation to its zone once and in order, and says which zones are alive.
 */

import type { Reporter } from "../../server/model/report.js";
import type { Grid } from "../grid.js";
import { type Presence, presence } from "../host/matchmaker.js";
import { Link, type Message, type Phase, SILENT } from "./link.js";
import type { Op } from "./ops.js";

/** A Redis client queues what it cannot send, without a limit. */
const MAX_IN_FLIGHT = 10;

export interface LinkListener {
  onOps(link: Link, ops: Op[]): void;
  /** The peer has started afresh. */
  onRestart(link: Link): void;
  /** This zone has been started again elsewhere. */
  onReplaced(): void;
}

export class Links {
  phase: Phase = "open";
  private readonly byPeer = new Map<number, Link>();
  private readonly presence: Presence = presence();
  /** While a peer is silent, a zone publishes to itself, to tell a dead peer from an outage of the presence. */
  private readonly echo = { inFlight: 0, patchesUnheard: Infinity };
  private signature = 0;
  private listener: LinkListener | undefined;

  constructor(
    private readonly name: string,
    private readonly epoch: number,
    private readonly grid: Grid,
    private readonly reporter: Reporter,
  ) {
    for (const peer of grid.neighbours) if (peer !== undefined) this.to(peer);
  }

  get all(): Iterable<Link> {
    return this.byPeer.values();
  }

  to(peer: number): Link {
    if (!this.byPeer.has(peer)) this.byPeer.set(peer, new Link(peer, this.grid.neighbours.includes(peer)));
    return this.byPeer.get(peer) as Link;
  }

  async start(signature: number, listener: LinkListener): Promise<void> {
    const { zone } = this.grid;
    this.signature = signature;
    this.listener = listener;
    await this.presence.subscribe(this.topicOf(zone), this.onMessage);
    // A predecessor listens on the same topic.
    await this.presence.publish(this.topicOf(zone), { from: zone, to: this.epoch });
  }

  /** What comes from here on is not acknowledged, so it goes to this zone's successor. */
  stopListening(): void {
    this.listener = undefined;
    Promise.resolve(this.presence.unsubscribe(this.topicOf(this.grid.zone), this.onMessage)).catch(() => {});
  }

  flush(elapsedMs: number): void {
    const { grid, epoch, signature, phase, echo } = this;
    const hasPresence = echo.patchesUnheard++ <= SILENT;
    let needsEcho = false;
    for (const link of this.byPeer.values()) {
      const part = link.flush(elapsedMs, hasPresence);
      if (part) this.publish(link.peer, link, { from: grid.zone, epoch, signature, phase, ...part });
      needsEcho ||= !!part?.wantsReply && !link.isAlive;
    }
    if (needsEcho) this.publish(grid.zone, echo, { from: grid.zone, to: epoch });
  }

  private publish(zone: number, stream: { inFlight: number }, message: Partial<Message>): void {
    if (stream.inFlight >= MAX_IN_FLIGHT) return;
    const result = this.presence.publish(this.topicOf(zone), message);
    if (!(result instanceof Promise)) return;
    // One that fails is a lost message.
    const settle = (): void => void stream.inFlight--;
    stream.inFlight++;
    result.then(settle, settle);
  }

  private topicOf(zone: number): string {
    return `world:${this.name}:${zone}`;
  }

  /** Without Redis, this is called in the midst of the sender's patch. */
  private readonly onMessage = (message: Message): void => queueMicrotask(() => this.receive(message));

  private receive(message: Message): void {
    const { listener } = this;
    const { from, epoch, to, signature } = message;
    if (listener && to > this.epoch) listener.onReplaced();
    if (from === this.grid.zone) this.echo.patchesUnheard = 0;
    if (!listener || to > this.epoch || from === this.grid.zone) return;
    if (signature !== this.signature) {
      this.reporter.once(
        `zones ${this.grid.zone} and ${from} of "${this.name}" cannot see each other, because their grids, classes or ` +
          "collections differ. Run the same code with the same options in all processes.",
      );
      return;
    }
    const link = this.to(from);
    if (epoch > link.epoch) {
      link.restart(epoch);
      listener.onRestart(link);
    }
    if (epoch === link.epoch && to === this.epoch) listener.onOps(link, link.receive(message));
    else link.greet();
  }
}
