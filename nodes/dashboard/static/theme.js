// Light or dark: the system's choice until the operator makes one.

const root = document.documentElement;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** Fires "change", for canvases, which CSS cannot repaint. */
export const theme = new EventTarget();

export function toggleTheme() {
  localStorage.setItem("theme", root.dataset.theme === "dark" ? "light" : "dark");
  apply();
}

let colours;

export const themeColour = (name) => (colours[name] ??= getComputedStyle(root).getPropertyValue(`--${name}`));

function apply() {
  root.dataset.theme = localStorage.getItem("theme") ?? (systemIsDark.matches ? "dark" : "light");
  colours = {};
  theme.dispatchEvent(new Event("change"));
}

systemIsDark.addEventListener("change", apply);
apply();
