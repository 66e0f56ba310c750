"""Live accuracy overall, by class, by sensor and over time, from the learner's counts."""

import math
import time
from collections import defaultdict
from typing import Any

from nodes.dashboard.forms import Duration, Form, Limit
from nodes.learner.scores import TREND_STEP
from nodes.queries.oversight import score_counts
from nodes.reader import Reader

_TREND_POINTS = 60


class Period(Form, frozen=True):
    seconds: Duration = 3600.0
    sensors: Limit = 10


def read_accuracy(reader: Reader, asked: Period) -> dict[str, Any]:
    from river import metrics  # it takes a second to load, and only this reading needs it

    step = TREND_STEP * math.ceil(asked.seconds / _TREND_POINTS / TREND_STEP)
    matrix = metrics.ConfusionMatrix()
    by_sensor: dict[str, Any] = defaultdict(metrics.Accuracy)
    by_time: dict[int, Any] = defaultdict(metrics.Accuracy)
    for counts in reader.gather(score_counts, time.time() - asked.seconds, step):
        for truth, predicted, count in counts["classes"]:
            matrix.update(truth, predicted, count)
        for sensor, right, count in counts["sensors"]:
            by_sensor[sensor].update(True, bool(right), count)
        for start, scored, correct in counts["trend"]:
            by_time[start].update(True, True, correct)
            by_time[start].update(True, False, scored - correct)
    confusion = [
        {"truth": truth, "predicted": predicted, "windows": int(count)}
        for truth, row in matrix.data.items()
        for predicted, count in row.items()
    ]
    worst = sorted(by_sensor, key=lambda sensor: (by_sensor[sensor].get(), sensor))[: asked.sensors]
    return {
        **_score(metrics.Accuracy(matrix)),
        "confusion": confusion,
        "classes": [
            {
                "label": label,
                "scored": int(matrix.support(label)),
                "recall": metrics.Recall(matrix, label).get() if matrix.support(label) else None,
                "precision": metrics.Precision(matrix, label).get() if matrix.sum_col[label] else None,
            }
            for label in sorted(map(str, matrix.classes))
        ],
        "sensors": [{"sensor": sensor, **_score(by_sensor[sensor])} for sensor in worst],
        "step": step,
        "trend": [{"start": start, **_score(by_time[start])} for start in sorted(by_time)],
    }


def _score(accuracy: Any) -> dict[str, Any]:
    scored = int(accuracy.cm.total_weight)
    return {"scored": scored, "accuracy": accuracy.get() if scored else None}
