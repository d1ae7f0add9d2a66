import uPlot from "uplot";
import { type History, PHASES } from "../protocol.js";
import { FAINT_INK, GRID, seriesColour } from "./colours.js";
import { byId } from "./dom.js";
import { number } from "./words.js";

const HEIGHT = 140;

function meanOf(column: (number | null)[]): number | undefined {
  const values = column.filter((value) => value !== null);
  return values.length > 0 ? values.reduce((sum, value) => sum + value) / values.length : undefined;
}

/** Away from the cursor, its legend has the means of the `recent` last values. */
function chart(parent: HTMLElement, labels: readonly string[], digits: number, recent: () => number): uPlot {
  const axis: uPlot.Axis = { stroke: FAINT_INK, grid: { stroke: GRID, width: 1 }, ticks: { show: false } };
  const series = labels.map(
    (label, index): uPlot.Series => ({
      label,
      stroke: seriesColour(index),
      spanGaps: true,
      points: { show: false },
      value: (plot, value, column, at) => {
        const shown = at == null ? meanOf((plot.data[column] as (number | null)[]).slice(-recent())) : value;
        return shown == null ? "–" : number(shown, digits);
      },
    }),
  );
  const plot = new uPlot(
    {
      width: parent.clientWidth,
      height: HEIGHT,
      scales: { x: { time: false }, y: { range: (_plot, _min, max) => [0, 1.1 * (max || 1)] } },
      cursor: { drag: { x: false, y: false } },
      axes: [{ ...axis, size: 24, space: 80 }, axis],
      series: [{ label: "patch" }, ...series],
    },
    [[], ...labels.map(() => [])],
    parent,
  );
  new ResizeObserver(() => plot.setSize({ width: parent.clientWidth, height: HEIGHT })).observe(parent);
  return plot;
}

export class Charts {
  private recent = 0;
  private readonly time = chart(byId("time-chart"), PHASES, 3, () => this.recent);
  private readonly bytes = chart(
    byId("bytes-chart"),
    ["average client", "highest", "chosen client"],
    0,
    () => this.recent,
  );

  show({ patches, recent, phases, meanBytes, maxBytes, clientBytes }: History): void {
    this.recent = recent;
    this.time.setData([patches, ...phases]);
    this.bytes.setData([patches, meanBytes, maxBytes, clientBytes]);
  }

  clear(): void {
    this.show({ patches: [], recent: 0, phases: PHASES.map(() => []), meanBytes: [], maxBytes: [], clientBytes: [] });
  }
}
