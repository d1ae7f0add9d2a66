import { element, setText } from "./dom.js";

const FLASH_MS = 4000;

let status = "";
let timer: ReturnType<typeof setTimeout> | undefined;

/** Stays until it is replaced. An empty text clears it. */
export function showStatus(text: string): void {
  status = text;
  clearTimeout(timer);
  setText("notice", text);
}

/** Goes by itself, once the player is at the page. Trouble with the connection matters more, and is not covered. */
export function flash(text: string): void {
  if (status) return;
  clearTimeout(timer);
  setText("notice", text);
  if (document.hasFocus()) timer = setTimeout(() => setText("notice", ""), FLASH_MS);
}

addEventListener("focus", () => flash(element("notice").textContent));
