/** The tables of bytes, and the advice above them. */
import type { Answer, Traffic } from "../protocol.js";
import { byId, element, setChildren, setText, tableRow } from "./dom.js";
import { adviceInWords, count, number, percent } from "./words.js";

const sum = (rows: readonly { bytes: number }[]): number => rows.reduce((total, { bytes }) => total + bytes, 0);

function figures(bytes: number, total: number): [string, string] {
  return [bytes > 0 && bytes < 0.05 ? "<0.1" : number(bytes, 1), percent(bytes / total || 0)];
}

export function showTraffic({ traffic, history: { recent } }: Answer): void {
  const advice = traffic.advice.map((each) => element("p", "", adviceInWords(each, traffic)));
  setText(byId("span"), recent > 0 ? `Last ${count(recent, "patch", "patches")}` : "Waiting for a patch");
  setChildren(byId("advice"), advice);
  setChildren(byId("messages"), recent > 0 ? messageRows(traffic) : []);
  setChildren(byId("fields"), fieldRows(traffic));
}

function messageRows({ stateBytes, joinBytes, messages, unlistedBytes }: Traffic): Node[] {
  const total = stateBytes + joinBytes + sum(messages) + unlistedBytes;
  const extra = (name: string, bytes: number): Node[] =>
    bytes > 0 ? [tableRow("note", name, "", ...figures(bytes, total))] : [];
  return [
    tableRow("class", "The state", "", ...figures(stateBytes, total)),
    ...messages.map(({ type, sentBy, bytes }) => tableRow("", type, sentBy, ...figures(bytes, total))),
    ...extra("Other types", unlistedBytes),
    ...extra("Full states, at joins", joinBytes),
  ];
}

function fieldRows({ stateBytes, fields }: Traffic): Node[] {
  const row = (kind: string, name: string, bytes: number): Node => tableRow(kind, name, ...figures(bytes, stateBytes));
  const classes = [...new Set(fields.map(({ className }) => className))]
    .map((name) => fields.filter(({ className }) => className === name))
    .sort((a, b) => sum(b) - sum(a));
  const rest = stateBytes - sum(fields);
  return [
    ...classes.flatMap((own) => [
      row("class", own[0].className, sum(own)),
      ...own.map(({ field, bytes }) => row("field", field, bytes)),
    ]),
    ...(rest > 0 ? [row("note", "Headers, and all else", rest)] : []),
  ];
}
