// Faults that scripts/long.mjs plants in the built server, one at a time, to show that the property test finds them.
// As a preloaded module, it plants the one that PLANTED_FAULT names.
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

/** Each is a pattern in the built code, what replaces it, and which tests to run if not all. */
export const FAULTS = {
  "a viewer's radius does not scale its forget radius": [/full \* forgetFactor/g, "forgetRadius"],
  "tagged fields go to everyone": [/viewGrants\(view, holder\.tree, tag\)/g, "true"],
  "a private child needs no grant of its own": [/\|\| viewGrantsChild\(view, tree\)/g, "|| true"],
  "the predictor lacks a step": [/- predictStep\(last, middle, oldest\)/g, "- predictStep(last, middle, middle)"],
  "an entity that moves stays in its cell": [
    /!staysInCell \|\| !isShort && this\.continuousSince !== this\.updates/g,
    "false",
  ],
  "references are not completed on entry": [/(?<=!hasMoved\);\s+)this\.markReferrers\(branch\);/g, ""],
  "a tier's phase reveals the slot": [
    /\] = hashOf\(table\.entity\(slot\)/g,
    "] = slot + 1 || hashOf(table.entity(slot)",
    "the same with every option",
  ],
  "a delayed record is forgotten": [/replica\.postpone\(table\.entity\(slot\)\.branch\);/g, ";", "converge with tiers"],
  "a lost datagram counts as received": [/back < 32 && this\.applied >>> back & 1/g, "true", "datagrams"],
  "a skipped client is taken to be in step": [/if \(replica\.postpone\(branch\) \|\| isPublic\) known/g, "known"],
  "a request for a full state is ignored": [/connection\.wantsResync && tick/g, "false && tick"],
};

let fault;

export function initialize(name) {
  fault = FAULTS[name];
}

export async function load(url, context, next) {
  const result = await next(url, context);
  return url.endsWith("/dist/esm/index.js")
    ? { ...result, source: String(result.source).replaceAll(fault[0], fault[1]) }
    : result;
}

if (isMainThread && process.env.PLANTED_FAULT) register(import.meta.url, { data: process.env.PLANTED_FAULT });
