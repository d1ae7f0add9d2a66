import { type Measurement, medianMs } from "./turns.js";

const COLOURS: Record<string, string> = {
  interest: "#0b7a5b",
  stateview: "#c2410c",
  "stateview-quantized": "#a16207",
  broadcast: "#64748b",
};
export const CHART_SYSTEMS = Object.keys(COLOURS);
export const CHART_CLIENTS = [50, 100, 250, 500, 1000];

const PANEL = { width: 330, height: 220, top: 50 };

function text(x: number, y: number, content: string | number, attributes = ""): string {
  return `<text x="${x.toFixed(1)}" y="${y.toFixed(1)}" ${attributes}>${content}</text>`;
}

/** Both axes are logarithmic, so a constant ratio shows as a constant gap. */
function panel(
  rows: readonly Measurement[],
  left: number,
  title: string,
  value: (row: Measurement) => number,
): string[] {
  const { width, height, top } = PANEL;
  const low = Math.floor(Math.log10(Math.min(...rows.map(value))));
  const high = Math.max(low + 1, Math.ceil(Math.log10(Math.max(...rows.map(value)))));
  const [first, last] = [CHART_CLIENTS[0], CHART_CLIENTS[CHART_CLIENTS.length - 1]];
  const xOf = (clients: number): number => left + (width * Math.log(clients / first)) / Math.log(last / first);
  const yOf = (amount: number): number => top + (height * (high - Math.log10(amount))) / (high - low);
  const parts = [text(left, top - 20, title, 'font-weight="bold" font-size="14"')];
  for (let power = low; power <= high; power++) {
    const y = yOf(10 ** power);
    parts.push(`<path d="M${left} ${y.toFixed(1)}h${width}" stroke="#e2e8f0"/>`);
    parts.push(text(left - 8, y + 4, (10 ** power).toLocaleString("en-US"), 'text-anchor="end"'));
  }
  for (const clients of CHART_CLIENTS)
    parts.push(text(xOf(clients), top + height + 18, clients, 'text-anchor="middle"'));
  parts.push(text(left + width / 2, top + height + 36, "clients", 'text-anchor="middle"'));
  for (const [system, colour] of Object.entries(COLOURS)) {
    const points = rows
      .filter((row) => row.system === system)
      .map((row) => `${xOf(row.clients).toFixed(1)},${yOf(value(row)).toFixed(1)}`);
    parts.push(`<polyline points="${points.join(" ")}" fill="none" stroke="${colour}" stroke-width="2.5"/>`);
  }
  return parts;
}

export function drawChart(rows: readonly Measurement[]): string {
  const legend = Object.entries(COLOURS).map(([system, colour], i) =>
    text(
      70 + i * 190,
      335,
      `━ ${system === "interest" ? "colyseus-interest" : system}`,
      `fill="${colour}" font-weight="bold"`,
    ),
  );
  return [
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 350" font-family="sans-serif" font-size="12" fill="#1e293b">',
    "<title>Server time and bytes per patch against the number of clients, with 10,000 entities</title>",
    '<rect width="860" height="350" fill="#fff"/>',
    ...panel(rows, 70, "Server time per patch (ms)", (row) => medianMs(row)),
    ...panel(rows, 500, "Sent per patch, all clients (kB)", (row) => (row.bytes * row.clients) / 1e3),
    ...legend,
    "</svg>\n",
  ].join("\n");
}
