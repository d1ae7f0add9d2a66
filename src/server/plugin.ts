import * as core from "@colyseus/core";
import { SEAM } from "../protocol/constants.js";
import { type InterestClient, onRoomAssigned } from "./colyseus/room/room.js";
import type { HostObject } from "./colyseus/schema/instances.js";
import {
  type EventScope,
  type Group,
  type InterestOptions,
  InterestSerializer,
  type InterestStats,
  type Point,
  type Viewer,
} from "./index.js";
import type { EntityAt, OptionChanges, PathIn } from "./options/types.js";

if (!("RoomPlugin" in core)) {
  throw new Error(
    "colyseus-interest/plugin needs Colyseus 0.18 or later. Use new InterestSerializer(options).attach(this) instead.",
  );
}

/** `InterestSerializer` as a room plugin, found at `this.plugins.interest`. */
export class InterestPlugin<
  State = HostObject,
  Path extends PathIn<State> = PathIn<State>,
  Data = HostObject,
> extends core.RoomPlugin {
  override readonly pluginName = "interest" as const;
  private readonly serializer: InterestSerializer<State, Path, Data>;

  constructor(options: InterestOptions<State, Path, Data>) {
    super();
    this.serializer = new InterestSerializer<State, Path, Data>(options);
    Object.defineProperty(this, Symbol.for(SEAM), { value: (this.serializer as HostObject)[Symbol.for(SEAM)] });
    onRoomAssigned(this, (room) => this.serializer.attach(room));
  }

  viewer(client: InterestClient): Viewer<Data> {
    return this.serializer.viewer(client);
  }

  group(name: string): Group {
    return this.serializer.group(name);
  }

  near<Name extends Path = Path>(at: object | Point, radius: number, collection?: Name): EntityAt<State, Name>[] {
    return this.serializer.near(at, radius, collection);
  }

  viewersOf(entity: object): Viewer<Data>[] {
    return this.serializer.viewersOf(entity);
  }

  configure(changes: OptionChanges<State, Path, Data>): void {
    this.serializer.configure(changes);
  }

  emit(type: string | number, payload: unknown, scope: EventScope): void {
    this.serializer.emit(type, payload, scope);
  }

  snap(entity: object): void {
    this.serializer.snap(entity);
  }

  stats(options?: { fields?: boolean }): InterestStats {
    return this.serializer.stats(options);
  }
}
