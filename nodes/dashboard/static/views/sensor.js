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

const AROUND_LANES = 412; // pixels of the window's height that everything else needs

export function sensorView({ root, params, app, signal }) {
  const sensor = params.get("name") ?? "";
  const { signal: source, trace: limits } = app.overview;
  const [title, missing, host] = [h("header.title"), h("div"), h("div.scope")];
  const [bar, aside] = [h("div.labelling.writes"), h("aside")];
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

  let scope;
  const refresh = poll({ signal, every: 500, load, show, fail });
  const chooser = classChooser(label);
  bindKeys(signal, { ...view.keys, ...chooser.keys, 0: () => label(null) });

  async function load() {
    const { end, seconds } = view;
    const points = Math.min(Math.max(host.clientWidth, 600), 2000);
    const trace = await get("trace", { sensor, end, seconds, points, channel: channels?.value });
    // If a drag has begun meanwhile, newer samples must not slide under it.
    return end === null && view.end !== null ? load() : trace;
  }

  function show(trace) {
    view.trace = trace;
    body.hidden = false;
    render(missing);
    showTitle(trace.now);
    render(aside, facts(trace.now));
    if (!scope) {
      const lanes = Math.min(source.channels.length, limits.channels);
      const height = Math.min(
        Math.max(innerHeight - AROUND_LANES, 240, 40 * lanes),
        260 * lanes,
        innerWidth / 2 + 12 * lanes,
      );
      scope = createScope(host, signal, { lanes, height, duration: view.window });
      view.listenTo(scope);
    }
    scope.show(trace);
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
    const { selection } = view;
    const ongoing = selection ? null : view.trace.now.labelling;
    const button = (text, key, onclick) => h("button.plain", { onclick }, text, hint(key));
    const others = selection
      ? [button("Erase", "0", () => label(null)), button("Cancel", "Esc", () => view.select(null))]
      : ongoing != null && button("Stop labelling", "0", () => label(null));
    view.show();
    scope.select(selection);
    bar.classList.toggle("active", Boolean(others));
    render(
      bar,
      h("header", h("p", prompt(view, ongoing)), h("div.buttons", others)),
      h("fieldset.buttons", { disabled: !canLabel(view) }, chooser.buttons({ marked: ongoing })),
    );
  }

  async function label(name) {
    const { selection } = view;
    if (!view.trace || (name !== null && !canLabel(view))) return;
    if (await act("labels", { sensor, label: name, ...selection }, outcome(name, selection))) {
      if (view.selection === selection) view.select(null);
      app.refresh();
    }
  }
}

// Whoever looks at the past does not mean "from now on".
const canLabel = (view) => Boolean(view.selection) || view.end === null;

function outcome(name, selection) {
  if (!selection) return name === null ? "Stopped labelling." : `Labelling as “${name}” from now on.`;
  return name === null
    ? `Erased the labels of ${stretch(selection)}.`
    : `Labelled ${stretch(selection)} as “${name}”.`;
}

/** The address may name a stretch to select, or a time to look at. */
function openAt(view, params) {
  const [start, end, at] = ["start", "end", "at"].map((name) => Number.parseFloat(params.get(name)));
  if (start < end) {
    view.selection = { start, end };
    view.centre(start, end);
  } else if (Number.isFinite(at)) view.centre(at, at);
}

function prompt({ selection, window, end }, ongoing) {
  if (selection) {
    const short = selection.end - selection.start < 0.99 * window;
    const warning =
      short && h("span.caution", `Too short to teach alone: a window takes ${duration(window)}.`);
    return [h("strong", `Label ${stretch(selection)}`), warning];
  }
  if (ongoing != null) return [h("strong", "Labelling everything from now on as"), className(ongoing)];
  if (end !== null) return h("strong", "Drag across a stretch to label it");
  return [h("strong", "Label from now on"), h("span.muted", "or drag across a stretch to label that")];
}

function channelChooser(names, atOnce, oninput) {
  if (names.length <= atOnce) return null;
  const firsts = names.map((_, at) => at).filter((at) => at % atOnce === 0);
  const option = (value) =>
    h("option", { value }, `${names[value]} to ${names[value + atOnce - 1] ?? names.at(-1)}`);
  return h("select", { "aria-label": "Channels", oninput }, firsts.map(option));
}
