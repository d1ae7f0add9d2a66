export interface Random {
  next(): number;
  int(count: number): number;
  chance(share: number): boolean;
  between(low: number, high: number): number;
  pick<T>(list: readonly T[]): T;
}

/** A seeded generator, so that every system gets the same work and a failure can be replayed. */
export function seeded(seed: number): Random {
  let state = seed | 0;
  const next = (): number => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
  const int = (count: number): number => Math.floor(next() * count);
  return {
    next,
    int,
    chance: (share) => next() < share,
    between: (low, high) => low + next() * (high - low),
    pick: (list) => list[int(list.length)],
  };
}
