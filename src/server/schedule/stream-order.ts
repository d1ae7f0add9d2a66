import { instanceOf } from "../colyseus/schema/instances.js";
import { priorityOf, turnOf } from "../colyseus/views/streams.js";
import type { Tree, View } from "../model/handles.js";
import type { Node } from "../model/nodes.js";
import type { Reporter } from "../model/report.js";

/** A stream's additions in the stock encoder's order: by priority, then as they were granted, then as they are given. */
export function inStreamOrder<T>(
  stream: Node,
  view: View | undefined,
  additions: readonly T[],
  itemOf: (addition: T) => Tree | undefined,
  reporter: Reporter,
): T[] {
  const priority = priorityOf(stream.instance, view);
  const scoreOf = (item: Tree | undefined): number => {
    try {
      return (item && priority && Number(priority(instanceOf(item)))) || 0;
    } catch (cause) {
      reporter.once("a stream's priority function threw, so that item goes last.", cause);
      return -Infinity;
    }
  };
  return additions
    .map((addition) => ({ addition, score: scoreOf(itemOf(addition)), turn: turnOf(view, itemOf(addition)) }))
    .sort((a, b) => b.score - a.score || a.turn - b.turn)
    .map(({ addition }) => addition);
}
