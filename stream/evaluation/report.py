"""A comparison as one HTML page that needs no script and no network."""

from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from stream.arrays import Float64, Integers
from stream.evaluation.comparison import Comparison, Result, commonest_mistakes, row_shares, rows_by_sensor

MOST_CLASSES = 30  # in a matrix that can still be read
MOST_SENSORS = 20
CURVE_POINTS = 50


def render_report(comparison: Comparison, title: str) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["percent"] = "{:.1%}".format
    environment.filters["commas"] = "{:,.0f}".format
    page = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    curves = [_selectivity(result, comparison.targets) for result in comparison.results]
    return page.render(
        title=title,
        comparison=comparison,
        classes=comparison.classes,
        has_matrix=len(comparison.classes) <= MOST_CLASSES,
        curves=curves,
        floor=min(0.9, np.floor(10 * min(accuracy for curve in curves for _, accuracy in curve)) / 10),
        details=[_details(comparison, result) for result in comparison.results],
    )


def _selectivity(result: Result, targets: Integers) -> list[tuple[float, float]]:
    """The accuracy on the most confident share of the windows, for a range of shares."""
    tested = np.flatnonzero(result.choices >= 0)
    order = tested[np.argsort(-result.confidences[tested], kind="stable")]
    right = np.cumsum(result.choices[order] == targets[order])
    counts = np.unique(np.ceil(np.linspace(0.1, 1, CURVE_POINTS) * len(order)).astype(int))
    return [(count / len(order), right[count - 1] / count) for count in counts]


def _details(comparison: Comparison, result: Result) -> dict[str, Any]:
    lanes = []
    for rows in rows_by_sensor(comparison.sample):
        if len(rows := rows[result.choices[rows] >= 0]):
            lanes.append((float(np.mean(result.choices[rows] == comparison.targets[rows])), rows))
    lanes.sort(key=lambda lane: lane[0])
    starts = comparison.sample.starts
    return {
        "result": result,
        "shares": row_shares(result.confusion).tolist(),
        "mistakes": commonest_mistakes(result.confusion, 20),
        "sensors_left_out": max(0, len(lanes) - MOST_SENSORS),
        "lanes": [
            {
                "sensor": comparison.sample.sensors[rows[0]],
                "accuracy": accuracy,
                "length": len(rows),
                "bands": [_spans(line[rows], starts[rows]) for line in (comparison.targets, result.choices)],
            }
            for accuracy, rows in lanes[:MOST_SENSORS]
        ],
    }


def _spans(numbers: Integers, starts: Float64) -> list[tuple[int, int, int, float]]:
    """Each run of one class: its first window, its length, its class and its start time."""
    firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
    columns = firsts, np.diff(firsts, append=len(numbers)), numbers[firsts], starts[firsts]
    return list(zip(*(column.tolist() for column in columns), strict=True))
