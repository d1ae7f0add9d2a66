import type { HostObject } from "./instances.js";

/**
 * Calls back once the room's own `onDispose` has finished. Schema 5 keeps a state for as long as any of its views
 * lives, so a state that still leads to its room, and through that to a view, is never freed.
 */
export function onDisposed(room: HostObject, callback: () => void): void {
  room._events?.on("disconnect", callback);
}
