import assert from "node:assert/strict";
import { seeded } from "../../../bench/random.js";
import {
  build,
  FAR,
  holdsText,
  joinAt,
  keysOf,
  onBothWires,
  put,
  quietly,
  viewerOf,
  watch,
  withoutChatter,
  XY,
} from "../../support/arena.js";
import { logsOf } from "../../support/console.js";
import { addFields, define, sdk } from "../../support/schemas.js";

const Unit = define("Unit", { ...XY, hp: "uint8", motto: "string" });
addFields(Unit, { target: Unit });
const State = define("State", { units: { map: Unit }, leader: Unit, round: "uint8" });

/** A room with a unit at each given x, and a client named "me". */
function starter(open) {
  return (places, options) => {
    const state = build(State);
    const units = Object.fromEntries(
      Object.entries(places).map(([key, x]) => [key, put(state.units, key, Unit, { x })]),
    );
    const room = open(state, options);
    const me = room.join("me");
    return { state, room, me, units, viewer: viewerOf(room, me), known: () => keysOf(me.state.units) };
  };
}

onBothWires("range", (open) => {
  const start = starter(open);

  quietly("a client holds everything within the radius and nothing beyond the forget radius", () => {
    const random = seeded(1);
    const places = Object.fromEntries(Array.from({ length: 80 }, (_, i) => [i ? `u${i}` : "me", random.int(41) - 20]));
    const { room, me, units } = start(places, { forgetRadius: 13 });
    for (let patch = 0; patch < 60; patch++) {
      for (const unit of Object.values(units)) {
        if (random.chance(0.5)) Object.assign(unit, { x: unit.x + random.int(5) - 2, y: unit.y + random.int(5) - 2 });
      }
      room.patch();
      for (const [key, unit] of Object.entries(units)) {
        const distance = Math.hypot(unit.x - units.me.x, unit.y - units.me.y);
        const seen = me.state.units.get(key);
        if (seen || distance <= 10) assert.deepEqual(seen?.toJSON(), unit.toJSON());
        if (distance > 13) assert.equal(seen, undefined);
      }
    }
  });

  quietly("an entity that never changes enters and leaves as the viewer moves", () => {
    const { room, me, units } = start({ me: 0, rock: 30 });
    const events = watch(me);
    const timeline = [];
    for (let x = 1; x < 60; x++) {
      units.me.x = x;
      room.patch();
      timeline.push(...events().map((event) => `${event} at ${x}`));
    }
    assert.deepEqual(timeline, ["+rock at 20", "-rock at 42"]);
  });

  for (const [title, path] of Object.entries({
    "jitters across the radius": [10.5, 9.9, 10.1, 9.9, 10.9, 9.5, 10.9],
    "crosses cell borders": [9, 5.01, 4.99, 0.01, -0.01, 0.01, -4.99, -5.01, -9.99, -10.01],
  })) {
    quietly(`an entity that ${title} is added once and never removed`, () => {
      const { room, me, units } = start({ me: 0, moth: 12 });
      const events = watch(me);
      for (const x of path) {
        units.moth.x = x;
        room.patch();
      }
      assert.deepEqual(events(), ["+moth"]);
    });
  }

  quietly("a forget radius equal to the radius leaves no margin", () => {
    const { room, units, known } = start({ me: 0, moth: 10 }, { forgetRadius: 10 });
    assert.deepEqual(known(), ["me", "moth"]);
    units.moth.x = 10.01;
    room.patch();
    assert.deepEqual(known(), ["me"]);
  });

  quietly("a changed radius shows in the next patch with nobody moving, and scales the forget radius", () => {
    const { room, viewer, known } = start({ me: 0, a: 8, b: 21, c: 23, d: 400 });
    for (const [radius, expected] of [
      [500, "a b c d me"],
      [20, "a b me"],
      [5, "me"],
      [20, "a me"],
    ]) {
      viewer.radius = radius;
      room.patch();
      assert.equal(known().join(" "), expected);
    }
  });

  quietly("an entity that a client never knew costs it no byte, from creation to deletion", () => {
    const { state, room, me } = start({ me: 0 });
    room.patch();
    for (const edit of [
      () => put(state.units, "hidden", Unit, { x: FAR }),
      () => Object.assign(state.units.get("hidden"), { x: 12, hp: 3, motto: "unseen" }),
      () => state.units.delete("hidden"),
    ]) {
      edit();
      room.patch();
      assert.deepEqual(me.frames, []);
    }
  });

  quietly("a client that follows nothing gets the global state and its pins", () => {
    const { state, room, me, units, viewer, known } = start({ origin: 0, friend: FAR });
    viewer.pin(units.friend);
    state.round = 3;
    room.patch();
    assert.deepEqual([known(), me.state.round], [["friend"], 3]);
    viewer.unpin(units.friend);
    room.patch();
    assert.deepEqual(known(), []);
  });

  quietly("followed entities are known and current despite tiers, a budget, slow scans and visibility rules", () => {
    const crowd = Object.fromEntries(Array.from({ length: 50 }, (_, i) => [`u${i}`, i % 9]));
    const { room, me, units, viewer } = start(
      { me: 0, drone: FAR, ...crowd },
      {
        tiers: [{ every: 5 }],
        bytesPerTick: 16,
        scanEvery: { learn: 7, forget: 7 },
        visible: (_, { x }) => x > 0 && x < 9,
      },
    );
    viewer.follow(units.me, units.drone);
    for (let patch = 1; patch < 20; patch++) {
      for (const unit of Object.values(units)) Object.assign(unit, { hp: patch, motto: `motto ${patch}` });
      room.patch();
      for (const key of ["me", "drone"]) assert.deepEqual(me.state.units.get(key)?.toJSON(), units[key].toJSON());
    }
  });

  quietly("a reference reveals nothing, and resolves to the live entity each time it is known", () => {
    const { state, room, me, units } = start({ me: 0, prey: FAR });
    const references = () => [me.state.leader, me.state.units.get("me").target];
    units.prey.motto = "catch me";
    state.leader = units.prey;
    units.me.target = units.prey;
    for (const hp of [1, 2]) {
      units.prey.x = FAR;
      room.patch();
      assert.deepEqual(references(), [undefined, undefined]);
      assert.equal(holdsText(me, "catch me"), false);
      units.prey.x = 3;
      room.patch();
      units.prey.hp = hp;
      room.patch();
      assert.equal(me.state.units.get("prey").hp, hp);
      for (const reference of references()) assert.equal(reference, me.state.units.get("prey"));
    }
  });
});

onBothWires("expansion", (open) => {
  const start = starter(open);
  const options = { teleport: { ticks: 5, minRadius: 2 } };
  const row = (name, from) => Object.fromEntries([9, 1, 7, 3, 5].map((offset) => [`${name}${offset}`, from + offset]));

  quietly("nearer entities come first, after a join and after a teleport", () => {
    const { room, me, units, known } = start({ me: 0, ...row("a", 0), ...row("b", FAR) }, options);
    assert.deepEqual(known(), ["a1", "me"]);
    const events = watch(me);
    room.patch(5);
    assert.deepEqual(events(), ["+a3", "+a5", "+a7", "+a9"]);
    units.me.x = FAR;
    room.patch();
    assert.deepEqual(events().sort(), ["+b1", "-a1", "-a3", "-a5", "-a7", "-a9"]);
    room.patch(5);
    assert.deepEqual(events(), ["+b3", "+b5", "+b7", "+b9"]);
  });

  quietly("a second teleport during an expansion drops the old surroundings at once and starts over", () => {
    const { room, me, units, known } = start({ me: 0, ...row("a", FAR), ...row("b", -FAR) }, options);
    const own = me.state.units.get("me");
    units.me.x = FAR;
    room.patch(2);
    assert.deepEqual(known(), ["a1", "a3", "me"]);
    units.me.x = -FAR;
    room.patch();
    assert.deepEqual(known(), ["b1", "me"]);
    assert.equal(me.state.units.get("me"), own);
    room.patch(5);
    assert.equal(known().length, 6);
  });

  quietly("the overlap of two areas does not blink, and a watcher gets the jump in one step", () => {
    const { room, me, units } = start({ me: 0, behind: -5, edge: 3.5, overlap: 7, ahead: 22 }, options);
    const watcher = joinAt(room, "watcher", 7);
    room.patch(6);
    const events = watch(me);
    const steps = [];
    sdk
      .getStateCallbacks(watcher.room)(watcher.state.units.get("me"))
      .listen("x", (x) => steps.push(x), false);
    units.me.x = 14;
    room.patch();
    assert.deepEqual(events(), ["-behind"]);
    room.patch(5);
    assert.deepEqual(events(), ["+ahead"]);
    assert.deepEqual(steps, [14]);
  });

  quietly("an expansion started by hand removes nothing", () => {
    const { room, me, viewer } = start({ me: 0, ...row("a", 0) }, options);
    room.patch(6);
    const events = watch(me);
    viewer.expand();
    room.patch(6);
    assert.deepEqual([events(), me.state.units.size], [[], 6]);
  });
});

onBothWires("faults in a game's code", (open, wire) => {
  const start = starter(open);

  for (const x of [Number.NaN, Infinity, -Infinity, undefined]) {
    it(`a position of ${x} hides the entity until it is finite again, and warns once`, () => {
      const { room, units, known } = start({ me: 0, a: 1, b: 2, sound: 3 });
      const logs = logsOf(() => {
        for (const unit of [units.a, units.b]) {
          withoutChatter(() => Object.assign(unit, { x }));
          room.patch(2);
        }
      });
      assert.deepEqual(known(), ["me", "sound"]);
      assert.equal(logs.length, 1);
      assert.match(logs[0], /"units" is hidden.*not finite/);
      units.a.x = 1;
      room.patch();
      assert.deepEqual(known(), ["a", "me", "sound"]);
    });
  }

  const unlessCursed = (unit, result) => {
    if (unit.motto === "a curse") throw new Error("a bug in the game");
    return result;
  };
  for (const [name, options] of Object.entries({
    position: { collections: { units: { position: (unit) => unlessCursed(unit, [unit.x, unit.y]) } } },
    visible: { visible: (_, unit) => unlessCursed(unit, true) },
  })) {
    it(`a ${name} function that throws is reported once, hides that entity and stops nothing else`, () => {
      const { state, room, me, units } = start({ me: 0, other: 1, known: 2 }, options);
      const other = room.join("other");
      const logs = logsOf(() => {
        put(state.units, "fresh", Unit, { motto: "a curse" });
        units.known.motto = "a curse";
        for (let hp = 1; hp <= 3; hp++) {
          for (const unit of state.units.values()) unit.hp = hp;
          room.patch();
          assert.equal(holdsText(me, "a curse"), false);
        }
      });
      assert.equal(logs.length, 1);
      assert.match(logs[0], new RegExp(`${name}.*threw.*a bug in the game`, "s"));
      for (const client of [me, other]) {
        assert.deepEqual(client.state.units.toJSON(), { me: units.me.toJSON(), other: units.other.toJSON() });
      }
    });
  }

  // On the other wire the client is stock Colyseus, which handles its own callbacks.
  if (wire !== "compact") return;
  it("a client callback that throws is reported once, and the other callbacks and patches go on", () => {
    const { state, room, me } = start({ me: 0 });
    sdk
      .getStateCallbacks(me.room)(me.state)
      .units.onAdd(() => {
        throw new Error("a bug in the renderer");
      }, false);
    const events = watch(me);
    const logs = logsOf(() => {
      for (const keys of ["ab", "c"]) {
        for (const key of keys) put(state.units, key, Unit);
        room.patch();
      }
    });
    assert.equal(logs.length, 1);
    assert.match(logs[0], /callback threw.*a bug in the renderer/s);
    assert.deepEqual(events().sort(), ["+a", "+b", "+c"]);
    assert.deepEqual(me.state.toJSON(), state.toJSON());
  });
});
