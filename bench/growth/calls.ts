/** What a public call costs as the room grows, and as it is called more often in one patch. */
import { SCHEMA_KIT as kit, make, OWNER } from "../classes.js";
import { timeOf } from "../statistics.js";
import { Item, Stage } from "./stage.js";
import { calls, type Growth, proportional, same } from "./trial.js";

type Call = Parameters<typeof calls>[2];

const CALLS_IN_A_PATCH = 10;
const RANGE = 20;

const EACH: Record<string, Call> = {
  near: ({ interest, units }, i) => interest.near(units[i % 100], RANGE),
  emit: ({ interest, units }, i) => interest.emit("hit", i, { at: units[i % 100] }),
  "emit-with-a-radius": ({ interest, units }, i) => interest.emit("hit", i, { at: units[i % 100], radius: RANGE }),
  viewersOf: ({ interest, units }, i) => interest.viewersOf(units[i % 100]),
  snap: ({ interest, units }, i) => interest.snap(units[i % 100]),
  sees: ({ viewer, units }, i) => viewer.sees(units[i % 100]),
  known: ({ viewer }) => viewer.known(),
  explain: ({ viewer, units }, i) => viewer.explain(units[i % 100]),
  follow: ({ viewer, units }, i) => viewer.follow(units[i % 2]),
  pin: ({ viewer, units }, i, turn) => viewer[turn % 2 ? "unpin" : "pin"](units[i]),
  groups: ({ interest, viewer }, i) => viewer[i % 2 ? "leave" : "join"](interest.group(`g${i >> 1}`)),
  configure: ({ interest }, i) => interest.configure({ radius: 50 + (i % 2) }),
  stats: ({ interest }) => interest.stats(),
  "view-add": ({ view, units }, i, turn) => view[turn % 2 ? "remove" : "add"](units[i], OWNER),
};

/** An item leaves the ground for a private list, and comes back in the next patch. */
function pickUp({ state, view, units }: Stage, i: number, turn: number): void {
  const [owner] = units;
  owner.secrets ??= kit.array();
  if (turn % 2) return void state.loot.set(`mine${i}`, owner.secrets.pop());
  const item = state.loot.get(`mine${i}`) ?? make(Item, { x: 0, y: 0 });
  if (state.loot.has(`mine${i}`)) state.loot.delete(`mine${i}`);
  owner.secrets.push(item);
  view.add(item);
}

function deaths(units: number, count: number): () => number {
  const stage = new Stage({ units });
  return () => {
    for (let i = 0; i < count; i++) stage.spawn(i);
    stage.patch();
    const dead = Array.from({ length: count }, () => stage.despawn());
    return timeOf(() => dead.map((at) => stage.interest.emit("death", 0, { at }))) + stage.patch();
  };
}

function placing(kind: "map" | "array"): Growth {
  return proportional(300, (count) =>
    calls({ units: 100, kind }, 2 * count, (stage, i) =>
      stage.interest.near(i < count ? stage.spawn(i) : stage.despawn(), RANGE),
    ),
  );
}

export const CALLS: Record<string, Growth> = {
  ...Object.fromEntries(
    Object.entries(EACH).flatMap(([name, call]) => [
      [name, same(4000, (units) => calls({ units }, CALLS_IN_A_PATCH, call))],
      [`${name}-often`, proportional(200, (count) => calls({ units: 2000 }, count, call))],
    ]),
  ),
  "emit-about-the-deleted": same(4000, (units) => deaths(units, CALLS_IN_A_PATCH)),
  "emit-about-the-deleted-often": proportional(200, (count) => deaths(2000, count)),
  "near-between-spawns": same(4000, (units) =>
    calls({ units }, CALLS_IN_A_PATCH, (stage) => stage.interest.near(stage.spawn(-10 * stage.units.length), RANGE)),
  ),
  "placing-in-a-map": placing("map"),
  "placing-in-an-array": placing("array"),
  "view-add-loot": same(4000, (count) =>
    calls({ units: 100 }, CALLS_IN_A_PATCH, (stage, i, turn) => {
      const { loot } = stage.state;
      while (loot.size < count) loot.set(`l${loot.size}`, make(Item, { x: -1000 - loot.size, y: 0 }));
      pickUp(stage, i, turn);
    }),
  ),
  "emit-among-clients": proportional(100, (clients) =>
    calls({ units: clients, clients }, clients, ({ interest, units }, i) => interest.emit("hit", i, { at: units[i] })),
  ),
  join: same(4000, (units) => {
    const stage = new Stage({ units });
    return () => {
      const ms = stage.admit(stage.units[5]);
      stage.clients.pop();
      return ms + stage.patch();
    };
  }),
};
