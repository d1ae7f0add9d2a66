import { inspect } from "node:util";
import { NAME } from "../../protocol/constants.js";

/** Ends the log of a cause that never has the same words twice. */
const MAX_REPORTS = 1000;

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

  /** For a problem that anything may cause. Causes that differ only in their numbers count as one. */
  onceByCause(message: string, cause: unknown): void {
    const key = message + (cause instanceof Error ? cause.message : show(cause)).replace(/\d+/g, "");
    if (this.reported.has(key) || this.reported.size >= MAX_REPORTS) return;
    this.reported.add(key);
    console.warn(`${NAME}: ${message}`, cause);
  }
}
