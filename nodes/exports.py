"""Stored history as CSV, on standard output."""

import csv
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from nodes.predictions_csv import PredictionsCsv
from nodes.storage.journal import Batch
from nodes.text import cell
from stream.signal.settings import SignalSettings
from stream.wire.messages import Samples
from stream.wire.predictions import Block

Pages: TypeAlias = Iterable[list[Any]]
Wanted: TypeAlias = Callable[[str], bool]


def write_rows(header: Sequence[str], rows: Iterable[Sequence[Any]], wanted: Wanted) -> None:
    """Each row starts with its sensor."""
    output = csv.writer(sys.stdout, lineterminator="\n")
    output.writerow(map(cell, header))
    output.writerows([cell(v) if isinstance(v, str) else v for v in row] for row in rows if wanted(row[0]))


def write_predictions(pages: Pages, wanted: Wanted, signal: SignalSettings) -> None:
    extra = ("novelty", "unknown", "state", "changed", "model_version")
    output = PredictionsCsv(extra=extra)
    for page in pages:
        blocks = (block for block in map(Block._make, page) if wanted(block.sensor))
        if rows := [row for block in blocks for row in block.predictions(0, 0, signal.duration)]:
            columns = dict(zip(rows[0]._fields, zip(*rows, strict=True), strict=True))
            output.write(
                *(columns[name] for name in ("sensor", "start", "end", "label", "confidence", *extra))
            )


def write_samples(pages: Pages, wanted: Wanted, signal: SignalSettings) -> None:
    """As they were sent. A channel that a source does not supply is left empty."""
    import pyarrow as pa
    from pyarrow.csv import WriteOptions, write_csv

    write_rows(("sensor", "time", *signal.channels), (), wanted)
    sys.stdout.flush()
    for page in pages:
        chunks = [
            (message, batch.arrival)
            for batch in map(Batch._make, page)
            for message in batch.messages()
            if isinstance(message, Samples) and wanted(message.sensor)
        ]
        if not chunks:
            continue
        times = [_times(message, arrival, signal) for message, arrival in chunks]
        counts = [len(stamps) for stamps in times]
        values = np.zeros((sum(counts), len(signal.channels)), np.float32)
        absent, first = np.ones(values.shape, bool), 0
        for (message, _), count in zip(chunks, counts, strict=True):
            columns = [signal.channels.index(name) for name in message.channels or ()] or slice(None)
            values[first : first + count, columns] = np.frombuffer(message.data, "<f4").reshape(count, -1)
            absent[first : first + count, columns] = False
            first += count
        names = pa.array([cell(message.sensor) for message, _ in chunks])
        table = [names.take(np.repeat(np.arange(len(chunks)), counts)), np.concatenate(times).round(9)]
        table += [pa.array(column, mask=mask) for column, mask in zip(values.T, absent.T, strict=True)]
        write_csv(pa.table(table, [""] * len(table)), sys.stdout.buffer, WriteOptions(include_header=False))


def _times(message: Samples, arrival: float, signal: SignalSettings) -> Any:
    if message.times:
        return np.frombuffer(message.times, "<f8")
    offsets = np.arange(len(message.data) // (4 * message.width)) / (message.rate or signal.rate)
    return offsets + (arrival - offsets[-1] if message.t0 is None else message.t0)
