import type { Hit, Place } from "../../example-server/shared/protocol.js";
import { ATTACK_RANGE } from "../../example-server/shared/rules.js";
import { circle, FULL_TURN, label, type Pen, ring } from "./pen.js";
import { drawSprite, type Sprite } from "./sprites.js";

const SPARKS = 10;

interface Effect {
  startedAt: number;
  duration: number;
  draw(pen: Pen, progress: number): void;
}

/** Short animations, which all fade as they run. */
export class Effects {
  private running: Effect[] = [];

  fade(sprite: Sprite): void {
    this.start(600, (pen) => drawSprite(pen, { ...sprite, color: "#94a3b8" }));
  }

  burst({ x, y, color, heading }: Sprite): void {
    this.start(700, (pen, progress) => {
      const reach = 5 * Math.sqrt(progress);
      pen.fillStyle = color;
      for (let spark = 0; spark < SPARKS; spark++) {
        const angle = heading + (spark / SPARKS) * FULL_TURN;
        circle(pen, { x: x + Math.cos(angle) * reach, y: y + Math.sin(angle) * reach }, 0.4);
        pen.fill();
      }
    });
  }

  swing({ x, y }: Place): void {
    this.start(350, (pen, progress) => ring(pen, { x, y }, ATTACK_RANGE * Math.sqrt(progress), "#ffffff", 0.6));
  }

  damage({ x, y, damage, victim }: Hit): void {
    const color = victim === "player" ? "#f87171" : "#fef08a";
    this.start(900, (pen, progress) => label(pen, `−${damage}`, x, y - 2 - 4 * progress, color));
  }

  draw(pen: Pen): void {
    const now = performance.now();
    this.running = this.running.filter(({ startedAt, duration }) => now < startedAt + duration);
    for (const { startedAt, duration, draw } of this.running) {
      const progress = (now - startedAt) / duration;
      pen.globalAlpha = 1 - progress ** 2;
      draw(pen, progress);
    }
    pen.globalAlpha = 1;
  }

  private start(duration: number, draw: Effect["draw"]): void {
    // A hidden tab gets patches but no frames.
    if (document.hidden) return;
    this.running.push({ startedAt: performance.now(), duration, draw });
  }
}
