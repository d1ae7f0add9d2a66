import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { parseTrace, readTrace } from "../../bench/trace.js";

const HEADER = "tick,id,x,y,heading";
const ROWS = ["0,a,1.5,-2,0.25", "0,b,10,20,3", "1,a,2.5,-3,0.5", "1,b,11,21,-3"];
const PLAIN = `${[HEADER, ...ROWS].join("\n")}\n`;
const TRACKS = [
  [
    [1.5, -2, 0.25],
    [2.5, -3, 0.5],
  ],
  [
    [10, 20, 3],
    [11, 21, -3],
  ],
];

const parse = (content) => parseTrace(Buffer.from(content));
const eachLine = (change) => [HEADER, ...ROWS].map((line) => change(line.split(","))).join("\n");
const withRow = (row) => `${PLAIN}${row}\n`;

describe("reading a trace", () => {
  const forms = {
    "plain CSV": PLAIN,
    "a byte order mark": `\ufeff${PLAIN}`,
    "UTF-16, little-endian": Buffer.from(`\ufeff${PLAIN}`, "utf16le"),
    "UTF-16, big-endian": Buffer.from(`\ufeff${PLAIN}`, "utf16le").swap16(),
    CRLF: PLAIN.replaceAll("\n", "\r\n"),
    CR: PLAIN.replaceAll("\n", "\r"),
    "a header in another case": PLAIN.replace(HEADER, "Tick,ID,X,Y,HEADING"),
    "another column order": eachLine((cells) => cells.reverse().join(",")),
    "an extra column": eachLine((cells) => ['"a, b"', ...cells].join(",")),
    "semicolons with decimal commas": PLAIN.replaceAll(",", ";").replaceAll(".", ","),
    "quoted decimal commas": eachLine((cells) => cells.map((cell) => `"${cell.replace(".", ",")}"`).join(",")),
    tabs: PLAIN.replaceAll(",", "\t"),
    "quotes and padding": eachLine((cells) => cells.map((cell) => ` "${cell}" `).join(",")),
    "a title, comments and empty rows": `"Match 7\n\n${PLAIN.replace("1,a", "# later\n,,,,\n\n1,a")}`,
    "rows in another order": [HEADER, ROWS[2], ROWS[3], ROWS[1], ROWS[0]].join("\n"),
    gzip: gzipSync(PLAIN),
  };
  for (const [form, content] of Object.entries(forms)) {
    it(`takes ${form}`, () => assert.deepEqual(parse(content), TRACKS));
  }

  it("splits a track at a gap, and drops single poses", () => {
    const tracks = parse([HEADER, ...[0, 1, 5, 8, 9].map((tick) => `${tick},a,${tick},0,0`)].join("\n"));
    assert.deepEqual(
      tracks.map((track) => track.map(([x]) => x)),
      [
        [0, 1],
        [8, 9],
      ],
    );
  });

  const faults = {
    "an empty file": ["", /no header line names tick, id, x, y, heading/],
    "a missing column": ["tick,id,x,y\n0,a,1,2", /no header line .* "tick,id,x,y"/],
    "a repeated column": [`${HEADER},x\n0,a,1,2,3,4`, /header names x twice/],
    "a header alone": [HEADER, /nothing moves/],
    "a word for a number": [withRow("2,a,left,0,0"), /line 6: x is "left"/],
    "an empty cell": [withRow("2,a,1,,0"), /line 6: y is ""/],
    "an empty id": [withRow("2,,1,1,0"), /line 6 has no id/],
    "a short row": [withRow("2,a,1,1"), /line 6: heading is ""/],
    "a fractional tick": [withRow("2.5,a,1,1,0"), /line 6: tick is "2.5"/],
    "unquoted decimal commas between commas": [withRow("2,a,1,5,1,0"), /line 6 has more cells/],
    "a comma that may group thousands": [withRow('2,a,"1,234",1,0'), /line 6: x is "1,234"/],
    "a repeated tick": [withRow("1,a,0,0,0"), /line 6 repeats tick 1 of id "a"/],
    "a cut-off gzip file": [gzipSync(PLAIN).subarray(0, 30), /unexpected end of file/],
  };
  for (const [fault, [content, message]] of Object.entries(faults)) {
    it(`explains ${fault}`, () => assert.throws(() => parse(content), message));
  }

  it("names a file that it cannot read", () => {
    assert.throws(() => readTrace("no-such-trace.csv"), /cannot use the trace no-such-trace.csv: ENOENT/);
  });
});
