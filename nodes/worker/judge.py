"""Classifies windows with the newest model version, and watches the alert rules."""

import msgspec
import numpy as np

from nodes.config import Config
from nodes.storage.history import AlertRow, BlockRow, History, Output
from nodes.storage.learning import Learning
from nodes.worker.states import States
from stream.alerts.watcher import AlertWatcher
from stream.arrays import Float32
from stream.errors import InputError
from stream.predictor import Predictor, StreamScorer
from stream.signal.pieces import Run
from stream.signal.windows import split_run
from stream.state import seal, unseal
from stream.wire.predictions import CHOICE, NOVELTY, PROBABILITIES, STATE

_BLOCK_WINDOWS = 512  # in one row of the history, which its readers take whole


class Judge:
    def __init__(self, config: Config, history: History, learning: Learning) -> None:
        self._signal, self._rules = config.signal, config.alerts
        self._history, self._learning = history, learning
        self._predictor: Predictor | None = None
        self._version = 0
        self._parts: dict[bytes, object] = {}
        self.fault: str | None = None
        self.restart()

    @property
    def able(self) -> bool:
        """Windows wait for a model that cannot be read, as a null label would stand for good."""
        return bool(self._predictor) or not self.fault

    def restart(self) -> None:
        """Forget whatever may not have been stored."""
        self._scorer = StreamScorer(self._signal)  # nothing else would release the old sensors' caches
        self._states = States(self._signal, self._history)
        self._watchers: dict[str, AlertWatcher] = {}
        # A rule that has left the config must still clear what it raised.
        self._watching = bool(self._rules or self._history.value("SELECT 1 FROM raised"))

    def release(self, sensor: str) -> None:
        self._scorer.release(sensor)
        self._states.release(sensor)
        self._watchers.pop(sensor, None)

    def refresh(self) -> None:
        if self._learning.published_version() == self._version:
            return
        try:
            self._version, self._predictor = self._learning.published(self._parts)
            self.fault = None
        except InputError as error:
            self.fault = f"The newest model in {self._learning.path} cannot be read: {error}."

    def warm_up(self) -> None:
        """Open the newest model and run it once, so that no real window waits for its code or its caches."""
        self.refresh()
        if self._predictor:
            samples = np.zeros((self._signal.window, len(self._signal.channels)), np.float32)
            self._scorer.score(self._predictor, [Run("", 0, 0, 0, samples, np.zeros(1))])
            self._scorer.release("")

    def judge(self, runs: list[Run], output: Output) -> None:
        if not runs:
            return
        self.refresh()
        runs = [part for run in runs for part in split_run(run, self._signal, _BLOCK_WINDOWS)]
        version, classes = (self._version, self._predictor.classes) if self._predictor else (0, ())
        table = np.zeros((sum(len(run.starts) for run in runs), PROBABILITIES + len(classes)), np.float32)
        if self._predictor:
            verdicts = self._scorer.score(self._predictor, runs)
            table[:, CHOICE], table[:, NOVELTY] = verdicts.choices, verdicts.novelty
            table[:, STATE:PROBABILITIES] = self._states.follow(runs, classes, verdicts.choices.tolist())
            table[:, PROBABILITIES:] = verdicts.probabilities
        names, first = msgspec.msgpack.encode(classes), 0
        for run in runs:
            starts = run.starts
            rows = table[first : first + len(starts)]
            first += len(starts)
            alerts = self._watch(run, classes, rows[:, PROBABILITIES:], output) if self._watching else None
            place = run.sensor, run.era, run.segment, run.index, starts.item(0), starts.item(-1)
            output.blocks.append(BlockRow(*place, starts.tobytes(), version, names, rows.tobytes(), alerts))
        if self._watching:
            # These follow the probabilities, which a replay may not repeat, so they are stored with them.
            output.watchers = [
                (sensor, seal(self._watchers[sensor])) for sensor in {run.sensor for run in runs}
            ]

    def _watch(
        self, run: Run, classes: tuple[str, ...], probabilities: Float32, output: Output
    ) -> bytes | None:
        if run.sensor not in self._watchers:
            state = self._history.value("SELECT state FROM watchers WHERE sensor = ?", run.sensor)
            try:
                self._watchers[run.sensor] = unseal(state, AlertWatcher) if state else AlertWatcher()
            except InputError:
                self._watchers[run.sensor] = AlertWatcher()
                output.damage.append(
                    f"The alert state of sensor {run.sensor!r} is damaged. It starts afresh."
                )
        attached = []
        for alert in self._watchers[run.sensor].watch(self._rules, self._signal, run, classes, probabilities):
            row = AlertRow(alert.sensor, alert.rule, alert.raised, alert.time, alert.truth, alert.certainty)
            output.alerts.append(row)
            attached.append(((alert.index - run.index) // self._signal.hop, row._asdict()))
        return msgspec.msgpack.encode(attached) if attached else None
