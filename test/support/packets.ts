import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { keysOf, Skirmish } from "./skirmish.js";

const UNRELIABLE = 0x40;

export const packetsOf = (client) => client.frames.filter((frame) => frame[0] & UNRELIABLE);
export const reliableOf = (client) => client.frames.filter((frame) => !(frame[0] & UNRELIABLE));
export const sequenceOf = (packet) => packet[1] | (packet[2] << 8);

/** A room with datagrams, a crowd, and a client that acknowledges. */
export function openWithDatagrams(count, options = {}) {
  const room = new Skirmish({ datagrams: {}, units: { precision: { x: 0.25, y: 0.25 } }, ...options });
  const units = room.crowd(count, 1, 45);
  const me = room.player("me");
  interestOf(me.room);
  room.patch(2);
  return { room, me, units };
}

/** Keeps what passes on these channels from now on. Calling a kept item delivers it. */
export function hold(client, ...channels) {
  const kept = [];
  client.link = (deliver, channel) => (channels.includes(channel) ? kept.push(deliver) : deliver());
  return kept;
}

/** Mends the link, and delivers `kept`. */
export function release(client, kept = []) {
  hold(client);
  for (const deliver of kept) deliver();
}

/** Sends an acknowledgement that the client's decoder did not write. */
export function sendAck(client, frames, newest, applied) {
  const ack = Buffer.alloc(10);
  ack.writeUInt32LE(frames >>> 0, 0);
  ack.writeUInt16LE(newest & 0xffff, 4);
  ack.writeUInt32LE(applied >>> 0, 6);
  client.room.sendBytes("__interest", ack);
}

/** `heading` depends on `hp`, so that a value decoded against the wrong baseline shows. */
export function advance(units) {
  for (const unit of units) Object.assign(unit, { hp: unit.hp + 1, heading: Math.sin(unit.hp + 1) });
}

export function assertCurrent(room, client) {
  const values = (map) => keysOf(client).map((key) => [key, map.get(key)?.hp, map.get(key)?.heading]);
  assert.deepEqual(values(client.state.units), values(room.state.units));
  assert.equal(keysOf(client).length, room.statsOf(client).known);
}

/** Plays a few patches, whose updates must all arrive in packets. */
export function assertOnPackets(room, client) {
  room.play(
    3,
    () => advance(room.state.units.values()),
    () => {
      assertCurrent(room, client);
      assert.deepEqual([packetsOf(client).length > 0, reliableOf(client).length], [true, 0]);
    },
  );
}
