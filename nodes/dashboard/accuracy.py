"""Live accuracy overall, by class, by sensor and over time, from the learner's counts."""

import math
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from nodes.dashboard.forms import Duration, Form, Limit
from nodes.learner.scores import TREND_STEP
from nodes.queries.oversight import score_counts
from nodes.reader import Reader

_TREND_POINTS = 60


class Period(Form, frozen=True):
    seconds: Duration = 3600.0
    sensors: Limit = 10


@dataclass(slots=True)
class _Tally:
    scored: int = 0
    correct: int = 0

    def add(self, scored: int, correct: int) -> None:
        self.scored += scored
        self.correct += correct

    @property
    def share(self) -> float | None:
        return self.correct / self.scored if self.scored else None

    def plain(self) -> dict[str, Any]:
        return {"scored": self.scored, "accuracy": self.share}


def read_accuracy(reader: Reader, asked: Period) -> dict[str, Any]:
    step = TREND_STEP * math.ceil(asked.seconds / _TREND_POINTS / TREND_STEP)
    confusion: Counter[tuple[str, str]] = Counter()
    by_sensor, by_time = defaultdict[str, _Tally](_Tally), defaultdict[int, _Tally](_Tally)
    for counts in reader.gather(score_counts, time.time() - asked.seconds, step):
        confusion.update({(truth, predicted): count for truth, predicted, count in counts["classes"]})
        for sensor, scored, correct in counts["sensors"]:
            by_sensor[sensor].add(scored, correct)
        for start, scored, correct in counts["trend"]:
            by_time[start].add(scored, correct)
    overall, by_truth, by_guess = _Tally(), defaultdict[str, _Tally](_Tally), defaultdict[str, _Tally](_Tally)
    for (truth, predicted), count in confusion.items():
        for tally in (overall, by_truth[truth], by_guess[predicted]):
            tally.add(count, count * (truth == predicted))
    worst = sorted(by_sensor, key=lambda sensor: (by_sensor[sensor].share, sensor))[: asked.sensors]
    return {
        **overall.plain(),
        "confusion": [
            {"truth": truth, "predicted": predicted, "windows": count}
            for (truth, predicted), count in confusion.items()
        ],
        "classes": [
            {
                "label": label,
                "scored": by_truth[label].scored,
                "recall": by_truth[label].share,
                "precision": by_guess[label].share,
            }
            for label in sorted(by_truth.keys() | by_guess.keys())
        ],
        "sensors": [{"sensor": sensor, **by_sensor[sensor].plain()} for sensor in worst],
        "step": step,
        "trend": [{"start": start, **by_time[start].plain()} for start in sorted(by_time)],
    }
