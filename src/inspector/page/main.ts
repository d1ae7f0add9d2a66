/**
 * This folder owns the inspector's page, which the build puts inside the entry. It takes the user's choices, and the
 * server's answers about them. It gives the map, the panels and the charts.
 */

import type { Answer, Area, Outline, Question, RoomList } from "../protocol.js";
import { Charts } from "./charts.js";
import { byId, setOptions, setText } from "./dom.js";
import { reachOf } from "./draw.js";
import { WorldMap, ZOOM_STEP } from "./map.js";
import { showPanels } from "./panels.js";
import { ask, repeat } from "./server.js";
import { count, number } from "./words.js";

const MIN_PAUSE_MS = 200;
const MAX_PAUSE_MS = 1000;
/** Each answer walks all entities on the room's own thread, so a large room is asked less often. */
const PAUSE_MS_PER_ENTITY = 0.005;
const ROOMS_PAUSE_MS = 2000;

const roomMenu = byId<HTMLSelectElement>("room");
const layerMenu = byId<HTMLSelectElement>("layer");
const follow = byId<HTMLInputElement>("follow");
const depth = byId<HTMLInputElement>("depth");
const clientFilter = byId<HTMLInputElement>("client-filter");
const find = byId<HTMLInputElement>("find");
const charts = new Charts();
const map = new WorldMap(byId("map"), {
  onPick: (entity) => choose({ entity }),
  onPan: () => {
    follow.checked = false;
  },
});

/** Replaced with each choice, which is how an answer to an older one is told. */
let chosen: Question = { roomId: roomInAddress() };
/** What the camera moves to with the next answer that has it. */
let goal: "all" | "client" | "entity" | undefined = "all";
let stateNumber: number | undefined;
let pauseMs = MIN_PAUSE_MS;

const refresh = repeat(showRoom, () => pauseMs);
repeat(showRooms, () => ROOMS_PAUSE_MS);

function roomInAddress(): string {
  return new URLSearchParams(location.hash.slice(1)).get("room") ?? "";
}

function choose(change: Partial<Question>, nextGoal = goal): void {
  chosen = { ...chosen, ...change };
  goal = nextGoal;
  refresh();
}

function openRoom(roomId: string): void {
  history.replaceState(null, "", `#${new URLSearchParams({ room: roomId })}`);
  chosen = { roomId };
  stateNumber = undefined;
  clientFilter.value = find.value = "";
  depth.checked = false;
  map.show(undefined);
  choose({}, "all");
}

function showProblem(text: string): void {
  setText(byId("problem"), text);
  document.querySelector("main")?.classList.toggle("stale", text !== "");
}

async function showRooms(): Promise<void> {
  try {
    const { rooms, total } = await ask<RoomList>("rooms");
    if (!chosen.roomId && total > 0) openRoom(rooms[0].roomId);
    if (!chosen.roomId) showProblem("No room is open.");
    const options = rooms
      .map(({ roomId, name, clients, processId }): [string, string] => [
        roomId,
        `${name} ${roomId} · ${count(clients, "client")} · process ${processId}`,
      ])
      .sort((a, b) => a[1].localeCompare(b[1]));
    const { roomId } = chosen;
    if (roomId && !options.some(([id]) => id === roomId)) options.push([roomId, roomId]);
    if (total > rooms.length) options.push(["", `and ${number(total - rooms.length)} emptier rooms`]);
    setOptions(roomMenu, options, roomId);
  } catch (error) {
    if (!chosen.roomId) showProblem((error as Error).message);
  }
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
    showProblem("");
    showPanels(answer, asked);
    charts.show(answer.history);
    moveCamera(answer);
    map.show(answer);
  } catch (error) {
    if (asked === chosen) showProblem((error as Error).message);
  }
}

function moveCamera({ map: { bounds }, client, entity }: Answer): void {
  const { camera } = map;
  const isFollowing = follow.checked || goal === "client";
  const outlines = client?.outlines ?? [];
  if (goal === "all") {
    if (!bounds) return;
    camera.fit(bounds);
  } else if (goal === "entity") {
    if (entity?.place) {
      [camera.x, camera.y] = entity.place;
      follow.checked = false;
    }
    if (entity) choose({ entity: entity.id, layer: entity.layer?.id ?? chosen.layer });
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

window.onhashchange = () => openRoom(roomInAddress());
roomMenu.onchange = () => roomMenu.value && openRoom(roomMenu.value);
layerMenu.onchange = () => {
  follow.checked = false;
  choose({ layer: layerMenu.value || undefined });
};
depth.onchange = () => choose({ usesDepth: depth.checked }, chosen.sessionId === undefined ? "all" : "client");
clientFilter.oninput = () => choose({ clientFilter: clientFilter.value });
find.onkeydown = ({ key }) => {
  if (key === "Enter") choose({ entity: find.value || undefined }, "entity");
};
byId("collections").onchange = () => {
  const boxes = [...byId("collections").querySelectorAll("input")];
  choose({ hidden: boxes.flatMap((box, index) => (box.checked ? [] : [index])) });
};
byId("clients").onclick = ({ target }) => {
  const sessionId = (target as Element).closest("tr")?.dataset.key;
  follow.checked = true;
  choose({ sessionId: sessionId === chosen.sessionId ? undefined : sessionId }, "client");
};
byId("fit").onclick = () => {
  follow.checked = false;
  choose({}, "all");
};
byId("zoom-in").onclick = () => map.zoom(ZOOM_STEP);
byId("zoom-out").onclick = () => map.zoom(1 / ZOOM_STEP);
