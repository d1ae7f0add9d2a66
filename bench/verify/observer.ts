import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { Acknowledger } from "../acks.js";
import type { Host } from "../classes.js";
import { newRoom } from "../client.js";
import type { Frame } from "../recording.js";
import { type Entity, idOf } from "../state.js";
import type { Decoding } from "../systems/system.js";

/** A sampled client, decoded by the real SDK. */
export class Observer {
  /** The patch of a teleport whose nearest entities have yet to arrive. */
  teleportedAt: number | undefined = undefined;
  private readonly room: Host;
  private readonly acknowledger: Acknowledger | undefined;
  private lastSent: Buffer | undefined = undefined;

  constructor(
    readonly index: number,
    /** The patch of its join or its last jump. */
    public jumpedAt: number,
    private readonly decoding: Decoding,
    hasDatagrams: boolean,
  ) {
    this.room = newRoom(decoding, (message) => {
      this.lastSent = Buffer.from(message);
    });
    this.acknowledger = hasDatagrams ? new Acknowledger() : undefined;
    if (decoding.wire === "compact") interestOf(this.room);
  }

  get state(): Host {
    return this.room.state;
  }

  receive({ kind, bytes }: Frame): void {
    this.room.onMessageCallback({ data: bytes });
    if (kind === "datagram") this.acknowledger?.notePacket(bytes);
    else this.acknowledger?.noteFrame(bytes);
    const imitated = kind === "reliable" ? undefined : this.acknowledger?.take();
    if (imitated && this.lastSent) {
      assert.deepEqual(imitated, this.lastSent, "the real client acknowledges otherwise. Update bench/acks.ts");
    }
    assert.ok(!imitated || this.lastSent || kind !== "join", "the real client does not acknowledge its full state");
    this.lastSent = undefined;
  }

  /** For an entity that the plugin may keep out of view. Only its own decoder tells. */
  isInView(entity: Entity): boolean {
    return this.decoding.wire !== "compact" || interestOf(this.room).inView(entity);
  }

  /** By id. */
  held(): Map<number, Entity> {
    const entities: Entity[] = [...(this.state.entities?.values() ?? []), ...(this.state.players?.values() ?? [])];
    const held = new Map(entities.map((entity) => [idOf(entity), entity]));
    assert.equal(held.size, entities.length, "it holds an entity twice");
    return held;
  }
}
