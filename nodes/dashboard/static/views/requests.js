// The stretches most worth a label, each with its waveforms and one click to answer.

import { get, poll } from "../api.js";
import { createScope } from "../charts/scope.js";
import { act } from "../dialogs.js";
import { h, render } from "../dom.js";
import { count, stretch } from "../format.js";
import { bindKeys } from "../keys.js";
import { classChooser, hint } from "../labelling.js";
import { badge, className, empty, sensorLink } from "../parts.js";

const LANES = 3;
const REASONS = { unknown: "Unlike anything learnt", unsure: "The model is unsure" };

const keyOf = ({ sensor, start }) => JSON.stringify([sensor, start]);

export function requestsView({ root, app, signal }) {
  const [title, list, rest] = [h("header.title"), h("div.stack"), h("div")];
  const cards = new Map();
  const answered = new Set(); // the learner takes a moment to close them
  root.append(title, list, rest);
  const refresh = poll({ signal, every: 2000, load: () => get("requests"), show });

  function show({ requests, left, per_hour }) {
    const open = requests.filter((request) => !answered.has(keyOf(request)));
    // A better request may replace one at any time, but a card must not change under the operator's hand.
    const shown = new Set([...cards.values()].map((card) => card.sensor));
    const asked = new Set(open.map((request) => request.sensor));
    if (!list.matches(":hover, :focus-within") && !document.querySelector("dialog")) {
      for (const [key, card] of cards) if (!asked.has(card.sensor)) remove(key);
    }
    for (const request of open) {
      if (shown.has(request.sensor) || cards.size >= open.length) continue;
      shown.add(request.sensor);
      cards.set(keyOf(request), requestCard(request, list, app, signal, close));
    }
    [...cards.values()].forEach((card, at) => card.show(at === 0));
    const budget = `${count(left)} of this hour's ${count(per_hour)} left`;
    render(
      title,
      h("h1", "Label requests"),
      h("span.muted", `The stretches that would teach the model most · ${budget}`),
    );
    render(rest, !cards.size && h("section.card", nothing(left, per_hour)));
  }

  function remove(key) {
    cards.get(key)?.remove();
    cards.delete(key);
  }

  function close(key) {
    answered.add(key);
    remove(key);
    refresh();
    app.refresh();
  }

  const first = (action) => (key) => [...cards.values()][0]?.keys[action](key);
  bindKeys(signal, { digit: first("digit"), n: first("n"), d: first("d") });
}

function nothing(left, perHour) {
  if (left)
    return empty(
      "Nothing to ask",
      "A request appears here when the model is unsure, or meets something new.",
    );
  return empty(
    perHour ? "This hour's requests are all answered" : "Requests are turned off",
    "For more, raise ",
    h("code", "labelling.requests_per_hour"),
    ".",
  );
}

function requestCard(request, list, app, viewSignal, close) {
  const { sensor, start, end, guess, reason } = request;
  const { signal: source, trace: limits } = app.overview;
  const life = new AbortController();
  const [host, buttons] = [h("div.scope"), h("div.buttons.writes")];
  const heading = h(
    "header",
    h("h2", sensorLink(sensor, { start, end })),
    badge(reason === "unknown" ? "warn" : "off", REASONS[reason]),
    h("span.muted", stretch(request)),
    guess != null && h("span.guess", h("span.muted", "Best guess"), className(guess)),
  );
  const element = list.appendChild(h("article.card", heading, host, buttons));

  const scope = createScope(host, AbortSignal.any([life.signal, viewSignal]), {
    lanes: Math.min(source.channels.length, LANES),
    height: 108,
    duration: source.window / source.rate,
    bare: true,
  });
  const seconds = Math.min(3 * (end - start), limits.seconds);
  get("trace", { sensor, end: (start + end + seconds) / 2, seconds }).then(
    (trace) => {
      scope.select({ start, end });
      scope.show(trace);
    },
    (error) => host.replaceChildren(h("p.muted", error.message)),
  );

  const settle = async (...change) => (await act(...change)) && close(keyOf(request));
  const chooser = classChooser((label) =>
    settle("labels", { sensor, label, start, end }, `Labelled as “${label}”.`),
  );
  const dismiss = () => settle("requests/dismiss", { sensor, start }, "Dismissed.");
  return {
    sensor,
    keys: { ...chooser.keys, d: dismiss },
    show: (hints) =>
      render(
        buttons,
        chooser.buttons({ hints }),
        h("button.plain", { onclick: dismiss }, "Dismiss", hints && hint("d")),
      ),
    remove() {
      life.abort();
      element.remove();
    },
  };
}
