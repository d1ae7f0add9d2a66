import assert from "node:assert/strict";
import { make } from "../../support/schemas.js";
import { inbox, onBothWires, seen, Unit } from "../../support/skirmish.js";

onBothWires("events", (open) => {
  let room = null;
  let clients = null;
  let attacker = null;
  let target = null;

  /** Attacker and target are 80 apart, so neither knows the other. */
  const start = (options) => {
    room = open(options);
    const places = { attacker: 0, target: 80, both: 40, left: -20, right: 100, far: 500 };
    clients = Object.fromEntries(Object.entries(places).map(([key, x]) => [key, room.player(key, x)]));
    attacker = clients.attacker.unit;
    target = clients.target.unit;
    room.patch();
  };
  beforeEach(() => start());

  /** A client is listed once for each time it hears the event. */
  const hearersOf = (scope, afterEmit = () => {}) => {
    const hearers = [];
    for (const [key, client] of Object.entries(clients)) client.room.onMessage("event", () => hearers.push(key));
    room.interest.emit("event", {}, scope);
    afterEmit();
    room.patch(3);
    return hearers.sort().join(" ");
  };
  const kill = () => room.state.units.delete("target");

  describe("between two entities", () => {
    it("reach their followers, and spectators that know both", () => {
      assert.equal(hearersOf({ between: [attacker, target] }), "attacker both target");
    });

    it("reach a client once that follows both and knows both", () => {
      clients.far.viewer.follow(attacker, target);
      assert.equal(hearersOf({ between: [attacker, target] }), "attacker both far target");
    });

    it("reach the target of a hidden attacker, and reveal it to nobody", () => {
      start({ visible: (_, unit) => unit.x !== 0 });
      assert.equal(hearersOf({ between: [attacker, target] }), "attacker target");
      assert.equal(seen(clients.target, "attacker"), undefined);
    });

    it("reach the same clients when the target dies after the emit", () => {
      assert.equal(hearersOf({ between: [attacker, target] }, kill), "attacker both target");
    });

    it("reach the same clients when the target died just before the emit", () => {
      kill();
      assert.equal(hearersOf({ between: [attacker, target] }), "attacker both target");
    });

    it("reach the same clients when the target dies and someone joins before the patch", () => {
      const killAndJoin = () => {
        kill();
        room.player("late", 900);
      };
      assert.equal(hearersOf({ between: [attacker, target] }, killAndJoin), "attacker both target");
    });

    it("reach the target when it respawns elsewhere in that patch", () => {
      const respawn = () => room.spawn("target", 510);
      assert.equal(hearersOf({ between: [attacker, target] }, respawn), "attacker both target");
    });

    it("reach only the attacker when the target died in an earlier patch", () => {
      kill();
      room.patch();
      assert.equal(hearersOf({ between: [attacker, target] }), "attacker");
    });

    it("reach everyone who knows an entity that hits itself", () => {
      assert.equal(hearersOf({ between: [target, target] }), "both right target");
    });
  });

  describe("at an entity", () => {
    it("reach those that know it, by a pin or seeAll too", () => {
      clients.far.viewer.pin(target);
      clients.left.viewer.seeAll = true;
      assert.equal(hearersOf({ at: target }), "both far left right target");
    });

    it("go by who knows it after the patch", () => {
      const move = () => Object.assign(target, { x: 490 });
      assert.equal(hearersOf({ at: target }, move), "far target");
    });

    it("reach those that knew it when it dies in that patch", () => {
      assert.equal(hearersOf({ at: target }, kill), "both right target");
    });

    it("reach those that learn of it in that patch", () => {
      assert.equal(hearersOf({ at: room.spawn("new", 510) }), "far");
    });

    it("reach nobody when it is in no filtered collection", () => {
      assert.equal(hearersOf({ at: make(Unit, { x: 0, y: 0 }) }), "");
    });
  });

  describe("with a radius", () => {
    it("reach every viewer within it, however far they can see", () => {
      assert.equal(hearersOf({ at: attacker, radius: 80 }), "attacker both left target");
    });

    it("do not reach a viewer outside it that knows the source", () => {
      assert.equal(hearersOf({ at: attacker, radius: 19 }), "attacker");
    });

    it("pass walls, cones and stealth", () => {
      const lineOfSight = { cellSize: 1, blocked: () => true };
      start({ visible: () => false, fieldOfView: { angle: 0.1, heading: "heading" }, lineOfSight });
      assert.equal(hearersOf({ at: attacker, radius: 40 }), "attacker both left");
    });

    it("come from a point as it was at the emit", () => {
      const at = { x: 500, y: 3 };
      const reuse = () => Object.assign(at, { x: 0 });
      assert.equal(hearersOf({ at, radius: 5 }, reuse), "far");
    });

    it("come from an entity that dies in that patch", () => {
      const bomb = room.spawn("bomb", 90);
      room.patch();
      const explode = () => room.state.units.delete("bomb");
      assert.equal(hearersOf({ at: bomb, radius: 10 }, explode), "right target");
    });

    it("reach the player whose death is the sound", () => {
      assert.equal(hearersOf({ at: target, radius: 20 }, kill), "right target");
    });

    it("are heard once from any followed target", () => {
      clients.far.viewer.follow({ x: 1, y: 0 }, { x: 2, y: 0 });
      assert.equal(hearersOf({ at: attacker, radius: 5 }), "attacker far");
    });

    it("stay on their source's layer", () => {
      start({ units: { layer: "floor" } });
      clients.left.unit.floor = 1;
      assert.equal(hearersOf({ at: attacker, radius: 40 }), "attacker both");
    });
  });

  it("arrive in order, after the patch of their tick", () => {
    const heard = [];
    for (const client of Object.values(clients)) inbox(client, "hit");
    clients.both.room.onMessage("hit", (order) => heard.push([order, seen(clients.both, "target").hp]));
    room.interest.emit("hit", "first", { at: target, radius: 99 });
    target.hp = 7;
    room.interest.emit("hit", "second", { between: [attacker, target] });
    room.interest.emit("hit", "third", { at: target });
    assert.deepEqual(heard, []);
    room.patch();
    assert.deepEqual(
      heard,
      ["first", "second", "third"].map((order) => [order, 7]),
    );
  });

  it("are encoded once, at the emit", () => {
    let reads = 0;
    const payload = {
      get damage() {
        reads++;
        return 5;
      },
    };
    const hearers = [clients.both, clients.right, clients.target];
    const inboxes = hearers.map((client) => inbox(client, "hit"));
    room.interest.emit("hit", payload, { at: target });
    assert.equal(reads, 1);
    room.patch();
    assert.deepEqual([reads, inboxes], [1, Array(3).fill([{ damage: 5 }])]);
    assert.equal(new Set(hearers.map((client) => client.frames.at(-1))).size, 1);
    assert.equal(clients.far.frames.length, 0);
  });

  it("carry numeric types, and empty or large payloads", () => {
    const payloads = [undefined, 0, "!".repeat(100_000), { list: [1, "🎯", null] }];
    const heard = inbox(clients.far, 7);
    for (const payload of payloads) room.interest.emit(7, payload, { at: clients.far.unit });
    room.patch();
    assert.deepEqual(heard, payloads);
  });

  it("do not wait for tiers or the budget", () => {
    start({ tiers: [{ every: 50 }], bytesPerTick: 100 });
    room.patch(10);
    const heard = inbox(clients.far, "long");
    room.interest.emit("long", "!".repeat(500), { at: clients.far.unit });
    room.patch();
    assert.equal(heard.length, 1);
  });

  it("refuse a bad scope or type at once, and name the fix", () => {
    const point = { x: 0, y: 0 };
    const scopes = [
      undefined,
      {},
      target,
      { at: point },
      { at: undefined, radius: 5 },
      { at: { x: Number.NaN, y: 0 }, radius: 5 },
      ...[-1, Number.NaN, "5"].map((radius) => ({ at: target, radius })),
      ...[[attacker], [attacker, undefined], [attacker, point], "ab"].map((between) => ({ between })),
      { between: [attacker, target], at: target },
      { between: [attacker, target], radius: 5 },
      { at: target, raduis: 5 },
    ];
    for (const scope of scopes) {
      assert.throws(() => room.interest.emit("hit", {}, scope), /emit\("hit"\) got the scope .* Pass \{ between/s);
    }
    assert.throws(() => room.interest.emit({}, {}, { at: target }), /Pass a string or a number/);
    room.patch();
    assert.equal(clients.target.frames.length, 0);
  });
});
