// Which stretch of a sensor's time is in view and which is selected, and the controls that move them.

import { h, render } from "../dom.js";
import { duration } from "../format.js";
import { hint } from "../labelling.js";

const DRAG_PIXELS = 4; // less is a click

export class Viewport {
  end = null; // null follows the newest sample
  selection = null;
  trace = null; // the latest that was shown

  /** `changed(moved)` is called after each change, with whether other samples are now in view. */
  constructor({ window, hop, rate }, longest, changed) {
    Object.assign(this, { longest, changed, window: window / rate, shortest: 8 / rate });
    this.seconds = Math.min(Math.max((12 * window) / rate, (20 * hop) / rate, 10), longest);
    this.slider = h("input", {
      type: "range",
      step: "any",
      "aria-label": "Scroll back in time",
      oninput: () => this.moveTo(this.slider.valueAsNumber),
    });
    this.buttons = h("div.buttons");
    this.controls = h("div.transport", this.slider, this.buttons);
  }

  get keys() {
    return {
      " ": () => this.toggle(),
      ArrowLeft: () => this.scroll(-0.25),
      ArrowRight: () => this.scroll(0.25),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      "Shift+ArrowLeft": () => this.stretch(1),
      "Shift+ArrowRight": () => this.stretch(-1),
      Escape: () => this.select(null),
    };
  }

  centre(start, end) {
    this.seconds = Math.min(Math.max(this.seconds, 2 * (end - start)), this.longest);
    this.end = (start + end + this.seconds) / 2;
  }

  moveTo(end) {
    const { oldest, newest } = this.trace;
    this.end =
      end >= newest - 1e-3 * this.seconds ? null : Math.max(end, Math.min(oldest + this.seconds, newest));
    this.changed(true);
  }

  scroll(share) {
    if (this.trace) this.moveTo((this.end ?? this.trace.end) + share * this.seconds);
  }

  zoom(factor) {
    const before = this.seconds;
    this.seconds = Math.min(Math.max(factor * before, this.shortest), this.longest);
    if (this.end !== null) this.end += (this.seconds - before) / 2;
    this.changed(true);
  }

  toggle() {
    this.end = this.end === null && this.trace ? this.trace.end : null;
    if (this.end === null) this.selection = null;
    this.changed(true);
  }

  /** Selecting holds the view still. Letting go of the selection resumes it, if it was live. */
  select(selection) {
    const before = this.end;
    if (selection && !this.selection) this.wasLive = this.end === null;
    if (selection) this.end ??= this.trace.end;
    else if (this.selection && this.wasLive) this.end = null;
    this.selection = selection;
    this.changed(this.end !== before);
  }

  stretch(steps) {
    if (!this.trace) return;
    const { start, end } = this.selection ?? { start: this.trace.end, end: this.trace.end };
    const moved = start - steps * this.window;
    this.select(end - moved > this.window / 100 ? { start: moved, end } : null);
  }

  listenTo({ surface, timeAt }) {
    let anchor = null;
    surface.onpointerdown = (event) => {
      if (event.button) return;
      anchor = { time: timeAt(event), x: event.clientX, dragged: false };
      surface.setPointerCapture(event.pointerId);
    };
    surface.onpointermove = (event) => {
      if (!anchor || !(anchor.dragged ||= Math.abs(event.clientX - anchor.x) > DRAG_PIXELS)) return;
      const times = [anchor.time, timeAt(event)];
      this.select(times[0] === times[1] ? null : { start: Math.min(...times), end: Math.max(...times) });
    };
    surface.onpointerup = () => {
      if (anchor && !anchor.dragged) this.select(this.labelAt(anchor.time));
      anchor = null;
    };
    surface.onpointercancel = () => (anchor = null);
    surface.onwheel = (event) => {
      if (Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      this.scroll(event.deltaX / surface.clientWidth);
    };
  }

  /** A click selects the label under it, so that a second click can correct it. */
  labelAt(time) {
    const label = this.trace.labels.find(({ start, end }) => start <= time && time < end);
    return label && !this.selection ? { start: label.start, end: label.end } : null;
  }

  show() {
    const { oldest, newest } = this.trace;
    const min = Math.min(oldest + this.seconds, newest - 1e-3 * this.seconds);
    Object.assign(this.slider, { min, max: newest, value: this.end ?? newest });
    const zoom = (text, title, factor, disabled) =>
      h("button", { "aria-label": title, title, disabled, onclick: () => this.zoom(factor) }, text);
    render(
      this.buttons,
      zoom("−", "Zoom out", 2, this.seconds >= this.longest),
      h("span.span", duration(this.seconds)),
      zoom("+", "Zoom in", 0.5, this.seconds <= this.shortest),
      h(
        this.end === null ? "button.play" : "button.play.primary",
        { onclick: () => this.toggle() },
        this.end === null ? "Pause" : "Go live",
        hint("Space"),
      ),
    );
  }
}
