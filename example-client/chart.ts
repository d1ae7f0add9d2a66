import type { Report } from "../example-server/shared/protocol.js";
import { contextOf } from "./dom.js";
import { ACCENT } from "./draw/pen.js";

const SAMPLES = 40;
const LOWEST_POWER = 2;
const GRID_LABELS = ["100 B/s", "1 kB/s", "10 kB/s", "100 kB/s", "1 MB/s", "10 MB/s"];
const LABEL_WIDTH = 100;
const MARGIN = 14;

/** Bytes per second on a logarithmic scale: on a linear one, the plugin's line would lie on the axis. */
export class Chart {
  private readonly pen = contextOf("chart");
  private readonly reports: Report[] = [];

  add(report: Report): void {
    this.reports.push(report);
    if (this.reports.length > SAMPLES) this.reports.shift();
    this.drawGrid();
    this.drawLine("#fb7185", ({ broadcastBytesPerSecond }) => broadcastBytesPerSecond);
    this.drawLine(ACCENT, ({ bytesPerSecond }) => bytesPerSecond);
  }

  private heightOf(rate: number): number {
    const share = (Math.log10(rate) - LOWEST_POWER) / (GRID_LABELS.length - 1);
    return MARGIN + (this.pen.canvas.height - 2 * MARGIN) * (1 - Math.max(0, Math.min(1, share)));
  }

  private drawGrid(): void {
    const { pen } = this;
    pen.reset();
    pen.font = "19px system-ui, sans-serif";
    pen.textAlign = "right";
    pen.textBaseline = "middle";
    for (const [index, text] of GRID_LABELS.entries()) {
      const y = this.heightOf(10 ** (LOWEST_POWER + index));
      pen.fillStyle = "#8b9bb4";
      pen.fillText(text, LABEL_WIDTH - 10, y);
      pen.fillStyle = "#223049";
      pen.fillRect(LABEL_WIDTH, y - 1, pen.canvas.width, 2);
    }
  }

  private drawLine(color: string, rateOf: (report: Report) => number | undefined): void {
    const { pen, reports } = this;
    const spacing = (pen.canvas.width - LABEL_WIDTH) / Math.max(1, reports.length - 1);
    pen.beginPath();
    for (const [index, report] of reports.entries()) {
      const rate = rateOf(report);
      if (typeof rate === "number") pen.lineTo(LABEL_WIDTH + index * spacing, this.heightOf(rate));
    }
    pen.strokeStyle = color;
    pen.lineWidth = 4;
    pen.lineJoin = "round";
    pen.stroke();
  }
}
