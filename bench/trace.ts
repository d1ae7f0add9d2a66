import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";

export type Pose = [x: number, y: number, heading: number];
/** One mover's poses on consecutive ticks. */
export type Track = Pose[];

const COLUMNS = ["tick", "id", "x", "y", "heading"];
const DELIMITERS = [",", ";", "\t"];

function decode(bytes: Buffer): string {
  const isUtf16 = (bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] === 0xfe && bytes[1] === 0xff);
  return new TextDecoder(isUtf16 ? (bytes[0] === 0xff ? "utf-16le" : "utf-16be") : "utf-8").decode(bytes);
}

function cellsOf(line: string, delimiter: string): string[] {
  try {
    const [cells = []] = parse(line, { delimiter, trim: true, relax_quotes: true });
    return cells.map((cell) => cell.trim().toLowerCase());
  } catch {
    // A title above the header need not be valid CSV.
    return [];
  }
}

/** Reads `tick,id,x,y,heading` in any order, plain or gzipped, as editors and spreadsheets save it. */
export function parseTrace(file: Buffer): Track[] {
  const lines = decode(file[0] === 0x1f && file[1] === 0x8b ? gunzipSync(file) : file).split(/\r\n|\r|\n/);
  const delimiterOf = (line: string): string | undefined =>
    DELIMITERS.find((delimiter) => COLUMNS.every((name) => cellsOf(line, delimiter).includes(name)));
  const headerAt = lines.slice(0, 50).findIndex(delimiterOf);
  if (headerAt < 0) {
    throw new Error(`no header line names ${COLUMNS.join(", ")}. The first line is "${lines[0].slice(0, 80)}".`);
  }
  const delimiter = delimiterOf(lines[headerAt]) as string;
  const header = cellsOf(lines[headerAt], delimiter);
  const repeated = COLUMNS.find((name) => header.indexOf(name) !== header.lastIndexOf(name));
  if (repeated) throw new Error(`the header names ${repeated} twice. Rename one column.`);
  // Blanking the title and the header keeps the line numbers.
  const records = parse(lines.fill("", 0, headerAt + 1).join("\n"), {
    delimiter,
    info: true,
    trim: true,
    comment: "#",
    comment_no_infix: true,
    relax_column_count: true,
    relax_quotes: true,
    skip_empty_lines: true,
    skip_records_with_empty_values: true,
  }) as unknown as { record: string[]; info: { lines: number } }[];

  const movers = new Map<string, Map<number, Pose>>();
  for (const { record, info } of records) {
    const text = (name: string): string => record[header.indexOf(name)] ?? "";
    const number = (name: string): number => {
      // Spreadsheets that separate with semicolons write decimal commas. Elsewhere "1,234" may mean a thousand.
      const isAmbiguous = delimiter !== ";" && /^\D?[1-9]\d{0,2},\d{3}$/.test(text(name));
      const value = Number((isAmbiguous ? "" : text(name)).replace(",", ".").replace("−", "-") || Number.NaN);
      if (Number.isFinite(value) && (name !== "tick" || Number.isInteger(value))) return value;
      throw new Error(
        `line ${info.lines}: ${name} is "${text(name)}". Write a plain number, such as ${name === "tick" ? 12 : -1.5}.`,
      );
    };
    if (record.slice(header.length).some(Boolean)) {
      throw new Error(`line ${info.lines} has more cells than the header. Write decimals with a point.`);
    }
    if (!text("id")) throw new Error(`line ${info.lines} has no id. Name the mover on every row.`);
    const poses = movers.get(text("id")) ?? new Map<number, Pose>();
    const tick = number("tick");
    if (poses.has(tick)) throw new Error(`line ${info.lines} repeats tick ${tick} of id "${text("id")}". Remove one.`);
    movers.set(text("id"), poses.set(tick, [number("x"), number("y"), number("heading")]));
  }

  const tracks = [...movers.values()].flatMap(splitAtGaps).filter((track) => track.length > 1);
  if (tracks.length === 0) throw new Error("no id has rows for two ticks in a row, so nothing moves.");
  return tracks;
}

function splitAtGaps(poses: Map<number, Pose>): Track[] {
  const tracks: Track[] = [];
  for (const [tick, pose] of [...poses].sort(([a], [b]) => a - b)) {
    if (!poses.has(tick - 1)) tracks.push([]);
    tracks[tracks.length - 1].push(pose);
  }
  return tracks;
}

export function readTrace(path: string): Track[] {
  try {
    return parseTrace(readFileSync(path));
  } catch (error) {
    throw new Error(`cannot use the trace ${path}: ${(error as Error).message}`);
  }
}
