import * as sdk from "@colyseus/sdk";
import { registerInterest } from "colyseus-interest/client";
import type { Host } from "./classes.js";
import type { Decoding } from "./systems/system.js";

/** A real SDK room that waits for its full state. With `like`, it shares that room's classes. */
export function newRoom({ handshake, wire }: Decoding, send: (message: Uint8Array) => void, like?: Host): Host {
  const serializer: Host = wire === "compact" ? new (registerInterest(sdk))() : new sdk.SchemaSerializer();
  if (like) {
    const { state, decoder } = like.serializer;
    serializer.state = new state.constructor();
    serializer.decoder = new decoder.constructor(serializer.state, decoder.context);
  } else {
    serializer.handshake(handshake(), { offset: 0 });
  }
  const room: Host = new (sdk as Host).Room("bench");
  room.serializer = serializer;
  room.connection = { isOpen: true, send, sendUnreliable: send };
  return room;
}
