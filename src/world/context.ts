import type { InterestClient } from "../server/colyseus/room/room.js";
import type { Instance } from "../server/colyseus/schema/instances.js";
import type { Reporter } from "../server/model/report.js";
import type { EventScope } from "../server/room/clients/events.js";
import type { Seam } from "../server/room/seam.js";
import type { Viewer } from "../server/viewers/viewer.js";
import type { Grid } from "./grid.js";
import type { ZoneRoom } from "./host/room.js";
import type { Snapshots } from "./host/snapshots.js";
import type { Links } from "./links/links.js";
import type { Residents } from "./residents.js";

export interface Interest {
  viewer(client: InterestClient): Viewer;
  emit(type: string | number, payload: unknown, scope: EventScope): void;
  snap(entity: object): void;
}

export interface Hooks {
  pack?(entity: Instance): unknown;
  onArrive?(entity: Instance, packed: unknown, client: InterestClient | undefined): void;
}

/** What the parts of one zone share. */
export interface Context {
  readonly room: ZoneRoom;
  readonly interest: Interest;
  readonly hooks: Hooks;
  readonly seam: Seam;
  readonly grid: Grid;
  readonly links: Links;
  readonly residents: Residents;
  readonly snapshots: Snapshots;
  readonly reporter: Reporter;
  /** The sum of the patches' intervals, in ms. A process that was paused thus does not find all its timeouts over. */
  readonly now: number;
  /** Runs the game's code where no caller of the game's could catch its error. */
  attempt(what: string, action: () => unknown): void;
}
