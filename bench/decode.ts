import * as sdk from "@colyseus/sdk";
import { registerInterest } from "colyseus-interest/client";
import type { Entity, Host } from "./state.js";
import { quantile } from "./statistics.js";
import type { Decoding } from "./systems/system.js";

/** Enough for the JIT to settle, as it has in a client that has played for a few minutes. */
const WARM_UP_MS = 1500;

/** A client that keeps a sprite for each entity. With `like`, it shares that one's classes. */
export function newClient({ handshake, wire }: Decoding, like?: Host): Host {
  const client: Host = wire === "compact" ? new (registerInterest(sdk))() : new sdk.SchemaSerializer();
  if (like) {
    client.state = new like.state.constructor();
    client.decoder = new like.decoder.constructor(client.state, like.decoder.context);
  } else {
    client.handshake(handshake, { offset: 0 });
  }
  const $: Host = sdk.getStateCallbacks({ serializer: client } as Host);
  $(client.state).entities.onAdd((entity: Entity) => {
    const sprite = { x: 0, y: 0 };
    $(entity).onChange(() => {
      sprite.x = entity.x;
      sprite.y = entity.y;
    });
  });
  return client;
}

export function decodePatch(client: Host, patch: number, frames: readonly Uint8Array[]): void {
  for (const frame of frames) client[patch === 0 ? "setState" : "patch"](frame, { offset: 1 });
}

/** The median time that one client takes for a patch, callbacks included. */
export function decodeMicros(decoding: Decoding, patches: readonly Uint8Array[][]): number {
  const first = newClient(decoding);
  const replay = (): number[] => {
    const client = newClient(decoding, first);
    return patches.map((frames, patch) => {
      const start = performance.now();
      decodePatch(client, patch, frames);
      return (performance.now() - start) * 1000;
    });
  };
  const end = performance.now() + WARM_UP_MS;
  const medians: number[] = [];
  do medians.push(quantile(replay(), 0.5));
  while (performance.now() < end);
  return quantile(medians.slice(medians.length >> 1), 0.5);
}
