"""Raises and clears one sensor's alerts.

A rule's truth is the weighted mean of its premises' truths, averaged over the last `over` seconds.
It raises its alert on reaching the threshold, and clears it after `hold_off` seconds below.

Time here is the signal's own. Times and truths are summed as whole numbers, so neither chunking
nor a restart from a checkpoint changes an alert.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np

from stream.alerts.settings import AlertRule, Premise
from stream.arrays import Float32, Float64
from stream.process.neurons import rule_truth
from stream.signal.pieces import Run
from stream.signal.settings import SignalSettings
from stream.signal.windows import windows_of
from stream.state import storable

TICKS = 10**6  # in a second
TRUE = 10**6
SLOTS = 50  # the recent past is kept in this many sums, however long `over` is

_MEASURES = {
    "mean": lambda samples: samples.mean(axis=1),
    "rms": lambda samples: np.sqrt(np.square(samples).mean(axis=1)),
    "spread": lambda samples: samples.std(axis=1),
    "peak": lambda samples: np.abs(samples).max(axis=1),
}


@storable
@dataclass(frozen=True)
class Alert:
    sensor: str
    rule: str
    raised: bool  # False when it clears
    time: float  # the end of the window that decided it
    truth: float
    certainty: float  # the truth times the rule's own certainty
    segment: int  # with `index`, that window's identity
    index: int


@storable
@dataclass
class RuleState:
    since: int  # when the present spell of evidence began
    slots: list[list[int]] = field(default_factory=list)  # [first tick, summed truth, windows]
    total: int = 0
    windows: int = 0
    last_true: int | None = None  # set while the alert is raised

    def average(self, now: int, truth: int, over: int) -> float:
        """Add one window, and return the mean truth of the last `over` ticks."""
        while self.slots and self.slots[0][0] <= now - over:
            _, total, windows = self.slots.pop(0)
            self.total -= total
            self.windows -= windows
        if not self.slots or now - self.slots[-1][0] >= over // SLOTS:
            self.slots.append([now, 0, 0])
        self.slots[-1][1] += truth
        self.slots[-1][2] += 1
        self.total += truth
        self.windows += 1
        return self.total / (self.windows * TRUE)


@storable
@dataclass
class AlertWatcher:
    """The state of one sensor's rules. The rules are not stored, so a restart may change them."""

    states: dict[str, RuleState] = field(default_factory=dict)
    clock: int = 0  # only runs forward, whatever the sensor's clock does
    last_start: float | None = None

    @property
    def raised(self) -> list[str]:
        return [name for name, state in self.states.items() if state.last_true is not None]

    def watch(
        self,
        rules: Sequence[AlertRule],
        signal: SignalSettings,
        run: Run,
        classes: Sequence[str],
        probabilities: Float32,
    ) -> list[Alert]:
        """What the run's windows raise and clear, in order. Without a model, pass no classes."""
        rules = [rule for rule in rules if any(fnmatchcase(run.sensor, name) for name in rule.sensors)]

        def alert(window: int, name: str, raised: bool, truth: float, certainty: float) -> Alert:
            end, index = float(run.starts[window]) + signal.duration, run.index + window * signal.hop
            return Alert(run.sensor, name, raised, end, truth, truth * certainty, run.segment, index)

        alerts = []
        for name in sorted(self.states.keys() - {rule.name for rule in rules}):
            if self.states.pop(name).last_true is not None:
                alerts.append(alert(0, name, False, 0.0, 0.0))
        truths = [_truths(rule, signal, run, classes, probabilities) for rule in rules]
        hop, duration = round(signal.hop / signal.rate * TICKS), round(signal.duration * TICKS)
        for window, start in enumerate(run.starts.tolist()):
            moved_on = self.last_start is not None and start > self.last_start
            step = round(min(start - (self.last_start or 0), 1e9) * TICKS) if moved_on else hop
            self.clock += step
            self.last_start = start
            for rule, rule_truths in zip(rules, truths, strict=True):
                over = round(rule.over * TICKS)
                state = self.states.get(rule.name) or self.states.setdefault(rule.name, RuleState(self.clock))
                if step > over + duration + hop:
                    state.since = self.clock
                truth = state.average(self.clock, rule_truths[window], over)
                # A rule waits until it has seen all of `over`. Events come when they will, so they cannot.
                if self.clock - state.since + hop < over and not signal.events:
                    continue
                if truth >= rule.threshold:
                    if state.last_true is None:
                        alerts.append(alert(window, rule.name, True, truth, rule.certainty))
                    state.last_true = self.clock
                elif state.last_true is not None and self.clock - state.last_true >= rule.hold_off * TICKS:
                    state.last_true = None
                    alerts.append(alert(window, rule.name, False, truth, rule.certainty))
        return alerts


def _truths(
    rule: AlertRule, signal: SignalSettings, run: Run, classes: Sequence[str], probabilities: Float32
) -> list[int]:
    truths = np.zeros((len(run.starts), len(rule.when)))
    for column, premise in enumerate(rule.when):
        if premise.channel is not None:
            samples = windows_of(run, signal)[:, signal.channels.index(premise.channel)]
            truths[:, column] = _level_truth(premise, samples.astype(np.float64, order="C"))
        elif premise.label in classes:
            truths[:, column] = probabilities[:, classes.index(premise.label)]
    weights = np.array([premise.weight for premise in rule.when])
    return [round(truth * TRUE) for truth in rule_truth(weights, truths).tolist()]


def _level_truth(premise: Premise, samples: Float64) -> Float64:
    level = _MEASURES[premise.measure](samples)
    above = -np.inf if premise.above is None else premise.above
    below = np.inf if premise.below is None else premise.below
    past: Float64 = np.minimum(level - above, below - level)
    if not premise.margin:
        return (past > 0).astype(np.float64)
    return np.clip(0.5 + past / (2 * premise.margin), 0, 1)
