import { setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

/** How many of the objects are still alive. Finalizers free further ones, so it takes several rounds. */
export async function survivorsOf(references, expected = 0) {
  const count = () => references.filter((reference) => reference.deref()).length;
  for (let round = 0; round < 10 && (round === 0 || count() > expected); round++) {
    await setTimeout(10);
    collect();
  }
  return count();
}
