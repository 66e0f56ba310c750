// Keyboard shortcuts, and the list of them.

import { ask } from "./dialogs.js";
import { h } from "./dom.js";

const HELP = {
  Anywhere: [
    ["f r e m", "Fleet, requests, events, model"],
    ["t", "Light or dark"],
  ],
  Fleet: [
    ["/", "Find a sensor"],
    ["↑ ↓ Enter", "Choose a sensor and open it"],
  ],
  Sensor: [
    ["1…9 n", "Label the selection, or else from now on; n names a new class"],
    ["0", "Erase the selection's labels, or else stop labelling"],
    ["Shift+← Shift+→", "Select back from the right edge"],
    ["Esc", "Drop the selection"],
    ["← → + −", "Scroll and zoom"],
    ["Space", "Pause, or go live"],
  ],
  Requests: [["1…9 n d", "Answer or dismiss the first request"]],
};

/** `actions` maps keys such as "n", "Shift+ArrowLeft" and "digit" to functions, until `signal` aborts. */
export function bindKeys(signal, actions) {
  function press(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
    if (target.matches("input:not([type=range])") && key !== "ArrowDown") return;
    // A key that is held down must not answer one request after another.
    if (event.repeat && !key.startsWith("Arrow")) return;
    const name = event.shiftKey && key.startsWith("Arrow") ? `Shift+${key}` : key;
    const action = actions[/^[1-9]$/.test(key) ? "digit" : name];
    if (!action) return;
    event.preventDefault();
    action(key);
  }
  document.addEventListener("keydown", press, { signal });
}

export function showHelp() {
  const entry = ([keys, meaning]) => [
    h(
      "dt",
      keys.split(" ").map((key) => h("kbd", key)),
    ),
    h("dd", meaning),
  ];
  const groups = Object.entries(HELP).map(([place, keys]) => [h("h3", place), h("dl.keys", keys.map(entry))]);
  ask("Keyboard shortcuts", groups, "Close", { cancel: false });
}
