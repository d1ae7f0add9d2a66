import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { LINE } from "../../support/schemas.js";
import { bytesOf, inbox, keysOf, onBothWires, seen, sum } from "../../support/skirmish.js";

const SLOW = [{ within: 1, every: 1 }, { every: 1000 }];

onBothWires("configure", (open) => {
  it("changes the radius by any factor, except for viewers with their own", () => {
    const room = open({ scanEvery: { learn: 100, forget: 100 } });
    const [me, other] = [room.player("me"), room.player("other")];
    other.viewer.radius = 50;
    for (const x of [3, 40, 400]) room.spawn(`u${x}`, x);
    const after = (radius) => {
      room.interest.configure({ radius });
      room.patch();
      assert.deepEqual([me.viewer.radius, keysOf(other).length], [radius, 4]);
      return keysOf(me).slice(2).join();
    };
    assert.deepEqual([500, 5, Infinity, 50].map(after), ["u3,u40,u400", "u3", "u3,u40,u400", "u3,u40"]);
  });

  it("sets a sight rule without waiting for a scan, and undefined removes it", () => {
    const room = open({ scanEvery: { learn: 100, forget: 100 } });
    room.spawn("orc", 5);
    const me = room.player("me");
    room.patch(3);
    const after = (visible) =>
      room.play(
        1,
        () => room.interest.configure({ visible }),
        () => keysOf(me).join(),
      )[0];
    assert.deepEqual([() => false, undefined].map(after), ["me", "me,orc"]);
  });

  it("changes how long a hidden entity lingers", () => {
    const room = open();
    room.spawn("behind", -5);
    const me = room.player("me");
    room.interest.configure({ fieldOfView: { angle: 1, heading: "heading" } });
    room.patch(3);
    assert.deepEqual(keysOf(me), ["behind", "me"]);
    room.interest.configure({ linger: 0 });
    room.patch();
    assert.deepEqual(keysOf(me), ["me"]);
  });

  it("gives tiers the same bytes as if they had been set from the start", () => {
    const tiers = [{ every: 5 }];
    const bytes = [{ tiers }, {}].map((options) => {
      const room = open({ ...options, units: { precision: { x: 0.01 } } });
      const [me, units] = [room.player("me"), room.crowd(20, 1, 20)];
      const walk = () => units.map((unit) => unit.assign({ x: unit.x + 0.25 }));
      room.play(10, walk);
      room.interest.configure({ tiers });
      const total = sum(room.play(70, walk, () => bytesOf(me)).slice(30));
      room.patch(5);
      for (const [i, { x }] of units.entries()) assert.ok(Math.abs(seen(me, `u${i}`).x - x) < 0.006);
      return total;
    });
    assert.equal(bytes[1], bytes[0]);
  });

  for (let lag = 0; lag < 12; lag += 1 + (lag >> 2)) {
    it(`keeps a client exact that is ${lag} patches behind when tiers come`, () => {
      const room = open();
      const [me, orc] = [room.player("me"), room.spawn("orc", 5)];
      const wound = (step) => orc.assign({ hp: orc.hp + step * step });
      room.play(9, wound);
      me.bufferedAmount = 1e6;
      room.play(lag, wound);
      wound(3);
      const late = room.player("late");
      room.interest.configure({ tiers: [{ every: 1 }] });
      me.bufferedAmount = 0;
      room.play(6, wound, () => assert.deepEqual([seen(me, "orc").hp, seen(late, "orc").hp], [orc.hp, orc.hp]));
    });
  }

  it("refuses other options and bad values by name, and then changes nothing", () => {
    const room = open({ forgetRadius: 60 });
    const refuses = (changes, pattern) => assert.throws(() => room.interest.configure(changes), pattern);
    refuses({ radius: 5, collections: {} }, /cannot change "collections"/);
    refuses({ radius: 70, forgetRadius: 60 }, /forgetRadius is 60/);
    refuses({ radius: undefined }, /radius is undefined/);
    refuses({ radius: 5, fieldOfView: { angle: 1, heading: "yaw" } }, /"yaw"/);
    refuses(null, /got null/);
    room.interest.configure({});
    assert.equal(room.player("me").viewer.radius, 50);
  });
});

onBothWires("a viewer", (open) => {
  it("has a budget of its own, and goes back to the room's", () => {
    const room = open();
    const [me, other, units] = [room.player("me"), room.player("other"), room.crowd(100, 1, 20)];
    room.patch();
    const wound = (step) => units.map((unit, i) => unit.assign({ hp: unit.hp + ((i * step * 7919) % 1000) }));
    me.viewer.bytesPerTick = 60;
    room.play(5, wound, () => assert.ok(bytesOf(me) <= 60 && bytesOf(other) > 100));
    room.interest.configure({ bytesPerTick: 5000 });
    me.viewer.bytesPerTick = undefined;
    room.patch();
    assert.equal(me.viewer.bytesPerTick, 5000);
    for (const [i, { hp }] of units.entries()) assert.equal(seen(me, `u${i}`).hp, hp);
    assert.throws(() => Object.assign(me.viewer, { bytesPerTick: 3 }), /bytesPerTick is 3.*16/);
  });

  it("goes back to its own entity with followOwn, also to a later one", () => {
    const room = open();
    const me = room.player("me");
    me.viewer.follow(room.spawn("killer", 500));
    room.state.units.delete("me");
    room.patch();
    me.viewer.followOwn();
    room.patch();
    assert.deepEqual(keysOf(me), []);
    room.spawn("me", 0);
    room.patch();
    assert.deepEqual(keysOf(me), ["me"]);
  });
});

onBothWires("an event", (open, wire) => {
  it("leaves out a client, or several", () => {
    const room = open();
    const clients = ["a", "b", "c"].map((key) => room.player(key));
    const inboxes = clients.map((client) => inbox(client, "hit"));
    const [a, b] = clients;
    room.interest.emit("hit", 1, { at: a.unit, except: a.client });
    room.interest.emit("hit", 2, { at: a.unit, radius: 5, except: [a.client, b.client] });
    room.patch();
    assert.deepEqual(inboxes, [[], [1], [1, 2]]);
    assert.throws(() => room.interest.emit("hit", 3, { at: a.unit, except: "a" }), /except: 'a'.*Pass a client/);
  });

  const delays = { tiers: { tiers: SLOW }, "a budget": { bytesPerTick: 40 }, "a backlog": { tiers: SLOW } };
  if (wire === "compact" && LINE === "0.18") delays["a lost datagram"] = { datagrams: {} };
  for (const [delay, options] of Object.entries(delays)) {
    it(`brings the updates of its subjects despite ${delay}`, () => {
      const room = open(options);
      const [me, units] = [room.player("me"), room.crowd(30, 5, 40)];
      if (options.datagrams) interestOf(me.room);
      room.play(100, (step) => me.unit.assign({ hp: step }));
      const heard = [];
      me.room.onMessage("hit", (key) => heard.push([seen(me, key).hp, seen(me, key).name]));
      me.link = (deliver, channel) => channel !== "datagram" && deliver();
      if (delay === "a backlog") me.bufferedAmount = 1e6;
      for (const unit of units) unit.assign({ hp: 70_000, name: "hurt" });
      room.interest.emit("hit", "u29", { between: [me.unit, units[29]] });
      room.interest.emit("hit", "u28", { at: units[28], radius: 50 });
      room.interest.emit("hit", "u27", { at: units[27], except: me.client });
      room.patch();
      me.bufferedAmount = 0;
      room.patch();
      assert.deepEqual(heard, Array(2).fill([70_000, "hurt"]));
      assert.equal(seen(me, "u27").hp, 0);
    });
  }
});

onBothWires("an angle with a turn", (open) => {
  it("arrives from 0 up to the turn, with no warning about degrees", () => {
    const room = open({
      units: { precision: { heading: { angleBits: 8, turn: 360 }, hp: { angleBits: 12, turn: 360 } } },
    });
    const me = room.player("me", 0, 0, { heading: 270 });
    const arrivalOf = (heading) =>
      room.play(
        1,
        () => me.unit.assign({ heading }),
        () => seen(me, "me").heading,
      )[0];
    assert.deepEqual([351, -90, 180, 359.9, 765].map(arrivalOf), [351.5625, 270, 180, 0, 45]);
    me.unit.hp = 359;
    room.patch();
    assert.equal(seen(me, "me").hp, 359);
  });

  it("must be positive, and fit an integer field", () => {
    assert.throws(() => open({ units: { precision: { heading: { angleBits: 8, turn: 0 } } } }), /heading.turn is 0/);
    assert.throws(() => open({ units: { precision: { floor: { angleBits: 8, turn: 360 } } } }), /uint8.*at most 256/);
  });
});
