"""One worker's share of the sensors: journal batches in, rows for the history out."""

import logging
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from nodes.storage.history import History, LabelRow, Output, Progress, SensorRow, StretchRow
from nodes.storage.journal import Batch
from nodes.worker.judge import Judge
from stream.errors import InputError
from stream.signal.pieces import Run
from stream.signal.sensor import SensorSignal
from stream.signal.settings import SignalSettings
from stream.state import seal, unseal
from stream.wire.messages import Label, Mark, Samples
from stream.wire.names import lane_of

SENSORS_IN_MEMORY = 5000  # the rest wait in their checkpoints
_FOREIGN_NAMES_CACHED = 50_000

log = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class _Track:
    signal: SensorSignal
    lane: int
    heard: float


class Share:
    def __init__(
        self, signal: SignalSettings, lanes: Sequence[int], progress: Progress, history: History, judge: Judge
    ) -> None:
        self._signal, self._history, self._judge = signal, history, judge
        self._saved = {lane: progress.saved[lane] for lane in lanes}
        self._done = {lane: progress.done[lane] for lane in lanes}
        self.through = min(self._saved.values())
        # Output is kept or dropped whole, so it must be collected wherever a lane's `done` lies.
        self.cuts = set(self._done.values())
        self._replayed_at = max(self.cuts)
        self._arrival = 0.0
        self._output = Output(self.through)
        self._tracks: OrderedDict[str, _Track] = OrderedDict()
        self._foreign: set[str] = set()
        self._touched: dict[str, _Track] = {}
        self._waiting: dict[str, _Track] = {}
        self.unsaved: dict[str, _Track] = {}
        for (sensor,) in history.execute("SELECT sensor FROM sensors WHERE waiting").fetchall():
            if track := self._open(sensor):
                self._waiting[sensor] = track

    @property
    def replaying(self) -> bool:
        return self.through < self._replayed_at

    @property
    def crowded(self) -> bool:
        return len(self._tracks) > 1.5 * SENSORS_IN_MEMORY

    def feed(self, batch: Batch) -> None:
        try:
            messages = batch.messages()
        except InputError as error:
            messages = []
            self._damage(f"{error} Its messages were skipped.")
        replaying, tracks, touched = self.replaying, self._tracks, self._touched
        self.through, self._arrival = number, arrival = batch.number, batch.arrival
        for message in messages:
            sensor = message.sensor
            track = tracks.get(sensor) or self._open(sensor)
            if not track or (replaying and number <= self._saved[track.lane]):
                continue
            touched[sensor] = track
            if type(message) is Samples:
                track.signal.push(message.chunk(arrival))
                track.heard = arrival
                continue
            track.signal.advance(arrival)
            if isinstance(message, Label):
                if number > self._done[track.lane]:
                    self._place(message, track.signal)
            elif isinstance(message, Mark):
                track.signal.mark(message.time)

    def collect(self) -> Output:
        """What the batches fed since the last call have produced, less what is already stored."""
        output, runs = self._output, list[Run]()
        output.through = self.through
        for sensor, track in self._waiting.items():
            if track.signal.deadline is not None and track.signal.deadline <= self._arrival:
                self._touched[sensor] = track
        period = 1 / self._signal.rate
        for sensor, track in self._touched.items():
            signal = track.signal
            signal.advance(self._arrival)
            stretches, new_runs = signal.drain()
            self._tracks.move_to_end(sensor)
            if signal.deadline is None:
                self._waiting.pop(sensor, None)
            else:
                self._waiting[sensor] = track
            if self.through > self._done[track.lane]:
                runs += new_runs
                for piece in stretches:
                    start, end = piece.times.item(0), piece.times.item(-1) + period
                    output.stretches.append(
                        StretchRow(
                            sensor, piece.era, piece.segment, piece.index, start, end, piece.samples.tobytes()
                        )
                    )
        self._judge.judge(runs, output)
        self.unsaved |= self._touched
        self._touched.clear()
        self._output = Output(self.through)
        return output

    def checkpoint(self) -> list[SensorRow]:
        """Every sensor that has changed. Call it after `collect`, once the last checkpoint is stored."""
        surplus = len(self._tracks) - SENSORS_IN_MEMORY
        for sensor in list(self._tracks)[: max(0, surplus)]:
            if sensor not in self.unsaved and sensor not in self._waiting:
                del self._tracks[sensor]
                self._judge.release(sensor)
        rows = []
        for sensor, track in self.unsaved.items():
            signal, waiting = track.signal, sensor in self._waiting
            counts = msgspec.msgpack.encode(signal.counts)
            rows.append(
                SensorRow(sensor, track.lane, track.heard, waiting, signal.problem, counts, seal(signal))
            )
        self.unsaved.clear()
        return rows

    def _open(self, sensor: str) -> _Track | None:
        """None for another worker's sensor."""
        if sensor in self._foreign:
            return None
        lane = lane_of(sensor)
        if lane not in self._done:
            if len(self._foreign) > _FOREIGN_NAMES_CACHED:
                self._foreign.clear()
            self._foreign.add(sensor)
            return None
        # Numbering from the arrival time keeps segments unique even if this name has been forgotten before.
        track = _Track(SensorSignal(sensor, self._signal, int(self._arrival * 1e6)), lane, self._arrival)
        if row := self._history.execute(
            "SELECT state, heard FROM sensors WHERE sensor = ?", (sensor,)
        ).fetchone():
            try:
                track = _Track(unseal(row[0], SensorSignal), lane, row[1])
            except InputError:
                self._damage(f"The checkpoint of sensor {sensor!r} is damaged. Its signal starts afresh.")
        self._tracks[sensor] = track
        return track

    def _place(self, label: Label, signal: SensorSignal) -> None:
        start, end, newest = label.start, label.end, signal.newest
        if start is None:
            if newest is None:
                return
            start, end = (newest - label.last, newest) if label.last else (newest, None)
        self._output.labels.append(LabelRow(label.sensor, signal.era, newest, label.label, start, end))

    def _damage(self, text: str) -> None:
        log.error("%s", text)
        self._output.damage.append(text)
