// One sensor: its waveforms and predictions, live or scrolled back, and the means to label them.

import { get, poll } from "../api.js";
import { createScope } from "../charts/scope.js";
import { act } from "../dialogs.js";
import { h, render } from "../dom.js";
import { duration, stretch } from "../format.js";
import { bindKeys } from "../keys.js";
import { classChooser, hint } from "../labelling.js";
import { className, empty, healthOf, stateOf } from "../parts.js";
import { facts } from "./facts.js";
import { Viewport } from "./viewport.js";

export function sensorView({ root, params, app, signal }) {
  const sensor = params.get("name") ?? "";
  const { signal: source, trace: limits } = app.overview;
  const [title, missing, host, bar, aside] = [
    "header.title",
    "div",
    "div.scope",
    "div.labelling.writes",
    "aside",
  ].map((selector) => h(selector));
  const view = new Viewport(source, limits.seconds, (moved) => {
    if (moved) refresh();
    if (view.trace) showControls();
  });
  const channels = channelChooser(source.channels, limits.channels, () => refresh());
  const body = h(
    "div.columns",
    { hidden: true },
    h("section.card", channels, host, view.controls, bar),
    aside,
  );
  root.append(title, missing, body);
  openAt(view, params);

  let scope, drawn;
  const query = () => ({
    sensor,
    end: view.end,
    seconds: view.seconds,
    channel: channels?.value,
    points: Math.min(Math.max(host.clientWidth, 600), 4000),
  });
  const refresh = poll({ signal, every: 400, load: () => get("trace", query()), show, fail });
  const chooser = classChooser(label);
  bindKeys(signal, { ...view.keys, ...chooser.keys, 0: () => label(null) });

  function show(trace) {
    view.trace = trace;
    body.hidden = false;
    render(missing);
    showTitle(trace.now);
    render(aside, facts(trace.now));
    if (!scope) {
      const lanes = Math.min(source.channels.length, limits.channels);
      const height = Math.min(Math.max(innerHeight - 390, 240, 40 * lanes), 260 * lanes);
      scope = createScope(host, signal, { lanes, height, duration: view.window });
      view.listenTo(scope);
    }
    const { start, end, samples, windows, labels } = trace;
    const picture = JSON.stringify([
      start,
      end,
      samples.channels,
      samples.times.length,
      windows.start.length,
      labels,
    ]);
    if (drawn !== (drawn = picture)) scope.show(trace);
    showControls();
  }

  function fail(error) {
    if (view.trace && error.status !== 404) return;
    body.hidden = true;
    showTitle(null);
    render(missing, h("section.card", empty("Nothing to show", error.message)));
  }

  function showTitle(now) {
    const state =
      now && (now.prediction ? stateOf(now.prediction.state) : h("span.muted", "Waiting for a whole window"));
    render(
      title,
      h("a.muted", { href: "#/fleet" }, "Fleet"),
      h("span.muted", "/"),
      h("h1", h("bdi", sensor)),
      state,
      now && healthOf(now),
    );
  }

  function showControls() {
    const { selection, trace } = view;
    const ongoing = trace.now.labelling;
    const button = (text, key, onclick) => h("button", { onclick }, text, hint(key));
    view.show();
    scope.select(selection);
    bar.classList.toggle("active", Boolean(selection));
    render(
      bar,
      h("p", prompt(selection, ongoing, view.window)),
      h(
        "div.buttons",
        chooser.buttons({ marked: selection ? null : ongoing }),
        selection && [
          button("Erase", "0", () => label(null)),
          button("Cancel", "Esc", () => view.select(null)),
        ],
        !selection && ongoing != null && button("Stop labelling", "0", () => label(null)),
      ),
    );
  }

  async function label(name) {
    const { selection } = view;
    if (!view.trace) return;
    const done = selection
      ? `${name === null ? "Erased the labels of" : `Labelled as “${name}”:`} ${stretch(selection)}.`
      : name === null
        ? "Stopped labelling."
        : `Labelling as “${name}” from now on.`;
    if (await act("labels", { sensor, label: name, ...selection }, done)) {
      if (view.selection === selection) view.select(null);
      app.refresh();
    }
  }
}

/** The address may name a stretch to select, or a time to look at. */
function openAt(view, params) {
  const [start, end, at] = ["start", "end", "at"].map((name) => Number.parseFloat(params.get(name)));
  if (start < end) {
    view.selection = { start, end };
    view.centre(start, end);
  } else if (Number.isFinite(at)) view.centre(at, at);
}

function prompt(selection, ongoing, window) {
  if (selection) {
    const short = selection.end - selection.start < 0.99 * window;
    const warning =
      short && h("span.caution", `Too short to teach alone: a window takes ${duration(window)}.`);
    return [h("strong", `Label ${stretch(selection)}`), warning];
  }
  if (ongoing != null) return [h("strong", "Labelling everything from now on as"), className(ongoing)];
  return [h("strong", "Label from now on"), h("span.muted", "or drag across a stretch to label that")];
}

function channelChooser(names, atOnce, oninput) {
  if (names.length <= atOnce) return null;
  const firsts = names.map((_, at) => at).filter((at) => at % atOnce === 0);
  const option = (value) =>
    h("option", { value }, `${names[value]} to ${names[value + atOnce - 1] ?? names.at(-1)}`);
  return h("select", { "aria-label": "Channels", oninput }, firsts.map(option));
}
