/**
 * This folder owns the options' types, checks and defaults. It takes what the game passes to the constructor and to
 * `configure`. It gives `Settings`, or an error that names the option and the fix.
 */

import type { Precision } from "../../protocol/scalar.js";
import { type HostObject, pathReader } from "../colyseus/schema/instances.js";
import { type CollectionSettings, IGNORABLE } from "../model/layout/routes.js";
import { failure, show } from "../model/report.js";
import type { HookSettings } from "../query/hooks.js";
import { checkBox } from "../viewers/box.js";
import type { InterestSettings, Tier } from "../viewers/settings.js";
import { MIN_BUDGET } from "../viewers/viewer.js";
import { MAX_PATCH_INTERVAL } from "../viewers/watchlist.js";

export interface Settings extends InterestSettings {
  collections: (CollectionSettings & { hasDefaultPosition: boolean })[];
  headingPath: string | undefined;
  wire: "auto" | "compact" | "schema";
  packetBytes: number | undefined;
  hooks: HookSettings | undefined;
}

/** A pair has nine bits to count them in. */
const MAX_LINGER = 500;
const MAX_TIERS = 16;
const MAX_LIMIT = 1_000_000;
const MAX_ANGLE_BITS = 24;
const MIN_PACKET_BYTES = 64;
const MAX_PACKET_BYTES = 65_000;

export function badOption(name: string, value: unknown, fix: string): Error {
  return failure(`the option ${name} is ${show(value)}. ${fix}`);
}

function object(name: string, value: unknown, keys: readonly string[] | undefined, example: string): HostObject {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw badOption(name, value, `Use an object such as ${example}.`);
  }
  const unknown = keys && Object.keys(value).find((key) => !keys.includes(key));
  if (unknown) throw failure(`${name} has no option "${unknown}". Its options are ${keys.join(", ")}.`);
  return value;
}

function atLeast(name: string, value: unknown, min: number, alternative = ""): number {
  if (typeof value === "number" && value >= min) return value;
  throw badOption(name, value, `Use a number from ${min} up${alternative}.`);
}

function positive(name: string, value: unknown, mayBeEndless = false): number {
  if (typeof value === "number" && value > 0 && (mayBeEndless || value < Infinity)) return value;
  throw badOption(name, value, "Use a number above 0.");
}

function whole(name: string, value: unknown, min: number, max: number): number {
  if (Number.isInteger(value) && (value as number) >= min && (value as number) <= max) return value as number;
  throw badOption(name, value, `Use a whole number from ${min} to ${max}.`);
}

function callable<T>(name: string, value: T, signature: string): T {
  if (typeof value === "function") return value;
  throw badOption(name, value, `Use a function ${signature}.`);
}

function flag(name: string, value: unknown): boolean {
  if (typeof value === "boolean") return value;
  throw badOption(name, value, "Use true or false.");
}

function isPath(value: unknown): value is string {
  return typeof value === "string" && value.split(".").every((name) => name.length > 0);
}

const HOOKS = {
  onEnter: "(viewer, entity) => {}",
  onLeave: "(viewer, entity, reason) => {}",
  onWake: "(entity) => {}",
  onSleep: "(entity) => {}",
};

const OPTIONS = [
  "radius",
  "forgetRadius",
  "box",
  "collections",
  "teleport",
  "tiers",
  "bytesPerTick",
  "scanEvery",
  "visible",
  "fieldOfView",
  "lineOfSight",
  "linger",
  "wire",
  "datagrams",
  ...Object.keys(HOOKS),
];

export function readOptions(input: unknown): Settings {
  const options = object("InterestSerializer", input, OPTIONS, "{ radius: 50, collections: { players: {} } }");
  const radius = positive("radius", options.radius, true);
  const forgetRadius = options.forgetRadius ?? 1.1 * radius;
  if (typeof forgetRadius !== "number" || !(forgetRadius >= radius)) {
    throw badOption("forgetRadius", forgetRadius, `Use a number no smaller than radius, which is ${radius}.`);
  }
  const { wire = "auto", bytesPerTick = Infinity, scanEvery = {}, visible, fieldOfView, lineOfSight } = options;
  if (!["auto", "compact", "schema"].includes(wire))
    throw badOption("wire", wire, 'Use "auto", "compact" or "schema".');
  const { learn = 1, forget = 1 } = object("scanEvery", scanEvery, ["learn", "forget"], "{ learn: 2, forget: 10 }");
  const collections = readCollections(options.collections);
  return {
    radius,
    firstRadius: radius,
    forgetRadius,
    forgetFactor: radius < Infinity ? forgetRadius / radius : 1.1,
    box: options.box === undefined ? undefined : checkBox("the option box", options.box),
    collections,
    teleport: options.teleport === false ? undefined : readTeleport(options.teleport, radius),
    tiers: options.tiers === undefined ? [] : readTiers("tiers", options.tiers),
    hasCollectionTiers: collections.some(({ tiers }) => tiers),
    bytesPerTick: Math.floor(atLeast("bytesPerTick", bytesPerTick, MIN_BUDGET)),
    learnEvery: whole("scanEvery.learn", learn, 1, MAX_PATCH_INTERVAL),
    forgetEvery: whole("scanEvery.forget", forget, 1, MAX_PATCH_INTERVAL),
    visible: visible === undefined ? undefined : callable("visible", visible, "(viewer, entity) => boolean"),
    cone: fieldOfView === undefined ? undefined : readCone(fieldOfView),
    headingPath: fieldOfView?.heading,
    walls: lineOfSight === undefined ? undefined : readWalls(lineOfSight),
    linger: whole("linger", options.linger ?? 20, 0, MAX_LINGER),
    wire,
    packetBytes: readPacketBytes(options.datagrams, wire),
    hooks: readHooks(options),
    revision: 0,
  };
}

function readHooks(options: HostObject): HookSettings | undefined {
  const given = Object.entries(HOOKS).filter(([name]) => options[name] !== undefined);
  if (given.length === 0) return undefined;
  return Object.fromEntries(given.map(([name, signature]) => [name, callable(name, options[name], signature)]));
}

function readTeleport(input: unknown, radius: number): Settings["teleport"] {
  const keys = ["distance", "ticks", "minRadius"];
  const { distance = radius, ticks = 8, minRadius } = object("teleport", input ?? {}, keys, "{ ticks: 8 }, or false");
  if (minRadius > radius)
    throw badOption("teleport.minRadius", minRadius, `Use at most the radius, which is ${radius}.`);
  return {
    distance: positive("teleport.distance", distance, true),
    ticks: whole("teleport.ticks", ticks, 1, MAX_PATCH_INTERVAL),
    minRadius: minRadius === undefined ? undefined : atLeast("teleport.minRadius", minRadius, 0),
    isDefault: input === undefined || input === null,
  };
}

function readTiers(option: string, input: unknown): Tier[] {
  if (!Array.isArray(input) || input.length === 0 || input.length > MAX_TIERS) {
    throw badOption(option, input, `Use 1 to ${MAX_TIERS} tiers, such as [{ within: 15, every: 1 }, { every: 4 }].`);
  }
  let inner = 0;
  return input.map((tier, index): Tier => {
    const name = `${option}[${index}]`;
    const isLast = index === input.length - 1;
    const { within = isLast ? Infinity : undefined, every } = object(
      name,
      tier,
      ["within", "every"],
      "{ within: 15, every: 1 }",
    );
    if (typeof within !== "number" || !(within > inner)) {
      throw badOption(`${name}.within`, within, `List tiers nearest first, so use a number above ${inner}.`);
    }
    const beyond = index === 0 ? -Infinity : inner;
    inner = within;
    return { beyond, within: isLast ? Infinity : within, every: whole(`${name}.every`, every, 1, MAX_PATCH_INTERVAL) };
  });
}

function readCone(input: unknown): Settings["cone"] {
  const keys = ["angle", "heading", "exceptWithin"];
  const { angle, heading, exceptWithin = 0 } = object("fieldOfView", input, keys, '{ angle: 2, heading: "heading" }');
  if (typeof angle !== "number" || !(angle > 0 && angle <= 2 * Math.PI)) {
    throw badOption("fieldOfView.angle", angle, "Use radians, above 0 and up to 2 * Math.PI.");
  }
  if (!isPath(heading)) throw badOption("fieldOfView.heading", heading, 'Name the heading field, such as "heading".');
  return { angle, heading: pathReader(heading), exceptWithin: atLeast("fieldOfView.exceptWithin", exceptWithin, 0) };
}

function readWalls(input: unknown): Settings["walls"] {
  // Other keys are fine here: `blocked` may be a method of the game's own map.
  const walls = object("lineOfSight", input, undefined, "{ cellSize: 1, blocked: (column, row) => false }");
  if (walls.test !== undefined) {
    if (walls.blocked !== undefined) throw failure("the option lineOfSight has both test and blocked. Keep one.");
    return {
      test: callable("lineOfSight.test", walls.test, "(target, entity) => boolean").bind(walls),
      every: whole("lineOfSight.every", walls.every ?? 1, 1, MAX_PATCH_INTERVAL),
    };
  }
  if (typeof walls.every === "number")
    throw badOption("lineOfSight.every", walls.every, "Only a test can have it. For tiles, use scanEvery.");
  return {
    cellSize: positive("lineOfSight.cellSize", walls.cellSize),
    blocked: callable("lineOfSight.blocked", walls.blocked, "(column, row) => boolean").bind(walls),
  };
}

function readPacketBytes(input: unknown, wire: string): number | undefined {
  if (input === undefined || input === false) return undefined;
  const { packetBytes = 1024 } = object("datagrams", input, ["packetBytes"], "{ packetBytes: 1024 }");
  if (wire === "schema") {
    throw badOption(
      "datagrams",
      input,
      'Stock clients cannot acknowledge packets. Remove it, or use wire: "compact" or "auto".',
    );
  }
  return whole("datagrams.packetBytes", packetBytes, MIN_PACKET_BYTES, MAX_PACKET_BYTES);
}

function readCollections(input: unknown): Settings["collections"] {
  const entries = Object.entries(object("collections", input, undefined, "{ players: {} }"));
  if (entries.length === 0) throw badOption("collections", input, "Name at least one, such as { players: {} }.");
  return entries.map(([path, value]) => {
    const name = `collections["${path}"]`;
    if (!isPath(path)) throw badOption("collections", path, 'Use keys such as "players" or "world.items".');
    const keys = [
      "position",
      "precision",
      "size",
      "layer",
      "priority",
      "radius",
      "tiers",
      "sight",
      "requires",
      "parent",
      "everywhere",
      "remember",
      "ignores",
      "limit",
    ];
    const { position = ["x", "y"], precision = {}, size = 0, layer, priority = 1 } = object(name, value, keys, "{}");
    const isPathList =
      Array.isArray(position) && [2, 3].includes(position.length) && new Set(position).size === position.length;
    if (typeof position !== "function" && !(isPathList && position.every(isPath))) {
      throw badOption(`${name}.position`, position, 'Use two or three field paths, such as ["x", "y"], or a function.');
    }
    if (layer !== undefined && typeof layer !== "function" && !isPath(layer)) {
      throw badOption(`${name}.layer`, layer, 'Use a field path, such as "floor", or a function.');
    }
    const paths: string[] = isPathList ? [...position] : [];

    return {
      path,
      position: paths,
      hasDefaultPosition: (value as HostObject).position === undefined,
      locate: isPathList ? positionReader(paths) : position,
      precision: readPrecision(`${name}.precision`, precision),
      size: typeof size === "function" ? size : atLeast(`${name}.size`, size, 0, ", or a function"),
      layer: isPath(layer) ? pathReader(layer) : layer,
      layerPath: isPath(layer) ? layer : undefined,
      priority: typeof priority === "function" ? priority : positive(`${name}.priority`, priority),
      ...readRetention(name, value as HostObject),
      ...readShape(name, value as HostObject),
      isComputed:
        !isPathList || typeof size === "function" || typeof layer === "function" || !!(value as HostObject).parent,
    };
  });
}

function readRetention(
  name: string,
  { everywhere, remember = false }: HostObject,
): Pick<CollectionSettings, "everywhere" | "remember" | "mayFreeze"> {
  flag(`${name}.remember`, remember);
  if (everywhere === undefined) return { everywhere, remember, mayFreeze: remember };
  if (remember)
    throw badOption(`${name}.remember`, remember, "With everywhere, no entity leaves. Remove one of the two.");
  const keys = ["fields", "every", "whenHidden"];
  const {
    fields,
    every = 1,
    whenHidden = false,
  } = object(`${name}.everywhere`, everywhere, keys, '{ fields: ["name"] }');
  if (!Array.isArray(fields) || !fields.every(isPath)) {
    throw badOption(`${name}.everywhere.fields`, fields, 'Use a list of field paths, such as ["name", "score"].');
  }
  return {
    everywhere: {
      fields: [...fields],
      every: whole(`${name}.everywhere.every`, every, 1, MAX_PATCH_INTERVAL),
      whenHidden: flag(`${name}.everywhere.whenHidden`, whenHidden),
    },
    remember,
    mayFreeze: false,
  };
}

/** The options by which a collection shapes views. */
function readShape(
  name: string,
  { radius, tiers, sight, requires, parent, ignores = [], limit = Infinity }: HostObject,
): Pick<CollectionSettings, "radius" | "tiers" | "sight" | "sightPath" | "requires" | "parent" | "ignores" | "limit"> {
  if (!Array.isArray(ignores) || !ignores.every((rule) => IGNORABLE.includes(rule)))
    throw badOption(`${name}.ignores`, ignores, 'Use a list of any of "visible", "fieldOfView" and "lineOfSight".');
  if (sight !== undefined && typeof sight !== "function" && !isPath(sight)) {
    atLeast(`${name}.sight`, sight, 0, ", a field path or a function");
  }
  return {
    ignores: [...ignores],
    limit: limit === Infinity ? limit : whole(`${name}.limit`, limit, 0, MAX_LIMIT),
    radius: radius === undefined ? undefined : positive(`${name}.radius`, radius, true),
    tiers: tiers === undefined ? undefined : readTiers(`${name}.tiers`, tiers),
    sight: isPath(sight) ? pathReader(sight) : sight,
    sightPath: isPath(sight) ? sight : undefined,
    parent: parent === undefined ? undefined : callable(`${name}.parent`, parent, "(entity) => entity or undefined"),
    // A parent is required too, which `Requirements` sees to.
    requires:
      requires === undefined
        ? parent && ((): undefined => undefined)
        : callable(`${name}.requires`, requires, "(entity) => entities"),
  };
}

/** Each call overwrites the last one's result. */
function positionReader(paths: readonly string[]): (entity: unknown) => unknown[] {
  const readers = paths.map(pathReader);
  const position: unknown[] = paths.map(() => Number.NaN);
  return (entity) => {
    for (let axis = 0; axis < readers.length; axis++) position[axis] = readers[axis](entity);
    return position;
  };
}

function readPrecision(name: string, input: unknown): Record<string, Precision> {
  const entries = Object.entries(object(name, input, undefined, "{ x: 0.01, heading: { angleBits: 8 } }"));
  const read = (path: string, value: unknown): Precision => {
    if (typeof value !== "object") return positive(`${name}.${path}`, value);
    const { angleBits, turn } = object(`${name}.${path}`, value, ["angleBits", "turn"], "{ angleBits: 8 }");
    return {
      angleBits: whole(`${name}.${path}.angleBits`, angleBits, 1, MAX_ANGLE_BITS),
      ...(turn !== undefined && { turn: positive(`${name}.${path}.turn`, turn) }),
    };
  };
  return Object.fromEntries(
    entries.filter(([, value]) => value !== undefined).map(([path, value]) => [path, read(path, value)]),
  );
}
