// The model's versions, and the way back to any of them.

import { act, ask } from "../dialogs.js";
import { h } from "../dom.js";
import { ago, count, moment } from "../format.js";
import { badge, row, table } from "../parts.js";

export function versionsCard({ versions, frozen }, now, changed) {
  const rows = versions.map(({ version, made, note, live }) => {
    const back = {
      "aria-label": `Roll back to version ${version}`,
      onclick: () => rollBack(version, made).then(changed),
    };
    return row(
      version,
      count(version),
      [note, h("div.marks", { title: moment(made) }, ago(now - made))],
      live
        ? badge(frozen ? "warn" : "good", frozen ? "Frozen" : "Live")
        : h("button.plain.writes", back, "Roll back"),
    );
  });
  const done = frozen
    ? "The model is live again, with all that it learnt meanwhile."
    : "The live model is frozen.";
  const freeze = h(
    "button.writes",
    { onclick: () => act("model/freeze", { frozen: !frozen }, done).then(changed) },
    frozen ? "Unfreeze" : "Freeze",
  );
  const list = h("div.scrolls", table(["Version", "Change", ""], rows));
  return h("section.card.versions", h("header", h("h2", "Versions"), freeze), list);
}

async function rollBack(version, made) {
  const warning = h(
    "p",
    `The model returns to how it was at ${moment(made)}. The labels given since are set aside.`,
  );
  if (await ask(`Roll back to version ${version}?`, warning, "Roll back")) {
    await act("model/rollback", { version }, `Rolled back to version ${version}.`);
  }
}
