/** The other ways to draw, and the distance from what the server rewinds to. These need Colyseus 0.18. */

import { Rewind } from "@colyseus/core";
import * as sdk from "@colyseus/sdk";
import { RoomClockImpl } from "@colyseus/sdk/RoomClock";
import { mean } from "../statistics.js";
import { type Score, score } from "./score.js";
import { type Mark, Mover, type Painter, play, type Recording, type Scene, withSample } from "./session.js";

/** A textbook snapshot buffer. It is given each update's true time and a perfect clock, and a delay of `lag` in all. */
function buffered({ frames, updates }: Recording, lag: number): Mark[][] {
  return updates.map((marks, index) => {
    let [arrived, row] = [0, 0];
    return frames[index].map(({ at }) => {
      while (marks[arrived + 1]?.at <= at) arrived++;
      while (row < arrived && marks[row + 1].sentAt <= at - lag) row++;
      const [from, to] = [marks[row], marks[Math.min(arrived, row + 1)]];
      const share = to === from ? 0 : Math.max(0, (at - lag - from.sentAt) / (to.sentAt - from.sentAt));
      const [x, y] = from.place;
      return { at, place: [x + (to.place[0] - x) * share, y + (to.place[1] - y) * share] };
    });
  });
}

/** The shortest fixed delay, found with hindsight, that is as smooth as `rival`. Otherwise the one that is least still. */
export function bestBuffer({ paths }: Scene, recording: Recording, rival: Score): Score {
  let [low, high] = [0, 1280];
  const scoreAt = (lag: number): Score => score(paths, buffered(recording, lag));
  const best = scoreAt(high);
  const [still, deviation] = [Math.max(rival.still, best.still), Math.max(rival.deviation, best.deviation)];
  while (high - low > 5) {
    const middle = (low + high) / 2;
    const found = scoreAt(middle);
    if (found.still <= still + 0.001 && found.deviation <= 1.1 * deviation) high = middle;
    else low = middle;
  }
  return scoreAt(high);
}

/** A room with `defineInput()` gives its clients this clock when they join. */
function giveClock(room: sdk.Room, patchMs: number): void {
  room.clock = new RoomClockImpl();
  room.clock.setPatchInterval?.(patchMs);
}

/** `Predict`'s interpolation, in a room with inputs, with the delay that `sample` has settled on or its own default. */
export function predicted(scene: Scene, lag: number): Score {
  const withPredict: Painter = (room) => {
    giveClock(room, 50);
    let predict: sdk.Predict | undefined;
    return (now) => {
      if (!predict && room.state?.movers?.size) {
        predict = sdk.Predict.get(room, { delay: lag });
        predict.attachAll("movers" as never, { x: "lerp", y: "lerp" } as never);
      }
      predict?.tick(now);
      return (mover) => [predict?.value(mover, "x") ?? 0, predict?.value(mover, "y") ?? 0];
    };
  };
  const network = { delay: scene.network.delay };
  return score(scene.paths, play({ ...scene, network, timed: true }, withPredict).frames);
}

/** By mover: the mean distance between where it is drawn, and where Colyseus rewinds it to for an input of that frame. */
export function rewindErrors(scene: Scene): number[] {
  const errors = scene.paths.map((): number[] => []);
  const painter: Painter = (room, server, clock) => {
    giveClock(room, 50);
    const rewind = Rewind.get(server, { maxRewindMs: 1000 }).attachAll<Mover>(server.state.movers, {
      fields: ["x", "y"],
    });
    const { patch } = server;
    server.patch = (): void => {
      patch.call(server);
      rewind.record(clock.now, 50);
    };
    const input = room.input({ type: Mover }) as unknown as { _sampleStamp(): { stamp: number } };
    const paint = withSample(room, server, clock);
    return (now) => {
      const placeOf = paint(now);
      for (let index = 0; clock.now > 3000 && index < errors.length; index++) {
        const [x, y] = placeOf(room.state.movers.get(`${index}`));
        const seen = rewind
          .at(input._sampleStamp().stamp)
          .read(server.state.movers.get(`${index}`) as Mover, ["x", "y"]);
        errors[index].push(Math.hypot(seen.x - x, seen.y - y));
      }
      return placeOf;
    };
  };
  play({ ...scene, timed: true }, painter);
  return errors.map(mean);
}
