// Pictures the server's rules. None of this hides anything: the page draws every entity that it has.
import { TILE } from "../../example-server/shared/map.js";
import type { Place } from "../../example-server/shared/protocol.js";
import { CONE, FORGET_RADIUS, PATCH_MS, RADIUS, TIERS } from "../../example-server/shared/rules.js";
import type { WorldState } from "../../example-server/state.js";
import { ACCENT, circle, DARKNESS, FULL_TURN, label, type Pen, ring, ZONE_COLORS } from "./pen.js";

export interface Eye extends Place {
  heading: number;
  /** The learn radius, which grows after a teleport. */
  radius: number;
}

/** Long enough that the shadow of a wall at arm's length still covers the rim. */
const SHADOW_LENGTH = 100 * RADIUS;
/** A smaller ring's label would cover the player's name. */
const NAME_CLEARANCE = 8;

export function drawLight(pen: Pen, eye: Eye, state: WorldState, walls: Place[]): void {
  pen.save();
  pen.beginPath();
  if (state.cone) {
    const [from, to] = [eye.heading - CONE.angle / 2, eye.heading + CONE.angle / 2];
    pen.arc(eye.x, eye.y, eye.radius, from, to);
    pen.arc(eye.x, eye.y, Math.min(CONE.exceptWithin, eye.radius), to, from + FULL_TURN);
  } else {
    pen.arc(eye.x, eye.y, eye.radius, 0, FULL_TURN);
  }
  pen.fillStyle = ZONE_COLORS[state.zone].ground;
  pen.fill();
  pen.clip();
  pen.fillStyle = `${ACCENT}12`;
  for (const { within } of state.tiers ? TIERS : []) {
    if (!within) continue;
    circle(pen, eye, within);
    pen.fill();
  }
  pen.restore();
  if (state.walls) drawShadows(pen, eye, walls);
}

function drawShadows(pen: Pen, eye: Eye, walls: Place[]): void {
  const cast = ({ x, y }: Place): Place => {
    const stretch = SHADOW_LENGTH / Math.hypot(x - eye.x, y - eye.y);
    return { x: x + (x - eye.x) * stretch, y: y + (y - eye.y) * stretch };
  };
  pen.beginPath();
  for (const { x, y } of walls) {
    const corners = [
      { x, y },
      { x: x + TILE, y },
      { x: x + TILE, y: y + TILE },
      { x, y: y + TILE },
    ];
    for (const [index, from] of corners.entries()) {
      const to = corners[(index + 1) % corners.length];
      // Edges that face the eye all wind the same way, so their shadows merge instead of cancelling.
      const facesEye = (to.x - from.x) * (eye.y - from.y) < (to.y - from.y) * (eye.x - from.x);
      if (!facesEye) continue;
      pen.moveTo(from.x, from.y);
      for (const corner of [to, cast(to), cast(from)]) pen.lineTo(corner.x, corner.y);
    }
  }
  pen.fillStyle = DARKNESS;
  pen.fill();
}

export function drawRings(pen: Pen, eye: Eye, state: WorldState): void {
  ring(pen, eye, FORGET_RADIUS, "#fbbf24a0", 0.2, [1.2, 1.2]);
  ring(pen, eye, eye.radius, ACCENT, eye.radius < RADIUS - 0.5 ? 0.7 : 0.3);
  label(pen, "forget", eye.x, eye.y - FORGET_RADIUS, "#fbbf24");
  if (eye.radius > NAME_CLEARANCE) label(pen, `learn ${Math.round(eye.radius)}`, eye.x, eye.y - eye.radius, ACCENT);
  if (!state.tiers) return;
  for (const { within, every } of TIERS) {
    if (within) ring(pen, eye, within, `${ACCENT}50`, 0.15);
    label(pen, `${1000 / PATCH_MS / every} updates/s`, eye.x, eye.y + (within ?? RADIUS) - 2.6, "#a7d8d4");
  }
}
