// Paints the bands under a scope's waveforms: the steady state, each window's own label, and the operator's.

import { colourOf } from "../classes.js";
import { themeColour } from "../theme.js";

// In CSS pixels, from the foot of the waveforms.
export const BANDS = [
  { title: "State", top: 8, height: 24, spans: stateSpans },
  { title: "Windows", top: 36, height: 14, spans: windowSpans },
  { title: "Labels", top: 54, height: 24, spans: (trace) => trace.labels.map(named) },
];
export const BANDS_HEIGHT = 80;

const named = (span) => ({ ...span, text: span.label });

/** Windows overlap, so each is drawn as the step about its middle. */
export function cellsOf({ windows }, duration) {
  return windows.start.map((start, at) => {
    const middle = start + duration / 2;
    const cell = { start: middle - windows.step / 2, end: middle + windows.step / 2 };
    for (const column of ["label", "state", "confidence", "unknown"]) cell[column] = windows[column][at];
    return cell;
  });
}

function joined(spans, alike) {
  const runs = [];
  for (const span of spans) {
    const last = runs.at(-1);
    if (last && alike(last, span) && span.start - last.end < (span.end - span.start) / 2) last.end = span.end;
    else runs.push({ ...span });
  }
  return runs;
}

export function stateSpans(trace, cells) {
  const spans = cells.map(({ start, end, state }) => ({
    start,
    end,
    label: state,
    text: state ?? "no model",
  }));
  return joined(spans, (one, other) => one.label === other.label);
}

function windowSpans(trace, cells) {
  const spans = cells.map((cell) => ({
    ...cell,
    share: cell.unknown ? 1 : Math.round(14 * cell.confidence) / 14,
  }));
  return joined(spans, (one, other) => ["label", "share", "unknown"].every((key) => one[key] === other[key]));
}

/** `box` is in canvas pixels. A span's `share` is the part of the box's height that it fills. */
export function paintSpans(plot, spans, box, alpha = 1) {
  const { ctx } = plot;
  const scale = devicePixelRatio;
  const xOf = (time) =>
    Math.round(Math.min(Math.max(plot.valToPos(time, "x", true), box.left), box.left + box.width));
  for (const span of spans) {
    const [left, height] = [xOf(span.start), Math.round(box.height * (span.share ?? 1))];
    const width = xOf(span.end) - left;
    ctx.globalAlpha = span.label == null ? 0.4 * alpha : alpha;
    ctx.fillStyle = span.unknown ? hatching(ctx) : colourOf(span.label);
    ctx.fillRect(left, box.top + box.height - height, width, height);
    ctx.globalAlpha = 1;
    if (alpha === 1 && span.text && ctx.measureText(span.text).width < width - 12 * scale) {
      ctx.fillStyle = span.label == null ? themeColour("ink") : "#0b1220";
      ctx.fillText(span.text, left + 7 * scale, box.top + box.height / 2 + scale);
    }
  }
}

const hatchings = {};

function hatching(ctx) {
  const [colour, size] = [themeColour("ink"), Math.round(5 * devicePixelRatio)];
  if (!hatchings[colour]) {
    const tile = new OffscreenCanvas(size, size).getContext("2d");
    tile.strokeStyle = colour;
    tile.lineWidth = devicePixelRatio;
    tile.stroke(new Path2D(`M0 ${size}L${size} 0`));
    hatchings[colour] = ctx.createPattern(tile.canvas, "repeat");
  }
  return hatchings[colour];
}
