"""How the demo's predictions compare with what the machines were really doing."""

import math
from collections import Counter

from nodes.demo.plant import NEW
from stream import Prediction

_PERIODS_SHOWN = 8
_BAR = 30


class Tally:
    def __init__(self, origin: float, period: float) -> None:
        self._origin, self._period = origin, period
        self._seen: Counter[int] = Counter()
        self._right: Counter[int] = Counter()
        self._new = {False: [0, 0], True: [0, 0]}  # seen and right, by whether the model had the class

    def add(self, prediction: Prediction, truth: str) -> None:
        period, right = (
            math.floor((prediction.start - self._origin) / self._period + 1e-6),
            prediction.label == truth,
        )
        self._seen[period] += 1
        self._right[period] += right
        if truth == NEW:
            counts = self._new[NEW in prediction.probabilities]
            counts[0] += 1
            counts[1] += right

    def lines(self) -> list[str]:
        lines = ["Accuracy, each window predicted before its label came:"]
        periods = sorted(self._seen)
        for period in (
            periods if len(periods) <= _PERIODS_SHOWN else [periods[0], *periods[1 - _PERIODS_SHOWN :]]
        ):
            share = self._right[period] / self._seen[period]
            span = f"{period * self._period:g}-{(period + 1) * self._period:g} s"
            lines.append(f"  {span:>11}  {'█' * round(_BAR * share):<{_BAR}} {share:4.0%}")
        (unseen, _), (seen, right) = self._new[False], self._new[True]
        if seen:
            lines.append(
                f"{NEW} was not trained on. Since its first label: {right / seen:.0%} of {seen} right."
            )
        elif unseen:
            lines.append(
                f"A fault that the model has never met, {NEW}, has appeared. Its first label is on its way."
            )
        return lines
