import { WORLD_SIZE } from "../example-server/shared/map.js";
import { Camera } from "./camera.js";
import { Connection } from "./connection.js";
import { element } from "./dom.js";
import { drawLegend } from "./draw/legend.js";
import { Controls } from "./input/controls.js";
import { leaveFocusedControl, listenToKeyboard } from "./input/keyboard.js";
import { listenToNameBox } from "./input/name-box.js";
import { listenToTouch } from "./input/touch.js";
import { flash, showStatus } from "./notices.js";
import { showPlayer, showReport, showSwitches } from "./panels.js";
import { Scene } from "./scene.js";
import { openSession } from "./session.js";

const session = openSession();
const camera = new Camera();
let scene: Scene | undefined;

const connection: Connection = new Connection(session, {
  arrived(visit) {
    scene = new Scene(visit, camera);
    showPlayer(visit);
    element<HTMLAnchorElement>("inspector").hash = `room=${visit.room.roomId}&client=${visit.room.sessionId}`;
  },
  connected() {
    resetSwitches();
    sendName();
    controls.sendDirection();
  },
  removed: (collection, entity, reason) => scene?.noteRemoval(collection, entity, reason),
  switched(rule, isOn) {
    element<HTMLInputElement>(rule).checked = isOn;
    flash(`The ${rule} rule is now ${isOn ? "on" : "off"} in this zone.`);
  },
  swung: (player) => scene?.effects.swing(player),
  hit: (hit) => scene?.effects.damage(hit),
  died({ player, killer }) {
    if (player === connection.visit?.room.sessionId) flash(`A ${killer} killed you. You are back at the start.`);
  },
  reported(report) {
    if (!connection.visit) return;
    showReport(report, connection.visit);
    showPlayer(connection.visit);
  },
  notified: flash,
  status: showStatus,
});

function sendName(): void {
  connection.send("rename", { name: session.name });
}

function resetSwitches(): void {
  if (connection.visit) showSwitches(connection.visit.room.state);
}

const controls = new Controls(connection);
listenToKeyboard(controls);
listenToTouch(controls);
listenToNameBox(session, sendName);

const world = element("world");
// A phone does not leave the name box by itself.
world.addEventListener("pointerdown", leaveFocusedControl);
world.addEventListener("click", ({ offsetX, offsetY }) => {
  const place = camera.toWorld({ x: offsetX, y: offsetY });
  if (scene?.map.isFree(place.x, place.y)) connection.send("teleport", place);
  else if (scene) flash("That is a wall. Pick open ground to teleport.");
});

const minimap = element("minimap");
minimap.addEventListener("click", ({ offsetX, offsetY }) => {
  const scale = WORLD_SIZE / minimap.clientWidth;
  // Its walls are too small to aim between.
  connection.send("teleport", scene?.map.freePlaceNear({ x: offsetX * scale, y: offsetY * scale }));
});

element("switches").addEventListener("change", ({ target }) => {
  const { id, checked } = target as HTMLInputElement;
  if (connection.isOpen) connection.send("switch", { [id]: checked });
  else resetSwitches();
});

element("menu").addEventListener("click", () => {
  element("menu").ariaExpanded = String(document.body.classList.toggle("menu-open"));
});

function drawFrame(now: number): void {
  scene?.draw(now);
  requestAnimationFrame(drawFrame);
}

showStatus("Joining…");
void connection.join();
drawLegend();
requestAnimationFrame(drawFrame);

// For the browser's console and tests: `game.connection.visit.room.state` is all that this client was sent.
Object.assign(window, { game: { connection, camera } });
