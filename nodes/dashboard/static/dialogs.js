// Questions to the operator, and word of how an action went.

import { ApiError, post } from "./api.js";
import { h } from "./dom.js";

const TOAST_MS = { good: 4000, bad: 10_000 };

/** Resolves to the form's fields by name, or to null if it is cancelled. */
export function ask(title, content, verb, { cancel = true } = {}) {
  const buttons = h(
    "footer",
    cancel && h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
    h("button.primary", { value: "yes" }, verb),
  );
  const form = h("form", { method: "dialog" }, h("h2", title), content, buttons);
  const dialog = document.body.appendChild(h("dialog", { "aria-label": title }, form));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue ? Object.fromEntries(new FormData(form)) : null);
    };
  });
}

/** Offers the `known` names as one types. */
export async function askForClass(title, advice, verb, known) {
  const rules = { required: true, maxlength: 200, pattern: ".*\\S.*", autocomplete: "off" };
  const field = h("label", "Class name", h("input", { name: "name", list: "known", ...rules }));
  const offers = h(
    "datalist",
    { id: "known" },
    known.map((value) => h("option", { value })),
  );
  return (await ask(title, [h("p", advice), field, offers], verb))?.name.trim();
}

export function toast(tone, text) {
  const note = h(`div.toast.${tone}`, text);
  document.getElementById("toasts").replaceChildren(note);
  setTimeout(() => note.remove(), TOAST_MS[tone]);
}

/** Posts a change and says how it went. Resolves to whether it was made. */
export async function act(path, body, success) {
  try {
    await post(path, body);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    toast("bad", error.message);
    return false;
  }
  toast("good", success);
  return true;
}
