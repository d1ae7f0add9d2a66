export function element<Type extends HTMLElement = HTMLElement>(id: string): Type {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no element #${id}.`);
  return found as Type;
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

/** `share`, from 0 to 1, is for lists that the style sheet draws as bars. */
export type Row = [term: string, value: string, share?: number];

export function setRows(id: string, rows: Row[]): void {
  const cells = rows.flatMap(([term, value, share = 0]) => {
    const [termCell, valueCell] = [document.createElement("dt"), document.createElement("dd")];
    termCell.textContent = term;
    valueCell.textContent = value;
    valueCell.style.setProperty("--share", `${share * 100}%`);
    return [termCell, valueCell];
  });
  element(id).replaceChildren(...cells);
}
