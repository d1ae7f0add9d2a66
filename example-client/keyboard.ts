import type { Place } from "../example-server/shared/protocol.js";
import type { Connection } from "./connection.js";
import { element } from "./dom.js";

const ATTACK_KEY = "Space";
const LEFT = ["KeyA", "ArrowLeft"];
const RIGHT = ["KeyD", "ArrowRight"];
const UP = ["KeyW", "ArrowUp"];
const DOWN = ["KeyS", "ArrowDown"];
const GAME_KEYS = new Set([ATTACK_KEY, ...LEFT, ...RIGHT, ...UP, ...DOWN]);
const ATTACK_REPEAT_MS = 300;

export class Keyboard {
  private readonly held = new Set<string>();

  constructor(private readonly connection: Connection) {
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("keyup", ({ code }) => {
      if (this.held.delete(code)) this.sendDirection();
    });
    // A key that is released in another window sends no keyup here.
    addEventListener("blur", () => {
      this.held.clear();
      this.sendDirection();
    });
    setInterval(() => {
      if (this.held.has(ATTACK_KEY)) connection.send("attack");
    }, ATTACK_REPEAT_MS);
  }

  sendDirection(): void {
    const isHeld = (codes: string[]): number => Number(codes.some((code) => this.held.has(code)));
    this.connection.send("walk", { x: isHeld(RIGHT) - isHeld(LEFT), y: isHeld(DOWN) - isHeld(UP) } satisfies Place);
  }

  private press(event: KeyboardEvent): void {
    if (!GAME_KEYS.has(event.code) || event.target === element("name") || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (event.repeat) return;
    this.held.add(event.code);
    if (event.code === ATTACK_KEY) this.connection.send("attack");
    else this.sendDirection();
  }
}
