import assert from "node:assert/strict";
import { build, holdsText, joinAt, namesOf, onBothWires, put, quietly, XY } from "../../support/arena.js";
import { contentOf } from "../../support/content.js";
import { define, LINE, make, schema } from "../../support/schemas.js";
import { StockRoom } from "../../support/stock-room.js";

const TEAM = 1;
const Secret = define("Secret", { code: "string" });
const newSecret = () => make(Secret, { code: "open sesame" });

const children = {
  "an instance": [Secret, newSecret],
  "an array of strings": [{ array: "string" }, () => new schema.ArraySchema("open sesame")],
  "a map of strings": [{ map: "string" }, () => new schema.MapSchema({ key: "open sesame" })],
  "a map of instances": [{ map: Secret }, () => new schema.MapSchema({ key: newSecret() })],
};

onBothWires("a child that comes after its holder's grant", (open) => {
  /** The same game under our serializer and the stock one. */
  function twins(fields) {
    const Holder = define("Holder", { ...XY, ...fields });
    const State = define("State", { units: { map: Holder } });
    const [ours, stock] = [open, (state) => new StockRoom(state)].map((newRoom) => {
      const room = newRoom(build(State));
      return { room, holder: put(room.state.units, "holder", Holder), view: new schema.StateView() };
    });
    const me = joinAt(ours.room, "me", 0, { onJoin: (client) => Object.assign(client, { view: ours.view }) });
    const step = (action) => {
      for (const game of [ours, stock]) {
        action(game);
        game.room.patch();
      }
      assert.deepEqual(contentOf(me.state), contentOf(stock.room.fullState(stock.view)), `after ${action}`);
      return JSON.stringify(me.state).includes("open sesame");
    };
    return { me, step };
  }

  // Schema 3 and the first releases of 4 pass no grant through a plain field.
  if (LINE === "0.18" || (LINE === "0.17" && !process.env.COLYSEUS_OLDEST)) {
    quietly("a private field is granted through new children in plain fields", () => {
      const Note = define("Note", { code: { type: "string", view: true } });
      const Bag = define("Bag", { notes: { map: Note } });
      const { step } = twins({ bag: { type: Bag, view: TEAM } });
      step(({ holder, view }) => {
        holder.bag = build(Bag);
        view.add(holder, TEAM);
      });
      step(({ holder }) => Object.assign(holder.bag, { notes: new schema.MapSchema({ first: make(Note, {}) }) }));
      assert.ok(step(({ holder }) => Object.assign(holder.bag.notes.get("first"), { code: "open sesame" })));
    });
  }

  for (const [title, [type, newChild]] of Object.entries(children)) {
    for (const tag of [undefined, TEAM]) {
      quietly(`waits for a grant of its own, as with stock: ${title} with the tag ${tag}`, () => {
        const { me, step } = twins({ secret: { type, view: tag ?? true } });
        step(({ view, holder }) => view.add(holder, tag));
        assert.equal(
          step(({ holder }) => holder.assign({ secret: newChild() })),
          false,
        );
        assert.equal(holdsText(me, "open sesame"), false);
        assert.equal(
          step(({ view, holder }) => view.add(holder.secret, tag)),
          true,
        );
        assert.equal(
          step(({ holder }) => holder.assign({ secret: newChild() })),
          false,
        );
      });
    }
  }

  quietly("arrives as with stock in a tagged collection", () => {
    const { step } = twins({ secrets: { type: { map: Secret }, view: TEAM } });
    step(({ view, holder }) => view.add(holder, TEAM));
    step(({ holder }) => holder.secrets.set("key", newSecret()));
  });

  // Schema 3 and early 4 take every instance of the class for private here.
  if (LINE !== "0.18") return;
  quietly("arrives at once if it is public elsewhere", () => {
    const { step, me } = twins({ bag: { map: Secret }, chosen: { type: Secret, view: true } });
    step(({ view, holder }) => view.add(holder));
    step(({ holder }) => holder.bag.set("key", newSecret()));
    step(({ holder }) => holder.assign({ chosen: holder.bag.get("key") }));
    assert.equal(me.state.units.get("holder").chosen.code, "open sesame");
  });
});

function streams(open) {
  const { t } = schema;
  const Note = schema.schema({ x: t.number(), y: t.number(), name: t.string() }, "Note");
  const kinds = {
    "a stream": [() => t.stream(Note), (notes, note) => notes.add(note)],
    "a streamed map": [() => t.map(Note).stream(), (notes, note) => notes.set(note.name, note)],
    "a private stream": [() => t.stream(Note).view(), (notes, note) => notes.add(note)],
    "a private map": [() => t.map(Note).view(), (notes, note) => notes.set(note.name, note)],
  };

  for (const [title, [declare, add]] of Object.entries(kinds)) {
    for (const field of title.includes("private") ? ["notes", "units"] : ["notes"]) {
      function start() {
        const state = new (schema.schema({ units: t.map(Note), [field]: declare() }, "State"))();
        const room = open(state);
        const view = new schema.StateView();
        const me = joinAt(room, "me", 0, { onJoin: (client) => Object.assign(client, { view }) });
        const write = (name) => {
          const note = new Note({ x: 0, y: 0, name });
          add(state[field], note);
          return note;
        };
        const names = () => {
          room.patch();
          return namesOf(me.state[field]).sort();
        };
        return { notes: state[field], view, me, write, names };
      }
      const subject = `${title}${field === "units" ? " that is filtered" : ""}`;

      quietly(`unsubscribe takes back the items of ${subject}, and subscribe returns them`, () => {
        const { notes, view, me, write, names } = start();
        view.add(notes);
        const first = write("first");
        view.subscribe(notes);
        write("second");
        assert.deepEqual(names(), ["first", "second"]);
        view.unsubscribe(notes);
        assert.deepEqual(names(), []);
        first.x = 1;
        write("third");
        assert.deepEqual([names(), me.frames], [[], []]);
        view.subscribe(notes);
        assert.deepEqual(names(), ["first", "second", "third"]);
      });

      if (!title.includes("stream")) continue;
      quietly(`remove takes back one item of ${subject}, or all`, () => {
        const { notes, view, write, names } = start();
        const [first, second] = [write("first"), write("second")];
        view.add(first);
        view.add(second);
        assert.deepEqual(names(), ["first", "second"]);
        view.unsubscribe(notes);
        view.remove(first);
        assert.deepEqual(names(), ["second"]);
        view.remove(notes);
        assert.deepEqual(names(), []);
      });
    }
  }
}

if (LINE === "0.18") onBothWires("the end of a subscription", streams);
