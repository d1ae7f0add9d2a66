/** All that `colyseus-interest/world` gets of a serializer beyond its public methods. */
import type { InterestClient } from "../colyseus/room/room.js";
import { toBytes } from "../colyseus/schema/instances.js";
import type { Tree } from "../model/handles.js";
import type { World } from "../model/world.js";
import type { Settings } from "../options/settings.js";
import type { EventScope } from "./clients/events.js";
import type { ViewerRegistry } from "./clients/viewer-registry.js";
import type { Patcher } from "./patcher.js";
import { holding } from "./reload.js";

export interface SeamListener {
  /** The changes of a capture are complete, and not yet released. */
  onSealed(world: World): void;
  /** A snap has no type. */
  onEvent(type: string | number | undefined, payload: unknown, scope: EventScope): void;
  /** May throw, to refuse them. */
  onSettings(settings: Settings): void;
}

/** What the inspector shows of a room that is a zone. */
export interface SeamZone {
  readonly grid: { zone: number; columns: number; rows: number; size: number; band: number };
  /** The zone that owns a ghost. Undefined for any other entity. */
  ghostOf(entity: object): number | undefined;
}

export class Seam {
  listener: SeamListener | undefined = undefined;
  zone: SeamZone | undefined = undefined;

  constructor(
    readonly settings: Settings,
    private readonly registry: ViewerRegistry,
    private readonly patcher: () => Patcher | undefined,
  ) {}

  /** Another object after a replaced state or a failed patch. */
  get world(): World | undefined {
    return this.patcher()?.pipeline.world;
  }

  /** Whether a place has a deleted entity as a reference, and not as data that has moved there. */
  refersTo(holder: Tree, index: number, child: Tree): boolean {
    return !!this.patcher()?.pipeline.capture.referenceRules.refersTo(holder, index, child);
  }

  /** Whether events still wait for the client's socket. */
  owesEvents(client: InterestClient): boolean {
    return !!this.patcher()?.connections.of(client)?.eventBytes;
  }

  /** Makes the entities under these keys the survivors of the client's first full state. */
  resume(client: InterestClient, keys: readonly string[]): void {
    this.registry.seatOf(client).former = holding(keys.map((key) => ({ key: toBytes(key), isOutOfView: false })));
  }
}
