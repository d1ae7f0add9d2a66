import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { TestRoom } from "colyseus-interest/testing";
import { feed, record, replay } from "../../client/fuzz/recording.js";
import { joinAt, put, stateWith, XY } from "../../support/arena.js";
import { logsOf } from "../../support/console.js";
import { advance, assertCurrent, assertOnPackets, openWithDatagrams } from "../../support/packets.js";
import { define, LINE, make, sdk } from "../../support/schemas.js";
import { comingsAndGoings, Item, keysOf, Skirmish, seen } from "../../support/skirmish.js";

const FULL_STATE = 14;
const PATCHES_BETWEEN_ANSWERS = 20;

const fullStatesOf = ({ frames }) => frames.filter((frame) => (frame[0] & 0x3f) === FULL_STATE).length;

/** Each returns what reaches the client in place of a frame. */
const MISHAPS = {
  lost: () => [],
  "cut short": (frame) => [frame.subarray(0, -1)],
  damaged: (frame) => [frame.with(-1, frame.at(-1) ^ 1)],
  repeated: (frame) => [frame, frame],
};

/** Makes the client's next reliable frame meet with a mishap. */
function spoilNextFrame(client, mishap) {
  const { link } = client;
  client.link = (deliver, channel) => {
    if (channel !== "reliable") return deliver();
    client.link = link;
    for (const data of mishap(client.frames.at(-1))) client.room.onMessageCallback({ data });
  };
}

/** Keeps what the client sends to the server, and passes it on. */
function requestsOf(client) {
  const requests = [];
  client.link = (deliver, channel) => {
    if (channel === "toServer") requests.push(deliver);
    deliver();
  };
  return requests;
}

function errorsOf({ room }) {
  const errors = [];
  room.onError((_code, message) => errors.push(message));
  return errors;
}

function open(options) {
  const room = new Skirmish(options);
  const units = room.crowd(6, 1, 40);
  const me = room.player("me");
  room.patch();
  const play = (count, after) => room.play(count, () => advance(units), after);
  return { room, units, me, play };
}

describe("a reliable frame that goes wrong", () => {
  for (const [name, mishap] of Object.entries(MISHAPS)) {
    for (const timed of LINE === "0.18" ? [false, true] : [false]) {
      it(`heals within two further patches when it is ${name}${timed ? ", in a room with inputs" : ""}`, () => {
        const { room, me, play } = open({ timed });
        const errors = errorsOf(me);
        spoilNextFrame(me, mishap);
        play(3);
        assertCurrent(room, me);
        assert.deepEqual(
          play(3, () => fullStatesOf(me)),
          [0, 0, 0],
        );
        assertCurrent(room, me);
        assert.deepEqual(errors, []);
      });
    }
  }

  it("never shows a value that was decoded against the frame before it", () => {
    const { room, units, me } = open({ units: { precision: { x: 0.5 } } });
    const shown = [];
    sdk
      .getStateCallbacks(me.room)(seen(me, "u0"))
      .listen("x", (x) => shown.push(x), false);
    for (const x of [2, 3, 17, 18, 19, 20]) {
      if (x === 17) spoilNextFrame(me, MISHAPS.lost);
      units[0].x = x;
      room.patch();
    }
    assert.deepEqual(shown, [2, 3, 19, 20]);
  });

  it("leaves survivors their instances and callbacks, and announces only what the client missed", () => {
    const { room, units, me, play } = open();
    units[0].bag.set("sword", make(Item, { count: 1 }));
    room.patch();
    const [survivor, sword] = [seen(me, "u0"), seen(me, "u0").bag.get("sword")];
    const counts = [];
    sdk
      .getStateCallbacks(me.room)(sword)
      .listen("count", (count) => counts.push(count), false);
    const log = comingsAndGoings(me);

    spoilNextFrame(me, MISHAPS.lost);
    room.state.units.delete("u1");
    units[2].x = 900;
    room.spawn("new", 5);
    units[0].bag.get("sword").count = 2;
    play(3);
    units[0].bag.get("sword").count = 3;
    room.patch();
    assert.deepEqual(log.sort(), ["+new", "-u1", "-u2"]);
    assert.deepEqual(counts, [2, 3]);
    assert.ok(seen(me, "u0") === survivor && survivor.bag.get("sword") === sword);
  });

  it("does not start an expansion again, so that nothing blinks", () => {
    const { me, play } = open({ teleport: { ticks: 8 } });
    play(8);
    const log = comingsAndGoings(me);
    spoilNextFrame(me, MISHAPS.lost);
    play(12);
    assert.deepEqual([log, keysOf(me).length], [[], 7]);
  });

  it("heals when the answer is lost too", () => {
    const { room, me, play } = open();
    spoilNextFrame(me, MISHAPS.lost);
    play(2);
    spoilNextFrame(me, MISHAPS.lost);
    assert.deepEqual(
      play(1, () => fullStatesOf(me)),
      [1],
    );
    play(3 * PATCHES_BETWEEN_ANSWERS);
    assertCurrent(room, me);
  });

  it("heals when the world has stopped by the time of the request", () => {
    const { room, me, play } = open();
    spoilNextFrame(me, MISHAPS.damaged);
    play(1);
    room.patch();
    assertCurrent(room, me);
  });

  if (LINE === "0.18") {
    it("heals a client on datagrams, which then goes back to them", () => {
      const { room, me, units } = openWithDatagrams(5);
      spoilNextFrame(me, MISHAPS.lost);
      room.play(6, (step) => {
        advance(units);
        room.state.news = `day ${step}`;
      });
      assert.equal(me.state.news, "day 6");
      assertOnPackets(room, me);
    });
  }

  it("throws from a decoder that has no room to ask through", () => {
    const frames = record();
    assert.throws(() => feed(replay(frames, 3), 4, frames[4]), /^\w*Error: colyseus-interest: /);
  });
});

describe("requests for a full state", () => {
  it("are not sent by a client that has lost nothing", () => {
    const { me, play } = open();
    const requests = requestsOf(me);
    play(300);
    assert.equal(requests.length, 0);
  });

  it("are answered once in 20 patches, however many come", () => {
    const { room, me, play } = open();
    const requests = requestsOf(me);
    spoilNextFrame(me, MISHAPS.damaged);
    play(1);
    assert.equal(requests.length, 1);
    const answers = play(3 * PATCHES_BETWEEN_ANSWERS, () => {
      for (let i = 0; i < 5; i++) requests[0]();
      return fullStatesOf(me);
    });
    const patches = answers.flatMap((count, patch) => Array(count).fill(patch));
    assert.deepEqual(patches, [0, PATCHES_BETWEEN_ANSWERS, 2 * PATCHES_BETWEEN_ANSWERS]);
    assertCurrent(room, me);
  });

  it("wait for their turn when a second frame is lost soon after the first", () => {
    const { room, me, play } = open();
    for (let i = 0; i < 2; i++) {
      spoilNextFrame(me, MISHAPS.damaged);
      play(2);
    }
    room.patch(PATCHES_BETWEEN_ANSWERS);
    assertCurrent(room, me);
  });

  it("change no byte of another client's", () => {
    const [calm, troubled] = [false, true].map((isTroubled) => {
      const { room, units, me } = open({ units: { precision: { x: 0.01, y: 0.01 } } });
      const other = room.player("other", 3);
      const step = (count) => {
        for (const unit of units) unit.x += 0.3;
        if (isTroubled && count % 25 === 5) spoilNextFrame(me, MISHAPS.lost);
      };
      return room.play(60, step, () => other.frames.map((frame) => Buffer.from(frame).toString("hex")));
    });
    assert.deepEqual(troubled, calm);
  });

  it("need no call of interestOf, and work with one", () => {
    const { room, me, play } = open();
    const interest = interestOf(me.room);
    spoilNextFrame(me, MISHAPS.lost);
    play(3);
    assertCurrent(room, me);
    assert.equal(interest.radius, 50);
  });
});

describe("what cannot heal", () => {
  /** Hands the client a full state that is not its server's, then plays on. */
  function assertReported(fullStateFor, cause) {
    const { me, play } = open();
    const errors = errorsOf(me);
    const requests = requestsOf(me);
    const before = me.state.toJSON();
    const data = fullStateFor(me);
    logsOf(() => me.room.onMessageCallback({ data }));
    assert.equal(errors.length, 1);
    assert.match(errors[0], cause);
    play(3);
    assert.deepEqual([me.state.toJSON(), errors.length, requests.length], [before, 1, 0]);
  }

  it("reaches room.onError when the server has restarted with other classes", () => {
    const Unit = define("Unit", { ...XY, mana: "float32" });
    const state = stateWith({ units: { map: Unit } });
    put(state.units, "a", Unit);
    const restarted = new TestRoom({ sdk, state, radius: 10, collections: { units: {} } });
    assertReported(() => joinAt(restarted, "me").frames[0], /classes differ/);
  });

  it("reaches room.onError when the server has another wire version", () => {
    const [frame] = new Skirmish().spectator("me").frames;
    assertReported(() => frame.with(2, frame[2] + 1), /server has wire version \d+ and this client reads version/);
  });
});
