import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { FaultyLink } from "../support/link.js";
import { schema } from "../support/schemas.js";
import { until } from "./checks.js";
import { LOOPBACK } from "./host.js";

function seeded(seed) {
  let state = seed;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  return { int: (bound) => Math.floor(next() * bound), chance: (odds) => next() < odds };
}

/** Datagrams from the server to one client, over loopback UDP, framed as @colyseus/h3-transport frames them. */
export class UdpLink {
  /** The SDK's room. */
  room;
  /** The size of each datagram that the server wrote, lost or not. */
  sizes = [];
  #sender = createSocket("udp4");
  #receiver = createSocket("udp4");
  #inFlight = 0;

  constructor(seed) {
    this.faults = new FaultyLink(seeded(seed));
    this.#receiver.on("message", (datagram) => {
      const cursor = { offset: 0 };
      const length = schema.decode.number(datagram, cursor);
      assert.equal(cursor.offset + length, datagram.length);
      this.#inFlight--;
      const { connection } = this.room;
      if (connection.isOpen) connection.events.onmessage({ data: datagram.subarray(cursor.offset) });
    });
  }

  async open() {
    await Promise.all([this.#sender, this.#receiver].map((socket) => once(socket.bind(0, LOOPBACK), "listening")));
    this.#sender.connect(this.#receiver.address().port, LOOPBACK);
    await once(this.#sender, "connect");
    return this;
  }

  rawUnreliable = (packet) => {
    const prefix = Buffer.alloc(9);
    const cursor = { offset: 0 };
    schema.encode.number(prefix, packet.length, cursor);
    const datagram = Buffer.concat([prefix.subarray(0, cursor.offset), packet]);
    this.sizes.push(datagram.length);
    this.faults.carry(() => {
      this.#inFlight++;
      this.#sender.send(datagram);
    }, "datagram");
  };

  /** Sends what is due in this patch, and waits until the client has handled it. */
  step() {
    this.faults.step();
    return until(() => this.#inFlight === 0);
  }

  close() {
    this.#sender.close();
    this.#receiver.close();
  }
}
