// Alerts and drift, and what the pipeline itself has to report.

import { get, poll } from "../api.js";
import { h, render } from "../dom.js";
import { ago, count, moment } from "../format.js";
import { badge, card, empty, row, sensorLink, table } from "../parts.js";

const RAISED_SHOWN = 8;
const KINDS = {
  raised: ["bad", "Alert raised"],
  cleared: ["good", "Alert cleared"],
  drift: ["warn", "Drift"],
};
const CAUSES = {
  signal: "The signal has moved away from what was learnt.",
  errors: "Predictions have begun to disagree with its labels.",
};

export function eventsView({ root, app, signal }) {
  function show({ events }) {
    const { status, time } = app.overview;
    render(
      root,
      h(
        "header.title",
        h("h1", "Events"),
        h("span.muted", "Choose a sensor to see its signal at that moment"),
      ),
      h(
        "div.columns",
        h("div.stack", status?.alerts.length > 0 && raised(status.alerts), history(events, time)),
        h("aside", status && [nodes(status), reports(status, time)]),
      ),
    );
  }
  poll({ signal, every: 2000, load: () => get("events"), show });
}

function raised(alerts) {
  const rows = alerts
    .slice(0, RAISED_SHOWN)
    .map(({ sensor, rule, since }) =>
      row(null, sensorLink(sensor, { at: since }), badge("bad", rule), moment(since)),
    );
  const note =
    alerts.length > RAISED_SHOWN &&
    `${RAISED_SHOWN} of ${count(alerts.length)}. The fleet view has them all.`;
  return card("Raised now", note, table(["Sensor", "Alert", "Raised at"], rows));
}

function history(events, now) {
  const rows = events.map(({ stored, sensor, time, kind, what }) =>
    row(
      JSON.stringify([stored, sensor, time, kind, what]),
      sensorLink(sensor, { at: time }),
      badge(...KINDS[kind]),
      kind === "drift" ? CAUSES[what] : what,
      h("span.when", { title: moment(stored) }, ago(now - stored)),
    ),
  );
  const none = empty(
    "No alerts or drift so far",
    "Drift is always watched for. Alerts come from ",
    h("code", "[[alerts]]"),
    " in the config.",
  );
  return card(
    "Alerts and drift",
    null,
    rows.length ? table(["Sensor", "Event", "Detail", "When"], rows) : none,
  );
}

function nodes(status) {
  const state = ({ up, fault }) =>
    up ? (fault ? badge("warn", "Fault", fault) : badge("good", "Up")) : badge("bad", "Down", fault);
  return card(
    "Nodes",
    null,
    h(
      "dl.facts",
      status.nodes.map((node) => [h("dt", node.name), h("dd", state(node))]),
    ),
  );
}

function reports({ refusals, notices }, now) {
  const list = (title, items) =>
    items.length > 0 &&
    card(
      title,
      null,
      items.map((item) =>
        h(
          "p.report",
          item.reason ?? item.text,
          h("span.muted", `${count(item.count)}×, ${ago(now - item.latest)}`),
        ),
      ),
    );
  return [list("Refused messages", refusals), list("Notices", notices)];
}
