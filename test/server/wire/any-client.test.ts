import assert from "node:assert/strict";
import { InterestSerializer } from "colyseus-interest";
import { interestOf, registerInterest } from "colyseus-interest/client";
import { TestRoom } from "colyseus-interest/testing";
import { build, FAR, joinAt, put, quietly, stateWith, XY } from "../../support/arena.js";
import { connect } from "../../support/bare.js";
import { logsOf } from "../../support/console.js";
import { otherRelease } from "../../support/other-release.js";
import { define, LINE, make, schema, sdk } from "../../support/schemas.js";
import { bytesOf, Field, Item, inbox, keysOf, Skirmish, seen } from "../../support/skirmish.js";

const WIRES = ["compact", "schema"];
const hexOf = ({ frames }) => Buffer.concat(frames).toString("hex");

function player(room, key, wire, x = 0) {
  const unit = room.spawn(key, x);
  return Object.assign(room.spectator(key, { wire }), { unit });
}

describe("a room with the default wire", () => {
  it("gives each client the wire that it can read, and filters both", () => {
    const room = new Skirmish({ units: { precision: { x: 0.01, y: 0.01 } } });
    const [web, native] = WIRES.map((wire) => player(room, wire, wire));
    const crowd = room.crowd(40, 1, 30);
    room.spawn("far", FAR);
    const booms = [web, native].map((client) => inbox(client, "boom"));
    room.interest.emit("boom", 1, { at: crowd[0] });
    room.play(8, () => {
      for (const unit of crowd) unit.x += 0.25;
    });
    assert.equal(native.room.serializer.constructor, sdk.SchemaSerializer);
    assert.deepEqual([room.statsOf(web).wire, room.statsOf(native).wire], WIRES);
    assert.deepEqual([keysOf(web).length, keysOf(native), booms], [42, keysOf(web), [[1], [1]]]);
    assert.ok(bytesOf(native) > 5 * bytesOf(web));
    assert.throws(() => interestOf(native.room), /compact wire. Call registerInterest/);
  });

  for (const wire of WIRES) {
    it(`sends a ${wire} client the bytes of a room with only that wire`, () => {
      const [mixed, pure] = ["auto", wire].map((setting) => {
        const room = new Skirmish({ wire: setting });
        const crowd = room.crowd(20, 1, 90);
        const me = player(room, "me", wire);
        const otherWire = WIRES.find((other) => other !== wire);
        if (setting === "auto") room.spectator("other", { wire: otherWire }).viewer.seeAll = true;
        const change = (step) => {
          for (const unit of crowd) unit.x += 3;
          crowd[step].bag.set("coin", make(Item, { count: step }));
        };
        return room.play(15, change, () => hexOf(me));
      });
      assert.deepEqual(mixed, pure);
    });

    it(`takes a ${wire} client after the last one has gone, and keeps no wire without clients`, () => {
      const room = new Skirmish();
      const other = room.spawn("other", 1, 0, { name: "Ada" });
      const first = player(room, "me", wire);
      room.patch();
      first.drop();
      room.patch();
      assert.deepEqual(room.interest.current.pipeline.wires, []);
      room.play(1, () => Object.assign(other, { name: "Grace", x: 2 }).bag.set("coin", make(Item, { count: 1 })));
      first.reconnect();
      room.play(1, () => other.x++);
      assert.deepEqual(first.state.toJSON(), room.state.toJSON());
    });

    it(`keeps a session's viewer when it comes back from the ${wire} wire on the other`, () => {
      const room = new Skirmish();
      const first = player(room, "me", wire);
      room.crowd(5, 1, 9);
      first.viewer.pin(room.spawn("pinned", FAR));
      room.patch();
      first.drop();
      room.play(1, () => room.state.units.delete("u1"));
      const otherWire = WIRES.find((other) => other !== wire);
      const second = room.spectator("me", { wire: otherWire });
      room.play(1, () => room.state.units.delete("u2"));
      assert.deepEqual([second.viewer === first.viewer, room.statsOf(second).wire], [true, otherWire]);
      assert.deepEqual(second.state.toJSON(), room.state.toJSON());
    });
  }

  it("numbers nothing that only compact clients, the monitor or nobody has seen", () => {
    const [quiet, noisy] = [0, 300].map((hidden) => {
      const room = new Skirmish();
      const web = player(room, "web", "compact");
      web.viewer.seeAll = true;
      const hide = (prefix) => {
        for (const unit of room.crowd(hidden, FAR, 2 * FAR, prefix)) unit.bag.set("coin", make(Item, { count: 1 }));
        room.patch();
        room.interest.getFullState();
      };
      hide("before");
      const native = player(room, "native", "schema");
      const transcript = [hexOf(native)];
      for (const key of ["a", "b", "a"]) {
        hide(key);
        room.play(1, () => room.spawn(key, 1).bag.set("gem", make(Item, { count: 2 })));
        transcript.push(hexOf(native));
      }
      room.state = make(Field, { units: new schema.MapSchema(), props: new schema.MapSchema() });
      room.spawn("native", 0);
      hide("later");
      return [...transcript, hexOf(native)];
    });
    assert.deepEqual(noisy, quiet);
  });

  it("numbers nothing that a budget kept from the only client near it", () => {
    const [few, many] = [0, 200].map((waiting) => {
      const room = new Skirmish({ bytesPerTick: 150 });
      room.crowd(5, 1, 2, "near");
      room.crowd(waiting, 30, 40);
      player(room, "first", "schema").leave();
      return hexOf(player(room, "second", "schema", FAR));
    });
    assert.equal(many, few);
  });

  it("counts the bytes of both wires by field", () => {
    const bytesOfX = (wires) => {
      const room = new Skirmish();
      const unit = room.spawn("unit", 1);
      for (const wire of wires) player(room, wire, wire);
      room.patch();
      room.interest.stats({ fields: true });
      room.play(3, () => unit.x++);
      return room.interest.stats({ fields: true }).fields.Unit.x;
    };
    assert.equal(bytesOfX(WIRES), bytesOfX(["compact"]) + bytesOfX(["schema"]));
  });

  if (LINE === "0.18") {
    it("sends datagrams to the compact clients alone, also to one that comes after another has gone", () => {
      const room = new Skirmish({ datagrams: {} });
      const native = player(room, "native", "schema");
      for (const key of ["first", "second"]) {
        const web = player(room, key, "compact");
        interestOf(web.room);
        room.play(5, () => native.unit.x++);
        const arePackets = ({ frames }) => frames.map((frame) => (frame[0] & 0x40) !== 0);
        assert.deepEqual([arePackets(web), arePackets(native)], [[true], [false]]);
        assert.deepEqual([seen(web, "native").x, seen(native, "native").x], [native.unit.x, native.unit.x]);
        web.leave();
        room.patch();
      }
    });
  }

  it("refuses an unknown wire in a test's join", () => {
    assert.throws(() => new Skirmish().join("me", { wire: "auto" }), /join\(\) got the wire 'auto'. Pass "compact" or/);
  });
});

describe("sets, when the first stock client joins", () => {
  const Gem = define("Gem", { name: "string" });
  const Unit = define("Unit", { ...XY, flags: { set: "string" }, gems: { set: Gem } });
  const kinds = {
    "is in step": () => {},
    "is held back": ({ web }) => (web.bufferedAmount = 1e6),
    "only remembers their entity": ({ room, web }) => room.interest.viewer(web.client).follow({ x: FAR, y: 0 }),
  };

  for (const [kind, prepare] of Object.entries(kinds)) {
    quietly(`keep their items and fire no callbacks for a compact client that ${kind}`, () => {
      const state = stateWith({ units: { map: Unit } });
      const room = new TestRoom({
        sdk,
        state,
        radius: 10,
        teleport: false,
        collections: { units: { remember: true } },
      });
      const { flags, gems } = put(state.units, "unit", Unit);
      const gemsByName = Object.fromEntries([..."abcdef"].map((name) => [name, build(Gem, { name })]));
      const add = (name) => [flags.add(name), gems.add(gemsByName[name])];
      const remove = (name) => [flags.delete(name), gems.delete(gemsByName[name])];
      for (const name of ["a", "b", "c", "d"]) add(name);
      const web = joinAt(room, "web");
      remove("a");
      room.patch();
      const log = [];
      for (const field of ["flags", "gems"]) {
        const callbacks = sdk.getStateCallbacks(web.room)(web.state.units.get("unit"))[field];
        callbacks.onAdd((item) => log.push(`+${item.name ?? item}`), false);
        callbacks.onRemove((item) => log.push(`-${item.name ?? item}`));
      }
      prepare({ room, web });
      room.patch();
      remove("b");
      add("e");
      const native = joinAt(room, "native", 0, { wire: "schema" });
      room.patch();
      remove("c");
      add("f");
      web.bufferedAmount = 0;
      room.interest.viewer(web.client).follow({ x: 0, y: 0 });
      room.patch();
      for (const client of [web, native]) assert.deepEqual(client.state.toJSON(), state.toJSON());
      assert.deepEqual(log.sort(), ["+e", "+e", "+f", "+f", "-b", "-b", "-c", "-c"]);
    });
  }
});

describe("a decoder of another release", () => {
  afterEach(() => registerInterest(sdk));

  it("gets the stock wire, one warning, and what interestOf can still tell", () => {
    const room = new Skirmish();
    otherRelease.registerInterest(sdk);
    const [, other] = ["me", "other"].map((key) => room.spawn(key, 0));
    const log = [];
    let me = null;
    const warnings = logsOf(() => {
      me = room.join("me", {
        onJoin: (test) => otherRelease.interestOf(test.room).onSettled(() => log.push("settled")),
      });
      me.reconnect();
    });
    assert.equal(warnings.length, 1);
    assert.match(
      warnings[0],
      /wire version 3 and this client reads version 99.*Install.*interestOf\(\) does not smooth/,
    );
    room.play(1, () => other.x++);
    const interest = otherRelease.interestOf(me.room);
    const drawn = seen(me, "other");
    assert.deepEqual([room.statsOf(me).wire, log, interest.settled], ["schema", ["settled"], true]);
    assert.deepEqual([interest.sample(drawn, "x"), interest.inView(drawn), interest.radius], [1, true, Infinity]);
    assert.deepEqual([interest.isDrawn(drawn), interest.velocity(drawn), interest.delay], [true, { x: 0, y: 0 }, 0]);
    room.play(1, () => Object.assign(other, { x: FAR }));
    assert.deepEqual([interest.inView(drawn), interest.isDrawn(drawn)], [false, false]);
    assert.equal(interest.removalReason(drawn), "left");
  });

  it('is disconnected by a room with wire: "compact"', () => {
    const room = new Skirmish({ wire: "compact" });
    otherRelease.registerInterest(sdk);
    assert.match(logsOf(() => room.join("me")).join(), /disconnected.*the same release as the server/);
    assert.deepEqual(room.interest.stats().clients, {});
  });
});

describe("interestOf, before the wire is known", () => {
  it("warns once if it turns out to be the stock one", () => {
    const room = new Skirmish({ wire: "schema" });
    const onJoin = (test) => interestOf(test.room);
    const warnings = logsOf(() => room.join("me", { wire: "compact", onJoin }).reconnect());
    assert.equal(warnings.length, 1);
    assert.match(warnings[0], /does not send the compact wire. Check that it calls attach/);
  });
});

describe("a client whose room has restarted without the compact wire", () => {
  it("keeps its state, and is told to join again", () => {
    const [me, stock] = ["auto", "schema"].map((wire) => new Skirmish({ wire }).player("me", wire.length));
    const errors = [];
    me.room.onError((_code, message) => errors.push(message));
    me.room.connection.send(Uint8Array.of(10));
    logsOf(() => me.room.onMessageCallback({ data: stock.frames[0] }));
    assert.deepEqual(errors, ["colyseus-interest: the server has restarted with another wire. Join again."]);
    assert.equal(seen(me, "me").x, me.unit.x);
  });
});

describe("a serializer without a room", () => {
  it("names its own decoder, and sends the compact wire", () => {
    const interest = new InterestSerializer({ radius: 50, collections: { units: {} } });
    interest.reset(make(Field, { units: new schema.MapSchema() }));
    connect(interest, "me");
    const { wire } = interest.stats().clients.me;
    assert.deepEqual([interest.id, interest.handshake()[0], wire], ["colyseus-interest", 0x49, "compact"]);
  });
});
