import { LOOT_KINDS, MONSTER_KINDS } from "../../example-server/shared/rules.js";
import { element } from "../dom.js";
import { LOOT, type Look, MONSTERS, OWN_HERO, PLAYER, REMEMBERED_TOWER, TOWER } from "./sprites.js";

const ICON_PIXELS = 48;

function entry(name: string, { color, outline }: Look, unitsAcross: number): HTMLElement {
  const icon = Object.assign(document.createElement("canvas"), { width: ICON_PIXELS, height: ICON_PIXELS });
  const pen = icon.getContext("2d");
  if (pen) {
    const zoom = ICON_PIXELS / unitsAcross;
    pen.setTransform(zoom, 0, 0, zoom, ICON_PIXELS / 2, ICON_PIXELS / 2);
    pen.fillStyle = color;
    pen.fill(outline);
  }
  const item = document.createElement("li");
  item.append(icon, name);
  return item;
}

/** From the shapes that the world is drawn with, so the two cannot differ. */
export function drawLegend(): void {
  element("legend").replaceChildren(
    ...MONSTER_KINDS.map(({ name }, kind) => entry(name, MONSTERS[kind], 3.5)),
    ...LOOT_KINDS.map((name, kind) => entry(name, LOOT[kind], 2.5)),
    entry("you", OWN_HERO, 6.5),
    entry("other player", PLAYER, 6.5),
    entry("tower", TOWER, 6.5),
    entry("as last seen", REMEMBERED_TOWER, 6.5),
  );
}
