"""Watches one source for what its owner should hear of: bad values, flat channels and a wrong rate."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numba import njit
from numba.extending import register_jitable

from stream.arrays import Float32, Float64
from stream.signal.placing import LATEST, STAMP
from stream.state import storable

LARGEST_VALUE = 1e15  # beyond this, a window's sum of squares could overflow float32
_RATE_TOLERANCE = 0.05
_AGREEING = 3  # blocks of samples that must show the same wrong rate; one alone is just a gap
_UNITS = {1e3: "milliseconds", 1e6: "microseconds", 1e9: "nanoseconds"}

_COUNTS = ("bad_values", "flat_channels", "wrong_rate")
_PACE = ("stamp", "block_start", "block", "irregular", "last_block", "pace", "agreeing")
_HEALTH = np.dtype([(name, "f8") for name in ("rate", "window", "seen", "unstamped", *_PACE, *_COUNTS)])
_LAST, _SAME, _BAD_AT = range(3)  # of each channel: its value, how often in a row, and when it was last bad


@storable
@dataclass(slots=True)
class SourceHealth:
    state: Float64  # one _HEALTH record
    channels: Float64
    record: Any = field(init=False)

    def __post_init__(self) -> None:
        self.record = self.state.view(_HEALTH)[0]

    @classmethod
    def start(cls, width: int, rate: float, duration: float) -> Self:
        state, channels = np.zeros(_HEALTH.itemsize // 8), np.zeros((3, width))
        state[:2], channels[_BAD_AT] = (rate, max(round(duration * rate), 1)), -np.inf
        return cls(state, channels)

    @property
    def counts(self) -> dict[str, int]:
        return {name: int(self.record[name]) for name in _COUNTS}

    def problem(self, names: tuple[str, ...], stamp: float) -> str | None:
        """`stamp` is the last one that was sent, usable or not."""
        health = self.record
        if wrong_rate := self._wrong_rate(stamp):
            return wrong_rate
        bad = self.channels[_BAD_AT] > health["seen"] - max(60 * health["rate"], health["window"])
        if bad.any():
            return (
                f"NaN, infinite or huge values came from {listed(names, bad)}. Short runs of them are "
                "bridged, and longer ones give no windows. Check the sensor."
            )
        if (flat := self.channels[_SAME] >= _flat_after(health["window"])).any():
            return f"The signal is flat on {listed(names, flat)}. Check the sensor and its wiring."
        return None

    def _wrong_rate(self, stamp: float) -> str | None:
        health = self.record
        rate, pace = health["rate"], health["pace"]
        wrong = health["agreeing"] >= _AGREEING and health["block"] <= 4 * health["last_block"]
        if wrong and health["unstamped"]:
            return (
                f"Samples arrive at about {rate / pace:.3g} Hz, but the rate is declared as {rate:g} Hz. "
                "Unless this is a replay, declare the source's true rate."
            )
        for scale, unit in _UNITS.items():
            if LATEST <= abs(stamp) < LATEST * scale or (wrong and 0.8 < pace / scale < 1.25):
                return f"The time stamps seem to be in {unit}. Send seconds: divide them by {scale:,.0f}."
        if wrong and pace < 1e-4:
            return "The time stamps do not advance. Send each chunk's own time in seconds, or no time at all."
        if wrong:
            return (
                f"The time stamps show about {rate / pace:.3g} Hz, but the rate is declared as {rate:g} Hz. "
                f"Declare the source's true rate{', or find where samples are lost' if pace > 1 else ''}."
            )
        return None


def listed(names: tuple[str, ...], chosen: Any) -> str:
    picked = [repr(name) for name, is_chosen in zip(names, chosen, strict=True) if is_chosen]
    more = f" and {len(picked) - 4} more" if len(picked) > 4 else ""
    return f"channel{'s' * (len(picked) > 1)} {', '.join(picked[:4])}{more}"


@njit(cache=True)
def watch(state: Float64, channels: Float64, samples: Float32, table: Float64, unstamped: bool) -> bool:
    """Note the placed samples, and turn their bad values into NaN. True if there were none."""
    health = state.view(_HEALTH)[0]
    bad_before, flat_after = health.bad_values, _flat_after(health.window)
    health.unstamped = unstamped
    for row in range(len(samples)):
        _watch_pace(health, table[STAMP, row])
        health.seen += 1
        for channel in range(samples.shape[1]):
            value = samples[row, channel]
            if not abs(value) <= LARGEST_VALUE:
                samples[row, channel], channels[_BAD_AT, channel] = np.nan, health.seen
                health.bad_values += 1
            elif value == channels[_LAST, channel]:
                channels[_SAME, channel] += 1
                health.flat_channels += channels[_SAME, channel] == flat_after
            else:
                channels[_LAST, channel], channels[_SAME, channel] = value, 1
    return bool(health.bad_values == bad_before)


@register_jitable
def _flat_after(window: float) -> float:
    return max(window, 32.0)


@register_jitable
def _watch_pace(health: Any, stamp: float) -> None:
    """Compare the time that the stamps say has passed with the samples that came, a block at a time."""
    step, health.stamp = (stamp - health.stamp) * health.rate, stamp
    if not health.seen:
        health.block_start = stamp
        return
    health.block += 1
    if abs(step - 1) < 0.02:  # as within a chunk that has only a t0
        return
    health.irregular += 1
    in_burst = abs(step) < 0.1
    if health.block < max(32, health.rate * (5 if health.unstamped else 1)) * (4 if in_burst else 1):
        return
    pace = max((stamp - health.block_start) * health.rate / health.block, 0.0)
    unit = abs(np.log10(pace + 1e-9) % 3 - 1.5) > 1.49 and pace > 2
    # A sensor may record a window or more at a time and sleep in between, and a replay may be fast.
    naps = pace > 1 and health.block >= health.irregular * max(health.window, 2) and not unit
    replay = health.unstamped and pace < 0.2
    if abs(pace - 1) < _RATE_TOLERANCE * (2 if health.unstamped else 1) or naps or replay:
        health.agreeing = 0
    elif (
        health.agreeing and (pace > 1) == (health.pace > 1) and abs(pace - health.pace) <= 0.25 * health.pace
    ):
        health.agreeing += 1
        health.pace += (pace - health.pace) / min(health.agreeing, 16)
        health.wrong_rate += health.agreeing == _AGREEING
    else:
        health.agreeing, health.pace = 1, pace
    health.block_start, health.last_block = stamp, health.block
    health.block = health.irregular = 0
