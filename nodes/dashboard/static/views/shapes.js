// What the models of the papers adapt as they learn: a PPNN's σ, and a cloud network's concepts.

import { createLines } from "../charts/lines.js";
import { axis } from "../charts/plot.js";
import { colourOf } from "../classes.js";
import { h, render } from "../dom.js";
import { count, number } from "../format.js";
import { className, row, table } from "../parts.js";

const LOW_TO_HIGH = ["#3d82f0", "#2bb9dc", "#1fb393", "#f0a12e", "#e870a8"];
const AXES_SHOWN = 6;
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
  const element = h("section.card", { hidden: true }, h("header", h("h2", "Cloud concepts"), note), grid);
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
  const [caption, host, key] = [h("figcaption"), h("div"), h("div.key")];
  const draw = createLines(host, signal, {
    height: 110,
    x: axis({ size: 24, ...numbers }),
    yRange: () => [0, 1],
  });
  function show({ name, meaning, concepts }, before) {
    const reach = (side) => [...concepts, ...before].map(({ ex, en }) => ex + 3 * side * en);
    const [low, high] = [Math.min(...reach(-1)), Math.max(...reach(1))];
    const xs = Array.from({ length: CURVE_POINTS + 1 }, (_, at) => low + ((high - low) * at) / CURVE_POINTS);
    const curve = ({ ex, en }) => xs.map((x) => Math.exp(-((x - ex) ** 2) / (2 * en ** 2)));
    const colour = (at) =>
      LOW_TO_HIGH[Math.round((at * (LOW_TO_HIGH.length - 1)) / (concepts.length - 1 || 1))];
    draw(xs, [
      ...before.map((concept) => ({
        values: curve(concept),
        stroke: colourOf(null),
        width: 1,
        dash: [4, 3],
      })),
      ...concepts.map((concept, at) => ({
        values: curve(concept),
        stroke: colour(at),
        fill: `${colour(at)}22`,
        width: 1.5,
      })),
    ]);
    const entry = ({ name, ex, en, he }, at) =>
      h(
        "span.class",
        { style: { "--tint": colour(at) }, title: `Ex ${number(ex)}, En ${number(en)}, He ${number(he)}` },
        name,
      );
    render(caption, h("strong", name), " ", h("span.muted", meaning));
    render(key, concepts.map(entry));
  }
  return { element: h("figure", caption, host, key), show };
}
