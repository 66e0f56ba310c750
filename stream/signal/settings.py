"""The `[signal]` table, and what a source must declare to fit it."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from stream import limits
from stream.errors import InputError, suggest
from stream.settings import Samples, Seconds
from stream.state import storable

SLOWEST_RATE, FASTEST_RATE = 1e-6, 1e7
MOST_DECIMATION = 1000  # a source's rate over the pipeline's; the anti-aliasing filter is that much longer
MOST_INTERPOLATION = 100  # the inverse, for a source of every channel: each of its samples becomes that many
SLOW = 10  # a source of some channels that is over this many times slower is held, not resampled
LONGEST_WAIT = 5.0  # seconds for which a sample may be held back
MOST_FILTERS = 16

_FILTER_KEYS = {
    "bandpass": ("low", "high"),
    "highpass": ("low",),
    "lowpass": ("high",),
    "notch": ("frequency",),
    "dc": (),
}


@storable
@dataclass(frozen=True)
class FilterSettings:
    """One `[[signal.filters]]` table. Frequencies are in hertz."""

    kind: Literal["bandpass", "highpass", "lowpass", "notch", "dc"]
    low: float | None = None
    high: float | None = None
    frequency: float | None = None
    order: int = 4
    quality: float = 30.0  # a notch's frequency over its width
    channels: tuple[str, ...] | None = None  # None is all of them

    def check(self, channels: tuple[str, ...], rate: float) -> None:
        where = f"signal.filters: a {self.kind} filter"
        for key in ("low", "high", "frequency"):
            hertz, needed = getattr(self, key), key in _FILTER_KEYS[self.kind]
            if needed and hertz is None:
                raise InputError(f"{where} needs {key!r}, in hertz. Add it.")
            if hertz is not None and not needed:
                raise InputError(f"{where} takes no {key!r}. Remove it.")
            if hertz is not None and not rate * 1e-6 <= hertz < rate / 2:
                raise InputError(
                    f"{where} needs {key!r} from {rate * 1e-6:g} Hz to under half of signal.rate "
                    f"({rate / 2:g} Hz), not {hertz:g}."
                )
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise InputError(f"{where} needs 'low' below 'high'. Swap them.")
        if not 1 <= self.order <= 8:
            raise InputError(f"{where} needs an order from 1 to 8, not {self.order}.")
        if not 1 <= self.quality <= 1000:
            raise InputError(f"{where} needs a quality from 1 to 1000, not {self.quality:g}.")
        if self.channels is not None:
            _check_chosen(self.channels, channels, where)


@storable
@dataclass(frozen=True)
class SignalSettings:
    channels: tuple[str, ...]
    rate: float
    window: Samples
    hop: Samples
    max_gap: Samples | None = None  # the longest hole that is bridged
    reorder: Seconds = 0.25  # how long to wait for samples that others have overtaken
    filters: tuple[FilterSettings, ...] = ()
    events: bool = False  # cut a window at each event marker, and none in between
    before: Samples = 0  # how much of an event's window precedes its marker

    def __post_init__(self) -> None:
        _check_names(self.channels)
        _check_rate(self.rate, "signal.rate")
        longest = limits.WINDOW_VALUES // len(self.channels)
        _check_samples("window", self.window, 1, longest)
        _check_samples("hop", self.hop, 1, 2**31)
        _check_samples("max_gap", self.max_gap or 0, 0, self.window)
        _check_samples("before", self.before, 0, longest)
        if self.before and not self.events:
            raise InputError("signal.before applies only to event windows. Set signal.events = true.")
        if not 0 <= self.reorder <= LONGEST_WAIT / 2:
            raise InputError(
                f"signal.reorder must be from 0 to {LONGEST_WAIT / 2:g} s, not {self.reorder:g}."
            )
        if len(self.filters) > MOST_FILTERS:
            raise InputError(f"signal.filters has {len(self.filters)} filters. Keep to {MOST_FILTERS}.")
        for stage in self.filters:
            stage.check(self.channels, self.rate)

    @property
    def duration(self) -> float:
        """Seconds from a window's start to its end."""
        return self.window / self.rate

    @property
    def longest_hole(self) -> int:
        """The most samples in a row that may be interpolated. A longer hole is a break."""
        return min(max(self.window // 10, 3), self.window // 2) if self.max_gap is None else self.max_gap


def is_slow(settings: SignalSettings, width: int, rate: float) -> bool:
    return width < len(settings.channels) and rate * SLOW < settings.rate


def check_source(
    settings: SignalSettings, width: int, rate: float | None, channels: tuple[str, ...] | None
) -> None:
    """Refuse a source whose samples, `width` values each, cannot become part of this signal."""
    names = settings.channels if channels is None else channels
    if channels is not None:
        _check_chosen(channels, settings.channels, "The source")
    if width != len(names):
        shown = ", ".join(names[:8]) + (", ..." if len(names) > 8 else "")
        raise InputError(
            f"Wrong channel count: each sample has {width} values, but {len(names)} channels are expected "
            f"({shown}). Send one row a sample, or name the channels that this source supplies."
        )
    if rate is None:
        return
    _check_rate(rate, "The source's rate")
    if rate > settings.rate * MOST_DECIMATION:
        raise InputError(
            f"The source's rate, {rate:g} Hz, is over {MOST_DECIMATION} times signal.rate "
            f"({settings.rate:g} Hz). Send fewer samples, or raise signal.rate."
        )
    if len(names) == len(settings.channels) and rate * MOST_INTERPOLATION < settings.rate:
        raise InputError(
            f"The source's rate, {rate:g} Hz, is under 1/{MOST_INTERPOLATION} of signal.rate "
            f"({settings.rate:g} Hz). Give it in samples a second, or lower signal.rate."
        )


def _check_names(channels: tuple[str, ...]) -> None:
    if not 0 < len(channels) <= limits.CHANNELS:
        raise InputError(f"signal.channels must name 1 to {limits.CHANNELS} channels, not {len(channels)}.")
    for name in channels:
        if not name.strip() or len(name) > limits.NAME_LENGTH or not name.isprintable():
            raise InputError(
                f"signal.channels: {name[:40]!r} cannot be a name. "
                f"Use 1 to {limits.NAME_LENGTH} printable characters."
            )
    _check_distinct(channels, "signal.channels")


def _check_chosen(chosen: tuple[str, ...], channels: tuple[str, ...], who: str) -> None:
    if not chosen:
        raise InputError(f"{who} names no channels. Name some, or leave 'channels' out to mean all.")
    if unknown := set(chosen).difference(channels):
        name = min(unknown)[: limits.NAME_LENGTH]
        raise InputError(f"{who} names {name!r}, which is not in signal.channels. {suggest(name, channels)}")
    _check_distinct(chosen, who)


def _check_distinct(channels: tuple[str, ...], who: str) -> None:
    name, count = Counter(channels).most_common(1)[0]
    if count > 1:
        raise InputError(f"{who} names the channel {name!r} {count} times. Name each channel once.")


def _check_rate(rate: float, what: str) -> None:
    if not (math.isfinite(rate) and SLOWEST_RATE <= rate <= FASTEST_RATE):
        raise InputError(
            f"{what} must be from {SLOWEST_RATE:g} to {FASTEST_RATE:g} samples a second, not {rate:g}."
        )


def _check_samples(key: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise InputError(
            f"signal.{key} must be from {least} to {most} samples, not {value}. "
            'Give a number of samples, or a duration such as "2s".'
        )
