/** Plays a plan against a TestRoom, and checks every client after every patch. */

import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { TestRoom } from "colyseus-interest/testing";
import { seeded } from "../../../bench/random.js";
import { logsOf } from "../../support/console.js";
import { FaultyLink } from "../../support/link.js";
import { LINE, schema, sdk } from "../../support/schemas.js";
import { CallbackMirror } from "./callbacks.js";
import { assertSameState } from "./comparison.js";
import { itemsOf, reachable } from "./fields.js";
import { ANGLE_BITS, Game, STEP } from "./game.js";
import { joinFarAway, Noise } from "./noise.js";
import { CONE, FORGET_RADIUS, isClose, isSeen, POSITION_TOLERANCE, RADIUS, WALLS } from "./oracle.js";
import { assertStopsAtReferences, noteGrantsBeforeFrame, ownedBy, stockSendsEntity } from "./privacy.js";
import { SABOTAGE, throwAt, wrapClassesOf } from "./sabotage.js";

/**
 * Colyseus' StateView throws on an instance that it has miscounted and takes for detached. Before schema 5, `remove`
 * also throws on a tag that the class lacks.
 */
function unlessHostRefuses(change) {
  try {
    change();
  } catch (error) {
    const thrower = error.stack.split("\n").find((line) => line.startsWith("    at "));
    if (error instanceof RangeError || !/@colyseus.schema.*StateView/.test(thrower)) throw error;
  }
}

export function optionsFor(game, { wire, rules, delays = {}, link }) {
  const precision = Object.fromEntries([
    ...game.paths.map((path) => [path, STEP]),
    ["heading", { angleBits: ANGLE_BITS }],
  ]);
  const collection = {
    position: game.plan.position === "function" ? (entity) => game.positionOf(entity) : game.paths,
    precision: game.plan.hasPrecision ? precision : {},
    size: rules?.size && ((entity) => entity.size),
    layer: rules?.layer && "floor",
    priority: (entity) => 1 + entity.floor,
  };
  return {
    ...delays,
    wire,
    radius: RADIUS,
    forgetRadius: FORGET_RADIUS,
    teleport: delays.teleport ?? false,
    collections: Object.fromEntries(game.containers.map(({ name }) => [name, collection])),
    visible: rules?.visible && ((_viewer, entity) => !entity.stealthy),
    fieldOfView: rules?.fieldOfView && CONE,
    lineOfSight: rules?.lineOfSight && WALLS,
    datagrams: link && { packetBytes: link.packetBytes },
  };
}

export class Run {
  players = [];
  /** Everything that was sent, for comparing two runs. */
  transcript = [];
  #joined = 0;
  #clock = 0;
  #checks = 0;
  #callsInPatch = 1000;
  #sabotaged = 0;
  #hasOnlyWalked = false;
  /** By entity tag, the places that it has had in a frame. */
  #trails = new Map();

  /** With `noise`, a generator, it also changes what no client may see. Both sides of a leak test set `isWatched`. */
  constructor(
    private plan,
    private settings = {},
  ) {
    this.game = new Game(plan.schema);
    this.hiding = plan.schema.isGuarded ? "view" : plan.operations.length % 2 ? "position" : "distance";
    this.room = new TestRoom({ sdk, state: this.game.state, timed: plan.timed, ...optionsFor(this.game, plan) });
    // Clients take their turns to scan in the order of their joins, so there visitors count.
    this.noise =
      settings.noise && new Noise(this.game, this.room, settings.noise, !plan.delays?.scanEvery, this.hiding);
    this.isImmediate = !plan.delays && !plan.link;
    this.lingers = plan.rules?.fieldOfView || plan.rules?.lineOfSight;
  }

  play() {
    const logs = logsOf(() => {
      const first = seeded(1);
      for (let i = 0; i < 8; i++) this.game.spawn(first);
      // A client that joins an empty room starts from a finished patch, which visitors would change.
      if (this.settings.isWatched) joinFarAway(this.room, "keeper");
      this.game.referFromEveryField(first);
      this.patch();
      this.join(first);
      for (const seed of this.plan.operations) this.step(seeded(seed));
      this.settle();
      for (const { test } of this.players) test.leave();
    });
    // Schema 3 releases the items of a replaced collection twice, and says so. After a failure they are all gone.
    const isDoubleRelease = (log) => LINE === "0.16" && this.#sabotaged > 0 && log.includes("trying to remove refId");
    const isExpected = (log) =>
      isDoubleRelease(log) || log.includes(SABOTAGE) || (this.hiding === "position" && log.includes("is not finite"));
    assert.deepEqual(
      logs.filter((log) => !isExpected(log)),
      [],
    );
    const causes = logs.filter((log) => !isDoubleRelease(log)).map((log) => log.split("\n")[0]);
    assert.deepEqual(causes, [...new Set(causes)], "a cause was reported twice");
    assert.ok(this.#sabotaged === 0 || logs.length > 0, "a failure was not reported");
    return this;
  }

  step(random) {
    const { game } = this;
    const player = random.pick(this.players);
    const roll = random.int(200);
    // Edits in the patch of a join may be encoded otherwise, as docs/guarantees.md says. Movement may not.
    if (this.#hasOnlyWalked) this.noise?.visit();
    if (roll >= 63) this.#hasOnlyWalked = false;
    if (this.settings.sabotages && roll % 8 === 0) this.sabotage(random);
    else if (roll < 40) {
      game.walkAll(random);
      this.patch();
    } else if (roll < 55) this.patch();
    else if (roll < 63) game.walkAll(random);
    else if (roll < 160) game.change(random);
    else if (roll < 165 || !player) this.join(random);
    else if (roll < 166) this.players.splice(this.players.indexOf(player), 1)[0].test.leave();
    else if (roll < 170) this.reconnect(random, player);
    else if (roll < 171 && player.wire === "compact") this.loseFrame(player);
    else if (roll < 174) game.replacePouch(random, this.holderFor(random, player) ?? game.spawn(random));
    else if (roll < 186) this.grant(random, player);
    else if (roll < 193) this.steer(random, player);
    else if (roll < 195) this.stall(random, player);
    else if (roll < 198) player.test.bufferedAmount = this.plan.delays && random.chance(0.6) ? 1e6 : 0;
    else if (roll < 199) this.settle();
    else if (random.chance(0.3)) this.replaceState(random);
  }

  join(random) {
    if (this.players.length >= 4) return;
    const own = this.game.spawn(random);
    const player = {
      wire: this.pickWire(random),
      targets: [own],
      pins: new Set(),
      seeAll: false,
      scale: 1,
      known: new Set(),
      lastSeen: new Map(),
      offered: new WeakSet(),
    };
    const onJoin = (test) => {
      player.test = test;
      player.viewer = this.room.interest.viewer(test.client).follow(own);
      if (random.chance(0.8)) test.client.view = new schema.StateView();
      this.grantNewcomers(player);
      player.mirror = new CallbackMirror(test.room);
      if (!this.plan.link || player.wire === "schema") return;
      player.link = Object.assign(new FaultyLink(seeded(random.int(1e9))), this.plan.link);
      test.link = player.link.carry;
      interestOf(test.room);
    };
    this.room.join(`s${this.#joined++}`, { onJoin, wire: player.wire });
    this.players.push(player);
    this.afterFrames([player]);
  }

  pickWire(random) {
    return this.plan.wire === "auto" ? random.pick(["compact", "schema"]) : this.plan.wire;
  }

  reconnect(random, player) {
    const { test } = player;
    // A frame that is lost with the connection.
    if (!player.link && random.chance(0.5)) {
      const { link } = test;
      test.link = () => {};
      player.isOffline = true;
      this.patch();
      test.link = link;
    }
    test.drop();
    player.isOffline = true;
    for (let i = random.int(3); i > 0; i--) {
      this.game.change(random);
      this.#hasOnlyWalked = false;
      this.patch();
    }
    player.isOffline = false;
    const kind = LINE === "0.16" || random.chance(0.3) ? "manual" : "automatic";
    noteGrantsBeforeFrame(test.client.view, this.game.sharedItems);
    const wire = kind === "manual" ? this.pickWire(random) : player.wire;
    if (wire === player.wire) test.reconnect(kind);
    else this.changeWire(player, wire);
    player.hasResynced = kind === "automatic";
    if (kind === "manual" || wire === "schema") player.mirror = undefined;
    if (kind === "manual" && player.link) interestOf(player.test.room);
    player.known = undefined;
    this.afterFrames([player]);
  }

  /** The session goes on in another app. */
  changeWire(player, wire) {
    const { sessionId, client, bufferedAmount } = player.test;
    const onJoin = (test) => {
      test.client.view = client.view;
      test.bufferedAmount = bufferedAmount;
    };
    Object.assign(player, { wire, link: undefined, lostAt: undefined });
    player.test = this.room.join(sessionId, { wire, onJoin });
  }

  /** One patch throws somewhere, and the next has to put everything right. */
  sabotage(random) {
    wrapClassesOf(this.room.interest);
    this.beforePatch();
    const { hasThrown, calls } = throwAt(random.int(this.#callsInPatch), () => this.room.patch());
    this.#callsInPatch = Math.ceil(1.5 * (hasThrown ? this.#callsInPatch : calls));
    this.#sabotaged += +hasThrown;
    for (const player of hasThrown ? this.players : []) {
      // The frames may have gone out before it threw.
      Object.assign(player, { known: undefined, hasResynced: true, held: reachable(player.test.state) });
      if (player.wire === "schema") player.mirror = undefined;
    }
    if (hasThrown) this.patch();
    else this.afterFrames(this.players);
  }

  replaceState(random) {
    const { game } = this;
    game.newState();
    this.noise?.forgetEntities();
    this.room.state = game.state;
    for (const player of this.players) {
      Object.assign(player, { targets: [game.spawn(random)], known: undefined, hasResynced: true });
      if (player.wire === "schema") player.mirror = undefined;
      player.viewer.follow(...player.targets);
      player.test.client.view &&= new schema.StateView();
    }
    this.patch();
  }

  /** A socket that is full for a few patches, while something that its client has in view changes. */
  stall(random, player) {
    const { game } = this;
    player.test.bufferedAmount = 1e6;
    for (let i = random.int(2); i >= 0; i--) {
      game.edit(random, this.holderFor(random, player) ?? game.state);
      game.change(random);
      this.#hasOnlyWalked = false;
      this.patch();
    }
    player.test.bufferedAmount = 0;
  }

  /** Often the player's own entity, since what happens to most others is never seen. */
  holderFor(random, { targets }) {
    const { entities, homes } = this.game;
    return random.chance(0.5) && homes.has(targets[0]) ? targets[0] : random.pick(entities);
  }

  grant(random, player) {
    const { game } = this;
    const { view } = player.test.client;
    const holder = (random.chance(0.9) && this.holderFor(random, player)) || game.state;
    const below = [...ownedBy(game, holder)].filter(
      (value) => value instanceof game.Item || value instanceof game.Pouch,
    );
    const instance = random.chance(0.5) ? holder : random.pick(below);
    const tag = random.pick([undefined, undefined, 1, 1, 2]);
    const isGrant = random.chance(0.65);
    // The root's grant reaches every entity, so none would be hidden any more.
    const revealsAll = isGrant && instance === game.state && this.settings.isWatched && this.hiding === "view";
    if (!view || !instance || revealsAll) return;
    const change = () => (isGrant ? view.add(instance, tag) : view.remove(instance, tag));
    assertStopsAtReferences(this.game, view, instance, () => unlessHostRefuses(change));
  }

  /** In a collection with `@view()`, a view gets most entities when they come. */
  grantNewcomers({ test: { client }, offered }) {
    for (const entity of client.view ? this.game.entities : []) {
      const home = this.game.homes.get(entity);
      if (!home.container.view || offered.has(home)) continue;
      offered.add(home);
      if (entity.tag % 4 !== 0) unlessHostRefuses(() => client.view.add(entity));
    }
  }

  steer(random, player) {
    const { viewer, pins } = player;
    const entity = random.pick(this.game.entities);
    const action = entity ? random.int(6) : 0;
    if (action === 0) {
      player.scale = random.pick([0.5, 1, 2]);
      viewer.radius = RADIUS * player.scale;
    } else if (action === 1) {
      player.seeAll = random.chance(0.3) && !(this.settings.isWatched && this.hiding === "distance");
      viewer.seeAll = player.seeAll;
    } else if (action === 2) {
      if (pins.delete(entity)) viewer.unpin(entity);
      else viewer.pin(entity) && pins.add(entity);
    } else {
      const [x, y] = this.game.randomPlace(random);
      const point = { x, y, layer: 0, isPoint: true };
      player.targets = random.pick([
        [entity],
        [entity],
        [point],
        [entity, point],
        [entity, random.pick(this.game.entities)],
        [],
      ]);
      viewer.follow(...player.targets);
    }
  }

  /** The client notices at its next frame, so the clock ticks until it has caught up. */
  loseFrame(player) {
    const { test } = player;
    const { link } = test;
    test.link = (deliver, channel) => {
      if (channel === "reliable") player.lostAt = this.#clock;
      else link(deliver, channel);
    };
    this.patch();
    test.link = link;
  }

  get isHealing() {
    return this.players.some(({ lostAt }) => lostAt !== undefined);
  }

  patch() {
    this.beforePatch();
    this.room.patch();
    this.afterFrames(this.players);
  }

  beforePatch() {
    this.noise?.beforePatch(this.players.map(({ test }) => test.client.view));
    if (this.#hasOnlyWalked) this.noise?.visit();
    if (this.isHealing) this.game.state.clock = ++this.#clock;
    for (const player of this.players) {
      this.grantNewcomers(player);
      // An eye ends with its entity, also if the instance comes back.
      player.targets = player.targets.filter((eye) => eye.isPoint || this.game.homes.has(eye));
    }
    for (const { test } of this.players) noteGrantsBeforeFrame(test.client.view, this.game.sharedItems);
    this.#hasOnlyWalked = true;
  }

  /** Lets everything that was delayed arrive, then demands the exact state. */
  settle() {
    for (const player of this.players) {
      player.test.bufferedAmount = 0;
      if (player.link) player.link.loss = this.plan.link.loss / 2;
    }
    const isDeferred = ({ test }) => this.room.interest.stats().clients[test.sessionId]?.deferred > 0;
    const isBusy = () => this.isHealing || this.players.some(isDeferred);
    const quiet = this.isImmediate && !this.lingers ? 1 : this.plan.link ? 60 : 26;
    for (let calm = 0, total = 0; calm < quiet; calm = isBusy() ? 0 : calm + 1) {
      assert.ok(total++ < 3000, "the clients never caught up");
      this.patch();
    }
    for (const player of this.players) {
      if (player.link) player.link.loss = this.plan.link.loss;
      this.assertCurrent(player, false);
    }
  }

  afterFrames(players) {
    const { game } = this;
    for (const entity of game.entities) {
      const trail = this.#trails.get(entity.tag) ?? [];
      const place = game.positionOf(entity);
      if (!place.every((value, axis) => value === trail.at(-1)?.[axis])) trail.push(place);
      this.#trails.set(entity.tag, trail);
    }
    for (const player of players) {
      const hasDelivered = player.link?.step();
      for (const pin of player.pins) if (!game.homes.has(pin)) player.pins.delete(pin) && player.viewer.unpin(pin);
      if (player.isOffline) continue;
      const { test } = player;
      if (this.settings.isWatched)
        this.transcript.push(test.frames.map((frame) => Buffer.from(frame).toString("hex")).join(" "));
      if (test.state.clock > player.lostAt) Object.assign(player, { lostAt: undefined, known: undefined });
      if (test.bufferedAmount > 0) player.known = undefined;
      // What depends on the client's state alone needs no second look until something reaches it.
      const hasNews = hasDelivered || test.frames.length > 0;
      if (hasNews) player.held = reachable(test.state);
      const isCurrent = this.isImmediate && player.lostAt === undefined && test.bufferedAmount === 0;
      if (isCurrent && !this.holdsWalledOff(player)) this.assertCurrent(player, this.lingers);
      else if (hasNews) this.assertPlausible(player);
      if (hasNews) player.mirror?.assertComplete(player.held);
    }
  }

  /** What lingers behind a wall has old values, and may have been deleted. The combined games check those patches. */
  holdsWalledOff({ test, viewer }) {
    if (!this.plan.rules?.lineOfSight) return false;
    return this.room.interest.stats().clients[test.sessionId].known > viewer.known().length;
  }

  assertCurrent(player, mayLinger) {
    const { game, plan } = this;
    const { test, viewer, scale } = player;
    const heldTags = new Set();
    for (const { name } of game.containers) for (const { tag } of itemsOf(test.state[name])) heldTags.add(tag);
    const known = new Set(game.entities.filter(({ tag }) => heldTags.has(tag)));
    const keepsKnown = this.isImmediate && !this.lingers && player.known;
    for (const entity of game.entities) {
      if (viewer.sees(entity) !== known.has(entity)) assert.fail(`sees() is wrong about entity ${entity.tag}`);
      const isGranted = stockSendsEntity(game, test.client.view, entity);
      const mustKnow = isGranted === true && isSeen(game, plan.rules, player, entity, RADIUS * scale);
      const mayKnow = isGranted !== false && isSeen(game, plan.rules, player, entity, FORGET_RADIUS * scale, mayLinger);
      if (known.has(entity) ? !mayKnow : mustKnow)
        assert.fail(`entity ${entity.tag} is ${viewer.explain(entity).reason}`);
      // Between the two radii an entity stays as it was, unless it became a new entity by changing places.
      const home = game.homes.get(entity);
      if (keepsKnown && isGranted && !mustKnow && mayKnow && player.lastSeen.get(entity) === home) {
        assert.equal(known.has(entity), player.known.has(entity), `entity ${entity.tag} ignored the hysteresis`);
      }
      player.lastSeen.set(entity, home);
    }
    player.known = known;
    const explained = game.entities[this.#checks++ % game.entities.length];
    if (explained) assert.equal(viewer.explain(explained).known, known.has(explained), "explain() is wrong");
    assertSameState(game, test.state, { known, view: test.client.view, exact: plan.timed ? player.targets : [] });
    if (!(player.wire === "schema" && player.hasResynced)) {
      const { instances, collections } = player.held;
      assert.equal(test.room.serializer.decoder.root.refs.size, instances.size + collections.size, "references leaked");
    }
  }

  /** While updates are delayed, a position must still be one that the entity had. */
  assertPlausible(player) {
    const { game } = this;
    for (const held of player.held.instances) {
      if (held.heading === undefined) continue;
      const position = game.positionOf(held);
      const trail = this.#trails.get(held.tag);
      if (!trail.findLast((place) => place.every((value, axis) => isClose(position[axis], value, POSITION_TOLERANCE))))
        assert.fail(`entity ${held.tag} was never at ${position}`);
    }
    if (!this.plan.link) return;
    const packets = player.test.frames.filter((frame) => frame[0] & 0x40);
    assert.ok(
      packets.every((packet) => packet.length <= this.plan.link.packetBytes - 3),
      "a packet is too large",
    );
  }
}
