"""Retention for the history. It never removes what the learner has yet to see."""

import math

from nodes.config import Config
from nodes.node import Every
from nodes.storage.history import History
from nodes.storage.learning import Learning

_HISTORY_SHARE = 0.5  # of retention.size
_OVERDRAFT = 2**25  # bytes by which the history may pass its share while the learner catches up
_FORGET_SENSORS_AFTER = 60.0  # seconds of silence, once all else of theirs has gone


class Trimmer:
    def __init__(self, config: Config, history: History, learning: Learning) -> None:
        self._retention, self._history, self._learning = config.retention, history, learning
        self._forget_due = Every(30)
        self._planned: tuple[int, float] | None = None

    def trim(self, now: float) -> str | None:
        """Returns why nothing more may be stored for now, if that is so."""
        history, retention = self._history, self._retention
        budget = int(_HISTORY_SHARE * retention.size)
        # A label may reach back any distance, so a trim waits for all that came before it was planned.
        label, planned_at = self._planned = self._planned or (history.newest_label(), now)
        with self._learning.transaction():
            learnt, busy = self._learning.progress(), self._learning.has_backlog()
        unseen = history.value("SELECT stored FROM blocks WHERE last > ? ORDER BY last LIMIT 1", learnt.block)
        if not (waiting := busy or learnt.label < label):
            history.trim(math.inf if unseen is None else unseen, planned_at - retention.age, budget)
            self._planned = history.newest_label(), now
        if not waiting and self._forget_due:
            history.forget_sensors(now - min(retention.age, _FORGET_SENSORS_AFTER))
        if (waiting or unseen is not None) and history.used_bytes > budget + _OVERDRAFT:
            return "The history is at retention.size, and waits for the learner to catch up."
        return None
