import assert from "node:assert/strict";
import { format } from "node:util";

/** Runs `action` and returns what it logged as warnings and errors. */
export function logsOf(action) {
  const { warn, error } = console;
  const logs = [];
  console.warn = console.error = (...values) => logs.push(format(...values));
  try {
    action();
  } finally {
    Object.assign(console, { warn, error });
  }
  return logs;
}

/** The stock decoder reports a bad reference by logging, so a log is a failure. */
export function silently(action) {
  assert.deepEqual(logsOf(action), []);
}
