import uPlot from "uplot";
import { type History, PHASES } from "../protocol.js";
import { FAINT_INK, GRID, seriesColour } from "./colours.js";
import { byId } from "./dom.js";
import { number } from "./words.js";

const HEIGHT = 140;

function chart(parent: HTMLElement, labels: readonly string[], digits: number): uPlot {
  const axis: uPlot.Axis = { stroke: FAINT_INK, grid: { stroke: GRID, width: 1 }, ticks: { show: false } };
  const series = labels.map(
    (label, index): uPlot.Series => ({
      label,
      stroke: seriesColour(index),
      spanGaps: true,
      points: { show: false },
      // Away from the cursor, the legend has the newest value.
      value: (plot, value, column, at) => {
        const shown = at == null ? (plot.data[column] as (number | null)[]).findLast((each) => each !== null) : value;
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
  private readonly time = chart(byId("time-chart"), PHASES, 2);
  private readonly bytes = chart(byId("bytes-chart"), ["mean", "most", "chosen client"], 0);

  show({ patches, phases, meanBytes, maxBytes, clientBytes }: History): void {
    this.time.setData([patches, ...phases]);
    this.bytes.setData([patches, meanBytes, maxBytes, clientBytes]);
  }
}
