export function element<Type extends HTMLElement = HTMLElement>(id: string): Type {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no element #${id}.`);
  return found as Type;
}

export function isChecked(id: string): boolean {
  return element<HTMLInputElement>(id).checked;
}

export function contextOf(id: string): CanvasRenderingContext2D {
  const context = element<HTMLCanvasElement>(id).getContext("2d");
  if (!context) throw new Error("This browser cannot draw on a canvas.");
  return context;
}

/** All text reaches the page through `textContent`, so a player's name is never parsed as HTML. */
export function setText(id: string, text: string): void {
  element(id).textContent = text;
}

export function setRows(id: string, rows: [term: string, value: string][]): void {
  const cell = (tag: string, textContent: string): Node => Object.assign(document.createElement(tag), { textContent });
  element(id).replaceChildren(...rows.flatMap(([term, value]) => [cell("dt", term), cell("dd", value)]));
}
