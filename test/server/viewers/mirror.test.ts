import assert from "node:assert/strict";
import { schema } from "../../support/schemas.js";
import { inbox, keysOf, onBothWires, seen } from "../../support/skirmish.js";

onBothWires("a mirror", (open) => {
  it("sees what the other viewer sees: by its reach, team, groups and pins, and by hysteresis", () => {
    const room = open({ visible: (viewer, unit) => unit.hp === 0 || unit.hp === viewer.data.team });
    const star = room.player("star");
    Object.assign(star.viewer, { radius: 80, data: { team: 1 } });
    const edge = room.spawn("edge", 79);
    for (const hp of [1, 2]) room.spawn(`team${hp}`, 5, 0, { hp });
    star.viewer.pin(room.spawn("pinned", 900)).join(room.interest.group("squad").follow({ x: 500, y: 0 }));
    room.spawn("scouted", 510);
    room.patch();
    edge.x = 85;
    const fan = room.player("fan", -900);
    fan.viewer.mirror(star.viewer);
    room.patch();
    assert.deepEqual(keysOf(fan), ["edge", "pinned", "scouted", "star", "team1"]);
    assert.deepEqual(keysOf(star), keysOf(fan));
    assert.equal(fan.viewer.entity, star.unit);
    star.viewer.follow({ x: -900, y: 0 });
    room.patch();
    assert.deepEqual(keysOf(fan), ["fan", "pinned", "scouted"]);
  });

  it("hears its events, keeps its own pins, and gets none of its private data", () => {
    const room = open();
    const star = room.player("star", 0, 0, { gold: 9 });
    star.client.view = new schema.StateView();
    star.client.view.add(star.unit);
    const fan = room.player("fan", 900);
    fan.viewer.mirror(star.viewer).pin(fan.unit);
    const heard = inbox(fan, "news");
    inbox(star, "news");
    room.interest.emit("news", "hit", { between: [star.unit, room.spawn("sniper", 300)] });
    room.interest.emit("news", "bang", { at: { x: 5, y: 0 }, radius: 10 });
    room.interest.emit("news", "elsewhere", { at: { x: 900, y: 0 }, radius: 10 });
    room.patch();
    assert.deepEqual(
      [heard, keysOf(fan)],
      [
        ["hit", "bang"],
        ["fan", "star"],
      ],
    );
    assert.deepEqual([seen(star, "star").gold, seen(fan, "star").gold], [9, undefined]);
  });

  it("ends with follow, with followOwn, and when the other leaves the room", () => {
    const room = open();
    const [star, fan] = [room.player("star"), room.player("fan", 900)];
    const after = (action) => room.play(1, action, () => keysOf(fan))[0];
    const mirror = () =>
      assert.deepEqual(
        after(() => fan.viewer.mirror(star.viewer)),
        ["star"],
      );
    mirror();
    assert.deepEqual(
      after(() => fan.viewer.follow()),
      [],
    );
    mirror();
    assert.deepEqual(
      after(() => fan.viewer.followOwn()),
      ["fan"],
    );
    mirror();
    assert.deepEqual(
      after(() => star.drop()),
      ["star"],
    );
    assert.deepEqual(
      after(() => fan.reconnect()),
      ["star"],
    );
    assert.deepEqual(
      after(() => star.leave()),
      [],
    );
  });

  it("follows a chain, sees nothing in a circle, and refuses what is no other viewer of the room", () => {
    const room = open();
    const [a, b, c] = ["a", "b", "c"].map((key, i) => room.player(key, 500 * i));
    a.viewer.mirror(b.viewer.mirror(c.viewer));
    room.patch();
    assert.deepEqual(keysOf(a), ["c"]);
    c.viewer.mirror(a.viewer);
    room.patch();
    assert.deepEqual([a, b, c].flatMap(keysOf), []);
    for (const other of [a.viewer, b.client, undefined, open().player("d").viewer])
      assert.throws(() => a.viewer.mirror(other), /mirror\(\) got .* Pass what interest.viewer/);
  });
});

onBothWires("a pin with every", (open) => {
  const currentIn = (room, me, key, unit) =>
    room
      .play(
        12,
        () => unit.hp++,
        () => seen(me, key).hp === unit.hp,
      )
      .filter(Boolean).length;

  it("has its own rate, whatever its tier, until it is pinned without one", () => {
    const room = open({ tiers: [{ within: 10, every: 1 }, { every: 12 }] });
    const [me, mate] = [room.player("me"), room.spawn("mate", 900)];
    const rates = [{ every: 1 }, { every: 3 }, undefined].map((options) => {
      me.viewer.pin(mate, options);
      room.patch(12);
      return currentIn(room, me, "mate", mate);
    });
    assert.deepEqual(rates, [12, 4, 1]);
  });

  it("has it in a room without tiers, for that client alone, and the fastest of several holds", () => {
    const room = open();
    const [me, other, mate] = [room.player("me"), room.player("other"), room.spawn("mate", 5)];
    me.viewer.pin(mate, { every: 4 });
    room.patch();
    assert.deepEqual(
      [me, other].map((client) => currentIn(room, client, "mate", mate)),
      [3, 12],
    );
    me.viewer.join(room.interest.group("party").pin(mate, { every: 2 }));
    assert.equal(currentIn(room, me, "mate", mate), 6);
  });

  it("takes its parent along", () => {
    const room = open({ tiers: [{ every: 12 }], units: { parent: (unit) => unit.target } });
    const [me, horse] = [room.player("me"), room.spawn("horse", 900)];
    const mate = room.spawn("mate", 0, 0, { target: horse });
    me.viewer.pin(mate, { every: 2 });
    room.patch();
    assert.deepEqual([currentIn(room, me, "mate", mate), currentIn(room, me, "horse", horse)], [6, 6]);
  });

  it("refuses other options", () => {
    const { viewer, unit } = open().player("me");
    for (const options of [2, { every: 0 }, { every: 1.5 }, { rate: 2 }])
      assert.throws(() => viewer.pin(unit, options), /pin\(\) got the options/);
  });
});

onBothWires("a viewer", (open) => {
  it("forgets what it remembers, and what leaves view in that patch", () => {
    const room = open({ units: { remember: true } });
    for (const x of [0, 200, 400, 600]) room.spawn(`at${x}`, x);
    const me = room.player("me");
    const goTo = (x) =>
      room.play(
        1,
        () => Object.assign(me.unit, { x }),
        () => keysOf(me),
      )[0];
    assert.deepEqual(goTo(200), ["at0", "at200", "me"]);
    me.viewer.forget();
    assert.deepEqual(goTo(400), ["at400", "me"]);
    assert.deepEqual(goTo(600), ["at400", "at600", "me"]);
  });

  it("has the room's box unless it has its own, also after configure", () => {
    const room = open({ box: { width: 200, height: 20 } });
    room.spawn("east", 90);
    room.spawn("south", 0, 40);
    const me = room.player("me");
    const after = (action) => room.play(1, action, () => keysOf(me))[0];
    assert.deepEqual(keysOf(me), ["east", "me"]);
    assert.deepEqual(
      after(() => Object.assign(me.viewer, { box: { width: 9, height: 9 } })),
      ["me"],
    );
    assert.deepEqual(
      after(() => Object.assign(me.viewer, { box: undefined })),
      ["east", "me"],
    );
    assert.deepEqual(
      after(() => room.interest.configure({ box: undefined })),
      ["me", "south"],
    );
    assert.throws(() => open({ box: { width: 1 } }), /the option box is/);
  });
});
