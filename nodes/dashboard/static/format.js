// Numbers and times in words.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const CLOCKS = [undefined, 1, 2, 3].map(
  (digits) => new Intl.DateTimeFormat("en", { ...CLOCK, fractionalSecondDigits: digits }),
);
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });
const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
];

export const count = (value) => WHOLE.format(value);

export const counted = (value, noun, plural = "s") => `${count(value)} ${noun}${value === 1 ? "" : plural}`;

export const percent = (share, digits = 0) => (share == null ? "–" : `${(100 * share).toFixed(digits)}%`);

export function number(value) {
  const size = Math.abs(value);
  return size && (size < 1e-3 || size >= 1e6) ? value.toExponential(1) : ROUGH.format(value);
}

export function duration(seconds) {
  if (seconds < 1) return `${number(1000 * seconds)} ms`;
  const [size, unit] = UNITS.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${+(seconds / size).toFixed(seconds < 10 ? 1 : 0)} ${unit}`;
}

export const ago = (seconds) => (seconds < 2 ? "just now" : `${duration(Math.round(seconds))} ago`);

/** A sensor's clock may tell the date, or just count seconds from its own start. */
export const isDate = (time) => time > 1e9;

/** A time of day, with as many decimals as it takes to tell apart times that are `step` seconds apart. */
export function clock(time, step = 1) {
  const digits = Math.max(0, Math.ceil(-Math.log10(step) - 1e-6));
  return isDate(time)
    ? CLOCKS[Math.min(digits, 3)].format(Math.round(1000 * time))
    : `${time.toFixed(digits)} s`;
}

export const day = (time) => DAY.format(1000 * time);

/** With its day, unless that is today. */
export function moment(time, step) {
  const dated = isDate(time) && new Date(1000 * time).toDateString() !== new Date().toDateString();
  return `${dated ? `${day(time)}, ` : ""}${clock(time, step)}`;
}

export const stretch = ({ start, end }) =>
  `${duration(end - start)} from ${moment(start, (end - start) / 10)}`;
