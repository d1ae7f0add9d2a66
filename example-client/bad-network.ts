import type { Room } from "@colyseus/sdk";
import { isChecked } from "./dom.js";

const MIN_DELAY_MS = 50;
const JITTER_MS = 200;

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** While the switch is on, what the server sends arrives late and unevenly. It stays in order, as on any WebSocket. */
export function addBadNetwork({ events }: Room["connection"]): void {
  let queue = Promise.resolve();
  for (const name of ["onmessage", "onclose"] as const) {
    const handle = events[name];
    events[name] = (event: unknown) => {
      const arrival = isChecked("bad-network") && sleep(MIN_DELAY_MS + Math.random() * JITTER_MS);
      queue = Promise.all([queue, arrival])
        .then(() => handle?.(event))
        .catch(reportError);
    };
  }
}
