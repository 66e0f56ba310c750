"""Finds the one window that a user points at, in a recording or in a pipeline's history."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nodes.config import Config
from nodes.learner.samples import cut_lessons
from nodes.storage.history import History
from stream.arrays import Float32, Float64
from stream.errors import InputError, suggest
from stream.recordings.recording import Recording
from stream.recordings.windows import runs_of
from stream.signal.settings import SignalSettings
from stream.signal.windows import windows_of


class Found(NamedTuple):
    sensor: str
    start: float
    window: Float32  # (channels, samples)


def recorded_window(
    recordings: Iterable[Recording], signal: SignalSettings, sensor: str | None, at: float | None
) -> Found:
    """The window that starts nearest to `at`, or else the last."""
    nearest: dict[str, Found] = {}
    for run in (run for recording in recordings for runs in runs_of(recording, signal) for run in runs):
        row, best = _nearest(run.starts, at), nearest.get(run.sensor)
        if at is None or best is None or abs(run.starts[row] - at) <= abs(best.start - at):
            nearest[run.sensor] = Found(
                run.sensor, float(run.starts[row]), windows_of(run, signal)[row].copy()
            )
    names = list(nearest)
    if not names:
        raise InputError("The recording has no whole window. Shorten signal.window.")
    if sensor is None and len(names) > 1:
        raise InputError(f"The recording has {len(names)} sensors. Choose one, as in --sensor {names[0]!r}.")
    if sensor is not None and sensor not in nearest:
        raise InputError(f"The recording has no sensor {sensor!r}. {suggest(sensor, names[:20])}")
    return _check_near(nearest[names[0] if sensor is None else sensor], signal, at)


def stored_window(config: Config, sensor: str, at: float | None) -> Found:
    """Likewise, among the windows that the pipeline has predicted."""
    signal, folder = config.signal, Path(config.state_dir)
    if not (folder / History.FILE).exists():
        raise InputError(f"No pipeline has run in {folder}. Give a recording to explain.")
    history = History(folder)
    distance = "0" if at is None else "max(start - :at, :at - last_start, 0)"
    row = history.execute(
        f"""SELECT era, segment, first, starts FROM blocks WHERE sensor = :sensor
            ORDER BY {distance}, last DESC LIMIT 1""",
        {"sensor": sensor, "at": at},
    ).fetchone()
    if row is None:
        raise InputError(f"No window of {sensor!r} is stored. `sigstream status` lists the sensors.")
    (era, segment, first), starts = row[:3], np.frombuffer(row[3], "<f8")
    start = float(starts[number := _nearest(starts, at)])
    for lesson in cut_lessons(
        history, signal, (sensor, era, segment), [(first + number * signal.hop, start, "")]
    ):
        return _check_near(Found(sensor, start, lesson.samples.T), signal, at)
    raise InputError(f"The samples of {sensor!r} at {start:.3f} s have expired. Choose a later time.")


def _nearest(starts: Float64, at: float | None) -> int:
    return len(starts) - 1 if at is None else int(np.abs(starts - at).argmin())


def _check_near(found: Found, signal: SignalSettings, at: float | None) -> Found:
    if at is not None and not abs(found.start - at) <= max(signal.duration, signal.hop / signal.rate):
        raise InputError(
            f"{found.sensor!r} has no window near {at:.3f} s. The nearest starts at {found.start:.3f} s."
        )
    return found
