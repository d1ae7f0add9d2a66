import { type ChildProcess, spawn } from "node:child_process";
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { failure, type Reporter } from "../server/model/report.js";
import { BatchReader, type RecordSink } from "./batches.js";
import { Downlink } from "./downlink.js";
import { keepCounted, withoutServer } from "./handles.js";
import { gatewayEnvironment } from "./installation.js";
import type { Latency } from "./latency.js";
import {
  decodeClose,
  decodeCount,
  encodeClose,
  type GatewaySettings,
  type Handover,
  Kind,
  NOTHING,
  TO_GATEWAY_FD,
  TO_ROOM_FD,
} from "./protocol.js";
import { GatewaySocket } from "./socket.js";

const MAX_HANDOVERS = 4096;
/** Counted in ticks of a timer and not by the clock, so that a room paused in a debugger blames nobody. */
const PATIENCE_SECONDS = 15;
/** How long new clients wait for one gateway before they try another. */
const OFFER_MS = 250;
const STOP_MS = 3000;
const ABNORMAL_CLOSURE = 1006;
const GOING_AWAY = 1001;
/** Keeps ids small integers. */
const MAX_ID = 2 ** 30 - 1;
const NO_HANDSHAKE = encodeClose(ABNORMAL_CLOSURE, NOTHING);

export interface GatewayContext {
  program: string;
  settings: GatewaySettings;
  latency: Latency;
  reporter: Reporter;
}

export interface GatewayOwner {
  adopt(upgrade: Upgrade): void;
  onReady(): void;
  onEnd(gateway: Gateway, cause: string): void;
}

export interface Upgrade {
  request: IncomingMessage;
  stream: Duplex;
  head: Buffer;
  onOpen(socket: GatewaySocket): void;
}

/** What a room's handler throws stays an uncaught exception, but must not cost other clients the rest of the batch. */
function throwLater(error: unknown): void {
  process.nextTick(() => {
    throw error;
  });
}

/** The room's end of one gateway process. */
export class Gateway implements RecordSink {
  isReady = false;
  isStalled = false;
  private readonly child: ChildProcess;
  private readonly pipes: Socket[];
  private readonly link: Downlink;
  private readonly sockets = new Map<number, GatewaySocket>();
  private readonly handovers = new Map<number, { upgrade: Upgrade; seconds: number }>();
  private readonly watchdog: NodeJS.Timeout;
  private readonly offers: Upgrade[] = [];
  private offerTimer: NodeJS.Timeout | undefined;
  private lastId = 0;
  private silentSeconds = 0;
  private isStopping = false;
  private cause: string | undefined;

  /** Throws if the system has no process or pipe to spare. */
  constructor(
    private readonly context: GatewayContext,
    private readonly owner: GatewayOwner,
  ) {
    this.child = spawn(process.execPath, [context.program, JSON.stringify(context.settings)], {
      stdio: ["ignore", "inherit", "inherit", "overlapped", "overlapped", "ipc"],
      env: gatewayEnvironment(),
      windowsHide: true,
    });
    this.child.on("error", (error) => {
      this.cause ??= error.message;
    });
    if (this.child.pid === undefined) throw new Error("the system refused a new process");
    this.pipes = [TO_GATEWAY_FD, TO_ROOM_FD].map((fd) => this.child.stdio[fd] as Socket);
    const [toGateway, toRoom] = this.pipes;
    this.link = new Downlink(toGateway);
    const reader = new BatchReader(this);
    toRoom.on("data", (chunk: Buffer) => reader.read(chunk)).on("error", () => {});
    // Waits for the pipe too, which may still hold the clients' last messages.
    const drained = new Promise((resolve) => toRoom.once("close", resolve));
    this.child.once("exit", (code, signal) => drained.then(() => this.end(signal ?? `exit code ${code}`)));
    this.watchdog = setInterval(() => this.watch(), 1000).unref();
  }

  get load(): number {
    return this.sockets.size + this.handovers.size + this.offers.length;
  }

  get canAdopt(): boolean {
    return this.child.connected && this.handovers.size + this.offers.length < MAX_HANDOVERS;
  }

  /** A socket cannot be taken back, so it leaves only after the gateway has answered. */
  offer(upgrade: Upgrade): void {
    if (this.offers.push(upgrade) > 1) return;
    this.offerTimer = setTimeout(() => this.passOffersOn(), OFFER_MS);
    if (this.isStalled) return;
    this.link.post(Kind.Probe, 0, NOTHING, (error) => {
      if (error) return;
      this.isStalled = false;
      for (const offer of this.takeOffers()) this.handOver(offer);
    });
  }

  private takeOffers(): Upgrade[] {
    clearTimeout(this.offerTimer);
    return this.offers.splice(0).filter(({ stream }) => !stream.destroyed);
  }

  private passOffersOn(): void {
    this.isStalled = true;
    for (const offer of this.takeOffers()) this.owner.adopt(offer);
  }

  private handOver(upgrade: Upgrade): void {
    do this.lastId = (this.lastId % MAX_ID) + 1;
    while (this.sockets.has(this.lastId));
    const id = this.lastId;
    const { method, url, headers } = upgrade.request;
    const handover: Handover = { id, request: { method, url, headers }, head: upgrade.head.toString("base64") };
    this.handovers.set(id, { upgrade, seconds: 0 });
    const socket = withoutServer(upgrade.stream);
    // Left to itself, Node never closes its copy of a socket that was on its way to a process that died.
    this.child.send(handover, socket, { keepOpen: true }, (error) => error && this.endHandover(id));
  }

  /** The gateway writes what it has been given, and then ends. */
  stop(): void {
    this.isStopping = true;
    this.holdProcess(true);
    this.passOffersOn();
    // Colyseus closes its last clients in promises that are still pending, and their codes come first.
    setImmediate(() => {
      for (const socket of this.sockets.values()) socket.close(GOING_AWAY);
      this.context.latency.releaseAll();
      this.link.end();
    });
    setTimeout(() => this.child.kill("SIGKILL"), STOP_MS).unref();
  }

  onProcessExit(): void {
    this.link.finishNow();
  }

  onRecord(kind: Kind, id: number, payload: Buffer): void {
    try {
      if (kind === Kind.Binary) this.sockets.get(id)?.emit("message", payload, true);
      else this.onRareRecord(kind, id, payload);
    } catch (error) {
      throwLater(error);
    }
  }

  onBatchEnd(): void {
    this.silentSeconds = 0;
  }

  private onRareRecord(kind: Kind, id: number, payload: Buffer): void {
    const socket = this.sockets.get(id);
    switch (kind) {
      case Kind.Receipt:
        this.link.postLazily(kind, id);
        break;
      case Kind.Hurry:
        this.link.schedule();
        break;
      case Kind.Done:
        this.link.confirm(id);
        break;
      case Kind.Backlog:
        if (socket) socket.ownBacklog = decodeCount(payload);
        break;
      case Kind.Text:
        socket?.emit("message", payload, false);
        break;
      case Kind.Ping:
      case Kind.Pong:
        socket?.emit(kind === Kind.Ping ? "ping" : "pong", payload);
        break;
      case Kind.Error:
        socket?.emit("error", new Error(payload.toString()));
        break;
      case Kind.Overflow:
        this.context.reporter.once(
          `a client was disconnected, because over ${this.context.settings.maxBufferedBytes} bytes were waiting ` +
            "for its socket. Send it less, or raise maxBufferedBytes.",
        );
        break;
      case Kind.Open:
        this.open(id);
        break;
      case Kind.Close: {
        const [code = ABNORMAL_CLOSURE, reason] = decodeClose(payload);
        this.endHandover(id);
        this.sockets.delete(id);
        socket?.onClosed(code, reason);
        break;
      }
      case Kind.Ready:
        this.isReady = true;
        this.holdProcess(this.isStopping);
        this.owner.onReady();
    }
  }

  private open(id: number): void {
    const upgrade = this.handovers.get(id)?.upgrade;
    if (!upgrade || this.isStopping) {
      this.endHandover(id);
      this.link.post(Kind.Terminate, id);
      return;
    }
    const { latency, reporter } = this.context;
    const socket = new GatewaySocket(id, this.link, latency, reporter, keepCounted(upgrade.stream));
    this.endHandover(id);
    this.sockets.set(id, socket);
    upgrade.onOpen(socket);
  }

  /** Closes this process's copy of the socket. The connection lives on if the gateway has one. */
  private endHandover(id: number): void {
    this.handovers.get(id)?.upgrade.stream.destroy();
    this.handovers.delete(id);
  }

  /** The HTTP server keeps the process alive. An idle gateway must not, or a failed `listen` would hang. */
  private holdProcess(holds: boolean): void {
    for (const handle of [this.child, this.child.channel, ...this.pipes]) handle?.[holds ? "ref" : "unref"]();
  }

  private watch(): void {
    const isExpected = !this.isReady || this.link.isAwaitingGateway || this.handovers.size > 0;
    this.silentSeconds = isExpected ? this.silentSeconds + 1 : 0;
    if (this.silentSeconds > PATIENCE_SECONDS) {
      this.cause ??= `no answer for ${PATIENCE_SECONDS} s`;
      this.child.kill("SIGKILL");
    }
    // Node gives up on a socket without a word when the gateway has no file descriptor left for it.
    for (const [id, handover] of this.handovers) {
      if (++handover.seconds > 2 * PATIENCE_SECONDS) this.endHandover(id);
    }
  }

  private end(exit: string): void {
    clearInterval(this.watchdog);
    this.link.abandon(failure("the frame may not have been sent, because its gateway has ended."));
    const offers = this.takeOffers();
    this.owner.onEnd(this, this.cause ?? exit);
    for (const offer of offers) this.owner.adopt(offer);
    for (const id of this.handovers.keys()) this.endHandover(id);
    for (const id of this.sockets.keys()) this.onRecord(Kind.Close, id, NO_HANDSHAKE);
  }
}
