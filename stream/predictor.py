"""The frozen half of a model, and the scorer that runs it over streams.

Importing this module registers every class that a packed `Predictor` can hold.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

import stream.models.registry  # noqa: F401
from stream.arrays import Float32, Integers
from stream.learning.evidence import weigh
from stream.learning.exemplars import Exemplars, owner_of
from stream.models.decision import Decision
from stream.models.head import Network
from stream.process.bank import Bank, Panes
from stream.process.space import Space
from stream.signal.pieces import Run
from stream.signal.settings import SignalSettings
from stream.signal.windows import split_run, windows_of
from stream.state import pack, storable

BLOCK_WINDOWS = 128  # judged together: enough for BLAS, and few enough to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Verdicts:
    probabilities: Float32  # (windows, classes)
    novelty: Float32  # (windows,); above 1 means unknown
    choices: Integers  # (windows,)

    @classmethod
    def join(cls, parts: Sequence["Verdicts"], classes: int) -> "Verdicts":
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([np.empty((0, classes), np.float32), *(part.probabilities for part in parts)]),
            np.concatenate([np.empty(0, np.float32), *(part.novelty for part in parts)]),
            np.concatenate([np.empty(0, np.int64), *(part.choices for part in parts)]),
        )


@storable
@dataclass(frozen=True, eq=False)
class Predictor:
    classes: tuple[str, ...]
    space: Space
    network: Network
    exemplars: Exemplars
    weights: Float32  # of the terms of the evidence: for strangers, and for taught sensors
    limit: float  # of strangeness
    decision: Decision | None

    def judge_windows(self, windows: Float32, sensor: str) -> Verdicts:
        """Of separate windows, (windows, channels, samples)."""
        blocks = (windows[start : start + BLOCK_WINDOWS] for start in range(0, len(windows), BLOCK_WINDOWS))
        parts = [self.judge(self.space.features(block), [sensor] * len(block)) for block in blocks]
        return Verdicts.join(parts, len(self.classes))

    def judge(self, features: Float32, sensors: Sequence[str]) -> Verdicts:
        _, probabilities, novelty, choices = self.weigh(features, np.array([*map(owner_of, sensors)]))
        if self.decision:
            probabilities, choices = self.decision(probabilities)
        return Verdicts(probabilities, novelty, choices)

    def weigh(self, features: Float32, owners: Integers) -> tuple[Float32, Float32, Float32, Integers]:
        """The terms of the evidence, then the probabilities, the novelty and the likeliest classes."""
        index, points = self.exemplars.index, features @ self.exemplars.lens
        scores = np.ascontiguousarray(self.network.scores(features), np.float32)
        exemplars = index.norms, index.owners, index.edges, index.taught
        return weigh(scores, points, points @ index.points, owners, *exemplars, self.weights, self.limit)


class StreamScorer:
    """Scores runs of overlapping windows, at a cost that follows the hop and not the window."""

    def __init__(self, signal: SignalSettings) -> None:
        self._signal = signal
        self._panes: Panes | None = None

    def score(self, predictor: Predictor, runs: Sequence[Run]) -> Verdicts:
        """All the windows of all the runs, in order."""
        space, parts = predictor.space, []
        for block in self._blocks(runs):
            raw = [self._panes_of(space.bank).features(block)] if space.bank else []
            if space.others:
                windows = np.concatenate([windows_of(run, self._signal) for run in block])
                raw = [np.hstack(raw + [other.features(windows) for other in space.others])]
            sensors = [run.sensor for run in block for _ in range(len(run.starts))]
            parts.append(predictor.judge(space.standardise(raw[0]), sensors))
        return Verdicts.join(parts, len(predictor.classes))

    def release(self, sensor: str) -> None:
        """Free a sensor's cache."""
        if self._panes:
            self._panes.release(sensor)

    def _panes_of(self, bank: Bank) -> Panes:
        # Each model version arrives with its own copy of the bank, and it is nearly always the same bank.
        if not self._panes or (self._panes.bank is not bank and pack(self._panes.bank) != pack(bank)):
            self._panes = Panes(bank, self._signal.hop)
        self._panes.bank = bank
        return self._panes

    def _blocks(self, runs: Sequence[Run]) -> Iterator[list[Run]]:
        block: list[Run] = []
        held = 0
        for whole in runs:
            for run in split_run(whole, self._signal, BLOCK_WINDOWS):
                block.append(run)
                held += len(run.starts)
                if held >= BLOCK_WINDOWS:
                    yield block
                    block, held = [], 0
        if block:
            yield block
