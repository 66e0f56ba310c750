"""The config's causal filters, as one cascade of second-order sections."""

from functools import lru_cache

import numpy as np
from numba import njit

from stream.arrays import Booleans, Float32, Float64
from stream.signal.pieces import Piece
from stream.signal.settings import FilterSettings, SignalSettings

_DC_CYCLES = 0.1  # in one window, at the corner of the filter that removes DC


@lru_cache(maxsize=8)
def design(settings: SignalSettings) -> tuple[Float64, Booleans]:
    """The sections, and for each the channels that it applies to."""
    stages = [_sections(stage, settings) for stage in settings.filters]
    chosen = [
        [name in (stage.channels or settings.channels) for name in settings.channels]
        for stage in settings.filters
    ]
    return np.concatenate(stages), np.repeat(chosen, [len(sections) for sections in stages], axis=0)


def _sections(stage: FilterSettings, settings: SignalSettings) -> Float64:
    from scipy import signal

    sections: Float64
    if stage.kind == "notch":
        sections = np.concatenate(signal.iirnotch(stage.frequency, stage.quality, settings.rate))[None]
    elif stage.kind == "dc":
        sections = signal.butter(
            1, _DC_CYCLES / settings.duration, "highpass", fs=settings.rate, output="sos"
        )
    else:
        corners = np.squeeze([hertz for hertz in (stage.low, stage.high) if hertz is not None])
        sections = signal.butter(stage.order, corners, stage.kind, fs=settings.rate, output="sos")
    return sections


def filtered(piece: Piece, sections: Float64, chosen: Booleans, memory: Float64) -> Piece:
    """`memory`, shaped (sections, 2, channels), carries the filters from one piece to the next."""
    return Piece(piece.fresh, _run(piece.samples, piece.fresh, sections, chosen, memory), piece.times)


# scipy's sosfilt does the same sums, but spends longer on its arguments than a live chunk's windows take.
@njit(cache=True)
def _run(samples: Float32, fresh: bool, sections: Float64, chosen: Booleans, memory: Float64) -> Float32:
    output, values = np.empty_like(samples), np.empty(samples.shape[1])
    for row in range(len(samples)):
        for channel in range(len(values)):
            values[channel] = samples[row, channel]
        for at in range(len(sections)):
            b0, b1, b2, a1, a2 = (
                sections[at, 0],
                sections[at, 1],
                sections[at, 2],
                sections[at, 4],
                sections[at, 5],
            )
            for channel in range(len(values)):
                if not chosen[at, channel]:
                    continue
                x = values[channel]
                if (
                    fresh and row == 0
                ):  # as if this value had always been there, so that an offset does not ring
                    y = x * (b0 + b1 + b2) / (1 + a1 + a2)
                    memory[at, 0, channel], memory[at, 1, channel] = y - b0 * x, b2 * x - a2 * y
                values[channel] = y = b0 * x + memory[at, 0, channel]
                memory[at, 0, channel] = b1 * x - a1 * y + memory[at, 1, channel]
                memory[at, 1, channel] = b2 * x - a2 * y
        for channel in range(len(values)):
            output[row, channel] = values[channel]
    return output
