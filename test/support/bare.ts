import { registerInterest } from "colyseus-interest/client";
import { sdk } from "./schemas.js";

/** The least that a serializer needs of a client. */
export function bareClient(sessionId) {
  const frames = [];
  return { sessionId, state: 1, frames, raw: (bytes) => frames.push(Uint8Array.from(bytes)) };
}

export function newDecoder() {
  return new (registerInterest(sdk))();
}

/** Connects a decoder straight to a serializer, ours or the stock one. */
export function connect(serializer, sessionId, { view, decoder = newDecoder(), onJoin } = {}) {
  const client = { sessionId, state: 1, view, raw: (bytes) => decoder.patch(Buffer.from(bytes), { offset: 1 }) };
  decoder.handshake(Buffer.from(serializer.handshake()), { offset: 0 });
  onJoin?.({ client, room: { serializer: decoder }, state: decoder.getState() });
  decoder.setState(Buffer.from(serializer.getFullState(client)), { offset: 1 });
  return { client, state: decoder.getState() };
}
