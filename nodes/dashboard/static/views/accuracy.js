// Live accuracy: over time, by class and by sensor. It counts only predictions that came before their label.

import { createLines } from "../charts/lines.js";
import { timeAxis } from "../charts/plot.js";
import { act, ask, askForClass } from "../dialogs.js";
import { h, render } from "../dom.js";
import { count, percent } from "../format.js";
import { card, choice, className, empty, meter, row, sensorLink, table } from "../parts.js";
import { themeColour } from "../theme.js";

const PERIODS = { "10 min": 600, Hour: 3600, Day: 86400, Week: 604800 };
const MATRIX_CLASSES = 12;

export function trendCard(signal, changed) {
  let [seconds, span] = [600, [0, 1]];
  const [choices, host, nothing] = [h("div.choices"), h("div"), h("div", h("div.empty", "Loading…"))];
  const draw = createLines(host, signal, {
    height: 200,
    x: timeAxis(),
    y: { values: (plot, shares) => shares.map((share) => percent(share)) },
    xRange: () => span,
    yRange: () => [0, 1],
  });
  const accent = () => themeColour("accent");
  const style = {
    stroke: accent,
    fill: () => `${accent()}18`,
    points: { show: true, size: 5, fill: accent },
  };
  function choose(period) {
    seconds = period;
    changed();
  }
  return {
    element: h("section.card", h("header", h("h2", "Accuracy over time"), choices), host, nothing),
    seconds: () => seconds,
    show({ trend, step }, now) {
      span = [Math.min(trend[0]?.start ?? now, now - 6 * step), now];
      const option = ([title, period]) => choice(period === seconds, () => choose(period), title);
      render(choices, Object.entries(PERIODS).map(option));
      render(
        nothing,
        !trend.length &&
          empty(
            "Nothing was tested in this period",
            "A prediction is tested when a label for it comes later.",
          ),
      );
      host.hidden = !trend.length;
      if (trend.length)
        draw(
          trend.map((point) => point.start),
          [{ ...style, values: trend.map((point) => point.accuracy) }],
        );
    },
  };
}

export function confusion({ classes, confusion: cells }) {
  if (!cells.length) return null;
  const shown = classes.toSorted((one, other) => other.scored - one.scored).slice(0, MATRIX_CLASSES);
  const kept = classes.filter((entry) => shown.includes(entry));
  const counts = new Map(cells.map((cell) => [JSON.stringify([cell.truth, cell.predicted]), cell.windows]));
  const cell = (truth, { label }) => {
    const windows = counts.get(JSON.stringify([truth.label, label])) ?? 0;
    const title = `${count(windows)} labelled “${truth.label}” were predicted as “${label}”`;
    const style = { "--share": percent(windows && 0.12 + (0.48 * windows) / truth.scored) };
    return h(
      truth.label === label ? "td.right" : "td.wrong",
      { title, style },
      windows ? count(windows) : "·",
    );
  };
  const head = h(
    "tr",
    h("td"),
    kept.map(({ label }) => h("th", { scope: "col" }, className(label))),
  );
  const rows = kept.map((truth) =>
    h(
      "tr",
      h("th", { scope: "row" }, className(truth.label)),
      kept.map((guess) => cell(truth, guess)),
    ),
  );
  const note = `Labelled ↓, predicted →${kept.length < classes.length ? `; the ${MATRIX_CLASSES} most labelled` : ""}`;
  return card(
    "Confusion",
    note,
    h(kept.length > 6 ? "table.matrix.crowded" : "table.matrix", h("thead", head), h("tbody", rows)),
  );
}

export function weakest({ sensors }) {
  const rows = sensors.map(({ sensor, scored, accuracy }) =>
    row(sensor, sensorLink(sensor), meter(accuracy), count(scored)),
  );
  return (
    rows.length > 0 &&
    card("Accuracy by sensor", "Weakest first", table(["Sensor", "Accuracy", "Windows"], rows))
  );
}

export function classTable({ classes, profiles }, accuracy, changed) {
  const rows = classes.map((label) => {
    const score = accuracy?.classes.find((entry) => entry.label === label);
    const marks = profiles.find((profile) => profile.label === label)?.text;
    const button = h(
      "button.plain.writes",
      { onclick: () => rename(label, classes).then(changed) },
      "Rename",
    );
    return row(
      label,
      [className(label), h("div.marks", marks)],
      percent(score?.recall),
      percent(score?.precision),
      button,
    );
  });
  return card("Classes", "And what marks each", table(["Class", "Recall", "Precision", ""], rows));
}

async function rename(old, classes) {
  const others = classes.filter((name) => name !== old);
  const name = await askForClass(
    `Rename “${old}”`,
    "To merge it into another class, give that one's name.",
    "Rename",
    others,
  );
  if (!name || name === old) return;
  const merge = others.includes(name);
  const warning = h("p", `Every label “${old}” becomes “${name}”, and the model stops telling them apart.`);
  if (merge && !(await ask(`Merge into “${name}”?`, warning, "Merge"))) return;
  await act("model/rename", { old, new: name, merge }, `“${old}” is now “${name}”.`);
}
