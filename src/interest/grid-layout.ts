/** How the arrays of `Grid` are laid out. A module without imports, so that the bundler inlines these. */

export const NONE = -1;
/** Numbers per entity in a bucket: its anchor, laid out as a place, then its slot. */
export const FILED = 5;
export const FILED_SLOT = 4;
/** Numbers per move: the new anchor, then the former one. */
export const MOVE = 8;
export const FORMER = 4;
/** Numbers per link in the chains of moves: the move, its entity's slot and the next link. */
export const LINK = 3;
export const MOVE_BUCKETS = 4096;
