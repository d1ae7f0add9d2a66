// Run by fuzz.test.ts, under a memory cap: damage.ts <handshake | fullState | patch> <trials>
import assert from "node:assert/strict";
import { seeded } from "../../../bench/random.js";
import { logsOf } from "../../support/console.js";
import { DAMAGES } from "./damages.js";
import { feed, record, replay } from "./recording.js";

const MAX_BUFFER_BYTES = 64 << 20;
const [target, trials] = process.argv.slice(2);
const frames = record();
const finalState = replay(frames).getState().toJSON();

/** Returns whether the damage was noticed. One check byte lets about 1 in 256 damaged frames pass. */
function trial(index, kind, random) {
  const bytes = frames[index];
  // Most of a full state is its type table, so half of the trials aim at the end.
  const from = index === 1 && random.chance(0.5) ? bytes.length - 150 : 1;
  const damaged = DAMAGES[kind](bytes, from + random.int(bytes.length - from), random);
  const decoder = replay(frames, index);
  const snapshot = () => decoder.getState()?.toJSON();
  const before = snapshot();
  let changes = 0;
  if (index > 0) decoder.decoder.triggerChanges = (list) => (changes += list.length);

  let error = null;
  const logs = logsOf(() => {
    try {
      feed(decoder, index, damaged);
      // The full state's type table is what shows that a handshake described other classes.
      if (index === 0) feed(decoder, 1, frames[1]);
    } catch (thrown) {
      error = thrown;
    }
  });
  assert.ok(process.memoryUsage().arrayBuffers < MAX_BUFFER_BYTES, "a huge buffer was allocated");
  assert.deepEqual(logs, [], "the stock decoder was given bad bytes");
  if (!error) {
    // A patch with no body is a heartbeat.
    assert.ok(kind !== "cut" || (index > 1 && damaged.length === 1), "a cut frame was accepted");
    return false;
  }
  assert.match(error.message, /^colyseus-interest: /);
  if (index === 0) return true;

  for (let later = index + 1; later < frames.length; later++) feed(decoder, later, frames[later]);
  assert.deepEqual([snapshot(), changes], [before, 0], "a refused frame, or one after it, changed the state");
  for (let again = 1; again < frames.length; again++) feed(decoder, again, frames[again]);
  assert.deepEqual(snapshot(), finalState, "a new full state did not repair the client");
  return true;
}

const result = { refused: 0, failures: [] };
for (let seed = 0; seed < Number(trials); seed++) {
  const random = seeded(seed);
  const index = { handshake: 0, fullState: 1, patch: 2 + random.int(frames.length - 2) }[target];
  const kind = random.pick(Object.keys(DAMAGES));
  try {
    if (trial(index, kind, random)) result.refused++;
  } catch (error) {
    result.failures.push(`seed ${seed}, ${kind} in frame ${index}: ${error.message.slice(0, 300)}`);
  }
}
console.log(JSON.stringify(result));
