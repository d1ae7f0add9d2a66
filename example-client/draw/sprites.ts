import type { Collection, Place } from "../../example-server/shared/protocol.js";
import { MONSTER_KINDS, PLAYER_HEALTH } from "../../example-server/shared/rules.js";
import type { Loot, Monster, Player, Tower } from "../../example-server/state.js";
import type { Entity } from "../connection.js";
import { FULL_TURN, label, type Pen } from "./pen.js";

export interface Pose extends Place {
  heading: number;
}

export interface Look {
  color: string;
  /** Faces along the x axis. */
  outline: Path2D;
}

export interface Sprite extends Pose, Look {
  /** From 0 to 1. */
  health: number;
  name?: string;
}

function disc(radius: number): Path2D {
  const path = new Path2D();
  path.arc(0, 0, radius, 0, FULL_TURN);
  return path;
}

const ARROW = "M2.4 0 L-1.6 1.7 L-.7 0 L-1.6 -1.7Z";
const HALO = "M3 0 A3 3 0 0 0 -3 0 A3 3 0 0 0 3 0 M2.65 0 A2.65 2.65 0 0 1 -2.65 0 A2.65 2.65 0 0 1 2.65 0";

export const OWN_HERO: Look = { color: "#ffffff", outline: new Path2D(`${ARROW} ${HALO}`) };
export const PLAYER: Look = { color: "#60a5fa", outline: new Path2D(ARROW) };
export const MONSTERS: Look[] = [
  { color: "#86efac", outline: disc(0.75) },
  { color: "#fb7185", outline: new Path2D("M1.3 0 L-.9 .8 L-.9 -.8Z") },
  { color: "#fb923c", outline: new Path2D("M1.3 0 L.6 1.1 L-1 1 L-1 -1 L.6 -1.1Z") },
];
const KEEP = new Path2D("M-1.8 2.2 V-2.4 H-1 V-1.5 H-.4 V-2.4 H.4 V-1.5 H1 V-2.4 H1.8 V2.2Z");
export const TOWER: Look = { color: "#fcd34d", outline: KEEP };
export const REMEMBERED_TOWER: Look = { color: "#9c8445", outline: KEEP };
const DIAMOND = new Path2D("M.5 0 L0 .7 L-.5 0 L0 -.7Z");
export const LOOT: Look[] = ["#fde047", "#7dd3fc", "#f0abfc"].map((color) => ({ color, outline: DIAMOND }));

export function spriteOf(collection: Collection, entity: Entity, pose: Pose): Sprite {
  if (collection === "loot") return { ...pose, ...LOOT[(entity as Loot).kind], health: 1 };
  if (collection === "towers") return { ...pose, ...TOWER, health: 1, name: (entity as Tower).owner };
  if (collection === "players") {
    const { health, name } = entity as Player;
    return { ...pose, ...PLAYER, health: health / PLAYER_HEALTH, name };
  }
  const { health, kind } = entity as Monster;
  return { ...pose, ...MONSTERS[kind], health: health / MONSTER_KINDS[kind].health };
}

export function drawSprite(pen: Pen, { x, y, heading, color, outline, health, name }: Sprite): void {
  pen.save();
  pen.translate(x, y);
  pen.rotate(heading);
  pen.fillStyle = color;
  pen.fill(outline);
  pen.restore();
  if (health < 1) {
    const top = y + (name ? 3.5 : 2);
    pen.fillStyle = "#475569";
    pen.fillRect(x - 1.5, top, 3, 0.4);
    pen.fillStyle = "#4ade80";
    pen.fillRect(x - 1.5, top, 3 * health, 0.4);
  }
  if (name) label(pen, name, x, y - 4.8, color);
}
