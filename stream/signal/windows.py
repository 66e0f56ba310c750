"""Windows from clean samples."""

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
