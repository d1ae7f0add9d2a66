/** What a client should hold, worked out by brute force from the server's state. */
import assert from "node:assert/strict";
import { fieldsOf, kindOf, schema, stockValue } from "../support/schemas.js";
import { ANGLE_BITS, STEP } from "./game.js";
import { stockSendsChild, stockSendsField } from "./privacy.js";

export const RADIUS = 20;
export const FORGET_RADIUS = 24;
export const CONE = { angle: 2.5, heading: "heading", exceptWithin: 4 };
export const WALLS = { cellSize: 5, blocked: (column, row) => (column * 7 + row * 3) % 11 === 0 };

function crossesWall([x0, y0], [x1, y1]) {
  const size = WALLS.cellSize;
  const cell = (value) => Math.floor(value / size);
  const span = (from, to, index) =>
    [(index * size - from) / (to - from), ((index + 1) * size - from) / (to - from)].sort((a, b) => a - b);
  for (let column = cell(Math.min(x0, x1)); column <= cell(Math.max(x0, x1)); column++) {
    for (let row = cell(Math.min(y0, y1)); row <= cell(Math.max(y0, y1)); row++) {
      const isEnd = (column === cell(x0) && row === cell(y0)) || (column === cell(x1) && row === cell(y1));
      const [across, down] = [span(x0, x1, column), span(y0, y1, row)];
      if (!isEnd && WALLS.blocked(column, row) && Math.max(across[0], down[0]) < Math.min(across[1], down[1]))
        return true;
    }
  }
  return false;
}

/** Whether the rules let the player see the entity within this radius. `lenient` leaves out those that linger. */
export function isSeen(game, rules, player, entity, radius, lenient = false) {
  const followed = player.targets.filter((target) => game.entities.includes(target));
  if (followed.includes(entity) || player.pins.has(entity) || player.seeAll) return true;
  if (rules?.visible && entity.stealthy) return false;
  const position = game.positionOf(entity);
  const size = rules?.size ? entity.size : 0;
  return [...followed, ...player.targets.filter((target) => target.isPoint)].some((eye) => {
    const from = eye.isPoint ? [eye.x, eye.y, 0] : game.positionOf(eye);
    const [dx, dy, dz] = position.map((value, axis) => value - from[axis]);
    const distance = Math.hypot(dx, dy, dz) - size;
    if (distance > radius || (rules?.layer && entity.floor !== (eye.isPoint ? eye.layer : eye.floor))) return false;
    if (lenient) return true;
    if (rules?.lineOfSight && crossesWall(from, position)) return false;
    if (!rules?.fieldOfView || eye.isPoint || distance <= CONE.exceptWithin || Math.hypot(dx, dy) <= size) return true;
    const turn = Math.atan2(dy, dx) - eye.heading;
    return (
      Math.abs(Math.atan2(Math.sin(turn), Math.cos(turn))) <= CONE.angle / 2 + Math.asin(size / Math.hypot(dx, dy))
    );
  });
}

export function toleranceOf(game, name) {
  if (!game.plan.hasPrecision) return undefined;
  if (name === "heading") return { error: Math.PI / 2 ** ANGLE_BITS, period: 2 * Math.PI };
  return game.paths.some((path) => path.endsWith(name)) && name.length === 1 ? { error: STEP / 2 } : undefined;
}

export function isClose(actual, expected, { error, period }) {
  const difference = actual - expected;
  return Math.abs(period ? difference - period * Math.round(difference / period) : difference) <= error + 1e-4;
}

/** Asserts that `held` is the server's state, less unknown entities and ungranted fields, with the same sharing. */
export function assertSameState(game, held, { known, view, exact }) {
  const counterparts = new Map();
  const isUnknown = (value) => value instanceof game.Entity && !known.has(value);

  const compareValue = (type, expected, actual, path, isExact) => {
    if (expected === undefined || expected === null || isUnknown(expected)) assert.equal(actual, undefined, path);
    else if (kindOf(type) === "ref") compareInstance(expected, actual, path, isExact);
    else assert.equal(actual, stockValue(type, expected), path);
  };

  const compareCollection = ({ type, tag }, expected, actual, path) => {
    const kind = kindOf(type);
    assert.ok(actual, `${path} is missing`);
    const holds = (value) => [...(actual.toArray?.() ?? actual.values())].some((item) => item.tag === value.tag);
    const isShown = ([, value]) =>
      typeof value !== "object" ||
      (!isUnknown(value) && (tag === undefined || (stockSendsChild(view, value, true) ?? holds(value))));
    const wanted = (kind === "map" ? [...expected] : [...expected.toArray().entries()]).filter(isShown);
    const got = kind === "map" ? [...actual.values()] : actual.toArray();
    assert.equal(got.length, wanted.length, `${path} has ${got.length} items, not ${wanted.length}`);
    wanted.forEach(([key, value], index) => {
      const compare = (candidate) => compareValue(type[kind], value, candidate, `${path}[${key}]`);
      if (kind === "map") compare(actual.get(key));
      else if (kind === "array") compare(got[index]);
      else {
        const isMatch = (item) =>
          typeof value === "object" ? item.tag === value.tag : Object.is(item, stockValue(type[kind], value));
        assert.ok(got.some(isMatch), `${path} lacks an item`);
        compare(got.splice(got.findIndex(isMatch), 1)[0]);
      }
    });
  };

  const compareInstance = (expected, actual, path, isInsideExact) => {
    assert.ok(actual, `${path} is missing`);
    if (counterparts.has(expected)) {
      assert.ok(counterparts.get(expected) === actual, `${path} is a second instance`);
      return;
    }
    counterparts.set(expected, actual);
    const isExact = expected instanceof game.Entity ? exact.includes(expected) : isInsideExact;
    assert.equal(fieldsOf(actual).length, fieldsOf(expected).length, `${path} has another class`);
    for (const field of fieldsOf(expected)) {
      const { name, type, tag } = field;
      const child = expected[name];
      const needsGrant = tag !== undefined && child?.[schema.$changes] && typeof type[kindOf(type)] !== "function";
      const isSent =
        stockSendsField(view, expected, field) &&
        (!needsGrant || (stockSendsChild(view, child, false) ?? actual[name] !== undefined));
      const value = isSent ? child : undefined;
      const tolerance = isExact ? undefined : toleranceOf(game, name);
      if (value && typeof type === "object") compareCollection(field, value, actual[name], `${path}.${name}`);
      else if (tolerance)
        assert.ok(isClose(actual[name], value, tolerance), `${path}.${name}: ${actual[name]}, not ${value}`);
      else compareValue(type, value, actual[name], `${path}.${name}`, isExact);
    }
  };
  compareInstance(game.state, held, "state", false);
}

/** Every instance and collection that can be reached from a decoded state. */
export function reachable(state) {
  const found = new Set([state]);
  for (const holder of found) {
    const values = holder.toArray?.() ?? holder.values?.() ?? fieldsOf(holder).map(({ name }) => holder[name]);
    for (const value of values) if (value && typeof value === "object") found.add(value);
  }
  return found;
}
