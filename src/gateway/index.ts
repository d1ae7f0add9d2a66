/**
 * This folder owns the room's end of `GatewayTransport`, and its child processes. It takes upgrade requests, and the
 * rooms' frames. It gives Colyseus `Client`s whose sockets live in a gateway.
 */

import { once } from "node:events";
import { createServer, type Server as HttpServer, type IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { debugAndPrintError, Transport } from "@colyseus/core";
import type { Application } from "express";
import { authContextOf, hasBeforeUpgrade } from "../server/colyseus/room/transport-lines.js";
import { failure, Reporter } from "../server/model/report.js";
import { findRefusal, refuse, UNAVAILABLE } from "./admission.js";
import type { GatewayContext } from "./gateway.js";
import { stopReading } from "./handles.js";
import { createExpressApp, findGatewayProgram } from "./installation.js";
import { join } from "./join.js";
import { Latency } from "./latency.js";
import { type GatewayOptions, readOptions } from "./options.js";
import { Pool } from "./pool.js";
import type { GatewaySocket } from "./socket.js";

export type { GatewayOptions };

const SERVER_ERROR = 500;

/**
 * A Colyseus transport that keeps the WebSockets in child processes, so that their system calls leave the room's core.
 * HTTP stays in this process, on the same port.
 */
export class GatewayTransport extends Transport {
  declare server: HttpServer;
  private readonly processes: number;
  private readonly context: GatewayContext;
  private pool: Pool | undefined;
  private isShutDown = false;
  private app: Application | undefined;

  constructor(private readonly options: GatewayOptions = {}) {
    super();
    const { processes, settings } = readOptions(options);
    if (options.beforeUpgrade && !hasBeforeUpgrade) {
      throw failure("GatewayTransport's beforeUpgrade needs Colyseus 0.18. Use verifyClient on older lines.");
    }
    this.processes = processes;
    this.context = { program: findGatewayProgram(), settings, latency: new Latency(), reporter: new Reporter() };
    this.server = options.server ?? createServer();
    this.server.on("error", (error) => debugAndPrintError(error));
    this.server.on("upgrade", (request, stream, head) => {
      stream.on("error", () => stream.destroy());
      this.upgrade(request, stream, head).catch((error: Error) => {
        debugAndPrintError(error);
        refuse(stream, { status: SERVER_ERROR });
      });
    });
  }

  /** Opens the port once the gateways are ready. */
  listen(port?: number | string, hostname?: string, backlog?: number, onListening?: (error?: Error) => void): this {
    this.isShutDown = false;
    const opening = this.gateways().ready.then(() =>
      once(this.server.listen(port as number, hostname, backlog), "listening"),
    );
    opening.then(
      () => onListening?.(),
      (error: Error) => {
        this.stopGateways();
        if (!onListening) throw error;
        onListening(error);
      },
    );
    return this;
  }

  shutdown(): void {
    this.isShutDown = true;
    this.server.close();
    this.stopGateways();
  }

  simulateLatency(milliseconds: number): void {
    this.context.latency.milliseconds = milliseconds;
  }

  override getExpressApp(): Application {
    if (!this.app) {
      this.app = createExpressApp();
      this.server.on("request", this.app);
    }
    return this.app;
  }

  /** Started on demand, because the owner of a shared server may open its port without `listen`. */
  private gateways(): Pool {
    this.pool ??= new Pool(this.processes, this.context);
    return this.pool;
  }

  private stopGateways(): void {
    this.pool?.stop();
    this.pool = undefined;
  }

  private async upgrade(request: IncomingMessage, stream: Duplex, head: Buffer): Promise<void> {
    const url = new URL(`ws://host/${request.url}`);
    const context = authContextOf(request, url.searchParams);
    const refusal = await findRefusal(this.options, request, context);
    if (stream.destroyed) return;
    if (refusal) return refuse(stream, refusal);
    if (this.isShutDown) return refuse(stream, UNAVAILABLE);
    stopReading(stream);
    const onOpen = (socket: GatewaySocket): void => void join(socket, url, context);
    this.gateways().adopt({ request, stream, head, onOpen });
  }
}
