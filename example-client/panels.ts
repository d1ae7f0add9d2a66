import { type Report, SWITCHES } from "../example-server/shared/protocol.js";
import { BYTES_PER_TICK, LOOT_KINDS } from "../example-server/shared/rules.js";
import type { WorldState } from "../example-server/state.js";
import type { Visit } from "./connection.js";
import { element, isChecked, setRows, setText } from "./dom.js";

const NAMES_SHOWN = 6;

function formatRate(bytesPerSecond: number): string {
  if (bytesPerSecond >= 1e6) return `${(bytesPerSecond / 1e6).toFixed(2)} MB/s`;
  return bytesPerSecond >= 1e3 ? `${(bytesPerSecond / 1e3).toFixed(1)} kB/s` : `${Math.round(bytesPerSecond)} B/s`;
}

function formatCount(count: number): string {
  return Math.round(count).toLocaleString("en");
}

/** Shows the rules of the room that the player is in, whatever was last clicked. */
export function showSwitches(state: WorldState): void {
  for (const name of SWITCHES) element<HTMLInputElement>(name).checked = state[name];
}

export function showPlayer({ room, interest }: Visit): void {
  const own = room.state.players.get(room.sessionId);
  setRows(
    "inventory",
    LOOT_KINDS.map((kind) => [`${kind}s`, String(own?.inventory?.get(kind) ?? 0)]),
  );
  const players = [...room.state.players.values()];
  const ranking = players.toSorted((a, b) => b.score - a.score);
  setRows(
    "scores",
    ranking.map((player) => [player === own ? `${player.name} (you)` : player.name, formatCount(player.score)]),
  );
  const names = players.filter((player) => player !== own && interest.inView(player)).map(({ name }) => name);
  const rest = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
  const nobody = players.length > 1 ? "None. The map shows where they are." : "None. Open a second tab.";
  setText("nearby", names.length > 0 ? names.slice(0, NAMES_SHOWN).join(", ") + rest : nobody);
}

export function showReport(report: Report, { room: { state }, interest }: Visit): void {
  const { bytesPerSecond, broadcastBytesPerSecond } = report;
  // Nothing is sent about a remembered tower, or a monster that has just gone behind a wall. Far players are updated.
  const others = [...state.monsters.values(), ...state.loot.values(), ...state.towers.values()];
  setText("known", formatCount(state.players.size + others.filter(interest.inView).length));
  setText("entities", formatCount(report.entities));
  setText("awake", formatCount(report.awake));
  setText("zone", state.zone);
  setText("process", String(report.pid));
  setText("interest-rate", formatRate(bytesPerSecond));
  setText("broadcast-rate", broadcastBytesPerSecond === undefined ? "–" : formatRate(broadcastBytesPerSecond));
  const ratio = (broadcastBytesPerSecond ?? 0) / bytesPerSecond;
  setText("ratio", ratio >= 1 && ratio < Infinity ? `${formatCount(ratio)}×` : "–");
  setText("delay", formatCount(isChecked("smoothing") ? interest.delay : 0));
  setText("deferred", state.budget ? `${BYTES_PER_TICK} bytes a patch, ${report.deferred} updates waiting` : "");
}
