// Numbers that the server plays by and the page draws.

export const PATCH_MS = 50;

export const RADIUS = 50;
export const FORGET_RADIUS = 56;
export const TIERS: readonly { within?: number; every: number }[] = [
  { within: 18, every: 1 },
  { within: 34, every: 2 },
  { every: 4 },
];
export const BYTES_PER_TICK = 80;
export const CONE = { angle: (Math.PI * 2) / 3, exceptWithin: 10 };

export const PLAYER_HEALTH = 100;
export const ATTACK_RANGE = 9;

/** `Monster.kind` is an index into this. */
export const MONSTER_KINDS = [
  { name: "slime", health: 20, speed: 2.5, bite: 2 },
  { name: "wolf", health: 40, speed: 6, bite: 5 },
  { name: "golem", health: 90, speed: 1.8, bite: 12 },
] as const;

/** `Loot.kind` is an index into this. */
export const LOOT_KINDS = ["coin", "gem", "potion"] as const;
