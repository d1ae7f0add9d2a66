import { setTimeout as sleep, setImmediate as yieldToSockets } from "node:timers/promises";
import { PATCH_MS } from "../scenarios.js";

/** Unlike setInterval, keeps the rate exact. A late tick is not made up for. */
export function createPacer(): () => Promise<void> {
  let due = performance.now();
  return async () => {
    const now = performance.now();
    due = Math.max(due + PATCH_MS, now);
    await (due > now ? sleep(due - now) : yieldToSockets());
  };
}
