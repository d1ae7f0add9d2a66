import assert from "node:assert/strict";
import { define, make } from "../../support/schemas.js";
import { inbox, keysOf, onBothWires } from "../../support/skirmish.js";

function breakField(object, name) {
  const get = () => {
    throw new Error("the body is gone");
  };
  Object.defineProperty(object, name, { get, configurable: true });
}

onBothWires("a target that cannot be read", (open) => {
  const Camera = define("Camera", { x: "number", y: "number" });
  const faults = {
    ...Object.fromEntries(
      ["x", "z", "layer", "radius"].map((name) => [`${name} throws`, (point) => breakField(point, name)]),
    ),
    "x is NaN": (point) => (point.x = Number.NaN),
    "y is endless": (point) => (point.y = Infinity),
    "x is a bigint": (point) => (point.x = 5n),
  };
  for (const [title, spoil] of Object.entries(faults)) {
    for (const owner of ["viewer", "group"]) {
      it(`a ${owner}'s point whose ${title} is left out until it mends`, () => {
        const room = open();
        const me = room.player("me");
        const point = { x: 1000, y: 0 };
        room.spawn("far", 1000);
        if (owner === "viewer") me.viewer.follow(point, me.unit);
        else me.viewer.join(room.interest.group("red").follow(point));
        room.patch();
        assert.deepEqual(keysOf(me), ["far", "me"]);
        spoil(point);
        room.spawn("near", 5);
        assert.match(room.logsOfPatch(3).join("|"), /^[^|]*a followed point could not be read[^|]*$/);
        assert.deepEqual(keysOf(me), ["me", "near"]);
        for (const name of Object.getOwnPropertyNames(point)) delete point[name];
        Object.assign(point, { x: 1000, y: 0 });
        room.patch();
        assert.deepEqual(keysOf(me), ["far", "me", "near"]);
      });
    }
  }

  it("a Schema instance as a point is left out, and its event reaches nobody", () => {
    const room = open();
    const me = room.player("me");
    const heard = inbox(me, "bang");
    const camera = make(Camera, { x: 0, y: 0 });
    me.viewer.follow(camera, me.unit);
    room.interest.emit("bang", 1, { at: camera, radius: 5 });
    room.interest.emit("bang", 2, { at: me.unit, radius: 5 });
    breakField(camera, "z");
    assert.equal(room.logsOfPatch(3).length, 2);
    assert.deepEqual([keysOf(me), heard], [["me"], [2]]);
  });

  it("a heading that throws empties the cone", () => {
    const room = open({ fieldOfView: { angle: 2, heading: "heading" }, linger: 0 });
    const [me, other] = [room.player("me"), room.player("other", 10, 0, { heading: Math.PI })];
    room.patch();
    assert.deepEqual(keysOf(me), ["me", "other"]);
    breakField(me.unit, "heading");
    assert.equal(room.logsOfPatch(3).length, 1);
    assert.deepEqual([keysOf(me), keysOf(other)], [["me"], ["me", "other"]]);
  });
});

onBothWires("a client that follows nothing", (open) => {
  it("is warned of once, after five seconds", () => {
    const room = open();
    room.spawn("user-1", 0);
    room.spectator("a");
    room.spectator("b");
    room.patch(90);
    assert.match(room.logsOfPatch(200).join("|"), /^[^|]*under client.sessionId, or call .*follow\(entity\)[^|]*$/);
  });

  it("is not warned of if that is meant, or if it has died", () => {
    const room = open();
    room.spawn("user-1", 0);
    room.spectator("master").viewer.seeAll = true;
    room.spectator("member").viewer.join(room.interest.group("red"));
    room.spectator("waiting").viewer.follow();
    const dead = room.player("dead");
    room.state.units.delete("dead");
    room.patch();
    dead.reconnect();
    assert.deepEqual(room.logsOfPatch(250), []);
  });
});

onBothWires("going back", (open) => {
  it("viewer.radius = undefined takes the room's, also a later one", () => {
    const room = open();
    const me = room.player("me");
    room.spawn("other", 40);
    const steps = [
      () => (me.viewer.radius = 10),
      () => (me.viewer.radius = undefined),
      () => room.interest.configure({ radius: 20 }),
    ];
    const seen = room.play(
      3,
      (step) => steps[step - 1](),
      () => [me.viewer.radius, keysOf(me).length],
    );
    assert.deepEqual(seen, [
      [10, 1],
      [50, 2],
      [20, 1],
    ]);
  });

  it("group.delete() takes its members out, also absent ones, and frees its name", () => {
    const room = open();
    const [me, absent] = [room.player("me"), room.player("absent", 500)];
    const group = room.interest.group("red").follow(room.spawn("scout", 1000)).pin(room.spawn("flag", 2000));
    for (const { viewer } of [me, absent]) viewer.join(group);
    room.patch();
    assert.deepEqual(keysOf(me), ["flag", "me", "scout"]);
    absent.drop();
    group.delete();
    const next = room.interest.group("red").follow({ x: 1000, y: 0 });
    room.patch();
    absent.reconnect("manual");
    assert.deepEqual([keysOf(me), keysOf(absent)], [["me"], ["absent"]]);

    group.delete();
    assert.ok(next !== group && room.interest.group("red") === next);
    for (const use of [() => me.viewer.join(group), () => group.follow(), () => group.pin(me.unit)]) {
      assert.throws(use, /deleted group "red".*interest.group\(name\)/);
    }
  });
});
