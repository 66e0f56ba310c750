// Signs in, keeps the overview fresh, and shows the view that the address names.

import { get, makeWay, poll, useToken } from "./api.js";
import { setClasses } from "./classes.js";
import { ask } from "./dialogs.js";
import { h, render } from "./dom.js";
import { showConnection, showTabs } from "./frame.js";
import { bindKeys, showHelp } from "./keys.js";
import { toggleTheme } from "./theme.js";
import { eventsView } from "./views/events.js";
import { fleetView } from "./views/fleet.js";
import { modelView } from "./views/model.js";
import { requestsView } from "./views/requests.js";
import { sensorView } from "./views/sensor.js";

// A view fills `root` and runs until `signal` aborts. It may return a function to call on each new overview.
const VIEWS = {
  fleet: fleetView,
  sensor: sensorView,
  requests: requestsView,
  events: eventsView,
  model: modelView,
};
const BEHIND_AT = 5; // batches that wait for the workers
const RATE_OVER = 5; // overviews

const root = document.getElementById("view");
const forever = new AbortController().signal;
const app = { overview: null, rate: null, refresh: null };
const totals = [];
let leaving, place, onOverview, signingIn;

function route() {
  const [, name, query] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  place = Object.hasOwn(VIEWS, name) ? name : "fleet";
  leaving?.abort();
  leaving = new AbortController();
  root.replaceChildren();
  root.className = `${place}-view`;
  scrollTo(0, 0);
  const params = new URLSearchParams(query);
  document.title = `${params.get("name") ?? place[0].toUpperCase() + place.slice(1)} · sigstream`;
  onOverview = VIEWS[place]({ root, params, app, signal: leaving.signal });
  showTabs(place, app.overview);
}

function show([{ access }, overview]) {
  app.overview = overview;
  document.body.dataset.access = access;
  setClasses(overview.classes);
  makeWay(overview.status?.ok && overview.status.batches_waiting > BEHIND_AT);
  measureRate(overview);
  showConnection(overview);
  if (!place) {
    route();
    addEventListener("hashchange", route);
  }
  showTabs(place, overview);
  onOverview?.();
}

function measureRate({ time, status }) {
  if (status) totals.push([time, status.windows_predicted]);
  totals.splice(0, status ? totals.length - RATE_OVER : totals.length);
  const [then, before] = totals[0] ?? [time];
  app.rate = time > then ? Math.max(0, status.windows_predicted - before) / (time - then) : null;
}

async function fail(error) {
  if (error.status !== 401) return showConnection(null, error);
  if (signingIn) return;
  signingIn = true;
  const content = [
    localStorage.getItem("token") && h("p.refusal", "That token was not accepted."),
    h("p", "The token is in ", h("code", "dashboard.token"), ", in the pipeline's state folder."),
    h(
      "label",
      "Token",
      h("input", { name: "token", type: "password", autocomplete: "current-password", required: true }),
    ),
  ];
  const answer = await ask("Sign in", content, "Sign in", { cancel: false });
  if (answer) useToken(answer.token.trim());
  signingIn = false;
  app.refresh();
}

const go = (name) => () => (location.hash = `#/${name}`);
bindKeys(forever, {
  f: go("fleet"),
  r: go("requests"),
  e: go("events"),
  m: go("model"),
  t: toggleTheme,
  "?": showHelp,
});
document.getElementById("theme").onclick = toggleTheme;
document.getElementById("help").onclick = showHelp;
render(root, h("div.empty", "Connecting…"));
app.refresh = poll({
  signal: forever,
  every: 2000,
  load: () => Promise.all([get("access"), get("overview")]),
  show,
  fail,
});
