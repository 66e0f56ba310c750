"""Each sensor's steady state. It is stored with the predictions that it follows, and resumed from them."""

import numpy as np

from nodes.storage.history import History
from stream.arrays import Float32
from stream.learning.steady import UNSETTLED, Steady, follow, patience_for
from stream.signal.pieces import Run
from stream.signal.settings import SignalSettings
from stream.wire.predictions import CHOICE, STATE, UNREST, class_names


class States:
    def __init__(self, signal: SignalSettings, history: History) -> None:
        self._patience, self._history = patience_for(signal), history
        self._latest: dict[str, tuple[tuple[str, ...], Steady]] = {}

    def release(self, sensor: str) -> None:
        self._latest.pop(sensor, None)

    def follow(self, runs: list[Run], classes: tuple[str, ...], choices: list[int]) -> Float32:
        """The columns STATE, CHANGED and UNREST for these runs' windows."""
        values: list[int] = []
        first = 0
        for run in runs:
            earlier, steady = self._latest.get(run.sensor) or self._stored(run.sensor)
            if earlier != classes:
                steady = _renumbered(steady, earlier, classes)
            if run.index == 0 and choices[first] != steady.state:  # after a break, the past says nothing
                steady = UNSETTLED
            stop = first + len(run.starts)
            self._latest[run.sensor] = classes, follow(steady, choices[first:stop], self._patience, values)
            first = stop
        return np.array(values, np.float32).reshape(-1, 3)

    def _stored(self, sensor: str) -> tuple[tuple[str, ...], Steady]:
        block = self._history.newest_block(sensor)
        if not block or not (classes := class_names(block.classes)):
            return (), UNSETTLED
        return classes, Steady(*map(int, block.rows[-1, [STATE, UNREST, CHOICE]]))


def _renumbered(steady: Steady, earlier: tuple[str, ...], classes: tuple[str, ...]) -> Steady:
    if steady.state < 0 or earlier[steady.state] not in classes:
        return UNSETTLED
    return Steady(classes.index(earlier[steady.state]), steady.unrest, -1)
