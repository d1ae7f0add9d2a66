import { seeded } from "../random.js";
import type { Track } from "../trace.js";
import type { Path } from "./session.js";

const SPEED = 6;
const TICK_MS = 50;

/** Round the watcher, at this distance. */
export function runner(radius: number, phase = 0): Path {
  return (time) => {
    const angle = phase + (SPEED * time) / 1000 / radius;
    return [radius * Math.cos(angle), radius * Math.sin(angle)];
  };
}

/** Straight between the poses. One that has run out plays backwards. */
export function replay(track: Track): Path {
  const last = track.length - 1;
  return (time) => {
    const tick = last - Math.abs(last - ((Math.max(0, time) / TICK_MS) % (2 * last)));
    const index = Math.min(last - 1, Math.floor(tick));
    const [from, to, share] = [track[index], track[index + 1], tick - index];
    return [from[0] + (to[0] - from[0]) * share, from[1] + (to[1] - from[1]) * share];
  };
}

/** Runs to random places within `reach` of the watcher, and rests at each for up to two seconds. */
export function wanderer(reach: number, seed: number): Path {
  const random = seeded(seed);
  const track: Track = [[0, 0, 0]];
  while (track.length < 3000) {
    const [x, y] = track[track.length - 1];
    const [dx, dy] = [random.between(-reach, reach) - x, random.between(-reach, reach) - y];
    const steps = Math.ceil((Math.hypot(dx, dy) / SPEED) * (1000 / TICK_MS));
    for (let step = 1, end = steps + random.int(40); step <= end; step++)
      track.push([x + dx * Math.min(1, step / steps), y + dy * Math.min(1, step / steps), 0]);
  }
  return replay(track);
}
