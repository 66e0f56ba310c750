"""Finds the one window that a user points at, in a recording or in a pipeline's history."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nodes.config import Config
from nodes.queries.windows import window_near
from nodes.reader import Reader
from stream.arrays import Float32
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
        row, best = -1 if at is None else np.abs(run.starts - at).argmin(), nearest.get(run.sensor)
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
    stored = Reader(config).source_of(sensor).ask(window_near, sensor, at)
    if stored is None:
        raise InputError(f"No window of {sensor!r} is stored. Check the name, and `retention` in the config.")
    samples = np.frombuffer(stored[1], "<f4").reshape(config.signal.window, -1)
    return _check_near(Found(sensor, stored[0], samples.T), config.signal, at)


def _check_near(found: Found, signal: SignalSettings, at: float | None) -> Found:
    if at is not None and not abs(found.start - at) <= max(signal.duration, signal.hop / signal.rate):
        raise InputError(
            f"{found.sensor!r} has no window near {at:.3f} s. The nearest starts at {found.start:.3f} s."
        )
    return found
