// What all charts share: they fill their host's width, follow the theme and end with their view.

import { clock, day, isDate } from "../format.js";
import { theme, themeColour } from "../theme.js";
import uPlot from "../vendor/uplot.js";

const FAMILY = getComputedStyle(document.body).fontFamily;

export const font = (pixels) => `${pixels}px ${FAMILY}`;

export const axis = (options) => ({
  stroke: () => themeColour("muted"),
  font: font(11),
  grid: { stroke: () => themeColour("grid"), width: 1 },
  ticks: { show: false },
  ...options,
});

const SHORT_STEPS = [1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1].flatMap((power) => [power, 2 * power, 5 * power]);
const LONG_STEPS = [
  10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400, 604800, 2592000,
];

export const timeAxis = () =>
  axis({
    size: 26,
    space: 90,
    incrs: [...SHORT_STEPS, ...LONG_STEPS],
    values: (plot, times, index, space, step) =>
      times.map((time) => {
        const cutOff = plot.valToPos(plot.scales.x.max, "x") - plot.valToPos(time, "x") < 32;
        return cutOff ? null : isDate(time) && step >= 86400 ? day(time) : clock(time, step);
      }),
  });

/** Drawing is the page's main cost. This returns a test of whether a value differs from the one before. */
export function changeDetector() {
  let last;
  return (value) => {
    const before = last;
    last = JSON.stringify(value);
    return last !== before;
  };
}

export function mountPlot(host, signal, options, data) {
  const plot = new uPlot({ width: host.clientWidth, legend: { show: false }, ...options }, data, host);
  const fit = () =>
    plot.width !== host.clientWidth && plot.setSize({ width: host.clientWidth, height: plot.height });
  const resizes = new ResizeObserver(() => host.clientWidth && fit());
  resizes.observe(host);
  theme.addEventListener("change", () => plot.redraw(false, true), { signal });
  signal.addEventListener("abort", () => {
    resizes.disconnect();
    plot.destroy();
  });
  return plot;
}
