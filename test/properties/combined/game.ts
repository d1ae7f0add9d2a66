/** A random game that uses everything that shapes a view. It notes what it asks of the plugin, for the oracle. */
import { TestRoom } from "colyseus-interest/testing";
import { addFields, define, make, schema, sdk } from "../../support/schemas.js";

const NUMBERS = ["x", "y", "heading", "size", "floor", "range", "stealth", "score", "bearing"];
export const FIELDS = [...NUMBERS, "name", "motto"];
export const COLLECTIONS = ["heroes", "towers", "shots"];
export const LISTED = ["name", "score"];

const numbers = Object.fromEntries(NUMBERS.map((name) => [name, "float64"]));
export const Piece = define("Piece", { ...numbers, name: "string", motto: "string" });
addFields(Piece, { target: Piece });
const maps = { heroes: { map: Piece }, towers: { map: Piece }, shots: { map: Piece } };
const OpenBoard = define("OpenBoard", maps);
const GuardedBoard = define("GuardedBoard", { ...maps, shots: { type: { map: Piece }, view: true } });

const SIDE = 120;
const TIERS = [{ within: 8, every: 1 }, { within: 16, every: 2 }, { every: 3 }];

/** The values that each option of the room may take, at the start and in `configure`. */
const CHOICES = {
  radius: [12, 20, 45],
  linger: [0, 2, 4, 7],
  visible: [(viewer, { stealth }, target) => stealth === 0 || stealth === viewer.data.team || target?.range === 30],
  fieldOfView: [{ angle: 2.5, heading: "heading", exceptWithin: 3 }],
  lineOfSight: [
    { cellSize: 5, blocked: (column, row) => (column * 7 + row * 3) % 11 === 0 },
    { test: (target, entity) => Math.floor(target.x / 14) === Math.floor(entity.x / 14) || target.y < entity.y },
  ],
  box: [{ width: 30, height: 44 }],
  tiers: [TIERS],
  bytesPerTick: [150, 400],
  teleport: [{ ticks: 3 }],
  scanEvery: [{ learn: 2, forget: 3 }],
};
const PLAIN = { radius: 20, linger: 5, teleport: false };

export class Game {
  /** By name. Names are never used twice, apart from the players'. */
  pieces = new Map();
  players = [];
  groups = ["red", "blue"].map((name) => ({ name, targets: [], pins: new Map() }));
  /** What was referred to in this patch. Deleting it now would count as a move. */
  referred = new Set();
  born = 0;

  constructor(random, { wire, hooks, maySeeAll = true }) {
    Object.assign(this, { random, wire, maySeeAll });
    // Plain games have fast paths of their own, so the share of features differs from game to game.
    const share = random.pick([0.1, 0.4, 0.7]);
    const maybe = (...values) => (random.chance(share) ? random.pick(values) : undefined);
    this.pace = random.pick([0.15, 4]);
    this.changeable = Object.keys(CHOICES).filter((name) => maybe(true) && (name !== "scanEvery" || maybe(true)));
    this.options = { ...PLAIN };
    for (const name of this.changeable) this.options[name] = random.pick(CHOICES[name]);
    this.firstRadius = this.options.radius;
    this.hasBudgets = !!maybe(true);
    this.hasRates = !!maybe(true, false);
    this.isGuarded = !!maybe(true, false);
    this.collections = {};
    for (const name of COLLECTIONS) {
      this.collections[name] = {
        precision: { bearing: { angleBits: 3, turn: 360 } },
        radius: maybe(7, 50),
        tiers: maybe(undefined, [{ within: 5, every: 1 }, { every: 4 }]),
        sight: maybe(9, "range", (piece) => piece.range),
        size: maybe(2, (piece) => piece.size),
        layer: maybe("floor"),
        requires: maybe(
          (piece) => piece.target,
          (piece) => [piece.target, piece.score === 3 ? this.pieces.get("a")?.instance : undefined],
        ),
        ...maybe(
          {},
          { everywhere: { fields: LISTED, every: random.pick([1, 3]), whenHidden: random.chance(0.5) } },
          { remember: true },
        ),
        limit: maybe(undefined, 1, 3),
        priority: maybe(2, (piece) => 1 + (piece.score % 3)),
        ignores: maybe([], ["visible"], ["fieldOfView"], ["lineOfSight"], ["fieldOfView", "lineOfSight"]),
      };
    }
    const empty = Object.fromEntries(COLLECTIONS.map((name) => [name, new schema.MapSchema()]));
    const state = make(this.isGuarded ? GuardedBoard : OpenBoard, empty);
    this.room = new TestRoom({ sdk, state, wire, ...this.options, ...hooks, collections: this.collections });
    for (let i = 0; i < 36; i++) this.spawn();
  }

  spawn(collection = this.random.pick(COLLECTIONS), name = `p${this.born++}`) {
    const { random } = this;
    const instance = make(Piece, { name, motto: "", score: 0, bearing: 0, floor: 0, stealth: 0, size: 0, range: 15 });
    Object.assign(instance, this.place(), { heading: random.between(-3, 3) });
    const piece = { name, collection, instance };
    this.room.state[collection].set(name, instance);
    this.pieces.set(name, piece);
    for (let i = 0; i < 3; i++) this.edit(piece);
    for (const player of this.players) if (random.chance(0.7)) this.grant(player, piece);
  }

  join(name) {
    const player = { name, targets: undefined, pins: new Map(), groups: new Set(), grants: new Set(), seeAll: false };
    this.spawn("heroes", name);
    const onJoin = (connection) => {
      Object.assign(player, { connection, viewer: this.room.interest.viewer(connection.client) });
      player.viewer.data.team = 1 + (this.players.length % 2);
      if (this.isGuarded) connection.client.view = new schema.StateView();
      for (const piece of this.pieces.values()) if (this.random.chance(0.7)) this.grant(player, piece);
    };
    // With "auto", the first player is on the stock wire and the second on the compact one.
    this.room.join(name, {
      onJoin,
      wire: this.wire === "auto" && this.players.length % 2 === 0 ? "schema" : "compact",
    });
    this.players.push(player);
    return player;
  }

  /** What happens between two patches. */
  step() {
    const { random, pace } = this;
    this.referred.clear();
    for (const { instance } of this.pieces.values()) {
      if (!random.chance(0.5)) continue;
      instance.x += random.between(-pace, pace);
      instance.y += random.between(-pace, pace);
    }
    const eventful = pace > 1 ? 1 : 0.3;
    for (let i = 0; i < 4; i++) if (random.chance(eventful)) this.edit(this.any());
    if (random.chance(0.3 * eventful)) this.spawn();
    if (random.chance(0.3 * eventful)) this.remove(this.any());
    if (random.chance(0.6 * eventful)) this.direct(random.pick(this.players));
    if (random.chance(0.3 * eventful)) this.directGroup(random.pick(this.groups));
    if (random.chance(0.1)) this.configure();
    for (const { name } of this.players) if (!this.pieces.has(name) && random.chance(0.2)) this.spawn("heroes", name);
  }

  any(random = this.random) {
    return random.pick([...this.pieces.values()]);
  }

  place() {
    return { x: this.random.between(0, SIDE), y: this.random.between(0, SIDE) };
  }

  edit({ instance }) {
    const { random } = this;
    const aim = () => {
      const target = random.chance(0.7) ? this.any().instance : undefined;
      this.referred.add(target);
      return { target: target === instance ? undefined : target };
    };
    const edits = [
      () => this.place(),
      () => ({ heading: random.between(-3, 3), bearing: 45 * random.int(8) }),
      () => ({ size: random.pick([0, 1.5, 14]) }),
      () => ({ floor: random.pick([0, 0, 1]) }),
      () => ({ range: random.pick([0, 6, 30]) }),
      () => ({ stealth: random.int(4) }),
      () => ({ score: random.int(9), motto: `motto ${random.int(99)}` }),
      aim,
    ];
    Object.assign(instance, random.pick(edits)());
  }

  remove({ name, collection, instance }) {
    if (this.referred.has(instance)) return;
    this.room.state[collection].delete(name);
    this.pieces.delete(name);
  }

  grant({ connection, grants }, { collection, instance }) {
    if (!this.isGuarded || collection !== "shots") return;
    connection.client.view.add(instance);
    grants.add(instance);
  }

  /** Follows or pins something, for a player or a group. */
  aimEyes(record, eyes) {
    const { random } = this;
    const point = () => ({ ...this.place(), layer: random.pick([0, 1]), radius: random.pick([undefined, 8, 33]) });
    const [pinned] = record.pins.keys();
    if (random.chance(0.6)) {
      record.targets = Array.from({ length: random.pick([0, 1, 1, 2, 7]) }, () =>
        random.chance(0.25) ? point() : this.any().instance,
      );
      record.mirrored = undefined;
      eyes.follow(...record.targets);
    } else if (pinned) {
      record.pins.delete(pinned);
      eyes.unpin(pinned);
    } else {
      const { instance } = this.any();
      const every = this.hasRates ? random.pick([undefined, 1, 3]) : undefined;
      record.pins.set(instance, every);
      eyes.pin(instance, { every });
    }
  }

  directGroup(group) {
    this.aimEyes(group, this.room.interest.group(group.name));
  }

  direct(player) {
    const { random } = this;
    const { viewer } = player;
    const set = (name, values) => () => {
      player[name] = random.pick(values);
      viewer[name] = player[name];
    };
    const switchGroup = () => {
      const group = random.pick(this.groups);
      const hasLeft = player.groups.delete(group);
      if (!hasLeft) player.groups.add(group);
      viewer[hasLeft ? "leave" : "join"](this.room.interest.group(group.name));
    };
    const followOwn = () => {
      Object.assign(player, { targets: undefined, mirrored: undefined });
      viewer.followOwn();
    };
    const mirror = () => {
      const mirrored = random.pick(this.players);
      if (mirrored === player) return;
      Object.assign(player, { targets: [], mirrored });
      viewer.mirror(mirrored.viewer);
    };
    const forget = () => {
      player.forgets = true;
      viewer.forget();
    };
    random.pick([
      () => this.aimEyes(player, viewer),
      () => this.aimEyes(player, viewer),
      () => this.grant(player, this.any()),
      switchGroup,
      switchGroup,
      followOwn,
      forget,
      mirror,
      set("radius", [10, 35]),
      set("box", [undefined, undefined, { width: 70, height: 24 }]),
      set("seeAll", [false, false, false, this.maySeeAll]),
      set("bytesPerTick", [undefined, this.hasBudgets ? 120 : undefined]),
    ])();
  }

  configure() {
    const name = this.random.pick(this.changeable);
    if (!name) return;
    this.options[name] = this.random.pick([...CHOICES[name], PLAIN[name]]);
    this.room.interest.configure({ [name]: this.options[name] });
  }
}
