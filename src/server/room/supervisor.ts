import type { InterestClient } from "../colyseus/room/room.js";
import type { Instance } from "../colyseus/schema/instances.js";
import { failure, type Reporter } from "../model/report.js";
import type { World } from "../model/world.js";
import type { Settings } from "../options/settings.js";
import type { Hooks } from "../query/hooks.js";
import { expel } from "./clients/connections.js";
import type { Events } from "./clients/events.js";
import type { ViewerRegistry } from "./clients/viewer-registry.js";
import { Patcher } from "./patcher.js";
import { Pipeline } from "./pipeline.js";
import { Retries } from "./retries.js";

/**
 * Keeps a room's patcher sound. Nothing that a phase has left half done can be trusted, so after a failure the state
 * is read afresh, as a replaced one is, and each client gets a full state with the next patch.
 */
export class Supervisor {
  state: Instance = undefined;
  current: Patcher | undefined = undefined;
  /** Why the last state was not taken. */
  refusal: unknown = undefined;
  private status: "sound" | "broken" | "disposed" = "sound";
  private hasClientsToResync = false;
  private readonly retries = new Retries();

  constructor(
    private readonly settings: Settings,
    private readonly reporter: Reporter,
    private readonly registry: ViewerRegistry,
    private readonly events: Events,
    private readonly hooks: Hooks | undefined,
    private readonly onSealed: (world: World) => void,
  ) {}

  get patcher(): Patcher {
    if (this.current) return this.current;
    throw failure("there is no state yet. Set the room's state, or call reset(state), first.");
  }

  replaceState(state: Instance): void {
    this.hasClientsToResync ||= !!this.current?.connections.list.length;
    if (this.hasClientsToResync && state?.constructor !== this.state.constructor) {
      throw failure("the new state is of another class, which connected clients cannot decode. Keep the root class.");
    }
    try {
      this.start(state);
    } catch (error) {
      this.refusal = error;
      throw error;
    }
  }

  /** Runs a patch, unless it is too early for another try. */
  patch(clients: readonly InterestClient[], run: (clients: readonly InterestClient[]) => boolean): boolean {
    const admitted = this.retries.admit(clients);
    const sentAny = admitted && this.attempt(() => run(admitted));
    if (sentAny === undefined) return false;
    this.retries.noteSuccess();
    this.hasClientsToResync = false;
    return sentAny;
  }

  /** Undefined if it failed. */
  attempt<Result>(action: () => Result): Result | undefined {
    if (this.status === "disposed") return undefined;
    try {
      if (this.status === "broken") this.start(this.state);
      return action();
    } catch (cause) {
      this.recover(cause);
      return undefined;
    }
  }

  dispose(): void {
    this.attempt(() => {
      this.current?.retire(true);
      // A late timer may still call `near`, which then reads the state itself.
      this.current?.pipeline.index.update();
    });
    this.status = "disposed";
  }

  /** Leaves `current` in place if it throws. */
  private start(state: Instance): void {
    const previous = this.current;
    const pipeline = new Pipeline(state, this.settings, this.reporter, previous?.pipeline);
    const wasSound = this.status === "sound";
    if (pipeline.world.tracker.root !== previous?.pipeline.world.tracker.root) pipeline.capture.confineGrants();
    this.state = state;
    try {
      if (previous) this.status = "broken";
      previous?.retire(wasSound);
      pipeline.start(previous?.pipeline);
      this.current = new Patcher(pipeline, this.registry, this.events, this.hooks, this.onSealed);
    } catch (error) {
      pipeline.capture.dispose();
      throw error;
    }
    this.status = "sound";
  }

  private recover(cause: unknown): void {
    const { reporter, retries, patcher } = this;
    const client = patcher.takeClientAtWork();
    const wasSound = this.status === "sound";
    this.status = "broken";
    this.hasClientsToResync ||= patcher.connections.list.length > 0;
    try {
      reporter.onceByCause("a patch failed, so each client gets a full state.", cause);
      if (!client) retries.noteRoomFailure();
      else if (!retries.noteClientFailure(client)) expel(client, "its frames keep failing", reporter);
      // Until the next patch, the game's queries need a state to read.
      if (wasSound) this.start(this.state);
    } catch (error) {
      reporter.onceByCause("a patch failed, so each client gets a full state.", error);
    }
  }
}
