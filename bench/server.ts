import { type InterestOptions, InterestSerializer, type Viewer } from "colyseus-interest";
import type { Host } from "./classes.js";
import { Connection } from "./connection.js";
import { keyOf } from "./state.js";
import { timeOf } from "./statistics.js";
import { OPTIONS } from "./systems/interest.js";

/** A serializer with clients that follow the entity under their session id. */
export class Server {
  readonly interest: InterestSerializer;
  readonly clients: Connection[] = [];

  constructor(
    readonly state: Host,
    options: Partial<InterestOptions> = {},
  ) {
    this.interest = new InterestSerializer({ ...OPTIONS, ...options });
    this.interest.reset(state);
  }

  /** Returns the milliseconds, as `patch` does. */
  join(prepare?: (viewer: Viewer) => void): number {
    const client = new Connection(keyOf(this.clients.length));
    this.clients.push(client);
    return timeOf(() => {
      prepare?.(this.interest.viewer(client));
      client.raw(this.interest.getFullState(client));
    });
  }

  patch(): number {
    return timeOf(() => this.interest.applyPatches(this.clients, this.state));
  }

  knownBy(client: number): number {
    return this.interest.stats().clients[keyOf(client)].known;
  }
}
