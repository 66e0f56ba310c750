// A sensor's channels, each in a lane of its own, over bands of predictions and labels.

import { h, render } from "../dom.js";
import { clock, number, percent } from "../format.js";
import { className } from "../parts.js";
import { themeColour } from "../theme.js";
import { BANDS, BANDS_HEIGHT, cellsOf, paintSpans, stateSpans } from "./bands.js";
import { axis, changeDetector, font, mountPlot, timeAxis } from "./plot.js";

const GUTTER = 84; // pixels, for the lanes' names
const MARGINS = 30; // above the lanes, and for the times below

/** `lanes` channels share `height` pixels. A `bare` scope has only its waveforms. */
export function createScope(host, signal, { lanes, height, duration, bare = false }) {
  const laneHeight = Math.floor(height / lanes);
  const below = bare ? 0 : BANDS_HEIGHT;
  const keys = Array.from({ length: lanes }, (_, lane) => `lane${lane}`);
  const [extremes, moved] = [[], changeDetector()];
  const tip = h("div.tip", { hidden: true });
  let trace, cells, selection;

  /** The scale that puts a channel's extremes near the edges of its lane. */
  const laneRange = (lane) => (plot, low, high) => {
    extremes[lane] = low == null ? "" : `${number(low)} to ${number(high)}`;
    const [middle, span] = [(low + high) / 2, 1.2 * (high - low) || 1];
    return [middle - span * (lanes - lane - 0.5 + below / laneHeight), middle + span * (lane + 0.5)];
  };

  function paint() {
    if (!trace) return;
    const { ctx, bbox } = plot;
    const scale = devicePixelRatio;
    const box = (top, tall) => ({ ...bbox, top: bbox.top + top * scale, height: tall * scale });
    const write = (text, y, colour, size) => {
      ctx.font = font(size * scale);
      ctx.fillStyle = themeColour(colour);
      ctx.fillText(fitted(ctx, text, (GUTTER - 6) * scale), 0, bbox.top + y * scale);
    };
    ctx.save();
    ctx.textAlign = "left";
    ctx.textBaseline = "middle";
    if (!bare) paintSpans(plot, stateSpans(trace, cells), box(0, lanes * laneHeight), 0.09);
    trace.samples.channels.slice(0, lanes).forEach((name, lane) => {
      const [middle, roomy] = [(lane + 0.5) * laneHeight, laneHeight > 36];
      write(name, middle - (roomy ? 7 : 0), "ink", 12);
      if (roomy) write(extremes[lane], middle + 8, "muted", 10);
    });
    for (const band of bare ? [] : BANDS) {
      const place = box(lanes * laneHeight + band.top, band.height);
      write(band.title, lanes * laneHeight + band.top + band.height / 2, "muted", 12);
      ctx.fillStyle = themeColour("well");
      ctx.fillRect(place.left, place.top, place.width, place.height);
      paintSpans(plot, band.spans(trace, cells), place);
    }
    ctx.restore();
    placeSelection();
  }

  function placeSelection() {
    const xOf = (time) => Math.min(Math.max(plot.valToPos(time, "x"), 0), plot.over.clientWidth);
    const [left, right] = selection && trace ? [xOf(selection.start), xOf(selection.end)] : [0, 0];
    plot.setSelect({ left, width: right - left, top: 0, height: plot.over.clientHeight }, false);
    plot.root.classList.toggle("selecting", right > left);
  }

  function explain() {
    const { left, idx } = plot.cursor;
    tip.hidden = !trace || !(left >= 0);
    if (tip.hidden) return;
    const time = plot.posToVal(left, "x");
    const cell = cells.find(({ start, end }) => start <= time && time < end);
    const value = (lane) => {
      const [low, high] = [plot.data[1 + 2 * lane][idx], plot.data[2 + 2 * lane][idx]];
      return low == null ? null : low === high ? number(low) : `${number(low)} to ${number(high)}`;
    };
    render(
      tip,
      h("div.muted", clock(time, (trace.end - trace.start) / 200)),
      cell?.label != null && h("div", className(cell.label), percent(cell.confidence)),
      cell?.unknown && h("div", "Unlike anything learnt"),
      trace.samples.channels
        .slice(0, lanes)
        .map((name, lane) => value(lane) != null && h("div", h("bdi.muted", name), value(lane))),
    );
    tip.style.left = `${left}px`;
    tip.classList.toggle("flipped", left > plot.over.clientWidth / 2);
  }

  const plot = mountPlot(
    host,
    signal,
    {
      height: lanes * laneHeight + below + MARGINS,
      padding: [4, 0, 0, GUTTER],
      cursor: {
        y: false,
        points: { show: false },
        drag: { x: false, setScale: false },
        bind: { dblclick: () => null },
      },
      scales: {
        x: { time: false, range: () => (trace ? [trace.start, trace.end] : [0, 1]) },
        ...Object.fromEntries(keys.map((key, lane) => [key, { range: laneRange(lane) }])),
      },
      axes: [timeAxis(), axis({ show: false, scale: keys[0] })],
      series: [{}, ...keys.flatMap((scale) => [edge(scale), edge(scale)])],
      bands: keys.map((_, lane) => ({
        series: [2 + 2 * lane, 1 + 2 * lane],
        fill: () => `${themeColour("wave")}99`,
      })),
      hooks: { drawAxes: [paint], setCursor: [explain] },
    },
    [[], ...keys.flatMap(() => [[], []])],
  );
  plot.over.append(tip);

  return {
    surface: plot.over,
    timeAt(event) {
      const { left, width } = plot.over.getBoundingClientRect();
      return plot.posToVal(Math.min(Math.max(event.clientX - left, 0), width), "x");
    },
    show(next) {
      const { channels, times, lows, highs } = next.samples;
      if (!moved([next.start, next.end, next.labels, channels, times.length, next.windows.start.length]))
        return;
      [trace, cells] = [next, cellsOf(next, duration)];
      // An empty point at each end keeps the time axis drawn where there are no samples.
      const padded = (values) => [null, ...(values ?? times.map(() => null)), null];
      const edges = keys.flatMap((_, lane) => [padded(lows[lane]), padded(highs[lane])]);
      plot.setData([[next.start, ...times, next.end], ...edges]);
    },
    select(next) {
      selection = next;
      placeSelection();
    },
  };
}

/** A channel is drawn as the band between its lows and its highs, which is a line when each sample is shown. */
const edge = (scale) => ({
  scale,
  stroke: () => themeColour("wave"),
  width: 1,
  pxAlign: 0,
  points: { show: false },
});

function fitted(ctx, text, width) {
  let kept = text.length;
  const shortened = () => (kept < text.length ? `${text.slice(0, kept)}…` : text);
  while (kept > 1 && ctx.measureText(shortened()).width > width) kept -= 1;
  return shortened();
}
