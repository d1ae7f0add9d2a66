import type { Socket } from "node:net";
import type { WebSocket } from "ws";
import { decodeClose, encodeClose, encodeCount, type GatewaySettings, Kind } from "../protocol.js";
import { frameAll } from "./frames.js";
import { Inbox } from "./inbox.js";
import type { Uplink } from "./uplink.js";

export interface Surroundings {
  settings: GatewaySettings;
  uplink: Uplink;
  /** Connections with frames from the batch at hand. */
  written: Connection[];
  watchBacklog(connection: Connection): void;
  remove(id: number): void;
}

/** One client's WebSocket, in its gateway. */
export class Connection {
  private readonly inbox: Inbox;
  private readonly isCompressed: boolean;
  private readonly frames: Buffer[] = [];
  private isListed = false;
  private reportedBacklog = 0;
  /** The most that one batch added to the present backlog. It is exempt, or a large full state could never be sent. */
  private largestBurst = 0;
  private unansweredPings = 0;
  private ending: Buffer | undefined;

  constructor(
    private readonly id: number,
    private readonly socket: WebSocket,
    private readonly stream: Socket,
    private readonly around: Surroundings,
  ) {
    const inbox = new Inbox(id, socket, around.uplink);
    this.inbox = inbox;
    this.isCompressed = socket.extensions !== "";
    socket.on("message", (data, isBinary) => inbox.add(isBinary ? Kind.Binary : Kind.Text, data as Buffer));
    socket.on("ping", (data) => inbox.add(Kind.Ping, data));
    socket.on("pong", (data) => {
      this.unansweredPings = 0;
      inbox.add(Kind.Pong, data);
    });
    socket.on("error", (error) => around.uplink.post(Kind.Error, id, Buffer.from(error.message)));
    socket.on("close", (code, reason) => {
      this.ending = encodeClose(code, reason);
      this.finishIfDone();
    });
  }

  obey(kind: Kind, payload: Buffer): void {
    // Also for a receipt: the pongs that it lets out count towards the backlog.
    this.list();
    if (kind === Kind.Receipt) {
      this.inbox.onReceipt();
      this.finishIfDone();
      return;
    }
    if (kind === Kind.Binary && !this.isCompressed) {
      this.frames.push(payload);
      return;
    }
    this.writeFrames();
    // Copied, because a socket that is backed up would keep the whole batch alive.
    if (kind === Kind.Binary || kind === Kind.Text)
      this.socket.send(Buffer.from(payload), { binary: kind === Kind.Binary });
    else if (kind === Kind.Ping) this.socket.ping(Buffer.from(payload));
    else if (kind === Kind.Close) this.socket.close(...decodeClose(payload));
    else this.terminate();
  }

  /** Writes the batch's frames in one system call. */
  endBatch(): void {
    this.isListed = false;
    this.writeFrames();
    const backlog = this.socket.bufferedAmount;
    if (backlog === 0 && this.reportedBacklog === 0) return;
    this.largestBurst = Math.max(this.largestBurst, backlog - this.reportedBacklog);
    if (this.isOpen && backlog - this.largestBurst > this.around.settings.maxBufferedBytes) {
      this.around.uplink.post(Kind.Overflow, this.id);
      this.terminate();
    }
    if (this.reportBacklog()) this.around.watchBacklog(this);
  }

  /** Tells the room of any change, and returns whether there still is a backlog. */
  reportBacklog(): boolean {
    const backlog = this.isOpen ? this.socket.bufferedAmount : 0;
    if (backlog !== this.reportedBacklog) this.around.uplink.post(Kind.Backlog, this.id, encodeCount(backlog));
    this.reportedBacklog = backlog;
    if (backlog === 0) this.largestBurst = 0;
    return backlog > 0;
  }

  checkPulse(): void {
    // Its answer may be among what is not being read.
    if (this.inbox.isBlocked) return;
    if (this.unansweredPings++ >= this.around.settings.pingMaxRetries) this.terminate();
    else if (this.isOpen) this.socket.ping();
  }

  /** No receipt will come any more. A closing handshake may still finish, so that the client learns its code. */
  onRoomGone(): void {
    if (this.isOpen) this.socket.terminate();
    this.socket.removeAllListeners("message").resume();
    this.inbox.clear();
    this.finishIfDone();
  }

  private get isOpen(): boolean {
    return this.socket.readyState === this.socket.OPEN;
  }

  private list(): void {
    if (this.isListed) return;
    this.isListed = true;
    this.around.written.push(this);
  }

  private writeFrames(): void {
    const { frames, stream } = this;
    if (frames.length === 0) return;
    // Bytes that will have to wait get memory of their own, so as not to pin Node's shared pool.
    const allocate = stream.writableLength > 0 ? Buffer.allocUnsafeSlow : Buffer.allocUnsafe;
    if (this.isOpen) stream.write(frameAll(frames, allocate));
    frames.length = 0;
  }

  private terminate(): void {
    this.socket.terminate();
    this.inbox.clear();
    this.finishIfDone();
  }

  /** The room hears of the end after the last message. */
  private finishIfDone(): void {
    if (!this.ending || !this.inbox.isEmpty) return;
    this.around.uplink.post(Kind.Close, this.id, this.ending);
    this.ending = undefined;
    this.around.remove(this.id);
  }
}
