// Faults that scripts/long.mjs plants in the built server, one at a time, to show that the property test finds them.
// As a preloaded module, it plants the one that PLANTED_FAULT names.
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

export const FAULTS = {
  "a viewer's radius does not scale its forget radius": [
    "viewer.radius * settings.forgetFactor",
    "settings.forgetRadius",
  ],
  "tagged fields go to everyone": ["viewGrants(view, holder.tree, field.info.tag)", "true"],
  "a private child needs no grant of its own": ["viewGrantsChild(view, child.tree)", "true"],
  "the predictor lacks a step": ["predictStep(last, middle, oldest) <<", "predictStep(last, middle, middle) <<"],
  "a jump goes unnoticed where it started": ["formerBucket >= 0 &&", "false &&"],
  "references are not completed on entry": ["let link = this.world.links.to(entity.tree);", "let link;"],
  "a tier's phase reveals the slot": ["phases[slot] = hashOf(", "phases[slot] = slot + 1 || hashOf("],
  "what the budget refuses stays recorded as sent": ["Object.assign(held, snapshot)", "void 0"],
  "a lost datagram counts as received": [
    "baseline.sentVersion = version, baseline.hasStrayed",
    "baseline.version = baseline.sentVersion = version, baseline.hasStrayed",
  ],
  "a skipped client is taken to be in step": ["session.known.fallBehind()", "void 0"],
};

let fault;

export function initialize(name) {
  fault = FAULTS[name];
}

export async function load(url, context, next) {
  const result = await next(url, context);
  return url.endsWith("/dist/esm/index.js")
    ? { ...result, source: String(result.source).replaceAll(...fault) }
    : result;
}

if (isMainThread && process.env.PLANTED_FAULT) register(import.meta.url, { data: process.env.PLANTED_FAULT });
