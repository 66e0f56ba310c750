// Talks to the JSON API, and polls it only while somebody can see the page.

const PATIENCE_MS = 20_000;
const SLOWER_UNDER_LOAD = 3;

let slowness = 1;

/** A pipeline that is behind needs its processor more than the page does, which may run on the same one. */
export function makeWay(behind) {
  slowness = behind ? SLOWER_UNDER_LOAD : 1;
}

/** It has no status if no answer came. */
export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const useToken = (token) => localStorage.setItem("token", token);

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return call(`${path}?${new URLSearchParams(given)}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
}

export const post = (path, body) => call(path, { method: "POST", body: JSON.stringify(body) });

async function call(path, options) {
  const token = localStorage.getItem("token");
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${encodeHeader(token)}`;
  let response, body;
  try {
    response = await fetch(`api/${path}`, { ...options, headers });
    body = await response.json();
  } catch {
    throw new ApiError("The dashboard does not answer.");
  }
  if (!response.ok) throw new ApiError(body.error, response.status);
  return body;
}

// A mistyped token must be refused as a token, and not make `fetch` throw.
const encodeHeader = (text) => text.replace(/[^!-~]/g, "?");

/**
 * Shows what `load` gives, again and again until `signal` aborts. `every` is the rest between rounds.
 * Returns a function that asks for a round at once, or else straight after the one under way.
 */
export function poll({ signal, every, load, show, fail }) {
  let timer, busy, hurry;
  async function round() {
    clearTimeout(timer);
    hurry = busy;
    if (busy || signal.aborted || document.hidden) return;
    busy = true;
    try {
      const data = await load();
      if (!signal.aborted) show(data);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (!signal.aborted) fail?.(error);
    } finally {
      busy = false;
      timer = setTimeout(round, hurry ? 0 : every * slowness);
    }
  }
  document.addEventListener("visibilitychange", round, { signal });
  queueMicrotask(round);
  return round;
}
