"""Live accuracy: predictions set against the labels that came after them."""

from collections import Counter

from nodes.learner.renames import current_names
from nodes.storage.learning import Learning
from stream.wire.orders import Effect

TREND_STEP = 10  # seconds


class Scores:
    """Gathers one step's scores. A label that is corrected or erased takes its score back."""

    def __init__(self, learning: Learning, renames: list[tuple[float, Effect]]) -> None:
        self._learning, self._renames = learning, renames
        self._counts: Counter[tuple[str, str, str, int]] = Counter()

    def add(self, sensor: str, truth: str, predicted: str, stored: float, weight: int) -> bool:
        """Returns whether the prediction, stored at that moment, was wrong."""
        if self._renames and stored < self._renames[-1][0]:
            names = current_names(rename for made, rename in self._renames if made > stored)
            predicted = names.get(predicted, predicted)
        self._counts[sensor, truth, predicted, int(stored) // TREND_STEP * TREND_STEP] += weight
        return truth != predicted

    def save(self) -> None:
        counts = self._counts.items()
        _add_scores(self._learning, [(*key[:3], count) for key, count in counts])
        self._learning.execute_many(
            """INSERT INTO trend VALUES (?, ?, ?) ON CONFLICT DO UPDATE
               SET scored = scored + excluded.scored, correct = correct + excluded.correct""",
            [(start, count, count * (truth == guess)) for (_, truth, guess, start), count in counts],
        )


def rename_scores(learning: Learning, old: str, new: str) -> None:
    rows = learning.execute("DELETE FROM scores WHERE ? IN (truth, predicted) RETURNING *", (old,)).fetchall()
    names = {old: new}
    _add_scores(learning, [(sensor, names.get(a, a), names.get(b, b), count) for sensor, a, b, count in rows])


def pool_scores(learning: Learning, sensor: str) -> None:
    """Keep a departed sensor's scores in the totals, under no name."""
    rows = learning.execute(
        "DELETE FROM scores WHERE sensor = ? RETURNING '', truth, predicted, count", (sensor,)
    )
    _add_scores(learning, rows.fetchall())


def _add_scores(learning: Learning, rows: list[tuple[str, str, str, int]]) -> None:
    query = "INSERT INTO scores VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count"
    learning.execute_many(query, rows)
