/** The client in Chromium. It records what it sees in `globalThis.game`. */
import * as Colyseus from "@colyseus/sdk";
import { interestOf, registerInterest } from "colyseus-interest/client";
import { poseAt } from "./game.js";

const game = { datagramSizes: [], faults: [], times: [], rest: undefined, room: undefined };
globalThis.game = game;

/** Notes each datagram as the browser delivers it, on its way to the SDK. */
globalThis.WebTransport = class extends WebTransport {
  #datagrams;

  get datagrams() {
    const transform = (datagram, output) => {
      game.datagramSizes.push(datagram.length);
      output.enqueue(datagram);
    };
    this.#datagrams ??= {
      writable: super.datagrams.writable,
      readable: super.datagrams.readable.pipeThrough(new TransformStream({ transform })),
    };
    return this.#datagrams;
  }
};

globalThis.join = async (port, seat) => {
  registerInterest(Colyseus);
  const room = await new Colyseus.Client(`https://127.0.0.1:${port}`, { protocol: "h3" }).consumeSeatReservation(seat);
  interestOf(room);
  const newest = new Map();
  room.onStateChange(() => {
    for (const [key, { x, y, hp }] of room.state.monsters) {
      const pose = poseAt(Number(key), hp);
      if (x !== pose.x || y !== pose.y) game.faults.push(`monster ${key} mixes two patches at ${hp}`);
      if (hp < newest.get(key)) game.faults.push(`monster ${key} went back to ${hp}`);
      newest.set(key, hp);
    }
  });
  room.onMessage("time", (time) => game.times.push(time));
  room.onMessage("resting", (rest) => {
    game.rest = rest;
  });
  room.onLeave((code) => game.faults.push(`the connection closed with ${code}`));
  game.room = room;
};
