/** Colyseus' React hooks wrap `decoder.decode`, and know only of the changes that it returns. */
import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { LINE, make } from "../support/schemas.js";
import { Item, onBothWires, seen } from "../support/skirmish.js";

/** Returns a function that takes the results of the calls since its last one. */
function wrapDecode({ room }) {
  const { decoder } = room.serializer;
  const { decode } = decoder;
  const results = [];
  // Schema 5 lists changes only for a listener.
  decoder.triggerChanges = () => {};
  decoder.decode = (...values) => {
    const changes = decode.apply(decoder, values);
    results.push(changes.slice());
    return changes;
  };
  return () => results.splice(0);
}

function changesTo(instance, results) {
  const own = results.flat().filter(({ ref }) => ref === instance);
  return Object.fromEntries(own.map(({ field, previousValue, value }) => [field, [previousValue, value]]));
}

onBothWires("what decode returns", (open, wire) => {
  it("has a patch's numbers, alone or among other changes, from one call", () => {
    const room = open();
    const me = room.player("me");
    const take = wrapDecode(me);
    room.play(1, () => Object.assign(me.unit, { x: 0.1 }));
    assert.deepEqual(changesTo(seen(me, "me"), take()), { x: [0, 0.1] });

    room.play(1, () => {
      Object.assign(me.unit, { y: 2, hp: undefined, name: "Ada" });
      me.unit.bag.set("coin", make(Item, { count: 1 }));
    });
    const results = take();
    assert.equal(results.length, 1);
    assert.deepEqual(changesTo(seen(me, "me"), results), { y: [0, 2], hp: [0, undefined], name: [undefined, "Ada"] });
  });

  it("has the numbers that changed during a reconnection", () => {
    const room = open();
    const me = room.player("me");
    const take = wrapDecode(me);
    me.drop();
    room.play(1, () => Object.assign(me.unit, { x: 4 }));
    me.reconnect();
    assert.deepEqual(changesTo(seen(me, "me"), take()).x, [0, 4]);
  });

  if (LINE !== "0.18") return;
  const channels = { "an input room's exact values": { timed: true }, "those of datagrams": { datagrams: {} } };
  for (const [title, options] of Object.entries(channels)) {
    if (options.datagrams && wire !== "compact") continue;
    it(`has ${title}`, () => {
      const room = open(options);
      const me = room.player("me");
      if (options.datagrams) interestOf(me.room);
      const take = wrapDecode(me);
      for (let x = 1; x < 30; x++) {
        room.play(1, () => Object.assign(me.unit, { x }));
        assert.deepEqual(changesTo(seen(me, "me"), take()), { x: [x - 1, x] });
      }
    });
  }
});
