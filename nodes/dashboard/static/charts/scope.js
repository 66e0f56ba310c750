// A sensor's channels, each in a lane of its own, over bands of predictions and labels.

import { h, render } from "../dom.js";
import { clock, number, percent } from "../format.js";
import { className } from "../parts.js";
import { themeColour } from "../theme.js";
import { BANDS, BANDS_HEIGHT, cellsOf, paintSpans, stateSpans } from "./bands.js";
import { axis, changeDetector, font, mountPlot, timeAxis } from "./plot.js";

const GUTTER = 92; // pixels, for the lanes' names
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
      const [low, high] = plot.data[lane + 1].slice(idx - (idx % 2));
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
      series: [{}, ...keys.map(waveform)],
      hooks: { drawAxes: [paint], setCursor: [explain] },
    },
    [[], ...keys.map(() => [])],
  );
  plot.over.append(tip);

  return {
    surface: plot.over,
    timeAt(event) {
      const { left, width } = plot.over.getBoundingClientRect();
      return plot.posToVal(Math.min(Math.max(event.clientX - left, 0), width), "x");
    },
    show(next) {
      const { channels, times } = next.samples;
      if (!moved([next.start, next.end, next.labels, channels, times.length, next.windows.start.length]))
        return;
      [trace, cells] = [next, cellsOf(next, duration)];
      plot.setData(zigzag(next, lanes));
    },
    select(next) {
      selection = next;
      placeSelection();
    },
  };
}

const waveform = (scale) => ({
  scale,
  stroke: () => themeColour("wave"),
  width: 1,
  pxAlign: 0,
  points: { show: false },
});

/** Each time twice, for a line that visits its low and its high. That draws far faster than a filled band. */
function zigzag({ start, end, samples: { times, lows, highs } }, lanes) {
  // An empty pair at each end keeps the time axis drawn where there are no samples.
  const blank = () => Array(2 * times.length + 4).fill(null);
  const [xs, ...lines] = Array.from({ length: lanes + 1 }, blank);
  [start, ...times, end].forEach((time, at) => xs.fill(time, 2 * at, 2 * at + 2));
  lines.forEach((line, lane) =>
    lows[lane]?.forEach((low, at) => {
      line[2 * at + 2] = low;
      line[2 * at + 3] = highs[lane][at];
    }),
  );
  return [xs, ...lines];
}

function fitted(ctx, text, width) {
  let kept = text.length;
  // From the middle, because channels' names often differ only at their ends.
  const shortened = () =>
    kept < text.length ? `${text.slice(0, Math.floor(kept / 2))}…${text.slice(-Math.ceil(kept / 2))}` : text;
  while (kept > 1 && ctx.measureText(shortened()).width > width) kept -= 1;
  return shortened();
}
