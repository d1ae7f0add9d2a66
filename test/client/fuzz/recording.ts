import { InterestSerializer } from "colyseus-interest";
import { seeded } from "../../../bench/random.js";
import { build, put, XY } from "../../support/arena.js";
import { bareClient, newDecoder } from "../../support/bare.js";
import { addFields, define, make } from "../../support/schemas.js";

const Item = define("Item", { name: "string", count: "uint16" });
const Unit = define("Unit", { ...XY, hp: "uint8", weapon: Item, bag: { map: Item }, path: { array: "int16" } });
const Boss = define("Boss", { title: "string", loot: { set: "string" } }, Unit);
const Rock = define("Rock", { x: "float32", y: "float64" });
const State = define("State", { units: { map: Unit }, rocks: { array: Rock }, round: "number" });
addFields(State, { leader: Unit });

/** What one client gets in a short, busy game: the handshake, the full state, then patches. */
export function record() {
  const random = seeded(1);
  const place = () => ({ x: random.between(-12, 12), y: random.between(-12, 12) });
  const item = () => make(Item, { name: `item ${random.int(100)}`, count: random.int(1000) });
  const state = build(State, { round: 0 });
  const spawn = (key) => put(state.units, key, random.chance(0.3) ? Boss : Unit, { ...place(), weapon: item() });
  put(state.units, "me", Unit);
  for (let i = 0; i < 8; i++) {
    spawn(`u${i}`);
    state.rocks.push(make(Rock, place()));
  }
  const serializer = new InterestSerializer({
    radius: 10,
    teleport: { ticks: 3, minRadius: 8 },
    collections: { units: { precision: { x: 0.01, y: 0.01 } }, rocks: {} },
  });
  serializer.reset(state);
  const client = bareClient("me");
  client.raw(serializer.handshake());
  client.raw(serializer.getFullState(client));
  for (let round = 1; round <= 8; round++) {
    state.round = round;
    state.leader = spawn(`u${random.int(8)}`);
    state.rocks.shift();
    state.rocks.push(make(Rock, place()));
    for (const unit of state.units.values()) {
      unit.x += random.between(-2, 2);
      if (random.chance(0.3)) unit.bag.set(`k${random.int(3)}`, item());
      if (random.chance(0.3)) unit.path.push(random.int(500));
      if (random.chance(0.3)) unit.loot?.add(`gem ${round}`);
    }
    serializer.applyPatches([client], state);
  }
  return client.frames;
}

/** Hands a decoder the bytes that stand at `index` in a recording. */
export function feed(decoder, index, bytes) {
  if (index === 0) decoder.handshake(Buffer.from(bytes), { offset: 0 });
  else decoder[index === 1 ? "setState" : "patch"](Buffer.from(bytes), { offset: 1 });
}

/** A decoder that has read the first `count` frames. */
export function replay(frames, count = frames.length) {
  const decoder = newDecoder();
  for (let index = 0; index < count; index++) feed(decoder, index, frames[index]);
  return decoder;
}
