import { inspect } from "node:util";
import { NAME } from "../protocol/constants.js";

export function failure(message: string): Error {
  return new Error(`${NAME}: ${message}`);
}

/** A value as an error message quotes it. */
export function show(value: unknown): string {
  return inspect(value, { depth: 1, breakLength: Infinity, maxArrayLength: 8, maxStringLength: 80 });
}

/** Reports problems that must not stop a room, once each: they tend to recur on every patch. */
export class Reporter {
  private readonly reported = new Set<string>();

  once(message: string, ...cause: unknown[]): void {
    if (this.reported.has(message)) return;
    this.reported.add(message);
    console.warn(`${NAME}: ${message}`, ...cause);
  }
}
