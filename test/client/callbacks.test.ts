import assert from "node:assert/strict";
import { comparable } from "../properties/traces/differences.js";
import { textsOf } from "../properties/traces/recorder.js";
import { COLLECTIONS, newItem, newState, newUnit } from "../properties/traces/state.js";
import { plain, Twins, take } from "../properties/traces/twins.js";
import { build, XY } from "../support/arena.js";
import { define, LINE, schema } from "../support/schemas.js";

const only = (pattern, texts) => texts.filter((text) => pattern.test(text));

for (const wire of ["compact", "schema"]) {
  /** A client on each side that has the state which `prepare` made. */
  const open = (prepare) => {
    const twins = new Twins(newState, { wire, collections: COLLECTIONS });
    twins.edit(prepare);
    twins.patch();
    const pair = twins.join();
    take(pair);
    /** Makes a change in one patch, and returns our callbacks. */
    const ours = (change) => {
      twins.edit(change);
      twins.patch();
      twins.last = take(pair);
      return textsOf(twins.last.ours);
    };
    const likeStock = (change) => {
      const texts = ours(change);
      assert.equal(twins.stockFault, undefined);
      assert.deepEqual(comparable(twins.last.ours), comparable(twins.last.stock));
      return texts;
    };
    return { twins, state: pair.ours.state, stockState: pair.stock.state, ours, likeStock };
  };

  describe(`callbacks are stock's (${wire} wire)`, () => {
    it("clearing and refilling an array removes and adds each number", () => {
      const texts = open((state) => state.numbers.push(4, 9)).likeStock(({ numbers }) => {
        numbers.clear();
        numbers.push(7, 1);
      });
      assert.deepEqual([only(/remove/, texts).length, only(/add/, texts).length], [2, 2]);
    });

    it("writes to an array are changes at their indexes, though they look like a shift", () => {
      const texts = open((state) => state.numbers.push(0, 0, 5, 0)).likeStock(({ numbers }) => {
        numbers[1] = 5;
        numbers[2] = 0;
      });
      assert.deepEqual(texts, ["state.numbers change 1: 5", "state.numbers change 2: 0"]);
    });

    it("unshift does not change every item", () => {
      const texts = open((state) => state.words.push("a", "b", "c")).likeStock(({ words }) => words.unshift("z"));
      assert.deepEqual(only(/"[abc]"/, texts), []);
    });

    it("a shift and a push of 0 are a removal and an addition", () => {
      const texts = open((state) => state.numbers.push(3)).likeStock(({ numbers }) => {
        numbers.shift();
        numbers.push(0);
      });
      assert.deepEqual(only(/remove|add/, texts), ["state.numbers remove 0: 3", "state.numbers add 1: 0"]);
    });

    it("a push and an unshift are two additions", () => {
      const texts = open((state) => state.numbers.push(3, 4)).likeStock(({ numbers }) => {
        numbers.push(1);
        numbers.unshift(5);
      });
      assert.deepEqual([only(/add/, texts).length, only(/[34]$/, texts)], [2, []]);
    });

    it("a cleared map has the order of its refill, also for a late joiner", () => {
      const { twins, state, likeStock } = open(({ scores }) => scores.set("p", 1).set("q", 2));
      likeStock(({ scores }) => {
        scores.clear();
        scores.set("q", 2).set("p", 1);
      });
      for (const { scores } of [state, twins.join().ours.state]) assert.deepEqual([...scores.keys()], ["q", "p"]);
    });

    it("an entity is added before a later write to another one's number", () => {
      const texts = open(({ units }) => units.set("a", newUnit("unitA"))).likeStock(({ units }) => {
        units.set("7", newUnit("unitB"));
        units.get("a").hp = 7;
      });
      assert.deepEqual(only(/units add|unitA.hp/, texts), ["state.units add 7: unitB", "unitA.hp: 0 to 7"]);
    });

    it("a push to a root array comes before a later write to a root field", () => {
      const texts = open(() => {}).likeStock((state) => {
        state.numbers.push(3);
        state.round = 1;
      });
      assert.deepEqual(only(/add|round/, texts), ["state.numbers add 0: 3", "state.round: 0 to 1"]);
    });

    it("an entity that is spliced out, changed and pushed is removed and then added", () => {
      const { twins, ours } = open(({ line }) => line.push(newUnit("unitA"), newUnit("unitB")));
      const texts = ours(({ line }) => {
        const [unit] = line.splice(0, 1);
        unit.hp = 5;
        line.push(unit);
      });
      const moves = (calls) => calls.filter(({ verb }) => /add|remove/.test(verb)).map(({ verb, item }) => verb + item);
      assert.deepEqual(moves(twins.last.ours), ["removeunitA", "addunitA"]);
      assert.deepEqual(moves(twins.last.stock), ["removeunitA", "addunitA"]);
      assert.deepEqual(only(/hp/, texts), ["unitA.hp: 0 to 5"]);
    });

    for (const home of ["units", "props"]) {
      it(`an entity that moves to a new key in ${home} keeps its instance and listeners`, () => {
        const { twins, state, ours, likeStock } = open(({ units }) => units.set("a", newUnit("unitA")));
        const before = state.units.get("a");
        const moved = ours((server) => {
          const unit = server.units.get("a");
          server.units.delete("a");
          server[home].set("b", unit);
        });
        // Stock also replaces the entity's collections, which lose their listeners.
        assert.deepEqual(moved, only(/^state/, textsOf(twins.last.stock)));
        assert.equal(state[home].get("b"), before);
        const texts = likeStock((server) => void server[home].get("b").hp++);
        assert.deepEqual(texts, ["unitA changed", "unitA.hp: 0 to 1"]);
      });
    }

    it("a filtered array can hold an entity twice", () => {
      const { state, ours } = open(() => {});
      const texts = ours(({ line }) => {
        const a = newUnit("unitA");
        line.push(a, newUnit("unitB"), a);
      });
      assert.equal(state.line[0], state.line[2]);
      const adds = ["0: unitA", "1: unitB", "2: unitA"].map((text) => `state.line add ${text}`);
      assert.deepEqual(only(/line add/, texts), adds);
    });

    for (const [field, value] of Object.entries({ x: 0, name: "Ann" })) {
      it(`setDirty("${field}") overwrites what the client wrote to its own copy`, () => {
        const game = open(({ units }) => units.set("a", Object.assign(newUnit("unitA"), { name: "Ann" })));
        for (const { units } of [game.state, game.stockState]) units.get("a")[field] = field === "x" ? 99 : "Bo";
        game.likeStock(({ units }) => units.get("a").setDirty(field));
        assert.equal(game.state.units.get("a")[field], value);
      });
    }

    if (LINE === "0.18") {
      it("an item that is added to a fullStateOnly stream arrives", () => {
        const Note = define("Note", { tag: "string" });
        const Dot = define("Dot", XY);
        const Board = schema.schema(
          { units: schema.t.map(Dot), notes: schema.t.stream(Note).fullStateOnly() },
          "Board",
        );
        const twins = new Twins(() => build(Board), { wire });
        const pair = twins.join();
        take(pair);
        twins.edit(({ notes }) => notes.add(build(Note, { tag: "note" })));
        twins.patch();
        const { ours, stock } = take(pair);
        assert.deepEqual(plain(pair.ours.state.notes), [{ tag: "note" }]);
        assert.deepEqual(comparable(ours), comparable(stock));
      });
    }
  });

  describe(`where stock is wrong, we are right (${wire} wire)`, () => {
    const STATE_FAULTS = {
      "a write to an instance that was unshifted": [
        ({ list }) => list.unshift(newItem("new")),
        ({ list }) => void list[0].count++,
      ],
      "a deletion from a set that has had a short-lived item": [
        ({ names }) => {
          names.add("gone");
          names.delete("gone");
          for (const name of ["a", "b"]) names.add(name);
        },
        ({ names }) => names.delete("a"),
      ],
    };
    for (const [title, patches] of Object.entries(STATE_FAULTS)) {
      it(`${title} arrives, which before 0.18 it does not`, () => {
        const { twins, ours } = open(({ list }) => list.push(newItem("a"), newItem("b")));
        for (const change of patches) ours(change);
        assert.equal(twins.stockFault === undefined, LINE === "0.18");
      });
    }

    it("a replaced collection fires onRemove for its items, and stock their onChange", () => {
      const { twins, ours } = open(({ list }) => list.push(newItem("a")));
      const texts = ours((state) => void Object.assign(state, { list: new schema.ArraySchema() }));
      assert.deepEqual(only(/remove|^a/, texts), ["state.list remove 0: a"]);
      assert.deepEqual(only(/remove|^a/, textsOf(twins.last.stock)), ["a changed"]);
    });
  });
}
