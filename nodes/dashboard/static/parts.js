// Small pieces that several views use.

import { colourOf } from "./classes.js";
import { h } from "./dom.js";
import { counted, duration, percent } from "./format.js";

export const tint = (name) => ({ "--tint": colourOf(name) });

export const className = (name) => h("span.class", { style: tint(name), title: name }, h("bdi", name));

export const badge = (tone, text, title) => h(`span.badge.${tone}`, { title }, text);

export const stateOf = (name) => (name == null ? h("span.muted", "Not classified") : className(name));

export const meter = (share, name) =>
  h(
    "span.meter",
    { style: { ...tint(name), "--share": percent(share ?? 0) } },
    h("span.track"),
    h("span.figure", percent(share)),
  );

export const tile = (title, value, note) =>
  h("div.tile", h("div.muted", title), h("div.value", value), h("div.note", note));

export function accuracyTile(status) {
  const scored = status?.windows_scored;
  const note = scored ? `on ${counted(scored, "labelled window")}` : status && "waits for labels";
  return tile("Live accuracy", percent(scored ? status.windows_correct / scored : null, 1), note);
}

export const card = (title, note, ...content) =>
  h("section.card", h("header", h("h2", title), note && h("span.muted", note)), content);

export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));

export const table = (headings, rows) =>
  h(
    "table",
    h(
      "thead",
      h(
        "tr",
        headings.map((text) => h("th", { scope: "col" }, text)),
      ),
    ),
    h("tbody", rows),
  );

export const row = (key, ...cells) =>
  h(
    "tr",
    { "data-key": key },
    cells.map((cell) => h("td", [cell])),
  );

export const choice = (pressed, onclick, ...content) =>
  h("button.choice", { "aria-pressed": pressed, onclick }, content);

/** `where` may have the `start` and `end` of a stretch to select, or a time to look `at`. */
export const sensorPath = (name, where = {}) => `#/sensor?${new URLSearchParams({ name, ...where })}`;

export const sensorLink = (name, where) =>
  h("a.sensor", { href: sensorPath(name, where), title: name }, h("bdi", name));

export function healthOf({ stale, silence, problem, unknown, alerts, labelling }) {
  const troubles = [
    alerts.map((rule) => badge("bad", rule, `The alert “${rule}” is raised.`)),
    stale && badge("off", `Silent for ${duration(Math.round(silence))}`),
    problem && badge("warn", "Check the signal", problem),
    unknown && badge("warn", "Unknown signal", "It is unlike anything that the model has learnt."),
  ].flat();
  const taught =
    labelling != null && badge("accent", "Labelling", `All that it sends is taught as “${labelling}”.`);
  return h("span.badges", troubles.some(Boolean) ? troubles : badge("good", "Live"), taught);
}
