/**
 * This folder owns the inspector's page, which the build puts inside the entry. It takes the user's choices, and the
 * server's answers about them. It gives the map, the panels and the charts.
 */

import type { Answer, Area, Outline, Question } from "../protocol.js";
import { Charts } from "./charts.js";
import { byId } from "./dom.js";
import { reachOf } from "./draw.js";
import { WorldMap, ZOOM_STEP } from "./map.js";
import { clearPanels, showPanels } from "./panels.js";
import { RoomChooser } from "./rooms.js";
import { ask, type Failure, repeat } from "./server.js";

const MIN_PAUSE_MS = 200;
const MAX_PAUSE_MS = 1000;
/** Each answer walks all entities on the room's own thread, so a large room is asked less often. */
const PAUSE_MS_PER_ENTITY = 0.005;

const layerMenu = byId<HTMLSelectElement>("layer");
const follow = byId<HTMLInputElement>("follow");
const depth = byId<HTMLInputElement>("depth");
const clientFilter = byId<HTMLInputElement>("client-filter");
const onlyTroubled = byId<HTMLInputElement>("only-troubled");
const find = byId<HTMLInputElement>("find");
const charts = new Charts();
const map = new WorldMap(byId("map"), {
  onPick: (entity) => explain(entity),
  onPan: () => {
    follow.checked = false;
  },
});

/** Replaced with each choice, which is how an answer to an older one is told. */
let chosen: Question = { roomId: "" };
/** What the camera moves to with the next answer that has it. */
let goal: "all" | "client" | "entity" | undefined = "all";
let wantsPanelInSight = false;
let stateNumber: number | undefined;
let pauseMs = MIN_PAUSE_MS;

const refresh = repeat(showRoom, () => pauseMs);
const rooms = new RoomChooser(openRoom);
openAddress();

/** The page keeps its choice after the #, so that comes before the query. */
function openAddress(): void {
  const [hash, query] = [location.hash.slice(1), location.search].map((text) => new URLSearchParams(text));
  const address = hash.has("room") ? hash : query;
  openRoom(address.get("room")?.trim() ?? "", address.get("client")?.trim() || undefined);
}

function choose(change: Partial<Question>, nextGoal = goal): void {
  chosen = { ...chosen, ...change };
  goal = nextGoal;
  refresh();
}

function chooseClient(sessionId: string | undefined): void {
  const address = new URLSearchParams({ room: chosen.roomId, ...(sessionId && { client: sessionId }) });
  if (chosen.roomId) history.replaceState(null, "", `#${address}`);
  follow.checked = true;
  wantsPanelInSight = chosen.entity !== undefined;
  choose({ sessionId }, goal === "all" ? "all" : "client");
}

function explain(entity: Question["entity"], nextGoal = goal): void {
  wantsPanelInSight = entity !== undefined;
  choose({ entity }, nextGoal);
}

function openRoom(roomId: string, sessionId?: string): void {
  chosen = { roomId };
  goal = "all";
  stateNumber = undefined;
  clientFilter.value = find.value = "";
  depth.checked = onlyTroubled.checked = false;
  clear();
  rooms.choose(roomId);
  chooseClient(sessionId);
}

function clear(): void {
  clearPanels();
  charts.clear();
  map.show(undefined);
}

async function showRoom(): Promise<void> {
  const asked = chosen;
  if (!asked.roomId) return;
  try {
    const area = goal === "all" ? undefined : map.camera.area;
    const answer = await ask<Answer>(JSON.stringify({ ...asked, area }));
    if (asked !== chosen) return;
    pauseMs = Math.max(MIN_PAUSE_MS, Math.min(MAX_PAUSE_MS, answer.entities * PAUSE_MS_PER_ENTITY));
    const isOtherState = answer.stateNumber !== (stateNumber ?? answer.stateNumber);
    stateNumber = answer.stateNumber;
    if (isOtherState) return choose({ entity: undefined });
    rooms.report(undefined);
    showPanels(answer, asked);
    charts.show(answer.history);
    // In a narrow window, the answer may lie below the screen.
    if (wantsPanelInSight) byId("entity-panel").scrollIntoView({ block: "nearest" });
    wantsPanelInSight = false;
    moveCamera(answer);
    map.show(answer);
  } catch (error) {
    if (asked !== chosen) return;
    pauseMs = MAX_PAUSE_MS;
    clear();
    rooms.report(error as Failure);
  }
}

function moveCamera({ map: { bounds }, client, matches }: Answer): void {
  const [entity] = matches;
  const { camera } = map;
  const isFollowing = follow.checked || goal === "client";
  const outlines = client?.outlines ?? [];
  if (goal === "all") {
    if (!bounds) return;
    camera.fit(bounds);
    if (client && follow.checked) {
      choose({}, "client");
      return;
    }
  } else if (goal === "entity") {
    if (entity?.place) {
      [camera.x, camera.y] = entity.place;
      follow.checked = false;
    }
    if (entity)
      choose({ entity: matches.length > 1 ? chosen.entity : entity.id, layer: entity.layer?.id ?? chosen.layer });
  } else if (isFollowing && client?.layer !== undefined && client.layer !== chosen.layer) {
    choose({ layer: client.layer });
    return;
  } else if (isFollowing && outlines.length > 0) {
    const area = areaAround(outlines);
    if (goal === "client" && area[0] < area[2]) camera.fit(area);
    [camera.x, camera.y] = [(area[0] + area[2]) / 2, (area[1] + area[3]) / 2];
  }
  if (goal) choose({});
  goal = undefined;
}

function areaAround(outlines: readonly Outline[]): Area {
  const edges = (axis: 0 | 1, side: number): number[] =>
    outlines.map((outline) => (axis === 0 ? outline.x : outline.y) + side * reachOf(outline)[axis]);
  return [Math.min(...edges(0, -1)), Math.min(...edges(1, -1)), Math.max(...edges(0, 1)), Math.max(...edges(1, 1))];
}

window.onhashchange = openAddress;
layerMenu.onchange = () => {
  follow.checked = false;
  choose({ layer: layerMenu.value || undefined });
};
depth.onchange = () => choose({ usesDepth: depth.checked }, chosen.sessionId === undefined ? "all" : "client");
clientFilter.oninput = () => choose({ clientFilter: clientFilter.value });
onlyTroubled.onchange = () => choose({ onlyTroubled: onlyTroubled.checked });
find.onkeydown = ({ key }) => {
  if (key === "Enter") explain(find.value.trim() ? find.value : undefined, "entity");
};
byId("matches").onclick = ({ target }) => {
  if (target instanceof HTMLButtonElement) explain(Number(target.parentElement?.dataset.key), "entity");
};
byId("collections").onchange = () => {
  const boxes = [...byId("collections").querySelectorAll("input")];
  choose({ hidden: boxes.flatMap((box, index) => (box.checked ? [] : [index])) });
};
byId("clients").onclick = ({ target }) => {
  const sessionId = (target as Element).closest("tr")?.dataset.key;
  chooseClient(sessionId === chosen.sessionId ? undefined : sessionId);
};
byId("fit").onclick = () => {
  follow.checked = false;
  choose({}, "all");
};
byId("zoom-in").onclick = () => map.zoom(ZOOM_STEP);
byId("zoom-out").onclick = () => map.zoom(1 / ZOOM_STEP);
