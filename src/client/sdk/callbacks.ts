/**
 * This folder owns what the client must know or change of the SDK's internals. It takes the SDK's objects, since it
 * imports none of its code. It gives callbacks that cannot break a frame, matched classes, tags on instances and hooks on rooms.
 */

import { NAME } from "../../protocol/constants.js";
import type { SdkObject } from "./classes.js";

const reported = new Set<string>();

/** The stock decoder would abandon the frame's other callbacks, and its clean-up, after one that throws. */
export function guarded(callback: (...values: unknown[]) => void): (a?: unknown, b?: unknown) => void {
  return (a, b) => {
    try {
      callback(a, b);
    } catch (cause) {
      if (reported.has(String(cause))) return;
      if (reported.size > 100) reported.clear();
      reported.add(String(cause));
      console.error(`${NAME}: a state callback threw.`, cause);
    }
  };
}

/** Any of them may add or remove others. */
export function fireAll(callbacks: Set<(...values: SdkObject[]) => void>, a?: unknown, b?: unknown): void {
  for (const callback of Array.from(callbacks)) guarded(callback)(a, b);
}

/** Guards the callbacks that are there already, and those to come. Their detach functions keep working. */
export function guardCallbacks(root: SdkObject): void {
  const { callbacks, addCallback, removeCallback } = root;
  const guards = new WeakMap<object, unknown>();
  const guardOf = (callback: () => void): unknown => {
    if (!guards.has(callback)) guards.set(callback, guarded(callback));
    return guards.get(callback);
  };
  for (const refId in callbacks) {
    for (const field in callbacks[refId]) {
      const list = callbacks[refId][field];
      for (let i = 0; i < list.length; i++) list[i] = guardOf(list[i]);
    }
  }
  root.addCallback = (refId: number, field: unknown, callback: () => void): unknown =>
    addCallback.call(root, refId, field, guarded(callback));
  root.removeCallback = (refId: number, field: unknown, callback: () => void): unknown =>
    removeCallback.call(root, refId, field, guards.get(callback) ?? callback);
}
