// The model: how well it does, what it has learnt, and its versions.

import { get, poll } from "../api.js";
import { h, render } from "../dom.js";
import { count, percent } from "../format.js";
import { accuracyTile, card, className, empty, row, table, tile } from "../parts.js";
import { classTable, confusion, trendCard, weakest } from "./accuracy.js";
import { conceptsCard, sigmasCard } from "./shapes.js";
import { versionsCard } from "./versions.js";

export function modelView({ root, app, signal }) {
  const tiles = h("div.tiles");
  const [nothing, matrix, taught, rules, versions, sensors] = Array.from({ length: 6 }, () => h("div.slot"));
  const trend = trendCard(signal, () => refreshAccuracy());
  const [sigmas, concepts] = [sigmasCard(signal), conceptsCard(signal)];
  const body = h(
    "div.columns.even",
    { hidden: true },
    h("div.stack", trend.element, taught, sigmas.element),
    h("div.stack", matrix, versions, sensors),
  );
  root.append(h("h1.unseen", "Model"), tiles, nothing, body, concepts.element, rules);

  let model, accuracy;
  const changed = () => [refreshModel, refreshAccuracy, app.refresh].forEach((refresh) => refresh());
  const refreshModel = poll({
    signal,
    every: 2000,
    load: () => get("model"),
    show: (data) => {
      model = data;
      show();
    },
  });
  const refreshAccuracy = poll({
    signal,
    every: 3000,
    load: () => get("accuracy", { seconds: trend.seconds() }),
    show: (data) => {
      accuracy = data;
      show();
    },
  });

  function show() {
    if (!model) return;
    const { summary, version } = model;
    body.hidden = !version;
    render(
      nothing,
      !version &&
        h(
          "section.card",
          empty("There is no model yet", "Label a stretch of any sensor, and one starts to learn."),
        ),
    );
    render(tiles, version > 0 && figures(model, app.overview.status));
    if (!version) return;
    render(versions, versionsCard(model, app.overview.time, changed));
    render(taught, summary && classTable(summary, accuracy, changed));
    render(rules, summary?.rules.length > 0 && ruleTable(summary.rules));
    sigmas.show(model);
    concepts.show(model);
    if (!accuracy) return;
    trend.show(accuracy, app.overview.time);
    render(matrix, confusion(accuracy));
    render(sensors, weakest(accuracy));
  }
}

function figures({ summary, version, frozen }, status) {
  const sizes = Object.entries(summary?.sizes ?? {}).filter(([name]) => name !== "stored windows");
  return [
    accuracyTile(status),
    tile("Version", count(version), frozen ? "frozen" : "learning from every label"),
    tile(
      "Windows learnt live",
      status ? count(status.windows_learnt) : "–",
      status && `${count(status.windows_unlearnt)} taken back`,
    ),
    tile("Kind", summary?.kind ?? "–", sizes.map(([name, size]) => `${count(size)} ${name}`).join(", ")),
  ];
}

function ruleTable(rules) {
  const rows = rules.map((rule) =>
    row(null, className(rule.label), rule.text, percent(rule.support), percent(rule.certainty)),
  );
  return card(
    "Rules",
    "The strongest for each class",
    table(["Class", "Rule", "Support", "Certainty"], rows),
  );
}
