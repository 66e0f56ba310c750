// What surrounds every view: the tabs, and whether what is shown can be believed.

import { h, render } from "./dom.js";
import { clock, count } from "./format.js";
import { badge } from "./parts.js";

const FAULTS_NAMED = 3;

let lastHeard;

export function showTabs(place, { requests, status }) {
  const tab = (name, title, waiting, tone) =>
    h(
      "a",
      { href: `#/${name}`, "aria-current": name === place.replace("sensor", "fleet") && "page" },
      title,
      waiting > 0 && h(`span.count.${tone}`, count(waiting)),
    );
  render(
    document.getElementById("tabs"),
    tab("fleet", "Fleet"),
    tab("requests", "Requests", requests, "accent"),
    tab("events", "Events", status?.alerts.length, "bad"),
    tab("model", "Model"),
  );
}

/** With the overview, or else the error that came in its place. */
export function showConnection(overview, error) {
  if (overview) lastHeard = Date.now() / 1000;
  const [tone, word, explanation] = overview ? judge(overview.status) : ["bad", "Disconnected", lost(error)];
  document.body.classList.toggle("disconnected", !overview);
  render(document.getElementById("link"), badge(tone, word));
  render(document.getElementById("banner"), explanation && h(`p.${tone}`, explanation));
}

const lost = (error) =>
  `${error.message} ${lastHeard ? `What you see dates from ${clock(lastHeard)}.` : ""} Trying again…`;

function judge(status) {
  if (!status) return ["bad", "No pipeline", "The pipeline does not answer, so nothing here is live."];
  if (status.ok) return ["good", "Connected"];
  const ailing = status.nodes.filter((node) => !node.up || node.fault);
  if (ailing.every((node) => !node.pid && !node.fault)) {
    return ["warn", "Warming up", `Waiting for ${ailing.map((node) => node.name).join(", ")} to start.`];
  }
  const faults = ailing.slice(0, FAULTS_NAMED).map((node) => `${node.name}: ${node.fault ?? "It is down."}`);
  if (ailing.length > FAULTS_NAMED) faults.push(`And ${ailing.length - FAULTS_NAMED} more.`);
  return ["warn", "Degraded", faults.join(" ")];
}
