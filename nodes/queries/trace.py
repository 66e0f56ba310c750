"""A stretch of one sensor's past, ready to draw: its samples, predictions and labels."""

import math
import time
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from nodes.health import stale_after
from nodes.queries import Stores, query
from nodes.queries.fleet import endless_label, stays_unknown
from nodes.storage.database import Database
from stream.arrays import Float64
from stream.signal.settings import SignalSettings
from stream.wire.predictions import CHOICE, NOVELTY, PROBABILITIES, STATE, class_names

CHANNELS_SHOWN = 8
_VALUES_READ, _WINDOWS_READ = 2**22, 20_000
_ERAS_SEARCHED = 64
_DIGITS = 5  # of a channel's range


class View(NamedTuple):
    sensor: str
    era: int
    start: float
    end: float


def longest_trace(signal: SignalSettings) -> float:
    """In seconds. It bounds what one reading takes from the disk."""
    samples = min(_VALUES_READ / len(signal.channels), _WINDOWS_READ * signal.hop)
    return max(samples / signal.rate, 4 * signal.duration)


@query
def trace_of(
    stores: Stores, sensor: str, end: float | None, seconds: float, points: int, channel: int
) -> dict[str, Any] | None:
    """Up to `end`, or else to the newest sample. None if nothing of the sensor is stored."""
    if not (extent := _extent(stores, sensor, end, seconds)):
        return None
    era, oldest, newest = extent
    end = newest if end is None else end
    view = View(sensor, era, end - seconds, end)
    return {
        "start": view.start,
        "end": end,
        "oldest": oldest,
        "newest": newest,
        "samples": _samples(stores, view, points, channel),
        "windows": _windows(stores, view, points),
        "labels": _labels(stores, view),
        "now": _now(stores, sensor),
    }


@query
def running_label(stores: Stores, sensor: str, start: float, end: float) -> str | None:
    """The class of a label that spans this stretch, and has no end yet."""
    if not (extent := _extent(stores, sensor, end, end - start)):
        return None
    query = "SELECT label FROM spans WHERE sensor = ? AND era = ? AND end = ? AND start <= ?"
    label: str | None = stores.learning.value(query, sensor, extent[0], math.inf, start)
    return label


def _extent(
    stores: Stores, sensor: str, end: float | None, seconds: float
) -> tuple[int, float, float] | None:
    """As for a label, a time means the newest era that has it, and else the present one."""
    extents: list[tuple[int, float, float]] = []
    while len(extents) < _ERAS_SEARCHED:
        extent = stores.history.extent(sensor, extents[-1][0] - 1 if extents else 2**63 - 1)
        if not extent:
            break
        if end is None or (extent[1] < end and end - seconds < extent[2]):
            return extent
        extents.append(extent)
    return extents[0] if extents else None


def _overlapping(store: Database, table: str, ending: str, columns: str, view: View) -> list[Any]:
    """The rows in view. Only their endings are indexed, so the first to end past it bounds the search."""
    own = f"FROM {table} WHERE sensor = ?1 AND era = ?2"
    return store.execute(
        f"""SELECT {columns} {own} AND {ending} >= ?3 AND start < ?4
            AND {ending} <= ifnull((SELECT min({ending}) {own} AND {ending} >= ?4), 1e999)
            ORDER BY {ending}""",
        view,
    ).fetchall()


def _samples(stores: Stores, view: View, points: int, channel: int) -> dict[str, Any]:
    signal = stores.config.signal
    names, width = signal.channels[channel : channel + CHANNELS_SHOWN], len(signal.channels)
    rows = _overlapping(stores.history, "stretches", "end", "start, end, samples", view)
    values = np.frombuffer(b"".join([row[2] for row in rows]), "<f4").reshape(-1, width)
    counts = np.array([len(row[2]) // (4 * width) for row in rows], int)
    starts, ends = (np.array([row[column] for row in rows], float) for column in (0, 1))
    within = np.arange(len(values)) - np.repeat(counts.cumsum() - counts, counts)
    times = np.repeat(starts, counts) + within * np.repeat((ends - starts) / counts, counts)
    shown = slice(*np.searchsorted(times, [view.start, view.end]))
    times, lines, step = times[shown], values[shown, channel : channel + len(names)], 1 / signal.rate
    lows = highs = lines
    if len(times) > points:
        # The extremes of each step, so that no spike is lost, on a grid that stays put as time passes.
        step = max(step, (view.end - view.start) / points)
        cells = np.floor(times / step)
        firsts = np.flatnonzero(np.diff(cells, prepend=-np.inf))
        times = np.clip((cells[firsts] + 0.5) * step, view.start, view.end)
        along = np.ascontiguousarray(lines.T)  # reducing across rows takes several times as long
        lows, highs = (extreme.reduceat(along, firsts, axis=1).T for extreme in (np.minimum, np.maximum))
    both = _rounded(np.stack([lows, highs]).astype(float).transpose(2, 0, 1))
    breaks = np.flatnonzero(np.diff(times) > 2.5 * step) + 1
    both = np.insert(both, breaks, np.nan, axis=2)
    return {
        "channels": names,
        "times": np.insert(times, breaks, times[breaks - 1] + step).tolist(),
        "lows": both[:, 0].tolist(),
        "highs": both[:, 1].tolist(),
    }


def _rounded(channels: Float64) -> Float64:
    """Digits that no screen can show would treble the answer's size."""
    for values in channels:
        if values.size and (spread := np.ptp(values)) > 0:
            values[:] = values.round(_DIGITS - math.ceil(math.log10(spread)))
    return channels


def _labels(stores: Stores, view: View) -> list[dict[str, Any]]:
    """Spans of one class that touch are joined."""
    slack, labels = 0.5 / stores.config.signal.rate, list[dict[str, Any]]()
    clipped = "max(start, ?3), min(end, ?4), label"
    for start, end, label in _overlapping(stores.learning, "spans", "end", clipped, view):
        if end <= start:  # it only touches the view
            continue
        if labels and labels[-1]["label"] == label and start <= labels[-1]["end"] + slack:
            labels[-1]["end"] = end
        else:
            labels.append({"start": start, "end": end, "label": label})
    return labels


def _windows(stores: Stores, view: View, points: int) -> dict[str, Any]:
    signal = stores.config.signal
    earlier = view._replace(start=view.start - signal.duration)
    every = math.ceil((view.end - earlier.start) * signal.rate / signal.hop / points)
    columns: dict[str, list[Any]] = {
        name: [] for name in ("start", "label", "state", "confidence", "unknown")
    }
    rows = _overlapping(stores.history, "blocks", "last_start", "classes, starts, verdicts", earlier)
    for packed, group in groupby(rows, itemgetter(0)):
        _, starts, verdicts = map(b"".join, zip(*group, strict=True))
        times, classes = np.frombuffer(starts, "<f8"), class_names(packed)
        table = np.frombuffer(verdicts, "<f4").reshape(len(times), -1)
        shown = np.flatnonzero((times >= earlier.start) & (times < view.end))[
            :: 1 if signal.events else every
        ]
        for start, row in zip(times[shown].tolist(), table[shown].tolist(), strict=True):
            columns["start"].append(start)
            columns["label"].append(classes[int(row[CHOICE])] if classes else None)
            columns["state"].append(classes[int(row[STATE])] if classes else None)
            columns["confidence"].append(round(row[PROBABILITIES + int(row[CHOICE])], 3) if classes else 0.0)
            columns["unknown"].append(row[NOVELTY] > 1)
    return {"step": signal.duration if signal.events else every * signal.hop / signal.rate, **columns}


def _now(stores: Stores, sensor: str) -> dict[str, Any]:
    """The sensor's present, whichever part of its past is in view."""
    history, learning = stores.history, stores.learning
    heard, problem, counts = history.execute(
        "SELECT heard, problem, counts FROM sensors WHERE sensor = ?", (sensor,)
    ).fetchone() or (0.0, None, None)
    stored = history.value(
        "SELECT stored FROM stretches WHERE sensor = ? ORDER BY era DESC, end DESC LIMIT 1", sensor
    )
    silence, prediction = time.time() - max(heard, stored or 0.0), None
    if block := history.newest_block(sensor):
        prediction = block.predictions(0, 0, stores.config.signal.duration)[-1]._asdict()
        del prediction["position"]
    scored, correct = learning.execute(
        "SELECT total(count), total(count * (truth = predicted)) FROM scores WHERE sensor = ?", (sensor,)
    ).fetchone()
    return {
        "prediction": prediction,
        "unknown": bool(prediction and prediction["unknown"] and stays_unknown(stores, sensor)),
        "labelling": endless_label(stores, sensor),
        "silence": round(silence, 1),
        "stale": silence > stale_after(stores.config),
        "problem": problem,
        "counts": msgspec.msgpack.decode(counts) if counts else {},
        "alerts": [
            rule for (rule,) in history.execute("SELECT rule FROM raised WHERE sensor = ?", (sensor,))
        ],
        "scored": int(scored),
        "correct": int(correct),
    }
