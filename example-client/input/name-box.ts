import { cleanName, MAX_NAME_LENGTH } from "../../example-server/shared/names.js";
import { element } from "../dom.js";
import { flash } from "../notices.js";
import type { Session } from "../session.js";

/** Outside of editing, the box shows the session's name, which is the one that the others see. */
export function listenToNameBox(session: Session, renamed: () => void): void {
  const box = element<HTMLInputElement>("name");
  box.value = session.name;
  box.addEventListener("keydown", ({ key, isComposing }) => {
    if (isComposing) return;
    if (key === "Escape") box.value = session.name;
    if (key === "Enter" || key === "Escape") box.blur();
  });
  box.addEventListener("blur", () => {
    const name = cleanName(box.value);
    if (!name || name !== box.value.trim()) flash(`A name has 1 to ${MAX_NAME_LENGTH} visible characters.`);
    session.name = name || session.name;
    box.value = session.name;
    renamed();
  });
}
