// The games behind docs/wire-vectors.json, simplest first. Those with `isNewestOnly` need Colyseus 0.18.
import { define, make, schema } from "../support/schemas.js";

const { ArraySchema, MapSchema, SetSchema, StateView } = schema;
const set = Object.assign;
const PLACE = { x: "float32", y: "float32" };
const WHOLE = { precision: { x: 1, y: 1 } };

/** A room of `Dot`s, where the client follows the one under "me". */
function openDots(session, fields, values, collection = WHOLE, options = {}) {
  const Dot = define("Dot", { ...PLACE, ...fields });
  const dots = new MapSchema();
  const add = (key, x, more = {}) => dots.set(key, make(Dot, { x, y: 0, ...more })).get(key);
  const me = add("me", 3, values);
  const state = make(define("Board", { dots: { map: Dot } }), { dots });
  session.open({ state, collections: { dots: collection }, ...options });
  return { me, dots, add };
}

function entities(session) {
  const { me, dots, add } = openDots(session, { name: "string" }, { name: "Al" });
  session.step("One moves", () => set(me, { x: 5 }));
  session.step("Nothing changes");
  session.step("Two enter", () => [add("b", -1), add("c", 20, { name: "Zoë" })]);
  session.step("A string changes and another is unset", () => {
    dots.get("b").name = "Bo, jr.";
    me.name = undefined;
  });
  session.step("One leaves the view", () => set(dots.get("c"), { x: 500 }));
  session.step("Another takes a key", () => add("b", 7));
  session.step("One moves to another key", () => {
    const dot = dots.get("b");
    dots.delete("b");
    dots.set("d", dot);
  });
  session.step("One snaps", () => session.room.interest.snap(set(me, { x: 6 })));
  session.step("One is put back under its key", () => {
    const dot = dots.get("d");
    dots.delete("d");
    dots.set("d", set(dot, { x: 3 }));
  });
  session.step("One is deleted", () => dots.delete("d"));
  session.step("Another enters", () => add("e", 2));
  session.step("It is deleted after an event, and another takes its key", () => {
    session.client.room.onMessage("end", () => {});
    session.room.interest.emit("end", 0, { at: set(dots.get("e"), { x: 4, name: "Ex" }) });
    add("e", 9);
  });
  session.step("The radius grows, and one returns", () => set(session.viewer, { radius: 600 }));
}

function prediction(session) {
  const collection = { precision: { x: 0.1, y: 0.1, heading: { angleBits: 8 } } };
  const { me } = openDots(session, { heading: "float32", hp: "uint8" }, { heading: 3, hp: 100 }, collection);
  session.step("A steady walk", () => set(me, { x: me.x + 0.5 }), 4);
  session.step("Speeding up", (patch) => set(me, { x: me.x + 1 + patch * patch }), 5);
  session.step("Slowing down", (patch) => set(me, { x: me.x + 9 - patch * 3 }), 5);
  session.step("A second lane wakes", () => set(me, { x: me.x - 3, y: me.y + 0.7 }), 2);
  session.step("The first stops", () => set(me, { y: me.y + 0.7 }), 3);
  session.step("An angle passes half a turn", () => set(me, { heading: me.heading + 0.1 }), 4);
  session.step("A lone change", () => set(me, { hp: 60 }));
  session.step("A lane is unset", () => set(me, { hp: undefined, y: me.y + 1 }));
  session.step("It is set again", () => set(me, { hp: 1 }));
}

function crowd(session) {
  const { add } = openDots(session, {}, {});
  let all = [];
  const move = (isMoving) => () => {
    for (const dot of all.filter((_, index) => isMoving(index))) dot.y++;
  };
  session.step("Forty enter", () => {
    all = Array.from({ length: 40 }, (_, index) => add(`d${index}`, index));
  });
  session.step(
    "Two runs move",
    move((index) => index === 2 || index > 37),
  );
  session.step(
    "Every second one moves, and they go to the front",
    move((index) => index % 2 === 1),
    3,
  );
  session.step(
    "A few move",
    move((index) => index % 9 === 0),
  );
}

function numbers(session) {
  const types = ["boolean", "int8", "uint16", "int32", "uint32", "int64", "float32", "float64", "number"];
  const fields = Object.fromEntries(types.map((type) => [type, type]));
  const Dot = define("Dot", { ...PLACE, ...fields, coarse: "uint8", degrees: "float32" });
  const Board = define("Board", { dots: { map: Dot }, ...fields, bigint64: "bigint64", biguint64: "biguint64" });
  const me = make(Dot, { x: 0.1, y: -2.5 });
  const state = make(Board, { dots: new MapSchema({ me }) });
  const write = (values) => () => [set(me, values), set(state, values)];
  session.open({ state, collections: { dots: { precision: { coarse: 10, degrees: { angleBits: 8, turn: 360 } } } } });
  session.step(
    "Zeros, in lanes and in records",
    write({ ...Object.fromEntries(types.map((t) => [t, 0])), boolean: false }),
  );
  session.step("Integers", write({ boolean: true, int8: -128, uint16: 65535, int32: -70000, number: 12, float64: -3 }));
  session.step("Fractions", write({ float32: -0.1, float64: 0.25, number: 1.5 }));
  session.step(
    "Values without a code",
    write({ uint32: 2 ** 32 - 1, int64: 1.8e12, float64: 0.1, float32: -Infinity }),
  );
  session.step("A step that is clamped to its type", () => set(me, { coarse: 255 }));
  session.step("An angle in degrees", () => set(me, { degrees: -9 }));
  session.step("Floats without precision are predicted too", () => set(me, { x: me.x + 0.3, y: me.y + 1 }), 4);
  session.step("Bigints", () => set(state, { bigint64: -5n, biguint64: 2n ** 64n - 1n }));
}

function collections(session) {
  const Card = define("Card", { rank: "uint8" });
  const Joker = define("Joker", { color: "string" }, Card);
  const Dot = define("Dot", PLACE);
  const Board = define("Board", {
    dots: { array: Dot },
    log: { array: "uint8" },
    hand: { array: Card },
    scores: { map: "int16" },
    piles: { map: Card },
    tags: { set: "string" },
  });
  const card = (rank) => make(Card, { rank });
  const dot = (x) => make(Dot, { x, y: 0 });
  const state = make(Board, {
    dots: new ArraySchema(dot(1), dot(900), dot(2)),
    log: new ArraySchema(1, 2, 3),
    hand: new ArraySchema(card(5), card(3), card(9)),
    scores: new MapSchema({ a: 1 }),
    piles: new MapSchema({ top: card(1) }),
  });
  const { dots, log, hand, scores, piles } = state;
  session.open({ state, collections: { dots: WHOLE } }, ({ client }) =>
    session.room.interest.viewer(client).follow(dots[0]),
  );
  session.step("Additions", () => [
    log.push(4),
    hand.push(make(Joker, { rank: 0, color: "red" })),
    scores.set("b", -2),
  ]);
  session.step("Overwrites", () => [
    set(log, { 1: 20 }),
    set(hand, { 0: card(6) }),
    scores.set("a", 5),
    piles.set("top", card(2)),
  ]);
  session.step("Fields of items", () => [set(hand[1], { rank: 4 }), set(piles.get("top"), { rank: 7 })]);
  session.step("Removals", () => [log.shift(), hand.splice(1, 1), scores.delete("a")]);
  session.step("An insertion", () => log.unshift(9));
  session.step("A reversal", () => log.reverse());
  session.step("A sort", () => hand.sort((a, b) => a.rank - b.rank));
  session.step(
    "Several edits while the client's socket is backed up",
    (patch) => {
      session.client.bufferedAmount = patch === 0 ? 1e6 : 0;
      log.splice(1, 1);
      hand.reverse();
      hand.push(card(patch));
    },
    2,
  );
  session.step("A new set", () => set(state, { tags: new SetSchema(["x", "y"]) }));
  session.step("Edits to it", () => [state.tags.delete("x"), state.tags.add("z")]);
  session.step("Clearing", () => [log.clear(), scores.clear()]);
  session.step("An entity enters a filtered array", () => set(dots[1], { x: 9 }));
  session.step("Another leaves it", () => set(dots[2], { x: 900 }));
}

function branches(session) {
  const Stats = define("Stats", { hp: "uint8", title: "string" });
  const Dot = define("Dot", { ...PLACE, stats: Stats, gold: { type: "uint16", view: true } });
  const Boss = define("Boss", { rage: "uint8", target: Dot }, Dot);
  const Board = define("Board", { dots: { map: Dot }, best: Stats, worst: Stats });
  const me = make(Dot, { x: 0, y: 0, gold: 5, stats: make(Stats, { hp: 9, title: "new" }) });
  const boss = make(Boss, { x: 5, y: 5, gold: 900, rage: 1, target: me });
  const state = make(Board, { dots: new MapSchema({ me, boss }) });
  const view = new StateView();
  session.open({ state, collections: { dots: WHOLE } }, ({ client }) => set(client, { view }));
  session.step("A private field is granted", () => view.add(me));
  session.step("A part's lane and its string change", () => set(me.stats, { hp: 8, title: "hurt" }));
  session.step("The part is replaced", () => set(me, { stats: make(Stats, { hp: 20 }) }));
  session.step("It gets a second holder", () => set(state, { best: me.stats }));
  session.step("Its number now comes in a record", () => set(me.stats, { hp: 21 }));
  session.step("A new node has two holders", () =>
    set(state, { worst: set(boss, { stats: make(Stats, { hp: 1 }) }).stats }),
  );
  session.step("A reference is cleared", () => set(boss, { target: undefined }));
  session.step("The grant ends", () => view.remove(me));
}

function presence(session) {
  const Dot = define("Dot", { x: "number", y: "number", score: "uint8", name: "string", plan: "string" });
  const Board = define("Board", { dots: { map: Dot }, huts: { map: Dot } });
  const me = make(Dot, { x: 0, y: 0 });
  const rival = make(Dot, { x: 500, y: 0, score: 1, name: "Bo", plan: "hide" });
  const hut = make(Dot, { x: 9, y: 0, name: "hut" });
  const state = make(Board, { dots: new MapSchema({ me, rival }), huts: new MapSchema({ hut }) });
  const collections = { dots: { ...WHOLE, everywhere: { fields: ["name", "score"] } }, huts: { remember: true } };
  session.open({ state, collections });
  session.step("Only the listed fields of an entity out of view change", () =>
    set(rival, { score: 2, name: "Bob", y: 1 }),
  );
  session.step("It comes into view, and another is remembered", () => set(me, { x: 490 }));
  session.step(
    "It moves, and the remembered one changes unseen",
    () => [set(rival, { x: rival.x + 1 }), set(hut, { name: "ruin" })],
    2,
  );
  session.step("It leaves view, and the remembered one returns", () => set(me, { x: 0 }));
}

function resync(session) {
  const { me, dots, add } = openDots(session, {}, {});
  const walk = () => set(me, { x: me.x + 1 });
  session.step("Others enter", () => [add("b", 9), add("c", 9), add("d", 9)]);
  session.loses = ["reliable"];
  session.step("A frame is lost, in which c is deleted and d leaves", () => [
    walk(),
    dots.delete("c"),
    set(dots.get("d"), { x: 120 }),
  ]);
  session.step("The next one fails its check, so the state stays and the client asks", walk);
  session.step("A full state comes", walk);
  session.step("Patches go on", walk, 2);
}

function inputs(session) {
  const { me, add } = openDots(session, {}, {}, WHOLE, { timed: true });
  session.step("The followed entity is exact, and another is not", () => [set(me, { x: 3.25 }), add("b", 3.25)]);
  session.step("A patch with an empty body");
  session.step("It is exact again", () => set(me, { y: -0.5 }));
}

function quantized(session) {
  const { t } = schema;
  const fields = { level: t.quantized({ min: -5, max: 20, bits: 8 }), heading: t.angle({ bits: 16 }) };
  const Dot = schema.schema({ x: t.float32(), y: t.float32(), ...fields }, "Dot");
  const state = new (schema.schema({ dots: t.map(Dot), wind: t.angle({ bits: 8 }) }, "Board"))();
  const me = make(Dot, { x: 0, y: 0, level: 19, heading: 6 });
  state.dots.set("me", me);
  session.open({ state, collections: { dots: {} } });
  session.step(
    "A level falls and an angle wraps",
    () => set(me, { level: me.level - 3, heading: me.heading + 0.1 }),
    4,
  );
  session.step("A quantized field in a record", () => set(state, { wind: 5 }));
}

function datagrams(session) {
  const { me, dots, add } = openDots(session, {}, {}, WHOLE, { datagrams: {} });
  const walk = () => {
    for (const dot of dots.values()) dot.x += 2;
  };
  session.step("A packet builds on the reliable values", walk);
  session.step("The next builds on that packet", walk);
  session.step("Entries stay reliable", () => [add("b", 9), add("c", 10)]);
  session.loses = ["datagram"];
  session.step("A packet is lost", walk);
  session.step("The next builds on older baselines", walk);
  session.loses = ["toServer"];
  session.step("An acknowledgement is lost", () => set(me, { y: 4 }));
  session.step("The move is undone, which is no difference from the baseline", () => set(me, { y: 0 }));
  session.step("An entry takes a freed handle", () => [dots.delete("b"), add("d", 0)]);
  session.step("All move", walk, 2);
}

export const SESSIONS = [
  ...[entities, prediction, crowd, numbers, collections, branches, presence, resync].map((play) => ({
    name: play.name,
    play,
  })),
  ...[inputs, quantized, datagrams].map((play) => ({ name: play.name, play, isNewestOnly: true })),
];
