import { logger } from "@colyseus/core";
import { failure } from "../server/model/report.js";
import { refuse, UNAVAILABLE } from "./admission.js";
import { Gateway, type GatewayContext, type GatewayOwner, type Upgrade } from "./gateway.js";

/** A gateway that ends before it is ready would otherwise be started in a tight loop. */
const RETRY_MS = 1000;

/** Keeps a number of gateways running, and spreads connections over them. */
export class Pool implements GatewayOwner {
  /** Settles once every gateway is ready, or one has failed to start. */
  readonly ready: Promise<void>;
  private readonly gateways = new Set<Gateway>();
  private settle: (error?: Error) => void = () => {};
  private isStopped = false;

  constructor(
    private readonly size: number,
    private readonly context: GatewayContext,
  ) {
    this.ready = new Promise((resolve, reject) => {
      this.settle = (error) => (error ? reject(error) : resolve());
    });
    this.ready.catch(() => {});
    process.on("exit", this.onProcessExit);
    for (let i = 0; i < size; i++) this.start();
  }

  /** A gateway that is stalled or still starting is the last resort. */
  adopt(upgrade: Upgrade): void {
    const rank = ({ isReady, isStalled }: Gateway): number => Number(isStalled || !isReady);
    const [best] = [...this.gateways]
      .filter((gateway) => gateway.canAdopt)
      .sort((a, b) => rank(a) - rank(b) || a.load - b.load);
    if (best && !this.isStopped) best.offer(upgrade);
    else refuse(upgrade.stream, UNAVAILABLE);
  }

  stop(): void {
    if (this.isStopped) return;
    this.isStopped = true;
    this.settle(failure("the transport was shut down before it was listening."));
    for (const gateway of this.gateways) gateway.stop();
    this.releaseExitHook();
  }

  onReady(): void {
    if ([...this.gateways].filter(({ isReady }) => isReady).length === this.size) this.settle();
  }

  onEnd(gateway: Gateway, cause: string): void {
    this.gateways.delete(gateway);
    if (this.isStopped) {
      this.releaseExitHook();
    } else if (gateway.isReady) {
      const effect = `Its ${gateway.load} clients were dropped and may reconnect. Another is starting.`;
      logger.warn(failure(`a gateway process ended (${cause}). ${effect}`).message);
      this.start();
    } else {
      this.retry(cause);
    }
  }

  private start(): void {
    if (this.isStopped) return;
    try {
      this.gateways.add(new Gateway(this.context, this));
    } catch (error) {
      this.retry((error as Error).message);
    }
  }

  private retry(cause: string): void {
    const error = failure(
      `a gateway process could not start (${cause}). See its own output, and the limits on processes and open files.`,
    );
    logger.warn(error.message);
    this.settle(error);
    setTimeout(() => this.start(), RETRY_MS).unref();
  }

  /** Colyseus exits in the same turn in which it says goodbye to its clients. */
  private readonly onProcessExit = (): void => {
    this.context.latency.releaseAll();
    for (const gateway of this.gateways) gateway.onProcessExit();
  };

  private releaseExitHook(): void {
    if (this.gateways.size === 0) process.off("exit", this.onProcessExit);
  }
}
