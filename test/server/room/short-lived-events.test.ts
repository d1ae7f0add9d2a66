import assert from "node:assert/strict";
import { build, joinAt, XY } from "../../support/arena.js";
import { define, make, schema } from "../../support/schemas.js";
import { inbox, onBothWires, Unit } from "../../support/skirmish.js";

onBothWires("an event at an entity that comes and goes between two patches", (open) => {
  function start(options) {
    const room = open(options);
    const clients = { near: room.player("near", 10), behind: room.player("behind", 30), far: room.player("far", 500) };
    const inboxes = Object.entries(clients).map(([key, client]) => [key, inbox(client, "bang")]);
    room.patch();
    const hearers = () => {
      room.patch();
      return inboxes.flatMap(([key, heard]) => heard.splice(0).map(() => key));
    };
    const bang = (scope) => room.interest.emit("bang", {}, scope);
    const fire = (values, between = () => {}) => {
      const shot = room.spawn("shot", 20, 0, values, "props");
      bang({ at: shot });
      between(shot);
      room.state.props.delete("shot");
      return shot;
    };
    return { room, clients, hearers, bang, fire };
  }

  it("reaches those who would have seen it, once, and shows them no entity", () => {
    const { clients, hearers, fire } = start();
    fire();
    assert.deepEqual(hearers(), ["near", "behind"]);
    assert.deepEqual([clients.near.state.props.size, hearers()], [0, []]);
  });

  it("may follow the deletion, but not the next patch", () => {
    const { room, hearers, bang } = start();
    const shot = room.spawn("shot", 20, 0, {}, "props");
    room.state.props.delete("shot");
    bang({ at: shot });
    assert.deepEqual(hearers(), ["near", "behind"]);
    bang({ at: shot });
    assert.deepEqual(hearers(), []);
  });

  it("is heard when a join reads the entity meanwhile", () => {
    const { room, hearers, fire } = start();
    fire({}, () => room.spectator("late"));
    assert.deepEqual(hearers(), ["near", "behind"]);
  });

  it("is heard each time that one instance is used", () => {
    const { room, hearers, bang } = start();
    const shot = room.spawn("shot", 20, 0, {}, "props");
    room.patch();
    room.state.props.delete("shot");
    room.patch();
    for (const [x, expected] of [
      [490, ["far"]],
      [0, ["near", "behind"]],
    ]) {
      room.state.props.set("shot", shot.assign({ x }));
      bang({ at: shot });
      room.state.props.delete("shot");
      assert.deepEqual(hearers(), expected);
    }
  });

  it("counts as known in an event between two", () => {
    const { room, clients, hearers, bang } = start();
    const shot = room.spawn("shot", 70, 0, {}, "props");
    bang({ between: [shot, clients.behind.unit] });
    bang({ between: [shot, room.state.units.get("near")] });
    room.state.props.delete("shot");
    assert.deepEqual(hearers(), ["near", "behind", "behind"]);
  });

  const rules = {
    visible: [{ visible: ({ sessionId }) => sessionId !== "near" }, {}, ["behind"]],
    fieldOfView: [{ fieldOfView: { angle: 1, heading: "heading" } }, {}, ["near"]],
    lineOfSight: [{ lineOfSight: { cellSize: 1, blocked: (column) => column === 15 } }, {}, ["behind"]],
    layer: [{ units: { layer: "floor" }, props: { layer: "floor" } }, { floor: 1 }, []],
    size: [{ props: { size: (shot) => shot.size } }, { size: 450 }, ["near", "behind", "far"]],
  };
  for (const [name, [options, values, expected]] of Object.entries(rules)) {
    it(`obeys ${name}`, () => {
      const { hearers, fire } = start(options);
      fire(values);
      assert.deepEqual(hearers(), expected);
    });
  }

  it("obeys a viewer's radius, seeAll and pins", () => {
    const { clients, hearers, fire } = start();
    clients.near.viewer.radius = 5;
    fire({}, (shot) => clients.far.viewer.pin(shot));
    assert.deepEqual(hearers(), ["behind", "far"]);
    clients.near.viewer.seeAll = true;
    fire();
    assert.deepEqual(hearers(), ["near", "behind"]);
  });

  it("reaches nobody if the instance never was an entity", () => {
    const { room, hearers, bang } = start();
    room.state.leader = make(Unit, { x: 20, y: 0 });
    bang({ at: room.state.leader });
    bang({ at: make(Unit, { x: 20, y: 0 }) });
    room.state.leader = undefined;
    assert.deepEqual(hearers(), []);
  });

  it("needs the grant of a private collection, also beside a public one of the same class", () => {
    const Shot = define("Shot", XY);
    const state = build(define("State", { units: { map: Shot }, props: { type: { array: Shot }, view: true } }));
    const room = open({ state });
    const clients = ["granted", "other"].map((key) => joinAt(room, key));
    const inboxes = clients.map((client) => inbox(client, "bang"));
    const shot = make(Shot, { x: 1, y: 0 });
    state.props.push(shot);
    clients[0].client.view = new schema.StateView();
    clients[0].client.view.add(shot);
    state.props.pop();
    room.interest.emit("bang", 1, { at: shot });
    room.patch();
    assert.deepEqual(inboxes, [[1], []]);
  });
});
