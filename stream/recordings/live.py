"""Live lines as the events that a publisher sends."""

from collections.abc import Iterable, Iterator

import numpy as np

from stream.arrays import Float64
from stream.errors import InputError
from stream.recordings.lines import Lines
from stream.recordings.recording import Block
from stream.recordings.replay import Event, Player, Samples, by_sensor
from stream.recordings.units import measure_rate
from stream.signal.pieces import Chunk
from stream.signal.settings import SignalSettings

LABEL_SECONDS = 1.0  # of signal, between the parts of a long label
_WATCHED_STAMPS = 200


class LinePlayer:
    """`sensor` names the lines that name none. Chunks hold at most `rows` samples."""

    def __init__(
        self, signal: SignalSettings, sensor: str | None, rate: float | None, rows: int = 4096
    ) -> None:
        self._sensor, self._rate, self._rows = sensor or "", rate, rows
        self._period = 1 / (rate or signal.rate)
        self._player = Player(signal, self._sensor, rate, stamped=True, label_every=LABEL_SECONDS)
        self._next: dict[str, float] = {}  # each sensor's next time, where we stamp its lines
        self._watched: tuple[str, list[float]] | None = None  # the first stamps of the first sensor

    def play(self, parts: Iterable[Lines], now: float) -> Iterator[Event]:
        for lines in parts:
            times = np.zeros(len(lines.samples)) if lines.times is None else lines.times
            for block in Block(lines.samples, times, lines.labels, lines.sensors).parts(self._rows):
                for sensor, own in by_sensor(block, self._sensor):
                    if not sensor:
                        raise InputError("These lines name no sensor. Add --sensor NAME.")
                    if lines.times is None and lines.labels is None:
                        yield Samples(sensor, Chunk(own.samples, now, rate=self._rate))
                        continue
                    if lines.times is None:
                        self._stamp(sensor, own, now)
                    else:
                        self._watch(sensor, own.times)
                    yield from self._player.play(own)

    def finish(self) -> Iterator[Event]:
        return self._player.finish()

    def complaints(self) -> list[str]:
        """Says once if the stamps show another rate than the one declared."""
        if self._watched is None or len(stamps := self._watched[1]) < _WATCHED_STAMPS:
            return []
        self._watched, shown = ("", []), measure_rate(np.array(stamps))
        if shown is None or 0.8 < shown * self._period < 1.25:
            return []
        return [
            f"The stamps show {shown:.3g} samples a second, not {1 / self._period:g}. "
            "Add --rate, or --time-unit if they are not seconds."
        ]

    def _watch(self, sensor: str, times: Float64) -> None:
        watched, stamps = self._watched = self._watched or (sensor, [])
        if sensor == watched and len(stamps) < _WATCHED_STAMPS:
            stamps += times.tolist()

    def _stamp(self, sensor: str, block: Block, now: float) -> None:
        """A label needs its samples' times, so they cannot be left to the pipeline's arrival clock."""
        start = self._next.get(sensor, -np.inf)
        if start < now - LABEL_SECONDS - len(block.times) * self._period:
            start = now
        block.times = start + np.arange(len(block.times)) * self._period
        self._next[sensor] = block.times[-1] + self._period
