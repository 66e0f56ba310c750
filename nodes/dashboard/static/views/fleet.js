// Every sensor at a glance. The server filters and pages, so a thousand cost the page no more than fifty.

import { get, poll } from "../api.js";
import { classes, colourOf } from "../classes.js";
import { h, render } from "../dom.js";
import { count, counted, number } from "../format.js";
import { bindKeys } from "../keys.js";
import {
  accuracyTile,
  choice,
  className,
  empty,
  healthOf,
  meter,
  row,
  sensorLink,
  sensorPath,
  stateOf,
  table,
  tile,
} from "../parts.js";

const PAGE = 25;
const ALWAYS_LISTED = 12; // classes

// It outlasts the view, so that coming back from a sensor finds the list as it was left.
const filter = { search: "", state: null, attention: false, offset: 0, limit: PAGE };

export function fleetView({ root, app, signal }) {
  const [tiles, advice, choices, list] = [h("div.tiles"), h("div"), h("div.choices"), h("div")];
  const search = h("input", {
    type: "search",
    placeholder: "Find a sensor",
    "aria-label": "Find a sensor",
    maxlength: 200,
    value: filter.search,
    oninput: () => narrow({ search: search.value.trim() }),
  });
  const form = h("form", { onsubmit: openFirst }, search);
  const tools = h("header", { hidden: true }, form, choices);
  root.append(h("h1.unseen", "Fleet"), tiles, advice, h("section.card", tools, list));

  const refresh = poll({ signal, every: 1000, load: () => get("sensors", filter), show });

  function narrow(change) {
    Object.assign(filter, { offset: 0 }, change);
    refresh();
  }

  function show(fleet) {
    if (filter.offset && filter.offset >= fleet.matching) return narrow({});
    tools.hidden = !fleet.total && !filter.search;
    render(tiles, summary(fleet, app));
    render(advice, adviceFor(fleet, app.overview));
    render(choices, filters(fleet, narrow));
    if (tools.hidden) render(list, welcome(app.overview));
    else if (!fleet.matching) render(list, empty("No sensor matches", "Change the search or the filter."));
    else render(list, sensorTable(fleet), pager(fleet, narrow));
  }

  function openFirst(event) {
    event.preventDefault();
    list.querySelector("a")?.click();
  }

  function move(by) {
    const links = [...list.querySelectorAll("a")];
    (links[links.indexOf(document.activeElement) + by] ?? (by < 0 ? search : null))?.focus();
  }

  bindKeys(signal, { "/": () => search.select(), ArrowDown: () => move(1), ArrowUp: () => move(-1) });
}

function summary(fleet, { overview: { status }, rate }) {
  const version = status?.model_version;
  return [
    tile(
      filter.search ? "Matching sensors live" : "Sensors live",
      count(fleet.total - fleet.stale),
      fleet.stale ? `${count(fleet.stale)} silent` : "none silent",
    ),
    tile(
      "Windows a second",
      rate == null ? "–" : number(rate),
      status && `${count(status.windows_predicted)} predicted`,
    ),
    accuracyTile(status),
    tile(
      "Model",
      version ? `Version ${count(version)}` : "–",
      version
        ? `${counted(classes().length, "class", "es")}${status.model_frozen ? ", frozen" : ""}`
        : "none yet",
    ),
  ];
}

function adviceFor(fleet, { status }) {
  const notes = [
    fleet.total > 0 &&
      status?.model_version === 0 &&
      "There is no model yet. Open a sensor and drag across its signal to teach the first class.",
    fleet.shards_away.length > 0 && `The sensors of shard ${fleet.shards_away.join(", ")} are missing here.`,
    fleet.truncated && "Only the most recently heard sensors are listed. A search reaches the others.",
    !fleet.total && status?.refusals.length > 0 && `A message was refused. ${status.refusals[0].reason}`,
  ];
  return notes.map((note) => note && h("p.advice", note));
}

function filters(fleet, narrow) {
  const states = new Map(Object.entries(fleet.states));
  // Empty ones are listed too: the buttons then stay in place, and serve as the timelines' key.
  for (const state of [...classes().slice(0, ALWAYS_LISTED), filter.state]) {
    if (state !== null && !states.has(state)) states.set(state, 0);
  }
  const option = (state, attention, title, sensors) =>
    choice(
      filter.state === state && filter.attention === attention,
      () => narrow({ state, attention }),
      title,
      h(attention && sensors ? "span.count.warn" : "span.count", count(sensors)),
    );
  return [
    option(null, false, "All", fleet.total),
    option(null, true, "Needs attention", fleet.attention),
    [...states.keys()].sort().map((state) => option(state, false, className(state), states.get(state))),
  ];
}

function sensorTable(fleet) {
  const rows = fleet.sensors.map((sensor) => {
    const { sensor: name, state } = sensor;
    const cells = [stateOf(state), meter(sensor.confidence, state), healthOf(sensor)];
    const line = row(name, sensorLink(name), ...cells, timeline(sensor.timeline, fleet.timeline_windows));
    line.classList.toggle("stale", sensor.stale);
    line.onclick = (event) => {
      if (!event.target.closest("a")) location.hash = sensorPath(name);
    };
    return line;
  });
  return table(["Sensor", "State", "Confidence", "Health", `Last ${fleet.timeline_windows} windows`], rows);
}

function timeline(runs, length) {
  let x = length - runs.reduce((sum, run) => sum + run.windows, 0);
  const bars = runs.map(({ state, unknown, windows }) => {
    x += windows;
    const opacity = unknown || state == null ? 0.35 : null;
    return h("rect", { x: x - windows, width: windows, height: 1, fill: colourOf(state), opacity });
  });
  return h(
    "svg.timeline",
    { viewBox: `0 0 ${length} 1`, preserveAspectRatio: "none", "aria-hidden": true },
    bars,
  );
}

function pager({ matching, sensors }, narrow) {
  const { offset } = filter;
  const turn = (text, to) =>
    h("button", { disabled: to < 0 || to >= matching, onclick: () => narrow({ offset: to }) }, text);
  const place = `${count(offset + 1)}–${count(offset + sensors.length)} of ${count(matching)}`;
  return (
    matching > PAGE &&
    h("footer", h("span.muted", place), turn("Previous", offset - PAGE), turn("Next", offset + PAGE))
  );
}

function welcome({ ingest, signal }) {
  const example = [
    "from stream import Publisher",
    "",
    `with Publisher("${ingest}", sensor="pump-1") as pump:`,
    `    pump.send(samples)  # shaped (n, ${signal.channels.length}), at ${signal.rate} Hz`,
  ];
  return [
    empty("Waiting for the first sensor", "It appears here as soon as it sends."),
    h("pre", example.join("\n")),
  ];
}
