/** The text and the tables around the map. */
import { type Answer, type FieldRow, MAX_CLIENTS, type Question } from "../protocol.js";
import { seriesColour } from "./colours.js";
import { byId, element, setChildren, setList, setOptions, setText } from "./dom.js";
import { count, detailsInWords, mapInWords, number, reasonInWords, sentences, TROUBLES } from "./words.js";

export function showPanels(answer: Answer, question: Question): void {
  const { entities, clientCount, patches } = answer;
  const summary = [count(entities, "entity", "entities"), count(clientCount, "client"), `patch ${number(patches)}`];
  setText(byId("summary"), summary.join(" · "));
  showMapControls(answer, question);
  showClients(answer, question);
  setChildren(byId("entity"), entityLines(answer, question));
  showFields(answer);
}

function showMapControls({ map, client }: Answer, { hidden, layer, usesDepth }: Question): void {
  setList(
    byId("collections"),
    map.collections.map((collection, index) => ({ ...collection, index })),
    ({ index }) => String(index),
    ({ index }) => {
      const label = element("label", "", Object.assign(element("input", ""), { type: "checkbox" }), "");
      label.style.color = label.style.accentColor = seriesColour(index);
      return label;
    },
    (label, { path, count, index }) => {
      (label.firstChild as HTMLInputElement).checked = !hidden?.includes(index);
      setText(label.lastChild as Node, ` ${path} (${number(count)})`);
    },
  );
  const layers = map.layers
    .toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }))
    .map(({ id, name, count }): [string, string] => [id, `${name} (${number(count)})`]);
  if (layer !== undefined && !layers.some(([id]) => id === layer)) layers.push([layer, "(not listed)"]);
  setOptions(byId("layer"), [["", "all"], ...layers], layer ?? "");
  byId("layers").hidden = layers.length === 0;
  byId("depths").hidden = !map.hasDepth && !usesDepth;
  setText(byId("map-note"), mapInWords(map, !!client));
}

function showClients({ clients, client, clientCount, troubledCount }: Answer, { sessionId }: Question): void {
  setList(
    byId("clients"),
    clients,
    (row) => row.sessionId,
    (row) => tableRow("", element("button", "", row.sessionId), "", "", ""),
    (tr, row) => {
      tr.querySelector("button")?.setAttribute("aria-pressed", String(row.sessionId === sessionId));
      setText(tr.cells[1], number(row.known));
      setText(tr.cells[2], number(row.bytes));
      setText(tr.cells[3], row.troubles.map((trouble) => TROUBLES[trouble]).join(", "));
    },
  );
  const chosen = clients.find((row) => row.sessionId === sessionId);
  const note = sentences(
    clientCount === 0 && "No client is connected.",
    troubledCount > 0 && `Not keeping up: ${number(troubledCount)} of ${number(clientCount)}, listed first.`,
    clients.length === MAX_CLIENTS && `The list stops at ${MAX_CLIENTS}; filter it to find others.`,
    sessionId !== undefined && !client && `${sessionId} is not connected.`,
    !!client?.seesAll && "The chosen client has seeAll.",
    !!chosen &&
      `The chosen client was held back in ${count(chosen.heldBack, "patch", "patches")}, ` +
        `and over budget in ${number(chosen.overBudget)}.`,
  );
  setText(byId("client-note"), note);
}

function entityLines({ entity, client }: Answer, question: Question): HTMLElement[] {
  const note = (text: string): HTMLElement => element("p", "note", text);
  if (question.entity === undefined) return [note("Click an entity on the map, or find it by its key.")];
  if (!entity) {
    return [note(typeof question.entity === "string" ? `No entity has the key ${question.entity}.` : "It is deleted.")];
  }
  const { key, className, collection, place, layer, explanation } = entity;
  const facts = [
    `${className} in ${collection}`,
    place && `at ${place.map((value) => number(value, 2)).join(" / ")}`,
    layer && `on layer ${layer.name}`,
  ];
  const lines = [element("p", "", element("strong", "", key ?? className)), note(facts.filter(Boolean).join(", "))];
  if (!explanation || !client) return [...lines, note("Pick a client to learn whether it sees this entity, and why.")];
  const { known, reason } = explanation;
  const verdict = `${client.sessionId} ${known ? "sees" : "does not see"} it. `;
  return [
    ...lines,
    element("p", "", element("strong", known ? "known" : "unknown", verdict), reasonInWords(reason)),
    note(sentences(detailsInWords(explanation), `(${reason})`)),
  ];
}

function showFields({ fields, unrounded }: Answer): void {
  const sum = (rows: readonly FieldRow[]): number => rows.reduce((total, { bytes }) => total + bytes, 0);
  const total = sum(fields);
  const share = (bytes: number): string => `${number((100 * bytes) / total)}%`;
  const row = (kind: string, name: string, bytes: number): Node => tableRow(kind, name, number(bytes, 1), share(bytes));
  const classes = [...new Set(fields.map(({ className }) => className))]
    .map((name) => fields.filter(({ className }) => className === name))
    .sort((a, b) => sum(b) - sum(a));
  const rows = classes.flatMap((own) => [
    row("class", own[0].className, sum(own)),
    ...own.map(({ field, bytes }) => row("field", field, bytes)),
  ]);
  setChildren(byId("fields"), rows);
  const advice =
    unrounded &&
    `${unrounded.className}.${unrounded.field} is the dearest field without a precision: ${share(unrounded.bytes)} ` +
      `of these bytes. Give "${unrounded.path}" a step in the precision of "${unrounded.collection}".`;
  setText(byId("advice"), advice ?? "");
}

function tableRow(className: string, ...cells: (Node | string)[]): HTMLTableRowElement {
  return element("tr", className, ...cells.map((cell) => element("td", "", cell)));
}
