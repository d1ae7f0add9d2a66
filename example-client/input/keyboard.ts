import { SWITCHES } from "../../example-server/shared/protocol.js";
import { element } from "../dom.js";
import type { Controls } from "./controls.js";

const ATTACK_KEY = "Space";
const LEFT = ["KeyA", "ArrowLeft"];
const RIGHT = ["KeyD", "ArrowRight"];
const UP = ["KeyW", "ArrowUp"];
const DOWN = ["KeyS", "ArrowDown"];
const WALK_KEYS = new Set([...LEFT, ...RIGHT, ...UP, ...DOWN]);
/** From 1 on. */
const DIGITS = [...SWITCHES, "bad-network", "smoothing"];

function belongsToPage({ code, target, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
  if (ctrlKey || metaKey || altKey || target === element("name")) return true;
  return code === ATTACK_KEY && target instanceof Element && target.matches("input, button:not(#attack)");
}

export function leaveFocusedControl(): void {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

export function listenToKeyboard(controls: Controls): void {
  const held = new Set<string>();
  const isHeld = (codes: string[]): number => Number(codes.some((code) => held.has(code)));
  const walk = (): void => controls.walk({ x: isHeld(RIGHT) - isHeld(LEFT), y: isHeld(DOWN) - isHeld(UP) });

  addEventListener("keydown", (event) => {
    const { code, repeat } = event;
    if (belongsToPage(event)) return;
    if (code === ATTACK_KEY || WALK_KEYS.has(code)) event.preventDefault();
    if (repeat) return;
    if (code === ATTACK_KEY) controls.startAttacking();
    if (code === "Escape" || WALK_KEYS.has(code)) leaveFocusedControl();
    if (WALK_KEYS.has(code)) {
      held.add(code);
      walk();
    }
    const id = DIGITS.find((_, index) => code === `Digit${index + 1}`);
    if (id) element(id).click();
  });
  addEventListener("keyup", ({ code }) => {
    if (code === ATTACK_KEY) controls.stopAttacking();
    if (held.delete(code)) walk();
  });
  // A key that is released in another window sends no keyup here.
  addEventListener("blur", () => {
    held.clear();
    walk();
    controls.stopAttacking();
  });
  // Once a control has been pressed, Space must attack, and not press it again. Tab still goes on from there.
  addEventListener("click", () => {
    if (document.activeElement !== element("name")) leaveFocusedControl();
  });
}
