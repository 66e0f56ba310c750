"""Windows from clean samples."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stream.arrays import Float32
from stream.signal.pieces import Run
from stream.signal.settings import SignalSettings


def windows_of(run: Run, settings: SignalSettings) -> Float32:
    """A read-only (count, channels, window) view of a run's samples."""
    row, value = run.samples.strides
    shape = (len(run.starts), run.samples.shape[1], settings.window)
    return np.lib.stride_tricks.as_strided(
        run.samples, shape, (row * settings.hop, value, row), writeable=False
    )


def split_run(run: Run, settings: SignalSettings, count: int) -> Iterator[Run]:
    """The same windows, in runs of at most `count`."""
    if len(run.starts) <= count:
        yield run
        return
    for first in range(0, len(run.starts), count):
        starts, offset = run.starts[first : first + count], first * settings.hop
        samples = run.samples[offset : offset + settings.window + (len(starts) - 1) * settings.hop]
        yield replace(run, index=run.index + offset, samples=samples, starts=starts)
