import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { WebSocketServer } from "ws";
import type { RecordSink } from "../batches.js";
import { encodeClose, type GatewaySettings, type Handover, Kind, NOTHING } from "../protocol.js";
import { Connection, type Surroundings } from "./connection.js";
import type { Uplink } from "./uplink.js";

/** A stream says when it is empty only past its high-water mark, so backlogs are polled. */
const BACKLOG_POLL_MS = 10;

/** All connections of a gateway. */
export class Switchboard implements RecordSink, Surroundings {
  readonly written: Connection[] = [];
  private readonly server: WebSocketServer;
  private readonly connections = new Map<number, Connection>();
  private readonly backedUp = new Set<Connection>();
  private poll: NodeJS.Timeout | undefined;
  private onEmpty: (() => void) | undefined;

  constructor(
    readonly settings: GatewaySettings,
    readonly uplink: Uplink,
  ) {
    const { maxPayload, perMessageDeflate, path, pingInterval, pingMaxRetries } = settings;
    const fixed = { noServer: true, clientTracking: false, autoPong: false };
    this.server = new WebSocketServer({ ...fixed, maxPayload, perMessageDeflate, path });
    if (pingInterval === 0 || pingMaxRetries === 0) return;
    setInterval(() => {
      for (const connection of this.connections.values()) connection.checkPulse();
    }, pingInterval);
  }

  /** The socket is missing if its client left while it waited for its turn. */
  accept({ id, request, head }: Handover, stream: Socket | undefined): void {
    const onRefused = (): void => this.uplink.post(Kind.Close, id, encodeClose(undefined, NOTHING));
    if (!stream || this.onEmpty) {
      stream?.destroy();
      onRefused();
      return;
    }
    stream.once("close", onRefused);
    this.server.handleUpgrade(request as IncomingMessage, stream, Buffer.from(head, "base64"), (socket) => {
      stream.off("close", onRefused);
      this.connections.set(id, new Connection(id, socket, stream, this));
      this.uplink.post(Kind.Open, id);
    });
  }

  onRecord(kind: Kind, id: number, payload: Buffer): void {
    this.connections.get(id)?.obey(kind, payload);
  }

  onBatchEnd(): void {
    for (const connection of this.written) connection.endBatch();
    this.written.length = 0;
    this.uplink.post(Kind.Done, 1);
  }

  watchBacklog(connection: Connection): void {
    this.backedUp.add(connection);
    this.poll ??= setInterval(() => {
      for (const each of this.backedUp) if (!each.reportBacklog()) this.backedUp.delete(each);
      if (this.backedUp.size > 0) return;
      clearInterval(this.poll);
      this.poll = undefined;
    }, BACKLOG_POLL_MS);
  }

  remove(id: number): void {
    this.connections.delete(id);
    if (this.connections.size === 0) this.onEmpty?.();
  }

  windDown(onEmpty: () => void): void {
    this.onEmpty = onEmpty;
    if (this.connections.size === 0) onEmpty();
    for (const connection of this.connections.values()) connection.onRoomGone();
  }
}
