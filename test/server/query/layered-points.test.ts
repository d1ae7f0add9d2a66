import assert from "node:assert/strict";
import { define, make } from "../../support/schemas.js";
import { inbox, onBothWires } from "../../support/skirmish.js";

onBothWires("a point in a room with layers", (open) => {
  const fix = /without a layer.*its layer, or everyLayer: true/;
  const Marker = define("Marker", { x: "number", y: "number" });

  function start() {
    const room = open({ units: { layer: "floor" } });
    const players = [0, 1].map((floor) => room.player(`on${floor}`, floor, 0, { floor }));
    return { room, players, inboxes: players.map((player) => inbox(player, "bang")) };
  }

  it("is refused without a layer", () => {
    const { room } = start();
    for (const at of [{ x: 0, y: 0 }, { x: 0, y: 0, everyLayer: false }, make(Marker, { x: 0, y: 0 })]) {
      assert.throws(() => room.interest.near(at, 5), fix);
      assert.throws(() => room.interest.emit("bang", 1, { at, radius: 5 }), fix);
    }
  });

  it("is searched on its layer, or on all", () => {
    const { room } = start();
    const floors = (point) => room.interest.near({ x: 0, y: 0, ...point }, 5).map(({ floor }) => floor);
    assert.deepEqual([floors({ layer: 0 }), floors({ layer: 1 }), floors({ everyLayer: true })], [[0], [1], [0, 1]]);
  });

  it("is heard on its layer, or on all", () => {
    const { room, players, inboxes } = start();
    room.interest.emit("bang", "layer", { at: { x: 0, y: 0, layer: 1 }, radius: 5 });
    room.interest.emit("bang", "point", { at: { x: 0, y: 0, everyLayer: true }, radius: 5 });
    room.interest.emit("bang", "scope", { at: { x: 0, y: 0 }, radius: 5, everyLayer: true });
    room.interest.emit("bang", "entity", { at: players[0].unit, radius: 5, everyLayer: true });
    room.patch();
    assert.deepEqual(inboxes, [
      ["point", "scope", "entity"],
      ["layer", "point", "scope", "entity"],
    ]);
  });

  it("everyLayer is refused where it would do nothing", () => {
    const { room, players } = start();
    assert.throws(() => room.interest.emit("bang", 1, { at: players[0].unit, everyLayer: true }), /got the scope/);
    assert.throws(() => players[0].viewer.follow({ x: 0, y: 0, everyLayer: true }), /one point for each layer/);
  });
});
