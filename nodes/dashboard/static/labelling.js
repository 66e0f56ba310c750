// The buttons and keys that choose a class, for the sensor view and the requests.

import { classes } from "./classes.js";
import { askForClass } from "./dialogs.js";
import { h } from "./dom.js";
import { className } from "./parts.js";

const KEYS = 9;

/** `give(name)` is called with the class that is chosen. */
export function classChooser(give) {
  async function name() {
    const advice = "The model learns a new class from the labelled stretch, and predicts it from then on.";
    const chosen = await askForClass("Name the class", advice, "Label", classes());
    if (chosen) give(chosen);
  }
  return {
    keys: { n: name, digit: (key) => key <= classes().length && give(classes()[key - 1]) },
    buttons: ({ hints = true, marked } = {}) => [
      classes()
        .slice(0, KEYS)
        .map((label, at) =>
          h(
            label === marked ? "button.marked" : "button",
            { "data-key": label, onclick: () => give(label) },
            className(label),
            hints && hint(at + 1),
          ),
        ),
      h(
        "button",
        { onclick: name },
        classes().length > KEYS ? "Other class…" : "New class…",
        hints && hint("n"),
      ),
    ],
  };
}

export const hint = (key) => h("kbd", { "aria-hidden": true }, key);
