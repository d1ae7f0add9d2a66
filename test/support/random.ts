/** A seeded generator, so that a failure can be replayed. */
export function seeded(seed) {
  let state = seed | 0;
  const next = () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
  const int = (count) => Math.floor(next() * count);
  return {
    next,
    int,
    chance: (share) => next() < share,
    between: (low, high) => low + next() * (high - low),
    pick: (list) => list[int(list.length)],
  };
}
