import * as core from "@colyseus/core";
import type { HostObject } from "./host/instances.js";
import { type InterestClient, onRoomAssigned } from "./host/room.js";
import {
  type EventScope,
  type Group,
  type InterestOptions,
  InterestSerializer,
  type InterestStats,
  type Viewer,
} from "./index.js";

if (!("RoomPlugin" in core)) {
  throw new Error(
    "colyseus-interest/plugin needs Colyseus 0.18 or later. Use new InterestSerializer(options).attach(this) instead.",
  );
}

/** `InterestSerializer` as a room plugin, found at `this.plugins.interest`. */
export class InterestPlugin<State = HostObject> extends core.RoomPlugin {
  override readonly pluginName = "interest" as const;
  private readonly serializer: InterestSerializer<State>;

  constructor(options: InterestOptions<State>) {
    super();
    this.serializer = new InterestSerializer<State>(options);
    onRoomAssigned(this, (room) => this.serializer.attach(room));
  }

  viewer(client: InterestClient): Viewer {
    return this.serializer.viewer(client);
  }

  group(name: string): Group {
    return this.serializer.group(name);
  }

  emit(type: string | number, payload: unknown, scope: EventScope): void {
    this.serializer.emit(type, payload, scope);
  }

  stats(options?: { fields?: boolean }): InterestStats {
    return this.serializer.stats(options);
  }
}
