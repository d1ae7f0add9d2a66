// A room heals a patch that throws, so a test could pass over a fault. One that expects this report captures the log.
import assert from "node:assert/strict";
import { format } from "node:util";

const { warn } = console;
const reports = [];
console.warn = (...values) => {
  if (String(values[0]).includes("a patch failed")) reports.push(format(...values));
  warn(...values);
};

export const mochaHooks = { afterAll: () => assert.deepEqual(reports, []) };
