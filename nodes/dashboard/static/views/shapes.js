// What the models of the papers adapt as they learn: a PPNN's σ, and a cloud network's concepts.

import { createLines } from "../charts/lines.js";
import { axis } from "../charts/plot.js";
import { colourOf } from "../classes.js";
import { h, render } from "../dom.js";
import { count, number } from "../format.js";
import { className, row, table } from "../parts.js";

const LEVELS = {
  "very low": "#3d82f0",
  low: "#2bb9dc",
  medium: "#1fb393",
  high: "#f0a12e",
  "very high": "#e870a8",
};
const AXES_SHOWN = 8;
const CURVE_POINTS = 160;

const numbers = { values: (plot, values) => values.map(number) };

export function sigmasCard(signal) {
  const [host, list] = [h("div"), h("div")];
  const heading = h(
    "header",
    h("h2", "Smoothing σ"),
    h("span.muted", "Each class's typical width, by version"),
  );
  const element = h("section.card", { hidden: true }, heading, host, list);
  const versions = axis({ size: 26, incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 1e4, 1e5, 1e6] });
  const draw = createLines(host, signal, { height: 180, x: versions, y: numbers });
  function show({ summary, sigmas: past }) {
    element.hidden = !summary?.sigmas.length;
    if (element.hidden) return;
    const rows = summary.sigmas.map(({ label, centres, low, typical, high }) =>
      row(label, className(label), number(typical), `${number(low)} to ${number(high)}`, count(centres)),
    );
    render(list, table(["Class", "Typical σ", "Range", "Centres"], rows));
    host.hidden = past.length < 2;
    const line = ({ label }) => ({
      stroke: colourOf(label),
      points: { show: true, size: 4, fill: colourOf(label) },
      values: past.map(({ typical }) => (Object.hasOwn(typical, label) ? typical[label] : null)),
    });
    if (!host.hidden)
      draw(
        past.map((entry) => entry.version),
        summary.sigmas.map(line),
      );
  }
  return { element, show };
}

export function conceptsCard(signal) {
  const note = h("span.muted");
  const panels = Array.from({ length: AXES_SHOWN }, () => axisPanel(signal));
  const grid = h(
    "div.concepts",
    panels.map((panel) => panel.element),
  );
  const key = Object.entries(LEVELS).map(([name, colour]) =>
    h("span.class", { style: { "--tint": colour } }, name),
  );
  const heading = h("header", h("h2", "Cloud concepts"), h("div.key", key), note);
  const element = h("section.card", { hidden: true }, heading, grid);
  function show({ summary, earlier_concepts: earlier }) {
    const axes = summary?.axes ?? [];
    element.hidden = !axes.length;
    const some = axes.length > AXES_SHOWN && `The first ${AXES_SHOWN} of ${axes.length} axes.`;
    render(note, some, earlier && ` Dashed: as in version ${earlier.version}.`);
    panels.forEach((panel, at) => (panel.element.hidden = !axes[at]));
    panels.forEach((panel, at) => axes[at] && panel.show(axes[at], earlier?.axes[at]?.concepts ?? []));
  }
  return { element, show };
}

function axisPanel(signal) {
  const [caption, host] = [h("figcaption"), h("div")];
  const draw = createLines(host, signal, {
    height: 120,
    x: axis({ size: 24, space: 70, ...numbers }),
    yRange: () => [0, 1],
  });
  function show({ name, meaning, concepts }, before) {
    const reach = (side) => [...concepts, ...before].map(({ ex, en }) => ex + 3 * side * en);
    const [low, high] = [Math.min(...reach(-1)), Math.max(...reach(1))];
    const xs = Array.from({ length: CURVE_POINTS + 1 }, (_, at) => low + ((high - low) * at) / CURVE_POINTS);
    const curve = ({ ex, en }, style) => ({
      values: xs.map((x) => Math.exp(-((x - ex) ** 2) / (2 * en ** 2))),
      ...style,
    });
    const level = ({ name }) => ({ stroke: LEVELS[name], fill: `${LEVELS[name]}18`, width: 1.5 });
    draw(xs, [
      ...before.map((concept) => curve(concept, { stroke: colourOf(null), width: 1, dash: [4, 3] })),
      ...concepts.map((concept) => curve(concept, level(concept))),
    ]);
    const figures = ({ name, ex, en, he }) => `${name}: Ex ${number(ex)}, En ${number(en)}, He ${number(he)}`;
    host.title = concepts.map(figures).join("\n");
    render(caption, h("strong", name), " ", h("span.muted", meaning));
  }
  return { element: h("figure", caption, host), show };
}
