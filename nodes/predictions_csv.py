"""Predictions as CSV, for `classify` and `export`."""

import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TextIO

from nodes.text import cell, printable

COLUMNS = ("sensor", "start", "end", "label", "confidence")


class PredictionsCsv:
    """Writes the header at once, then rows in batches, given a column at a time."""

    def __init__(self, out: TextIO | None = None, extra: Sequence[str] = ()) -> None:
        self._out = out or sys.stdout
        self._out.write(",".join(map(_text, (*COLUMNS, *extra))) + "\n")

    def write(
        self,
        sensors: Iterable[str],
        starts: Iterable[float],
        ends: Iterable[float],
        labels: Iterable[str | None],
        confidences: Iterable[float | None],
        *extra: Iterable[str | float | bool | None],
    ) -> None:
        columns = [map(_text, sensors), map(_time, starts), map(_time, ends), map(_text, labels)]
        columns += [map(_value, column) for column in (confidences, *extra)]
        self._out.write("".join([",".join(row) + "\n" for row in zip(*columns, strict=True)]))


@lru_cache(maxsize=4096)
def _text(text: str | None) -> str:
    text = cell(printable(text or ""))
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;"\n') else text


def _time(seconds: float) -> str:
    # Nanoseconds hide the last bits of arithmetic, and are finer than any sensor's clock.
    return repr(round(float(seconds), 9))


def _value(value: str | float | bool | None) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, bool):
        return "true" if value else "false"
    return _text(value) if value is None or isinstance(value, str) else str(value)
