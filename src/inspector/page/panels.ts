/** The text and the tables around the map. */
import { type Answer, type ClientAnswer, type EntityAnswer, MAX_CLIENTS, type Question } from "../protocol.js";
import { showTraffic } from "./bytes.js";
import { seriesColour } from "./colours.js";
import { byId, element, setChildren, setList, setOptions, setText, tableRow } from "./dom.js";
import { count, detailsInWords, mapInWords, number, sentences, TROUBLES, verdictInWords, whyInWords } from "./words.js";

export function clearPanels(): void {
  for (const part of document.querySelectorAll(".data")) part.replaceChildren();
  byId("layers").hidden = true;
}

export function showPanels(answer: Answer, question: Question): void {
  const { entities, clientCount, patches, map } = answer;
  const summary = [count(entities, "entity", "entities"), count(clientCount, "client"), `patch ${number(patches)}`];
  if (map.zone) summary[0] = `zone ${map.zone.zone} · ${summary[0]}, with ${count(map.zone.ghosts, "ghost")}`;
  setText(byId("summary"), summary.join(" · "));
  showMapControls(answer, question);
  showClients(answer, question);
  showMatches(answer, question);
  showTraffic(answer);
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

function showClients({ map, clients, client, clientCount, troubledCount }: Answer, { sessionId }: Question): void {
  setList(
    byId("clients"),
    clients,
    (row) => row.sessionId,
    (row) => tableRow("", element("button", "", row.sessionId), "", "", "", ""),
    (tr, row) => {
      tr.querySelector("button")?.setAttribute("aria-pressed", String(row.sessionId === sessionId));
      setText(tr.cells[1], row.wire);
      setText(tr.cells[2], number(row.known));
      setText(tr.cells[3], number(row.bytes));
      setText(tr.cells[4], row.troubles.map((trouble) => TROUBLES[trouble]).join(", "));
    },
  );
  const chosen = clients.find((row) => row.sessionId === sessionId);
  const note = sentences(
    clientCount === 0 && "No client is connected.",
    clientCount > 0 && clients.length === 0 && "No client fits the filter.",
    troubledCount > 0 && `Not keeping up: ${number(troubledCount)} of ${number(clientCount)}.`,
    clients.length === MAX_CLIENTS && `The list stops at ${MAX_CLIENTS}; filter it to find others.`,
    sessionId !== undefined && !client && `${sessionId} is not connected${map.zone ? " to this zone" : ""}.`,
    !!client && `${sessionId} sees ${count(client.inView, "entity", "entities")}.`,
    !!client?.kept && `It has ${number(client.kept)} more out of view.`,
    !!client?.mirrors && `It mirrors ${client.mirrors}.`,
    !!client?.seesAll && "It has seeAll.",
    !!chosen?.heldBack && `It was held back in ${count(chosen.heldBack, "patch", "patches")}.`,
    !!chosen?.overBudget && `It was over budget in ${count(chosen.overBudget, "patch", "patches")}.`,
  );
  setText(byId("client-note"), note);
}

function showMatches({ matches, matchCount, client }: Answer, { entity }: Question): void {
  setList(
    byId("matches"),
    matches,
    ({ id }) => String(id),
    () => element("div", "", element("button", ""), element("div", "")),
    (block, match) => {
      setText(block.children[0], match.key ?? match.className);
      setChildren(block.children[1] as HTMLElement, entityLines(match, client));
    },
  );
  const note = sentences(
    entity === undefined && "Click an entity on the map, or find it by its key.",
    matchCount === 0 && typeof entity === "string" && `No entity has the key "${entity.trim()}".`,
    matchCount === 0 && typeof entity === "number" && "It is deleted.",
    matchCount > 1 && `${number(matchCount)} entities have this key. Click one to go there.`,
    matchCount > matches.length && `These are the first ${matches.length}.`,
    matchCount > 0 && !client && "Pick a client to learn whether it sees the entity, and why.",
  );
  setText(byId("entity-note"), note);
}

function entityLines(entity: EntityAnswer, client: ClientAnswer | undefined): HTMLElement[] {
  const { className, collection, place, layer, ghostOf, explanation } = entity;
  const facts = [
    `${className} in ${collection}`,
    place && `at ${place.map((value) => number(value, 2)).join(" / ")}`,
    layer && `on layer ${layer.name}`,
  ];
  const lines = [element("p", "note", facts.filter(Boolean).join(", "))];
  if (ghostOf !== undefined) lines.push(element("p", "", `It is a ghost: a read-only copy. Zone ${ghostOf} owns it.`));
  if (!explanation || !client) return lines;
  const verdict = element("strong", explanation.known ? "known" : "unknown", verdictInWords(client, explanation));
  return [
    ...lines,
    element("p", "", verdict, ` ${whyInWords(client, entity, explanation)}`),
    element("p", "note", detailsInWords(explanation)),
  ];
}
