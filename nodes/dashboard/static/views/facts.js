// Beside a sensor's waveforms: its newest prediction, and whether to trust it.

import { h } from "../dom.js";
import { ago, count, counted, percent } from "../format.js";
import { card, className, meter } from "../parts.js";

const LIKELIEST = 6;

export function facts({ prediction, silence, problem, counts, scored, correct }) {
  const odds = Object.entries(prediction?.probabilities ?? {})
    .sort((one, other) => other[1] - one[1])
    .slice(0, LIKELIEST)
    .sort((one, other) => one[0].localeCompare(other[0]));
  const fact = (name, value, title) => [h("dt", { title }, name), h("dd", value)];
  const faults = Object.entries(counts).filter(([, times]) => times);
  return [
    card(
      "Newest window",
      null,
      odds.length
        ? h(
            "div.odds",
            odds.map(([name, share]) => [className(name), meter(share, name)]),
          )
        : h(
            "p.muted",
            prediction ? "There was no model to classify it. Labels make one." : "None is complete yet.",
          ),
    ),
    card(
      "Trust",
      null,
      h(
        "dl.facts",
        odds.length > 0 &&
          fact("Novelty", novelty(prediction), "Above 1, the window is unlike anything learnt."),
        fact("Live accuracy", scored ? percent(correct / scored, 1) : "not tested yet"),
        scored > 0 && fact("Tested on", counted(scored, "window")),
        odds.length > 0 && fact("Model version", count(prediction.model_version)),
      ),
    ),
    card(
      "Signal",
      null,
      problem && h("p.caution", problem),
      h(
        "dl.facts",
        fact("Last heard", ago(silence)),
        faults.map(([name, times]) => fact(name.replaceAll("_", " "), count(times))),
        !faults.length && fact("Gaps and faults", "none"),
      ),
    ),
  ];
}

const novelty = ({ novelty, unknown }) => `${novelty.toFixed(2)}, ${unknown ? "unknown" : "familiar"}`;
