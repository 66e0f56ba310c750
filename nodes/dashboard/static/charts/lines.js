// A small line chart whose lines may come and go.

import { axis, changeDetector, mountPlot } from "./plot.js";

/** Returns a function that shows `lines`, each with its `values` at `xs` and uPlot's options for a series. */
export function createLines(host, signal, { height, x, y, xRange, yRange }) {
  const [restyled, moved] = [changeDetector(), changeDetector()];
  let plot;
  return (xs, lines) => {
    const data = [xs, ...lines.map((line) => line.values)];
    const series = lines.map(({ values, ...style }) => ({ width: 2, points: { show: false }, ...style }));
    plot ??= mountPlot(
      host,
      signal,
      {
        height,
        padding: [10, 12, 0, y ? 0 : 12],
        cursor: { show: false },
        scales: { x: { time: false, range: xRange }, y: { range: yRange } },
        axes: [x, axis(y ? { size: 48, ...y } : { show: false })],
        series: [{}],
      },
      [[]],
    );
    if (restyled(series)) {
      while (plot.series.length > 1) plot.delSeries(1);
      series.forEach((style) => plot.addSeries(style));
    }
    if (moved([series, data, xRange?.()])) plot.setData(data);
  };
}
