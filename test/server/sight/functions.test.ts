import assert from "node:assert/strict";
import { keysOf, onBothWires } from "../../support/skirmish.js";

/** Each reads a body that is no part of the state, with the values that put it out of the origin's sight and in. */
const OPTIONS = {
  position: [(unit) => [unit.body.position, 0], 500, 5],
  size: [(unit) => unit.body.size, 0, 480],
  layer: [(unit) => unit.body.layer, 1, 0],
};

onBothWires("a function that reads what is not synced", (open) => {
  for (const [name, [read, away, here]] of Object.entries(OPTIONS)) {
    function start() {
      let calls = 0;
      const counted = (unit) => {
        calls++;
        return read(unit);
      };
      const room = open({ units: { [name]: counted } });
      const me = room.player("me", 0, 0, { body: { [name]: 0 } });
      const other = room.spawn("other", name === "size" ? 500 : 5, 0, { body: { [name]: away } });
      room.patch(3);
      const near = () => room.interest.near({ x: 0, y: 0, layer: 0 }, 50).includes(other);
      return { room, me, other, near, set: (value) => (other.body[name] = value), calls: () => calls };
    }

    it(`${name} holds from the next patch`, () => {
      const { room, me, set } = start();
      const seen = room.play(
        4,
        (step) => set(step % 2 ? here : away),
        () => keysOf(me).includes("other"),
      );
      assert.deepEqual(seen, [true, false, true, false]);
    });

    it(`${name} is asked once in a patch about each living entity`, () => {
      const { room, other, calls } = start();
      const before = calls();
      room.play(2, () => other.hp++);
      room.state.units.delete("other");
      room.patch();
      room.spawn("heir", 0, 0, { body: { [name]: 0 } });
      room.patch(2);
      assert.equal(calls() - before, 2 + 2 + 1 + 2 + 2);
    });

    it(`${name} holds in near before the patch`, () => {
      const { room, near, set } = start();
      set(here);
      assert.equal(near(), true);
      set(away);
      assert.equal(near(), false);
      room.patch();
      assert.equal(near(), false);
    });

    it(`${name} hides its entity for as long as it throws`, () => {
      const { room, me, other, set } = start();
      set(here);
      const { body } = other;
      other.body = undefined;
      assert.equal(room.logsOfPatch(3).length, 1);
      assert.deepEqual(keysOf(me), ["me"]);
      other.body = body;
      room.patch();
      assert.deepEqual(keysOf(me), ["me", "other"]);
    });
  }

  it("near asks about its origin and what it finds, and about all only once in a patch", () => {
    let calls = 0;
    const position = ({ body }) => {
      calls++;
      return [body.x, 0];
    };
    const room = open({ units: { position } });
    const units = Array.from({ length: 100 }, (_, i) => room.spawn(`u${i}`, 0, 0, { body: { x: 100 * i } }));
    room.patch();
    assert.deepEqual(room.interest.near(units[0], 5), []);
    calls = 0;
    units[0].body.x = 701;
    assert.ok(room.interest.near(units[0], 5)[0] === units[7]);
    assert.equal(calls, 2);
  });

  it("an entity that creeps up in short steps enters on time", () => {
    const room = open({ units: { position: ({ body }) => [body.x, 0] } });
    const me = room.player("me", 0, 0, { body: { x: 0 } });
    const { body } = room.spawn("other", 0, 0, { body: { x: 80.25 } });
    const seen = room.play(
      70,
      () => (body.x -= 0.5),
      () => keysOf(me).includes("other"),
    );
    assert.equal(seen.indexOf(true), 60);
  });
});
