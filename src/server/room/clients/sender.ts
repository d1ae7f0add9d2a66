import { bufferedBytes } from "../../colyseus/room/room.js";
import { sendTogether } from "../../colyseus/room/socket.js";
import type { IntList } from "../../tables/arrays.js";
import type { Pipeline } from "../pipeline.js";
import type { ClientConnection } from "./client-connection.js";
import { type Connections, expel } from "./connections.js";

const MAX_WAITING_EVENT_BYTES = 1 << 20;
const MAX_FRAME_BYTES = 64 << 20;
/** A builder that has grown past this is given up at once. */
const MAX_IDLE_WORDS = 1 << 21;
/** A smaller one is cut down to what this many patches in a row have needed, since joins leave it far too large. */
const TRIM_PATCHES = 32;
/** Past this, the builder is emptied between two clients. Growing it would touch three times the memory. */
const MAX_BATCH_BITS = 8 << 20;

/** The frames of the connections up to `end`, which their offsets refer to. */
interface Batch {
  readonly bytes: Buffer;
  readonly end: number;
}

/** Hands the frames that have been written to the clients' sockets. */
export class Sender {
  private readonly batches: Batch[] = [];
  private mostBytes = 0;

  constructor(
    private readonly pipeline: Pipeline,
    private readonly connections: Connections,
    private readonly packets: IntList,
  ) {}

  begin(): void {
    this.batches.length = 0;
  }

  /** Call after each connection's frame, with the number of connections so far. */
  noteWritten(count: number): void {
    if (this.pipeline.out.length > MAX_BATCH_BITS) this.batches.push({ bytes: this.takeBytes(), end: count });
  }

  sendAll(): boolean {
    const batches = [...this.batches.splice(0), { bytes: this.takeBytes(), end: Infinity }];
    const packets = this.packets.length > 0 ? this.packets.view().slice() : NO_PACKETS;
    const { list } = this.connections;
    if (this.pipeline.world.tick % TRIM_PATCHES === 0) this.trimBuilder();
    let sentAny = false;
    for (let i = 0, batch = 0, { length } = list; i < length; i++) {
      if (i === batches[batch].end) batch++;
      if (this.send(list[i], batches[batch].bytes, packets)) sentAny = true;
    }
    return sentAny;
  }

  /** For a full state between two patches, which the room sends itself. It is empty if it is too large. */
  takeFrame(connection: ClientConnection): Uint8Array {
    const bytes = this.takeBytes();
    if (!this.admitsSize(connection)) return bytes.subarray(0, 0);
    this.count(connection);
    return bytes;
  }

  /** One copy serves all frames of a batch. Sockets keep what they are given, so it is never reused. */
  takeBytes(): Buffer {
    const { out } = this.pipeline;
    const bytes = Buffer.from(out.bytes());
    if (out.words.length > MAX_IDLE_WORDS) out.words = new Int32Array(256);
    this.mostBytes = Math.max(this.mostBytes, bytes.length);
    out.length = 0;
    return bytes;
  }

  private trimBuilder(): void {
    const { out } = this.pipeline;
    const words = 256 + (this.mostBytes >> 1);
    if (out.words.length > 2 * words) out.words = new Int32Array(words);
    this.mostBytes = 0;
  }

  private send(connection: ClientConnection, bytes: Buffer, packets: Int32Array): boolean {
    const { client, events, frameStart, frameEnd } = connection;
    if (!this.admitsSize(connection)) return false;
    this.count(connection);
    if (connection.isHeldBack && connection.eventBytes > MAX_WAITING_EVENT_BYTES) {
      this.expel(connection, `over ${MAX_WAITING_EVENT_BYTES} bytes of events are waiting for its backed-up socket`);
      return false;
    }
    let frame = connection.refusedFrame ?? (frameEnd > frameStart ? bytes.subarray(frameStart, frameEnd) : undefined);
    // A frame that has to wait would keep everybody's bytes alive.
    if (frame && bufferedBytes(client) > 0) frame = Buffer.from(frame);
    const hasEvents = connection.eventBytes > 0 && !connection.isHeldBack;
    // Events follow the updates that they are about, also those in packets.
    const joinsEvents = hasEvents && connection.packetsEnd === connection.firstPacket;
    try {
      if (frame && joinsEvents) events.unshift(frame);
      else if (frame) {
        client.raw(frame);
        frame = undefined;
      }
      for (let i = connection.firstPacket; i < connection.packetsEnd; i += 2) {
        client.rawUnreliable?.(bytes.subarray(4 * packets[i], packets[i + 1]));
      }
      if (hasEvents) sendTogether(client, events);
      if (hasEvents) connection.eventBytes = 0;
      connection.refusedFrame = undefined;
    } catch (cause) {
      if (frame && joinsEvents) frame = events[0] === frame ? events.shift() : undefined;
      connection.refusedFrame = frame && Buffer.from(frame);
      this.pipeline.world.reporter.onceByCause("a client's socket threw, so its frame is sent again.", cause);
    }
    return connection.bytes > 0;
  }

  /** Here and not where frames are written, since those of a failed patch never go out. */
  private count({ bytes, budget, isHeldBack, stats }: ClientConnection): void {
    const { totals } = this.pipeline;
    totals.bytes += bytes;
    totals.entered += stats.entered;
    totals.left += stats.left;
    if (isHeldBack) totals.heldBack++;
    if (bytes > budget) totals.overBudget++;
  }

  /** Returns false if the client has been disconnected instead. */
  private admitsSize(connection: ClientConnection): boolean {
    if (connection.bytes <= MAX_FRAME_BYTES) return true;
    this.expel(connection, `its frame is over ${MAX_FRAME_BYTES} bytes; set bytesPerTick or a smaller radius`);
    return false;
  }

  private expel(connection: ClientConnection, reason: string): void {
    connection.events.length = 0;
    connection.eventBytes = 0;
    this.connections.close(connection, true);
    expel(connection.client, reason, this.pipeline.world.reporter);
  }
}

const NO_PACKETS = new Int32Array(0);
