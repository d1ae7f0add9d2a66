/** Plays movers to one client over a network, and records what it draws. */

import { MapSchema, Schema, type } from "@colyseus/schema";
import * as sdk from "@colyseus/sdk";
import type { InterestOptions } from "colyseus-interest";
import { interestOf } from "colyseus-interest/client";
import { TestRoom } from "colyseus-interest/testing";
import { seeded } from "../random.js";
import { type Network, VirtualClock } from "./links.js";

export class Mover extends Schema {
  @type("number") x = 0;
  @type("number") y = 0;
}

class Stage extends Schema {
  @type({ map: Mover }) movers = new MapSchema<Mover>();
}

export type Place = readonly [x: number, y: number];
/** Where a mover is at the server's time, in ms. */
export type Path = (time: number) => Place;
/** A mover's place in one frame, or in one update. */
export interface Mark {
  /** The server's time at that moment. */
  at: number;
  place: Place;
}

export interface Scene {
  paths: readonly Path[];
  network: Network;
  options?: Partial<InterestOptions>;
  seconds: number;
  patchMs?: number;
  /** The simulation's own step, if the patches do not fall on it. */
  tickMs?: number;
  /** By default about 60, so that the frames fall at every phase of the patches. */
  framesPerSecond?: number;
  /** How much faster the client's clock runs. */
  drift?: number;
  timed?: boolean;
  seed?: number;
}

/** What draws, given the SDK's room. It returns the function for a frame, which returns the one for a mover. */
export type Painter = (
  room: sdk.Room,
  server: TestRoom,
  clock: VirtualClock,
) => (now: number) => (mover: Mover) => Place;

export const withSample: Painter = (room) => {
  const { sample } = interestOf(room);
  return (now) => (mover) => [sample(mover, "x", now), sample(mover, "y", now)];
};

export interface Recording {
  /** By mover. */
  frames: Mark[][];
  updates: (Mark & { sentAt: number })[][];
  /** The longest that anything took to arrive. */
  longestDelay: number;
}

/** The two clocks have nothing in common. */
const CLIENT_EPOCH = 123_456;

export function play(scene: Scene, painter: Painter = withSample): Recording {
  const { paths, network, patchMs = 50, tickMs, framesPerSecond = 59.94, drift = 0, timed } = scene;
  const random = seeded(scene.seed ?? 1);
  const clock = new VirtualClock();
  const recording: Recording = { frames: paths.map(() => []), updates: paths.map(() => []), longestDelay: 0 };
  let serverTime: number | undefined;
  performance.now = () => serverTime ?? CLIENT_EPOCH + clock.now * (1 + drift);
  try {
    const state = new Stage();
    const room = new TestRoom({
      sdk,
      state,
      timed,
      radius: 1000,
      teleport: false,
      collections: { movers: { precision: { x: 0.01, y: 0.01 } } },
      datagrams: network.loss === undefined ? undefined : {},
      ...(scene.options as object),
    });
    const movers = paths.map((_, index) => state.movers.set(`${index}`, new Mover()).get(`${index}`) as Mover);
    const move = (): void => {
      serverTime = tickMs ? Math.floor(clock.now / tickMs) * tickMs : clock.now;
      paths.forEach((path, index) => {
        [movers[index].x, movers[index].y] = path(serverTime as number);
      });
    };
    state.movers.set("me", new Mover());
    move();
    let lastDue = 0;
    const arrive = (deliver: () => void, sentAt: number): void => {
      deliver();
      recording.longestDelay = Math.max(recording.longestDelay, clock.now - sentAt);
      recording.updates.forEach((updates, index) => {
        const { x, y } = me.state.movers.get(`${index}`) ?? {};
        const [formerX, formerY] = updates.at(-1)?.place ?? [];
        if (x !== formerX || y !== formerY) updates.push({ at: clock.now, sentAt, place: [x, y] as Place });
      });
    };
    const me = room.join("me", {
      onJoin(client) {
        client.link = (deliver, channel) => {
          const sentAt = serverTime ?? clock.now;
          const due = clock.now + network.delay(clock.now, random);
          if (channel === "toServer") clock.at(clock.now + 50, deliver);
          else if (channel === "reliable") {
            lastDue = Math.max(lastDue, due);
            clock.at(lastDue, () => arrive(deliver, sentAt));
          } else if (!random.chance(network.loss ?? 0)) clock.at(due, () => arrive(deliver, sentAt));
        };
      },
    });
    serverTime = undefined;
    const paint = painter(me.room, room as TestRoom, clock);
    clock.every(
      () => patchMs,
      () => {
        move();
        room.patch();
        serverTime = undefined;
      },
    );
    clock.every(
      () => 1000 / framesPerSecond,
      () => {
        const placeOf = paint(performance.now());
        recording.frames.forEach((frames, index) => {
          const mover = me.state.movers?.get(`${index}`);
          if (mover) frames.push({ at: clock.now, place: placeOf(mover) });
        });
      },
    );
    clock.runUntil(1000 * scene.seconds);
    return recording;
  } finally {
    Reflect.deleteProperty(performance, "now");
  }
}
