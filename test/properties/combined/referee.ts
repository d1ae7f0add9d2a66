/** Plays a game, and after each patch compares what the clients have decoded with the oracle. */
import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { COLLECTIONS, FIELDS, Game, LISTED } from "./game.js";
import { Oracle } from "./oracle.js";

/** Enough for the smallest budget to deliver everything. */
const MAX_SETTLING_PATCHES = 150;
/** Longer than any linger, tier, scan interval or expansion of the game. */
const CALM_PATCHES = 10;

const namesOf = (instances) => [...instances].map(({ name }) => name).sort();
const valuesOf = (entity, fields = FIELDS) => Object.fromEntries(fields.map((field) => [field, entity[field]]));

function assertIncludes(all, part, message) {
  assert.deepEqual(namesOf([...part].filter((instance) => !all.has(instance))), [], message);
}

function toggle(set, item, isIn) {
  assert.notEqual(set.has(item), isIn, `a hook was called twice for ${item.name}`);
  set[isIn ? "add" : "delete"](item);
}

export class Referee {
  awake = new Set();
  /** By player's name: what the hooks say, `coveredFor` for the oracle, and what the client held in the last patch. */
  records = new Map();
  /** From the clients' entities to the server's. */
  instances = new WeakMap();

  constructor(random, wire) {
    const hooks = {
      onEnter: ({ sessionId }, entity) => toggle(this.records.get(sessionId).hooked, entity, true),
      onLeave: ({ sessionId }, entity) => toggle(this.records.get(sessionId).hooked, entity, false),
      onWake: (entity) => toggle(this.awake, entity, true),
      onSleep: (entity) => toggle(this.awake, entity, false),
    };
    this.game = new Game(random, { wire, hooks });
  }

  play(steps) {
    const { game } = this;
    const { random } = game;
    for (let step = 1; step <= steps; step++) {
      this.step = step;
      if ([1, 2, 12].includes(step)) this.join("abc"[game.players.length]);
      else if (random.chance(0.03)) this.reconnect(random.pick(game.players));
      game.step();
      if (random.chance(0.3)) this.checkNear();
      this.patch(random.chance(0.3) ? this.emit() : undefined);
      if (step % 25 === 0) this.settle();
    }
  }

  join(name) {
    const record = { hooked: new Set(), heard: [] };
    this.records.set(name, record);
    const player = this.game.join(name);
    player.connection.room.onMessage("news", ({ collection, name }) => {
      record.heard.push(player.connection.state[collection].get(name)?.motto);
    });
    this.startFromFullState(player, []);
  }

  reconnect(player) {
    const { view } = player.connection.client;
    const formerly = this.records.get(player.name).coveredFor.keys();
    player.connection.drop();
    player.connection.reconnect();
    assert.equal(player.connection.client.view, view);
    const { room, collections } = this.game;
    const isCompact = room.interest.stats().clients[player.name].wire === "compact";
    const resumes = isCompact && Object.values(collections).some(({ remember }) => remember);
    if (!resumes) this.startFromFullState(player, formerly);
  }

  startFromFullState(player, formerly) {
    const oracle = new Oracle(this.game, player);
    const { inView, held } = this.read(player);
    const { staying, entering } = oracle.next(new Map([...formerly].map((instance) => [instance, 0])));
    const inherited = oracle.player === player ? [] : oracle.inheritable();
    this.checkLimits(oracle, inView, entering);
    assertIncludes(oracle.withRequired([...staying, ...entering, ...inherited]), inView, "a full state has too much");
    assertIncludes(inView, oracle.withRequired([...inView, ...oracle.followed]), "a full state has too little");
    Object.assign(this.records.get(player.name), {
      coveredFor: new Map([...inView].map((one) => [one, 0])),
      held,
      source: oracle.player,
    });
  }

  emit() {
    const { random, players, room } = this.game;
    const { name, collection, instance } = this.game.any();
    const except = random.pick(players);
    instance.motto = `news ${this.step}`;
    room.interest.emit("news", { name, collection }, { at: instance, except: except.connection.client });
    return { instance, except };
  }

  checkNear() {
    const { game } = this;
    const { instance } = game.any();
    const expected = new Oracle(game, game.players[0]).near(instance, 25);
    assert.deepEqual(namesOf(game.room.interest.near(instance, 25)), namesOf(expected), "near");
  }

  /** What the client has decoded. A stock client cannot tell a remembered entity from one in view. */
  read({ connection, viewer }) {
    const { game } = this;
    const held = new Map();
    const inView = new Set();
    for (const collection of COLLECTIONS) {
      for (const [name, entity] of connection.state[collection] ?? []) {
        // A remembered player may have been succeeded under its name.
        if (
          !this.instances.has(entity) ||
          viewer.sees(game.pieces.get(name)?.instance) ||
          game.collections[collection].everywhere
        ) {
          this.instances.set(entity, game.pieces.get(name)?.instance);
        }
        const instance = this.instances.get(entity);
        let isInView = entity.motto !== undefined;
        if (game.room.interest.stats().clients[connection.sessionId].wire === "compact")
          isInView = interestOf(connection.room).inView(entity);
        else if (!game.collections[collection].everywhere) isInView = viewer.sees(instance);
        assert.ok(
          (instance && instance === game.pieces.get(name)?.instance) ||
            (!game.collections[collection].everywhere && !isInView),
          `${name} is a ghost`,
        );
        held.set(name, { entity, instance, collection, isInView, values: valuesOf(entity) });
        if (isInView) inView.add(instance);
      }
    }
    return { held, inView };
  }

  patch(event = undefined, isSettled = false) {
    const { game } = this;
    game.room.patch();
    const views = game.players.map((player) => this.check(player, event, isSettled));
    assert.deepEqual(namesOf(this.awake), namesOf(new Set(views.flatMap((view) => [...view]))), "onWake");
    const { instance } = game.any();
    const viewers = game.room.interest.viewersOf(instance).map(({ sessionId }) => sessionId);
    assert.deepEqual(viewers.sort(), namesOf(game.players.filter((_, i) => views[i].has(instance))), "viewersOf");
  }

  /** When the world stands still, every delay ends. */
  settle() {
    const { room, players } = this.game;
    for (let patch = 0, calm = 0; calm < CALM_PATCHES; patch++) {
      assert.ok(patch < MAX_SETTLING_PATCHES, "the clients never settle");
      this.patch();
      calm = players.some(({ connection }) => connection.frames.length > 0) ? 0 : calm + 1;
    }
    this.patch(undefined, true);
    assert.ok(Object.values(room.interest.stats().clients).every(({ deferred }) => deferred === 0));
  }

  check(player, event, isSettled) {
    const { game } = this;
    const { options } = game;
    const record = this.records.get(player.name);
    const oracle = new Oracle(game, player);
    const { held, inView } = this.read(player);
    const hasBudget = (player.bytesPerTick ?? options.bytesPerTick) !== undefined;
    const skipsScans = !isSettled && game.changeable.includes("scanEvery");
    const isNewMirror = record.source !== oracle.player && oracle.player !== player;
    const isPrompt = isSettled || !(hasBudget || options.teleport || skipsScans || isNewMirror);
    record.source = oracle.player;

    const { coveredFor } = record;
    const formerly = [...coveredFor.keys()].filter((instance) => oracle.isGranted(instance));
    const { staying, entering } = oracle.next(coveredFor);
    const walled = (instance) => oracle.verdictOn(instance, true) === "walled";
    const candidates = [
      ...staying,
      ...entering,
      ...(skipsScans ? formerly : []),
      ...(isNewMirror ? oracle.inheritable() : []),
    ];
    const allowed = oracle.withRequired(isPrompt ? oracle.withinLimits(candidates, coveredFor) : candidates);
    const kept = staying.filter(
      (instance) => !oracle.optionsOf(instance).limit && (!skipsScans || coveredFor.get(instance) === 0),
    );
    if (!skipsScans) this.checkLimits(oracle, inView, isPrompt ? [] : entering);
    const due = isPrompt ? allowed : [...kept, ...oracle.followed];
    assertIncludes(allowed, inView, `${player.name} has too much in view`);
    assertIncludes(inView, due, `${player.name} has too little in view`);
    assertIncludes(inView, oracle.withRequired(inView), `${player.name} lacks what is required`);
    record.coveredFor = new Map([...inView].map((instance) => [instance, coveredFor.get(instance) ?? 0]));

    assert.deepEqual(namesOf(player.viewer.known()), namesOf(inView), "known");
    assert.deepEqual(namesOf(record.hooked), namesOf(inView), "onEnter and onLeave");
    this.checkExplanation(player, oracle, inView, held);
    const hears = event && event.except !== player && inView.has(event.instance);
    assert.deepEqual(record.heard.splice(0), hears ? [event.instance.motto] : [], "an event");

    const isTiered = (collection) => options.tiers || game.collections[collection].tiers;
    for (const [name, { entity, instance, collection, isInView, values }] of held) {
      const { everywhere } = game.collections[collection];
      const before = record.held.get(name);
      if (before && before.instance === instance) assert.equal(entity, before.entity, `${name} is another instance`);
      if (isInView) {
        const rate = oracle.rateOf(instance);
        const waits = hasBudget || (rate < Infinity ? rate > 1 : isTiered(collection));
        const isCurrent = isSettled || oracle.followed.includes(instance) || !waits;
        if (isCurrent) assert.deepEqual(values, valuesOf(instance));
        const target = oracle.living.has(instance.target) ? held.get(instance.target.name) : undefined;
        if (!instance.target || target?.isInView) assert.ok(entity.target === target?.entity, `${name}.target`);
      } else if (everywhere) {
        const listed = valuesOf(isSettled ? instance : entity, LISTED);
        assert.deepEqual(values, { ...valuesOf({}), ...listed });
        assert.ok(oracle.isListed(instance) || allowed.has(instance), `${name} is listed though it is hidden`);
      } else {
        assert.deepEqual(values, before?.values, `the remembered ${name} has changed`);
      }
    }
    for (const instance of oracle.living.keys()) {
      const isDue = (isSettled || !hasBudget) && oracle.optionsOf(instance).everywhere && oracle.isListed(instance);
      assert.ok(!isDue || held.has(instance.name), `${instance.name} is not everywhere`);
    }
    const canLag =
      game.hasBudgets || game.hasRates || game.changeable.some((name) => /tiers|bytes|scan|teleport/.test(name));
    if (!canLag) this.checkMemory(player, oracle, record.held, held);
    for (const [name, now] of held) {
      const { remember, everywhere } = game.collections[now.collection];
      const before = record.held.get(name);
      now.hiddenFor = now.isInView ? record.coveredFor.get(now.instance) : (before?.hiddenFor ?? 0) + 1;
      if (now.isInView || everywhere) continue;
      assert.ok(!player.forgets, `${name} is not forgotten`);
      assert.ok(remember || now.hiddenFor <= options.linger || skipsScans, `${name} lingers for too long`);
      if (!remember && before.isInView && !skipsScans)
        assert.ok(before.hiddenFor === 2 || walled(now.instance), `${name} has stopped with no wall in the way`);
    }
    if (!canLag) this.checkLingering(player, oracle, record.held, held, walled);
    player.forgets = false;
    record.held = held;
    return inView;
  }

  /** An entity stays for one that requires it, even while a budget makes that one wait. */
  checkLimits(oracle, inView, waiting) {
    const required = new Set(
      [...oracle.withRequired([...inView, ...waiting])].flatMap((instance) =>
        oracle.optionsOf(instance).requires?.(instance),
      ),
    );
    const counted = [...inView].filter((instance) => !oracle.isHeld(instance) && !required.has(instance));
    for (const options of Object.values(this.game.collections)) {
      const { length } = counted.filter((instance) => oracle.optionsOf(instance) === options);
      assert.ok(length <= (options.limit ?? Infinity), `${length} are in view, over the limit`);
    }
  }

  /** Behind a wall, an entity stays until its time is up or the place where it was last seen is in sight. */
  checkLingering(player, oracle, before, held, walled) {
    for (const [name, { values, instance, collection, isInView, hiddenFor }] of before) {
      const options = this.game.collections[collection];
      const now = held.get(name);
      if (options.remember || options.everywhere || options.tiers || now?.isInView) continue;
      const isInSight = oracle.player.seeAll || oracle.eyesOn(values, options, 1).some(({ isClear }) => isClear);
      const isOver = isInSight || player.forgets || hiddenFor >= this.game.options.linger;
      if (isOver) assert.ok(!now, `${name} lingers in plain sight, or for too long`);
      else if (!isInView || (walled(instance) && !options.limit)) assert.ok(now, `${name} does not linger`);
    }
  }

  /** A remembered entity stays for as long as the place where it was last seen is out of sight. */
  checkMemory(player, oracle, before, held) {
    for (const [name, { values, instance, collection, isInView }] of before) {
      const options = this.game.collections[collection];
      const now = held.get(name);
      if (!options.remember || options.tiers || now?.isInView) continue;
      const isInSight = oracle.player.seeAll || oracle.eyesOn(values, options, 1).some(({ isClear }) => isClear);
      if (isInSight || player.forgets) assert.ok(!now, `${name} is remembered in plain sight`);
      else if (!isInView || oracle.living.has(instance)) assert.ok(now, `${name} is forgotten`);
    }
  }

  checkExplanation({ viewer }, oracle, inView, held) {
    const { instance, name } = this.game.any();
    const { known, reason, hiddenBy } = viewer.explain(instance);
    const isSeen = oracle.verdictOn(instance, false) === "seen";
    const rules = isSeen
      ? /^(waiting|expanding|overLimit)$/
      : /^(notInView|noFocus|otherLayer|outOfRange|notVisible|outsideFieldOfView|noLineOfSight)$/;
    let reasons = rules;
    if (known && isSeen) reasons = /^(followed|pinned|seeAll|inRange|group)$/;
    else if (known)
      reasons = oracle.verdictOn(instance, true) === "seen" ? /required|hysteresis/ : /required|lingering/;
    else if (held.get(name)?.instance === instance) reasons = /^(everywhere|remembered|lingering)$/;
    assert.equal(known, inView.has(instance));
    assert.match(reason, reasons);
    if (/everywhere|remembered|lingering|required/.test(reason)) assert.match(hiddenBy, rules);
    else assert.equal(hiddenBy, undefined);
  }
}
