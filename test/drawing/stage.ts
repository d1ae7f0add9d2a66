import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { Skirmish, seen } from "../support/skirmish.js";

export const TIERS = [{ within: 15, every: 1 }, { within: 30, every: 2 }, { every: 4 }];
export const stepsOf = (values) => values.slice(1).map((value, index) => value - values[index]);

export function assertAll(values, isRight) {
  assert.ok(values.length > 0 && values.every(isRight), values.map((value) => +value.toFixed(3)).join(" "));
}

/** One player in a room on a virtual clock, with a patch every 50 ms and a frame every 10. */
export class Stage {
  now = 1000;
  /** What a message that is sent now takes. */
  latency = 0;
  /** What the server's clock is ahead by. */
  skew = 0;
  #queue = [];

  constructor(options = {}) {
    performance.now = () => this.now;
    this.room = new Skirmish(options);
    this.me = this.room.player("me");
    this.interest = interestOf(this.me.room);
    this.me.link = (deliver, channel) => {
      if (channel === "toServer") deliver();
      else this.#queue.push({ at: this.now - this.skew + this.latency, deliver });
    };
  }

  /** Spawns a unit, and returns it with the client's instance as `seen`. */
  spawn(key, ...values) {
    const unit = this.room.spawn(key, ...values);
    this.play(1 + Math.ceil(this.latency / 50));
    return Object.defineProperty(unit, "seen", { value: seen(this.me, key), configurable: true });
  }

  /** Returns what `draw` gave in each frame. */
  play(patches, move = () => {}, draw = () => {}) {
    const drawn = [];
    for (let patch = 1; patch <= patches; patch++) {
      this.now += 10 + this.skew;
      move(patch);
      this.room.patch();
      this.now -= 10 + this.skew;
      for (let frame = 0; frame < 5; frame++) {
        this.now += 10;
        while (this.#queue[0]?.at <= this.now) this.#queue.shift().deliver();
        drawn.push(draw());
      }
    }
    return drawn;
  }

  /** Draws one field. */
  watch(unit, field, patches, move) {
    return this.play(patches, move, () => this.interest.sample(unit.seen, field));
  }
}

/** By 0.06 in each frame. */
export const walk =
  (unit, field = "y") =>
  () =>
    Object.assign(unit, { [field]: unit[field] + 0.3 });
export const isWalking = (step) => Math.abs(step - 0.06) < 0.003;
