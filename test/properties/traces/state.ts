import { build, XY } from "../../support/arena.js";
import { addFields, define } from "../../support/schemas.js";

export const Item = define("Item", { tag: "string", count: "uint16", name: "string" });
export const Stats = define("Stats", { tag: "string", mana: "uint16", title: "string" });
export const Unit = define("Unit", {
  tag: "string",
  ...XY,
  secret: { type: "string", view: true },
  name: "string",
  hp: "uint16",
  stats: Stats,
  bag: { map: Item },
  path: { array: "int16" },
  belt: { array: Item },
  buffs: { map: "string" },
});
addFields(Unit, { target: Unit });
export const State = define("State", {
  round: "uint16",
  units: { map: Unit },
  props: { map: Unit },
  line: { array: Unit },
  numbers: { array: "number" },
  words: { array: "string" },
  list: { array: Item },
  scores: { map: "number" },
  chest: { map: Item },
  names: { set: "string" },
  prize: Item,
  leader: Unit,
  news: "string",
});
export const COLLECTIONS = { units: {}, props: {}, line: {} };

export const newState = () => build(State, { round: 0 });
export const newUnit = (tag) => build(Unit, { tag, x: 0, y: 0, hp: 0 });
export const newItem = (tag) => build(Item, { tag, count: 1 });
