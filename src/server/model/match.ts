/** Matches two versions of an array. A match gives each new item's old index, or -1, and uses no index twice. */

export type List = readonly unknown[];

const LOOKAHEAD = 32;
const CONFIRMATIONS = 3;

/** Matches the common head and tail, and returns the bounds of what lies between. */
function matchEnds(
  before: List,
  after: List,
): [sources: Int32Array, start: number, beforeEnd: number, afterEnd: number] {
  const sources = new Int32Array(after.length).fill(-1);
  let start = 0;
  let beforeEnd = before.length;
  let afterEnd = after.length;
  for (; start < beforeEnd && start < afterEnd && Object.is(before[start], after[start]); start++) {
    sources[start] = start;
  }
  while (start < beforeEnd && start < afterEnd && Object.is(before[beforeEnd - 1], after[afterEnd - 1])) {
    sources[--afterEnd] = --beforeEnd;
  }
  return [sources, start, beforeEnd, afterEnd];
}

export function matchInstances(before: List, after: List): Int32Array {
  const [sources, start, beforeEnd, afterEnd] = matchEnds(before, after);
  const places = new Map<unknown, number[]>();
  for (let i = beforeEnd - 1; i >= start; i--) {
    const list = places.get(before[i]);
    if (list) list.push(i);
    else places.set(before[i], [i]);
  }
  for (let j = start; j < afterEnd; j++) sources[j] = places.get(after[j])?.pop() ?? -1;
  return sources;
}

/** Primitives have no identity: after a mismatch, this looks for the nearest point where both sides agree again. */
export function matchPrimitives(before: List, after: List): Int32Array {
  const [sources, start, beforeEnd, afterEnd] = matchEnds(before, after);
  const alignsAt = (i: number, j: number): boolean => {
    const count = Math.min(CONFIRMATIONS, beforeEnd - i, afterEnd - j);
    for (let n = 0; n < count; n++) if (!Object.is(before[i + n], after[j + n])) return false;
    return count > 0;
  };
  for (let i = start, j = start; i < beforeEnd && j < afterEnd; ) {
    if (Object.is(before[i], after[j])) {
      sources[j++] = i++;
      continue;
    }
    let removed = 1;
    let added = 1;
    for (let skip = 1; skip <= LOOKAHEAD && !alignsAt(i + skip, j + skip); skip++) {
      if (alignsAt(i + skip, j)) [removed, added] = [skip, 0];
      else if (alignsAt(i, j + skip)) [removed, added] = [0, skip];
      else continue;
      break;
    }
    i += removed;
    j += added;
  }
  return sources;
}

export function isUnchanged(before: List, sources: Int32Array): boolean {
  return before.length === sources.length && sources.every((source, index) => source === index);
}
