import assert from "node:assert/strict";
import { registerInterest } from "colyseus-interest/client";
import { assertClose, FAR, joinAt, onBothWires, put, stateWith, XY } from "../support/arena.js";
import { logsOf } from "../support/console.js";
import { define, LINE, sdk } from "../support/schemas.js";

const Unit = define("Unit", { ...XY, name: "string", speed: "number" });
const step = (unit, seconds) => Object.assign(unit, { y: unit.y + unit.speed * seconds });
const CONFIGS = {
  lerp: { y: "lerp" },
  smoothMs: { y: { mode: "lerp", smoothMs: 40 } },
  damped: { y: "damped" },
  extrapolate: { y: "extrapolate" },
  angle: { y: { mode: "lerp", angle: true } },
  reckon: { mode: "reckon", fields: ["y"], step, smoothMs: 40 },
};

// The older SDKs have no Predict.
if (LINE === "0.18") {
  onBothWires("Predict, with an entity of everywhere", (open) => {
    let now = null;
    beforeEach(() => {
      registerInterest(sdk);
      now = 1000;
      performance.now = () => now;
    });
    afterEach(() => delete performance.now);

    const start = (config, fields, x) => {
      const state = stateWith({ units: { map: Unit } });
      const room = open(state, { timed: true, collections: { units: { everywhere: { fields } } } });
      const unit = put(state.units, "a", Unit, { name: "a", x, y: 1, speed: 0 });
      const me = joinAt(room, "me");
      const held = me.state.units.get("a");
      let predict = null;
      // It warns that this room has no inputs.
      logsOf(() => {
        predict = sdk.Predict.get(me.room);
      });
      const detach = predict.attachAll("units", config);
      const draw = (values) => {
        unit.assign(values);
        return Array.from({ length: 5 }, () => {
          room.patch();
          now += 50;
          predict.tick(now);
          return predict.value(held, "y");
        });
      };
      return { me, held, draw, detach };
    };

    for (const [name, config] of Object.entries(CONFIGS)) {
      for (const firstX of [0, FAR]) {
        it(`draws it where it is at each return, with ${name}, if it starts ${firstX ? "far" : "near"}`, () => {
          const { held, draw } = start(config, ["name"], firstX);
          for (const y of [2, -1]) {
            draw({});
            draw({ x: FAR });
            assert.equal(held.y, undefined);
            for (const drawn of draw({ x: 0, y })) assertClose(drawn, y, 1e-9);
          }
        });
      }
    }

    it("recovers from a step that read an unlisted field", () => {
      const { draw } = start(CONFIGS.reckon, ["y"], 0);
      draw({});
      draw({ x: FAR });
      for (const drawn of draw({ x: 0, y: 2 })) assertClose(drawn, 2, 1e-9);
    });

    it("still smooths afterwards, tells the game's listeners of every value, and detaches", () => {
      const { me, held, draw, detach } = start(CONFIGS.damped, ["name"], 0);
      const heard = [];
      const stop = sdk.Callbacks.get(me.room).listen(held, "y", (y) => heard.push(y), false);
      draw({ x: FAR });
      draw({ x: 0, y: 2 });
      const [drawn] = draw({ y: 3 });
      assert.ok(drawn > 2 && drawn < 3, `it is drawn at ${drawn}`);
      assert.deepEqual(heard, [undefined, 2, 3]);
      stop();
      detach();
      const { callbacks } = me.room.serializer.decoder.root;
      assert.deepEqual(
        Object.values(callbacks).flatMap(({ y }) => y ?? []),
        [],
      );
    });
  });
}
