/** What a patch costs as one thing about the room grows. */
import { SCHEMA_KIT as kit, make, OWNER } from "../classes.js";
import { Item, type Setting, Stage } from "./stage.js";
import { type Growth, patches, proportional, same, walk } from "./trial.js";

const SCOREBOARD = { everywhere: { fields: ["name", "score"] } };
const ENDLESS = { radius: Infinity, forgetRadius: Infinity };
const KINDS = ["map", "array", "set"] as const;

function idle(setting: Partial<Setting>): Growth {
  return same(4000, (units) => patches(new Stage({ units, ...setting }), walk));
}

/** One unit comes in view, and goes again in the next patch. */
function comeAndGo(turn: number, stage: Stage): void {
  if (turn % 2) stage.despawn();
  else stage.spawn(1);
}

/** Each turn has one patch in which `count` units come, and one in which they go. */
function waves(stage: Stage, count: number): () => number {
  return () => {
    for (let i = 0; i < count; i++) stage.spawn(i);
    const ms = stage.patch();
    for (let i = 0; i < count; i++) stage.despawn();
    return ms + stage.patch();
  };
}

function withGuild(): Pick<Setting, "equip"> {
  const guild = make(Item, { count: 0 });
  return { equip: (unit) => Object.assign(unit, { guild }) };
}

function moveAll(turn: number, stage: Stage): void {
  walk(turn, stage, stage.units.length);
}

export const AXES: Record<string, Growth> = {
  ...Object.fromEntries(
    KINDS.flatMap((kind) => [
      [`idle-${kind}`, idle({ kind })],
      [`spawn-${kind}`, same(4000, (units) => patches(new Stage({ units, kind }), (_, stage) => stage.spawn(-1000)))],
      // A removal moves the rest of an array.
      [
        `turnover-${kind}`,
        (kind === "array" ? proportional : same)(4000, (units) => patches(new Stage({ units, kind }), comeAndGo)),
      ],
      [
        `turnover-among-clients-${kind}`,
        proportional(100, (clients) => waves(new Stage({ units: clients, clients, kind }), clients)),
      ],

      [`waves-${kind}`, proportional(300, (count) => waves(new Stage({ units: 100, kind }), count))],
    ]),
  ),
  "idle-with-tiers": idle({ options: { tiers: [{ within: 15, every: 1 }, { every: 4 }] } }),
  "idle-with-a-budget": idle({ options: { bytesPerTick: 200 } }),
  "idle-everywhere": idle({ collection: SCOREBOARD }),
  "idle-with-visible": idle({ options: { visible: (_, unit) => unit.score === 0 } }),
  remembered: same(2000, (units) => {
    const stage = new Stage({ units, collection: { remember: true } });
    for (const seeAll of [true, false]) {
      stage.viewer.seeAll = seeAll;
      for (let i = 0; i < 12; i++) stage.patch();
    }
    return patches(stage, walk);
  }),
  layers: same(100, (layers) => {
    const equip: Setting["equip"] = (unit, index) => Object.assign(unit, { floor: index < 400 ? 0 : index % layers });
    return patches(new Stage({ units: 10_000, collection: { layer: "floor" }, equip }), walk);
  }),
  "global-map": same(5000, (size) => {
    const stage = new Stage({ units: 100 });
    for (let i = 0; i < size; i++) stage.state.scores.set(`s${i}`, 0);
    return patches(stage, (turn) => stage.state.scores.set("s7", turn));
  }),
  "global-array": same(5000, (size) => {
    const stage = new Stage({ units: 100 });
    for (let i = 0; i < size; i++) stage.state.chat.push("hello");
    return patches(stage, (turn) => stage.state.chat.push(`line ${turn}`));
  }),
  inventory: same(1000, (size) => {
    const stage = new Stage({ units: 100 });
    const bag = kit.map();
    for (let i = 0; i < size; i++) bag.set(`i${i}`, make(Item, { count: 0 }));
    stage.units[0].bag = bag;
    return patches(stage, (turn) => bag.set("i7", make(Item, { count: turn })));
  }),
  "shared-holders": same(2000, (units) => patches(new Stage({ units, ...withGuild() }), comeAndGo)),
  "shared-write": same(2000, (units) =>
    patches(new Stage({ units, ...withGuild() }), (_, stage) => stage.units[0].guild.count++),
  ),
  "shared-waves": proportional(300, (count) => waves(new Stage({ units: 100, ...withGuild() }), count)),
  referrers: same(2000, (units) => {
    const stage = new Stage({ units });
    const boss = stage.units[4];
    for (const unit of stage.units.slice(400)) unit.target = boss;
    for (const unit of stage.units.slice(0, 4)) unit.target = boss;
    return patches(stage, (turn) => Object.assign(boss, { x: turn % 2 ? 0 : -1000 }));
  }),
  grants: same(1000, (units) => {
    const stage = new Stage({ units });
    for (const unit of stage.units) stage.view.add(unit, OWNER);
    return patches(stage, (turn) => Object.assign(stage.units[0], { gold: turn }));
  }),

  movers: proportional(2000, (units) => patches(new Stage({ units }), moveAll)),
  clients: proportional(100, (clients) => patches(new Stage({ units: 4 * clients, clients }), moveAll)),
  "clients-with-a-scoreboard": proportional(100, (clients) =>
    patches(new Stage({ units: clients, clients, collection: SCOREBOARD }), moveAll),
  ),
  "in-view": proportional(300, (units) => patches(new Stage({ units, options: ENDLESS }), moveAll)),
  "in-view-on-a-budget": proportional(300, (units) =>
    patches(new Stage({ units, options: { ...ENDLESS, bytesPerTick: 300 } }), moveAll),
  ),
  "held-back": proportional(300, (units) => {
    const stage = new Stage({ units, collection: SCOREBOARD });
    return (turn) => {
      let ms = 0;
      for (const bufferedAmount of [1e7, 1e7, 0]) {
        Object.assign(stage.clients[0], { ref: { bufferedAmount } });
        for (const unit of stage.units) unit.name = `unit ${turn} ${ms}`;
        ms += stage.patch();
      }
      return ms;
    };
  }),
  targets: proportional(40, (count) => {
    const stage = new Stage({ units: 20 * count });
    stage.viewer.follow(...stage.units.filter((_, i) => i % 20 === 0));
    return patches(stage, moveAll);
  }),
  "group-members": proportional(8, (clients) => {
    const stage = new Stage({ units: 200, clients, options: ENDLESS });
    for (const client of stage.clients) stage.interest.viewer(client).join(stage.interest.group("all"));
    return patches(stage, moveAll);
  }),
  text: proportional(5000, (length) =>
    patches(new Stage({ units: 100 }), (turn, { units }) =>
      Object.assign(units[0], { name: `${turn}`.padEnd(length) }),
    ),
  ),
};
