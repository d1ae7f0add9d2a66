import { element } from "../dom.js";
import type { Controls } from "./controls.js";

const DEAD_ZONE_PIXELS = 8;
const KNOB_REACH_PIXELS = 34;

/** Each control captures its own finger, so one thumb can walk while the other attacks. */
function whileHeld(control: HTMLElement, press: (event: PointerEvent) => void, release: () => void): void {
  control.addEventListener("pointerdown", (event) => {
    control.setPointerCapture(event.pointerId);
    press(event);
  });
  control.addEventListener("lostpointercapture", release);
  control.addEventListener("contextmenu", (event) => event.preventDefault());
}

export function listenToTouch(controls: Controls): void {
  const [stick, knob] = [element("stick"), element("knob")];
  const tilt = (x: number, y: number): void => {
    const length = Math.hypot(x, y);
    const share = Math.min(1, KNOB_REACH_PIXELS / length);
    knob.style.translate = `${x * share}px ${y * share}px`;
    controls.steer(length > DEAD_ZONE_PIXELS ? { x, y } : { x: 0, y: 0 });
  };
  const follow = ({ pointerId, clientX, clientY }: PointerEvent): void => {
    if (!stick.hasPointerCapture(pointerId)) return;
    const { x, y, width, height } = stick.getBoundingClientRect();
    tilt(clientX - x - width / 2, clientY - y - height / 2);
  };
  stick.addEventListener("pointermove", follow);
  whileHeld(stick, follow, () => tilt(0, 0));
  whileHeld(
    element("attack"),
    () => controls.startAttacking(),
    () => controls.stopAttacking(),
  );
}
