import { type Client, Room } from "@colyseus/core";
import { InterestSerializer } from "colyseus-interest";
import { Simulation } from "../simulation.js";
import { World } from "../state.js";
import { OPTIONS } from "../systems/interest.js";
import { withLargeBuffers } from "../systems/stock.js";
import { ViewGrid } from "../systems/view-grid.js";
import { INPUT, SCENARIO, type SystemName } from "./plan.js";

/** Reading the clock costs more than a frame for a gateway does, so only some clients' frames are timed. */
const TIMED_CLIENTS = 8;

export interface Tick {
  totalMs: number;
  gameMs: number;
  socketMs: number;
}

/** The open world. It has no timer of its own, so that the caller can time whole ticks. */
export abstract class LoadRoom extends Room {
  readonly simulation = new Simulation(SCENARIO);
  override autoDispose = false;
  override patchRate = null;
  protected abstract readonly world: World;
  inputCount = 0;
  private socketMs = 0;

  protected abstract follow(client: Client, index: number): void;

  protected updateViews(): void {}

  override onCreate(): void {
    this.state = this.world.state;
    // Inputs steer nothing, so that the checked clients can replay the game.
    this.onMessage(INPUT, (client, direction) => {
      client.userData = direction;
      this.inputCount++;
    });
  }

  override onJoin(client: Client, { index }: { index: number }): void {
    this.follow(client, index);
    if (index % TIMED_CLIENTS !== TIMED_CLIENTS - 1) return;
    const raw = client.raw.bind(client);
    client.raw = (bytes, options, callback): void => {
      const start = performance.now();
      raw(bytes, options, callback);
      this.socketMs += (performance.now() - start) * TIMED_CLIENTS;
    };
  }

  async timeTick(): Promise<Tick> {
    this.socketMs = 0;
    const start = performance.now();
    this.simulation.step();
    this.world.write();
    const stepped = performance.now();
    this.updateViews();
    this.broadcastPatch();
    const patched = performance.now();
    // Node finishes each write in a callback, which is the sockets' cost too.
    await new Promise((resolve) => process.nextTick(resolve));
    const end = performance.now();
    return { totalMs: end - start, gameMs: stepped - start, socketMs: this.socketMs + end - patched };
  }
}

class InterestRoom extends LoadRoom {
  protected readonly world = new World(this.simulation);
  private readonly interest = new InterestSerializer(OPTIONS).attach(this);

  protected follow(client: Client, index: number): void {
    this.interest.viewer(client).follow(this.world.entities[index]);
  }
}

class StateViewRoom extends LoadRoom {
  protected readonly world = new World(this.simulation, { isFiltered: true });
  private readonly grid = new ViewGrid(this.simulation, this.world);

  override onCreate(): void {
    withLargeBuffers(() => super.onCreate());
  }

  protected follow(client: Client, index: number): void {
    client.view = this.grid.watch(index);
  }

  protected override updateViews(): void {
    this.grid.update();
  }
}

export const ROOMS: Record<SystemName, new () => LoadRoom> = { interest: InterestRoom, stateview: StateViewRoom };
