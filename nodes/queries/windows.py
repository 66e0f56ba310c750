"""Single stored windows, for `explain`."""

import math

import numpy as np

from nodes.learner.samples import cut_lessons
from nodes.queries import Stores, query


@query
def window_near(stores: Stores, sensor: str, at: float | None) -> tuple[float, bytes] | None:
    """The start and the samples of the window that starts nearest to `at`, or else of the newest."""
    # The index gives the block on either side of that time in each era, however long the history is.
    own = "SELECT last FROM blocks WHERE sensor = :sensor AND era = eras.era"
    row = stores.history.execute(
        f"""WITH RECURSIVE eras (era) AS (
                SELECT max(era) FROM blocks WHERE sensor = :sensor
                UNION ALL SELECT (SELECT max(era) FROM blocks WHERE sensor = :sensor AND era < eras.era)
                          FROM eras WHERE era NOT NULL)
            SELECT blocks.era, segment, first, starts FROM eras CROSS JOIN blocks ON last IN (
                ({own} AND last_start >= :at ORDER BY last_start),
                ({own} AND last_start < :at ORDER BY last_start DESC))
            ORDER BY max(start - :at, :at - last_start, 0), last DESC LIMIT 1""",
        {"sensor": sensor, "at": math.inf if at is None else at},
    ).fetchone()
    if row is None:
        return None
    (era, segment, first), starts, signal = row[:3], np.frombuffer(row[3], "<f8"), stores.config.signal
    number = len(starts) - 1 if at is None else int(np.abs(starts - at).argmin())
    start, index = float(starts[number]), first + number * signal.hop
    lesson = next(cut_lessons(stores.history, signal, (sensor, era, segment), [(index, start, "")]), None)
    return (start, lesson.samples.tobytes()) if lesson else None


@query
def window_start(stores: Stores, sensor: str, segment: int, index: int) -> float | None:
    """None if its prediction has expired."""
    row = stores.history.execute(
        """SELECT first, starts FROM blocks WHERE sensor = ? AND segment = ? AND first <= ?
           ORDER BY era DESC, last_start DESC LIMIT 1""",
        (sensor, segment, index),
    ).fetchone()
    if row is None:
        return None
    starts = np.frombuffer(row[1], "<f8")[(index - row[0]) // stores.config.signal.hop :]
    return float(starts[0]) if len(starts) else None
