import assert from "node:assert/strict";
import { seeded } from "../../../bench/random.js";
import { make, schema } from "../../support/schemas.js";
import { Field, keysOf, onBothWires } from "../../support/skirmish.js";

const namesOf = (units) => [...units].map(({ name }) => name).sort();

onBothWires("hooks, known and viewersOf", (open) => {
  function logged() {
    const log = [];
    const room = open({
      onEnter: (viewer, unit) => log.push(`${viewer.sessionId}+${unit.name}`),
      onLeave: (viewer, unit, reason) => log.push(`${viewer.sessionId}-${unit.name} ${reason}`),
      onWake: (unit) => log.push(`wake ${unit.name}`),
      onSleep: (unit) => log.push(`sleep ${unit.name}`),
    });
    const [a, b] = [room.spectator("a"), room.spectator("b")];
    a.viewer.follow({ x: 0, y: 0 });
    b.viewer.follow({ x: 500, y: 0 });
    const orc = room.spawn("orc", 1, 0, { name: "orc" });
    const after = (action) => {
      action();
      room.patch();
      return log.splice(0).join(", ");
    };
    assert.equal(
      after(() => {}),
      "wake orc, a+orc",
    );
    return { room, a, orc, log, after };
  }

  it("give each reason, and keep an entity awake that passes to another viewer", () => {
    const { room, orc, after } = logged();
    assert.equal(
      after(() => orc.assign({ x: 500 })),
      "a-orc left, b+orc",
    );
    assert.equal(
      after(() => room.state.units.delete("orc")),
      "b-orc deleted, sleep orc",
    );
  });

  it("say nothing of a quick reconnection or a new key, and tell of a drop and of a leave", () => {
    const { room, a, orc, log, after } = logged();
    assert.equal(
      after(() => a.reconnect()),
      "",
    );
    assert.equal(
      after(() => room.state.units.delete("orc") && room.state.props.set("statue", orc)),
      "",
    );
    assert.equal(
      after(() => a.drop()),
      "a-orc disconnected, sleep orc",
    );
    assert.equal(
      after(() => a.reconnect()),
      "wake orc, a+orc",
    );
    a.leave();
    assert.deepEqual(log, ["a-orc disconnected", "sleep orc"]);
  });

  it("agree with the clients through moves, deletions, backlogs, reconnections and replaced states", () => {
    const random = seeded(5).next;
    const below = (count) => Math.floor(random() * count);
    const awake = new Set();
    const room = open({
      onEnter({ data }, unit) {
        assert.ok(awake.has(unit) && !data.units.has(unit));
        data.units.add(unit);
      },
      onLeave: ({ data }, unit) => assert.ok(awake.has(unit) && data.units.delete(unit)),
      onWake(unit) {
        assert.ok(!awake.has(unit));
        awake.add(unit);
      },
      onSleep: (unit) => assert.ok(awake.delete(unit)),
    });
    const clients = ["u0", "u1", "u2"].map((key) => room.spectator(key));
    for (const { viewer } of clients) viewer.data.units = new Set();
    const dropped = new Set();
    for (let patch = 0; patch < 400; patch++) {
      if (below(40) === 0) room.state = make(Field, { units: new schema.MapSchema(), props: new schema.MapSchema() });
      for (let step = 0; step < 4; step++) {
        const [key, client, move] = [`u${below(10)}`, clients[below(3)], below(20)];
        if (move < 6) room.spawn(key, below(120), 0, { name: key });
        else if (move < 14) room.state.units.get(key)?.assign({ x: below(120) });
        else if (move < 16 && room.state.units.has(key)) room.state.units.delete(key);
        else if (move === 16) client.bufferedAmount = below(3) === 0 ? 1e6 : 0;
        else if (move === 17 && dropped.add(client)) client.drop();
        else if (move > 17) {
          dropped.delete(client);
          client.reconnect("manual");
        }
      }
      room.patch();
      for (const client of clients) {
        const told = namesOf(client.viewer.data.units);
        assert.deepEqual(namesOf(client.viewer.known()), told);
        if (dropped.has(client)) assert.deepEqual(told, []);
        else if (client.bufferedAmount === 0) assert.deepEqual(told, keysOf(client));
      }
      assert.deepEqual(namesOf(awake), namesOf(new Set(clients.flatMap(({ viewer }) => viewer.known()))));
      for (const unit of room.state.units.values()) {
        const expected = clients.filter(({ viewer }) => viewer.data.units.has(unit)).map(({ sessionId }) => sessionId);
        assert.deepEqual(
          room.interest
            .viewersOf(unit)
            .map(({ sessionId }) => sessionId)
            .sort(),
          expected,
        );
      }
    }
  });

  it("may change the state and send a patch", () => {
    const left = [];
    const room = open({
      onEnter(_, unit) {
        if (unit.name !== "coin") return;
        room.state.units.delete("coin");
        room.patch();
      },
      onLeave: (_, unit) => left.push(unit.name),
    });
    const me = room.player("me");
    room.spawn("coin", 1, 0, { name: "coin" });
    room.patch();
    assert.deepEqual([keysOf(me), left], [["me"], ["coin"]]);
  });

  it("report a hook that throws once, and go on", () => {
    let enters = 0;
    const room = open({ onWake: () => assert.fail("no such monster"), onEnter: () => enters++ });
    const me = room.player("me");
    room.crowd(3, 1, 5);
    const logs = room.logsOfPatch(2);
    assert.equal(logs.length, 1);
    assert.match(logs[0], /onWake hook threw.*no such monster/s);
    assert.deepEqual([enters, keysOf(me).length], [4, 4]);
  });

  it("refuse what is no function, or no entity", () => {
    assert.throws(() => open({ onLeave: 1 }), /onLeave is 1.*\(viewer, entity, reason\)/);
    assert.throws(() => open().interest.viewersOf("me"), /viewersOf\(\) got 'me'/);
  });
});
