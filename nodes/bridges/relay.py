"""A bridge's side towards the pipeline and the user."""

import time
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote

from nodes.clients import open_publisher
from nodes.config import Config
from nodes.reading import counted, tell
from stream.client.publisher import Publisher
from stream.errors import InputError, RefusedError
from stream.recordings.lines import LineParser
from stream.recordings.live import LinePlayer
from stream.recordings.replay import Event, Marker, Samples, Span
from stream.recordings.settings import RecordingSettings

RETRY = 0.5  # seconds between attempts to connect
MOST_SENSORS = 5000  # kept open; beyond that, the one heard longest ago is closed
_PARTING = 5.0  # seconds for which a bridge that is stopped waits for the pipeline


class Relay:
    """The publishers of one bridge. They wait for a pipeline that is down, so the bridge outlives it."""

    def __init__(
        self, config: Config, channels: Sequence[str] | None, reading: RecordingSettings, spool: Path | None
    ) -> None:
        self.config, self.reading = config, reading
        self.channels = tuple(channels or config.signal.channels)
        self.samples = 0
        self._chosen, self._spool = channels, spool
        self._publishers: OrderedDict[str, tuple[float | None, Publisher]] = OrderedDict()
        self._said = ""

    def say(self, news: str) -> None:
        """Tell the user, unless it was the last thing said: a retry is no news."""
        if news != self._said:
            self._said = news
            tell(news)

    def publisher(self, sensor: str, rate: float | None) -> Publisher:
        rate = None if rate == self.config.signal.rate else rate
        if sensor in self._publishers and self._publishers[sensor][0] != rate:
            self._retire(sensor)
        if sensor not in self._publishers:
            spool = str(self._spool / f"{quote(sensor, safe='')}.spool") if self._spool else None
            opened = open_publisher(self.config, sensor, rate, self._chosen, wait=True, spool=spool)
            self._publishers[sensor] = rate, opened
            if len(self._publishers) > MOST_SENSORS:
                self._retire(next(iter(self._publishers)))
        self._publishers.move_to_end(sensor)
        return self._publishers[sensor][1]

    def send(self, events: Iterable[Event]) -> None:
        for event in events:
            try:
                self._send(event, self.publisher(event.sensor, self.reading.rate))
            except InputError as error:  # a device's bad name for itself or a class must not stop the rest
                self.say(f"Skipped: {error}")

    def close(self) -> None:
        with ExitStack() as stack:
            for _, publisher in self._publishers.values():
                stack.callback(publisher.close, max(_PARTING / len(self._publishers), 0.01))
            for _, publisher in self._publishers.values():
                try:
                    publisher.flush(_PARTING)
                except TimeoutError:
                    break  # closing says so, unless a spool keeps the rest
        tell(f"Sent {counted(self.samples, 'sample')}.")

    def _send(self, event: Event, publisher: Publisher) -> None:
        match event:
            case Samples(chunk=chunk):
                publisher.send(chunk.samples, chunk.t0, chunk.times)
                self.samples += len(chunk.samples)
            case Marker():
                publisher.mark(event.time)
            case Span():
                publisher.label(event.label, event.start, event.end)

    def _retire(self, sensor: str) -> None:
        _, publisher = self._publishers.pop(sensor)
        with suppress(RefusedError):  # the publisher has logged it
            publisher.flush()
        publisher.close()


class LineRelay:
    """Publishes one device's lines of text."""

    def __init__(self, relay: Relay, sensor: str, where: str) -> None:
        self._relay, self._where = relay, where
        self.parser = LineParser(relay.channels, relay.reading)
        self._player = LinePlayer(relay.config.signal, sensor, relay.reading.rate)

    def feed(self, lines: bytes) -> None:
        self._relay.send(self._player.play(self.parser.feed(lines), time.time()))
        for complaint in self.parser.complaints() + self._player.complaints():
            tell(f"{self._where}: {complaint}")

    def finish(self) -> None:
        """Send what is left of the last label."""
        self._relay.send(self._player.finish())
