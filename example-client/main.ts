import { WORLD_SIZE } from "../example-server/shared/map.js";
import { SWITCHES } from "../example-server/shared/protocol.js";
import { MAX_NAME_LENGTH } from "../example-server/shared/rules.js";
import { Camera } from "./camera.js";
import { Chart } from "./chart.js";
import { Connection } from "./connection.js";
import { element, setText } from "./dom.js";
import { Keyboard } from "./keyboard.js";
import { showPlayer, showReport, showSwitches } from "./panels.js";
import { Scene } from "./scene.js";

const camera = new Camera();
const chart = new Chart();
let scene: Scene | undefined;

const connection: Connection = new Connection({
  arrived(visit) {
    scene = new Scene(visit, camera);
    setText("notice", "");
    showSwitches(visit.room.state);
    showPlayer(visit);
    keyboard.sendDirection();
  },
  removed(collection, entity, reason) {
    if (reason === "left") scene?.effects.fade(scene.spriteOf(collection, entity));
    else scene?.effects.burst(scene.spriteOf(collection, entity));
  },
  swung: (player) => scene?.effects.swing(player),
  hit: (hit) => scene?.effects.damage(hit),
  reported(report) {
    if (!connection.visit) return;
    chart.add(report);
    showReport(report, connection.visit.room.state);
    showPlayer(connection.visit);
  },
  notice(text) {
    setText("notice", text);
    if (connection.visit) showSwitches(connection.visit.room.state);
  },
});
const keyboard = new Keyboard(connection);

element("world").addEventListener("click", ({ offsetX, offsetY }) => {
  if (!scene) return;
  const place = camera.toWorld({ x: offsetX, y: offsetY });
  const address = scene.entityAt(place);
  if (address) {
    scene.selected = address;
    connection.send("inspect", address);
  } else {
    connection.send("teleport", place);
  }
});

const minimap = element("minimap");
minimap.addEventListener("click", ({ offsetX, offsetY }) => {
  const scale = WORLD_SIZE / minimap.clientWidth;
  connection.send("teleport", { x: offsetX * scale, y: offsetY * scale });
});

const switches = element<HTMLFieldSetElement>("switches");
switches.addEventListener("change", () => {
  const wanted = Object.fromEntries(SWITCHES.map((name) => [name, element<HTMLInputElement>(name).checked]));
  connection.send("switch", wanted);
  // Until the next room answers: the one that is being left would ignore a second request.
  switches.disabled = true;
});

const nameInput = element<HTMLInputElement>("name");
nameInput.maxLength = MAX_NAME_LENGTH;
nameInput.value = new URLSearchParams(location.search).get("name") ?? `Wanderer ${Math.ceil(Math.random() * 99)}`;
nameInput.addEventListener("change", () => {
  connection.send("rename", { name: nameInput.value });
  nameInput.blur();
});

function drawFrame(now: number): void {
  scene?.draw(now);
  requestAnimationFrame(drawFrame);
}

connection.join(nameInput.value);
requestAnimationFrame(drawFrame);

// For the browser's console and tests: `game.connection.visit.room.state` is all that this client was sent.
Object.assign(window, { game: { connection, camera } });
