// Each class keeps its colour and its number key, however many others come and go.

// No red: that is for trouble.
const PALETTE = [
  "#3d82f0",
  "#f0a12e",
  "#1fb393",
  "#a06be8",
  "#e870a8",
  "#8fb832",
  "#2bb9dc",
  "#b9835a",
  "#6470c4",
  "#d4bf2a",
];
const NO_CLASS = "#8f9aab";

let slots = JSON.parse(localStorage.getItem("classes") ?? "[]");
let current = null;

export function setClasses(names) {
  if (!current) slots = slots.map((name) => (names.includes(name) ? name : null));
  names.forEach(slotOf);
  current = slots.filter((name) => names.includes(name));
}

/** The model's classes, in the order of their keys. */
export const classes = () => current ?? [];

export function colourOf(name) {
  if (name == null) return NO_CLASS;
  const slot = slotOf(name);
  return PALETTE[slot] ?? `hsl(${40 + ((slot * 107) % 290)} 55% 55%)`;
}

function slotOf(name) {
  if (!slots.includes(name)) {
    slots[slots.includes(null) ? slots.indexOf(null) : slots.length] = name;
    localStorage.setItem("classes", JSON.stringify(slots));
  }
  return slots.indexOf(name);
}
