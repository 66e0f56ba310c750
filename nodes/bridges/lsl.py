"""A Lab Streaming Layer stream, with a marker stream for its labels."""

import argparse
import time
from typing import Any

import numpy as np
import pylsl
from pylsl.util import LostError
from pylsl.util import TimeoutError as NoAnswerError

from nodes.bridges.relay import RETRY, Relay
from stream.arrays import Float64
from stream.client.publisher import Publisher
from stream.errors import InputError
from stream.recordings.cells import listed
from stream.recordings.recording import as_float32
from stream.signal.settings import check_source

_POLL = 0.05  # seconds
_ANSWER = 2.0  # seconds for which an outlet may take to answer
_DISCOVERY = 1.0  # seconds in which the outlets of a network make themselves known
_CHUNK_VALUES = 2**16


def bridge(args: argparse.Namespace, relay: Relay) -> None:
    if args.markers is None and (args.label_seconds or args.end_marker):
        raise InputError("--label-seconds and --end-marker apply to markers. Add --markers STREAM.")
    finder = pylsl.ContinuousResolver()
    # LSL counts from when this machine started. One fixed offset keeps its stamps free of steps.
    epoch = time.time() - pylsl.local_clock()
    signal = _Inlet(args.stream, finder, relay, epoch)
    markers = _Inlet(args.markers, finder, relay, epoch) if args.markers else None
    sensor, rate, columns = args.sensor or args.stream, relay.reading.rate, list[int]()
    time.sleep(_DISCOVERY)
    while True:
        if description := signal.connect():
            columns, rate = (
                _columns(description, relay),
                relay.reading.rate or description.nominal_srate() or None,
            )
            check_source(relay.config.signal, len(columns), rate, relay.channels)
        values, times = signal.pull(_POLL)
        if len(times):
            relay.publisher(sensor, rate).send(as_float32(values[:, columns]), times=times)
            relay.samples += len(times)
        if markers:
            markers.connect()
            for row, moment in zip(*markers.pull(0.0), strict=True):
                try:
                    _label(relay.publisher(sensor, rate), _text(row[0]), float(moment), args, relay)
                except InputError as error:
                    relay.say(f"Skipped a marker: {error}")


class _Inlet:
    """One stream by name, found again whenever it is lost."""

    def __init__(self, name: str, finder: Any, relay: Relay, epoch: float) -> None:
        self._name, self._finder, self._relay, self._epoch = name, finder, relay, epoch
        self._inlet: Any = None
        self._retry_at, self._news = 0.0, ""

    def connect(self) -> Any:
        """The stream's description, if it has just been connected."""
        if self._inlet or time.monotonic() < self._retry_at:
            return None
        self._retry_at = time.monotonic() + RETRY
        seen = self._finder.results()
        found = [stream for stream in seen if self._name in (stream.name(), stream.source_id())]
        if len(found) != 1:
            names = sorted(
                {stream.source_id() or "?" if found else stream.name() for stream in found or seen}
            )
            known = "Several have that name; give one's source id" if found else "Found"
            self._say(
                f"Waiting for the stream {self._name!r}. {known}: {listed(names) if names else 'none'}."
            )
            return None
        # liblsl's own recovery would need a source id, and would hide a change of channels or rate.
        inlet = pylsl.StreamInlet(found[0], recover=False, as_numpy=True)
        try:
            description = inlet.info(_ANSWER)
            inlet.time_correction(_ANSWER)
            inlet.open_stream(_ANSWER)
        except (LostError, NoAnswerError):
            self._say(f"Waiting for the stream {self._name!r}: it does not answer.")
            return None
        self._inlet = inlet
        self._say(f"Reading the stream {self._name!r} from {description.hostname()}.")
        return description

    def pull(self, timeout: float) -> tuple[Any, Float64]:
        """The values that have come, and their times since 1970."""
        if self._inlet:
            most = max(_CHUNK_VALUES // self._inlet.channel_count, 1) if timeout else 64
            try:
                offset = self._inlet.time_correction(_ANSWER) + self._epoch
                values, stamps = self._inlet.pull_chunk(timeout, most, min_samples=1)
                return values, stamps + offset
            except (LostError, NoAnswerError):
                self._inlet = None
                self._say(f"Waiting for the stream {self._name!r}: it was lost.")
        time.sleep(timeout)
        return (), np.empty(0)

    def _say(self, news: str) -> None:
        if news != self._news:
            self._news = news
            self._relay.say(news)


def _columns(description: Any, relay: Relay) -> list[int]:
    """Which of the stream's channels to send: by their labels or numbers, or else all in their order."""
    name, count = description.name(), description.channel_count()
    if description.channel_format() == pylsl.cf_string:
        raise InputError(f"The stream {name!r} holds text, not samples. Name it with --markers.")
    labels = [(label or "").casefold() for label in description.get_channel_labels() or ()][:count]
    places = {str(number + 1): number for number in range(count)} | {
        label: at for at, label in enumerate(labels)
    }
    wanted = [channel.casefold() for channel in relay.reading.columns or relay.channels]
    if len(wanted) == len(relay.channels) and all(channel in places for channel in wanted):
        return [places[channel] for channel in wanted]
    if count == len(wanted) and not relay.reading.columns and set(wanted).isdisjoint(labels):
        return list(range(count))
    has = f": {listed(labels)}" if any(labels) else ""
    raise InputError(
        f"The stream {name!r} has {count} channels{has}. Choose one for each of {listed(relay.channels)} "
        "with --columns, by label or by number from 1."
    )


def _text(value: Any) -> str:
    return value.decode(errors="replace").strip() if isinstance(value, bytes) else f"{value:.15g}"


def _label(publisher: Publisher, marker: str, moment: float, args: argparse.Namespace, relay: Relay) -> None:
    signal = relay.config.signal
    if marker in ("", args.end_marker):
        if not signal.events:
            publisher.label(None, moment)
    elif signal.events:
        start = moment - signal.before / signal.rate
        publisher.mark(moment)
        publisher.label(marker, start, start + signal.duration)
    else:
        publisher.label(marker, moment, moment + args.label_seconds if args.label_seconds else None)
