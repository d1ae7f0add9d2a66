import { type Report, SWITCHES } from "../example-server/shared/protocol.js";
import { BYTES_PER_TICK, LOOT_KINDS, MONSTER_KINDS, TIERS } from "../example-server/shared/rules.js";
import type { WorldState } from "../example-server/state.js";
import type { Visit } from "./connection.js";
import { element, type Row, setRows, setText } from "./dom.js";

const FIELD_ROWS = 7;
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
  element<HTMLFieldSetElement>("switches").disabled = false;
}

export function showPlayer({ room }: Visit): void {
  const inventory = room.state.players.get(room.sessionId)?.inventory;
  setRows(
    "inventory",
    LOOT_KINDS.map((kind) => [`${kind}s`, String(inventory?.get(kind) ?? 0)]),
  );
  const names = [...room.state.players].filter(([id]) => id !== room.sessionId).map(([, { name }]) => name);
  const rest = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
  setText("nearby", names.length > 0 ? names.slice(0, NAMES_SHOWN).join(", ") + rest : "None. Open a second tab.");
}

export function showReport(report: Report, state: WorldState): void {
  const { bytesPerSecond, broadcastBytesPerSecond } = report;
  setText("known", formatCount(report.known));
  setText("entities", formatCount(report.entities));
  setText("zone", `${state.zone} · process ${report.pid}`);
  setText("interest-rate", formatRate(bytesPerSecond));
  if (broadcastBytesPerSecond) {
    setText("broadcast-rate", formatRate(broadcastBytesPerSecond));
    if (bytesPerSecond > 0) setText("ratio", `${formatCount(broadcastBytesPerSecond / bytesPerSecond)}×`);
  }
  setText("deferred", state.budget ? `${BYTES_PER_TICK} bytes a patch, ${report.deferred} updates waiting` : "");
  setRows("fields", fieldRows(report.fields));
  setRows("explanation", report.inspected ? explanationRows(report.inspected, state) : [["Click an entity.", ""]]);
}

function fieldRows(fields: Report["fields"]): Row[] {
  const largest = Object.entries(fields)
    .filter(([, rate]) => rate > 0)
    .sort(([, a], [, b]) => b - a)
    .slice(0, FIELD_ROWS);
  return largest.map(([name, rate]) => [name, formatRate(rate), rate / largest[0][1]]);
}

type Inspected = NonNullable<Report["inspected"]>;

function titleOf({ collection, key }: Inspected, state: WorldState): string | undefined {
  if (collection === "players") return state.players.get(key)?.name;
  const kind = state[collection].get(key)?.kind;
  if (kind === undefined) return undefined;
  return collection === "loot" ? LOOT_KINDS[kind] : MONSTER_KINDS[kind].name;
}

function explanationRows(inspected: Inspected, state: WorldState): Row[] {
  const { known, reason, distance, tier, lastSent } = inspected;
  const rows: Row[] = [
    ["entity", titleOf(inspected, state) ?? "out of view"],
    ["known", String(known)],
    ["reason", reason],
  ];
  if (typeof distance === "number") rows.push(["distance", distance.toFixed(1)]);
  if (typeof tier === "number" && state.tiers) {
    const { every } = TIERS[tier];
    rows.push(["tier", `${tier}: every ${every === 1 ? "patch" : `${every} patches`}`]);
  }
  if (typeof lastSent === "number") rows.push(["lastSent", `${lastSent} ${lastSent === 1 ? "patch" : "patches"} ago`]);
  return rows;
}
