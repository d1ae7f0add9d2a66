import assert from "node:assert/strict";
import { make, schema } from "../../support/schemas.js";
import { comingsAndGoings, Field, inbox, keysOf, onBothWires, seen } from "../../support/skirmish.js";

/** A scout far from everyone, an enemy beside it, and members who have joined the scout's group. */
function team(room, ...names) {
  const scout = room.spawn("scout", 1000, 0.5, { hp: 50 });
  const enemy = room.spawn("enemy", 1030, 0.5);
  const group = room.interest.group("red").follow(scout);
  const members = names.map((name, i) => room.player(name, -1000 * (i + 1)));
  for (const { viewer } of members) viewer.join(group);
  return { scout, enemy, group, members };
}

onBothWires("a group", (open) => {
  it("adds its eyes and pins to its members' views, and to nobody else's", () => {
    const room = open();
    const { group, members } = team(room, "a", "b");
    const outsider = room.player("outsider");
    const flag = room.spawn("flag", 9000);
    assert.equal(room.interest.group("red").pin(flag), group);
    room.patch();
    assert.deepEqual([...members, outsider].map(keysOf), [
      ["a", "enemy", "flag", "scout"],
      ["b", "enemy", "flag", "scout"],
      ["outsider"],
    ]);
    group.unpin(flag);
    members[1].viewer.leave(group);
    room.patch();
    assert.deepEqual(members.map(keysOf), [["a", "enemy", "scout"], ["b"]]);
  });

  it("does not look from the next entity in the slot of a target that was deleted while it had no members", () => {
    const room = open();
    const { group, members } = team(room, "a");
    const [me] = members;
    room.patch();
    me.viewer.leave(group);
    room.patch();
    room.state.units.delete("scout");
    room.patch(2);
    room.spawn("spy", 5000);
    room.patch();
    me.viewer.join(group);
    room.patch();
    assert.deepEqual(keysOf(me), ["a"]);
  });

  it("hands an entity over to another group or to the viewer without a blink", () => {
    const room = open();
    const { group, members } = team(room, "a");
    const [me] = members;
    room.patch();
    const log = comingsAndGoings(me);
    const blue = room.interest.group("blue").follow({ x: 1082, y: 0 });
    me.viewer.leave(group).join(blue);
    room.patch();
    me.viewer.leave(blue);
    me.unit.x = 1082;
    room.patch();
    assert.deepEqual(log, ["-scout"]);
  });

  it("is joined and left without waiting for a scan", () => {
    const room = open({ scanEvery: { learn: 100, forget: 100 } });
    const { group, members } = team(room, "a");
    room.patch(3);
    assert.deepEqual(keysOf(members[0]), ["a", "enemy", "scout"]);
    members[0].viewer.leave(group);
    room.patch();
    assert.deepEqual(keysOf(members[0]), ["a"]);
  });

  it("sees as far as its targets do, whatever a member's radius or box", () => {
    const room = open({ units: { sight: (unit) => unit.hp || undefined } });
    const { scout, members } = team(room, "a", "b");
    members[0].viewer.radius = 1;
    members[1].viewer.box = { width: 900, height: 900 };
    room.patch();
    assert.ok(members.every((member) => seen(member, "enemy")));
    scout.hp = 20;
    room.patch();
    assert.ok(members.every((member) => !seen(member, "enemy")));
  });

  it("asks visible for each member and target", () => {
    const visible = (viewer, _, target) => viewer.sessionId === "a" && target.name === "dog";
    const room = open({ visible });
    const { scout, group, members } = team(room, "a", "b");
    room.patch();
    assert.ok(members.every((member) => !seen(member, "enemy")));
    group.follow(room.spawn("dog", 1001, 0, { name: "dog" }), scout);
    room.patch();
    assert.deepEqual(members.map(keysOf), [
      ["a", "dog", "enemy", "scout"],
      ["b", "dog", "scout"],
    ]);
  });

  for (const visible of [undefined, () => true]) {
    it(`is worked out once per patch, ${visible ? "with" : "without"} visible`, () => {
      const workFor = (...names) => {
        const calls = { sight: 0, blocked: 0 };
        const sight = (unit) => (unit.hp > 0 && ++calls.sight ? 50 : 0);
        const room = open({ visible, units: { sight }, lineOfSight: { cellSize: 1, blocked: () => !++calls.blocked } });
        team(room, ...names);
        room.patch(5);
        return calls;
      };
      assert.deepEqual(workFor("a", "b", "c", "d"), workFor("a"));
      assert.deepEqual(workFor("a"), { sight: 5, blocked: 5 * 29 });
      assert.deepEqual(workFor(), { sight: 0, blocked: 0 });
    });
  }

  it("measures tiers from its eyes", () => {
    const room = open({ tiers: [{ within: 40, every: 1 }, { every: 1000 }] });
    const { enemy, members } = team(room, "a");
    const held = room.play(
      3,
      () => enemy.hp++,
      () => seen(members[0], "enemy").hp,
    );
    assert.deepEqual([held, members[0].viewer.explain(enemy).distance], [[1, 2, 3], 30]);
  });

  it("expands after one of its eyes has jumped", () => {
    const room = open({ teleport: { ticks: 4 } });
    const { scout, members } = team(room, "a");
    for (const step of [1, 2, 3, 4]) room.spawn(`u${step}`, 5000 + 12 * step);
    room.patch(4);
    scout.x = 5000;
    assert.deepEqual(
      room.watch(4, () => keysOf(members[0]).length - 2),
      [1, 2, 3, 4],
    );
  });

  it("lets its members hear what its eyes hear, to the last", () => {
    const room = open();
    const { scout, members } = team(room, "a");
    const heard = [members[0], room.player("outsider")].map((client) => inbox(client, "news"));
    const sniper = room.spawn("sniper", 7000);
    room.patch();
    room.interest.emit("news", "step", { at: { x: 1010, y: 0 }, radius: 20 });
    room.patch();
    room.interest.emit("news", "shot", { between: [sniper, scout] });
    room.interest.emit("news", "cry", { at: scout, radius: 5 });
    room.state.units.delete("scout");
    room.patch();
    assert.deepEqual([heard, keysOf(members[0])], [[["step", "shot", "cry"], []], ["a"]]);
  });

  it("keeps its members through a reconnection and a replaced state", () => {
    const room = open();
    const { group, members } = team(room, "a");
    const [me] = members;
    room.patch();
    me.drop();
    room.patch();
    me.reconnect();
    assert.deepEqual(keysOf(me), ["a", "enemy", "scout"]);
    room.state = make(Field, { units: new schema.MapSchema(), props: new schema.MapSchema() });
    group.follow(room.spawn("next", 300));
    room.spawn("beside", 310);
    room.patch();
    assert.deepEqual(keysOf(me), ["beside", "next"]);
  });
});
