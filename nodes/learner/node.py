"""The learner daemon."""

import logging
import os
import time

from nodes.learner.join import Join
from nodes.learner.keeper import Keeper
from nodes.node import Every, Node
from nodes.storage.history import History
from nodes.storage.learning import Learning
from nodes.storage.prepare import seed_digest

_LOOK_EVERY = 0.05  # seconds
_LONGEST_REST = 0.4
_REST_PER_WORK = 4  # each version has a fixed cost, so under steady labels fewer and larger ones are cheaper
_NICENESS = 5  # learning yields to prediction

log = logging.getLogger(__name__)


class Learner(Node):
    def start(self) -> None:
        self._history, self._learning = History(self.folder.path), Learning(self.folder.path, write=True)
        self._keeper = Keeper(self.config, self.folder, self._learning)
        self._learnt = self._learning.progress()
        self._windows_due, self._trim_due, self._sweep_due = Every(0.5), Every(2), Every(300)
        self._rest = 0.0
        if seed_digest(self.config) not in ("", self._learnt.seed):
            text = (
                f"{self.config.model.path} is not the model that this state started from, and is not used: "
                "the stored model has learnt from live labels. To start from it, choose a new state_dir."
            )
            log.warning("%s", text)
            with self._learning.transaction():
                self._learning.notify(text, time.time())
        os.nice(_NICENESS)

    def step(self) -> None:
        time.sleep(self._rest)
        started = time.process_time()
        if self._has_work():
            self._learn()
        rest = min(max(_REST_PER_WORK * (time.process_time() - started), _LOOK_EVERY), _LONGEST_REST)
        self._rest = 0.0 if self._learning.has_backlog() else rest
        if self._keeper.save_is_due:
            self._keeper.save()
        if self._trim_due:
            self._trim()

    def stop(self) -> None:
        self._keeper.save()

    def _has_work(self) -> bool:
        learnt, learning = self._learnt, self._learning
        if learning.has_backlog() or self._history.value("SELECT 1 FROM labels WHERE id > ?", learnt.label):
            return True
        # With no labels at all, new windows only move the cursor, which is not worth a commit each time.
        return learnt.block < self._history.progress().predicted and bool(
            learning.value("SELECT 1 FROM spans") or self._windows_due
        )

    def _learn(self) -> None:
        learnt = self._learnt
        with self._learning.transaction():
            with self._history.transaction():
                lessons = Join(self._history, self._learning, self.config.signal, time.time()).advance(learnt)
            if lessons:
                self._keeper.learn(lessons)
                learnt.version = self._keeper.version
                learnt.windows += lessons.windows_taught
                learnt.unlearnt += lessons.windows_withdrawn
            self._learning.set_progress(learnt)

    def _trim(self) -> None:
        """Labels expire with the windows that they describe."""
        history, learning = self._history, self._learning
        with history.transaction(), learning.transaction():
            expired = learning.execute(
                "SELECT sensor, era, max(start) FROM taught WHERE block <= ? GROUP BY sensor, era",
                (removed := history.removed(history.progress()),),
            ).fetchall()
            learning.execute("DELETE FROM taught WHERE block <= ?", (removed,))
            learning.execute_many("DELETE FROM spans WHERE sensor = ? AND era = ? AND end <= ?", expired)
            if self._sweep_due:
                old = "SELECT sensor, era FROM spans GROUP BY sensor, era HAVING max(stored) < ?"
                for key in learning.execute(old, (time.time() - self.config.retention.age,)).fetchall():
                    if not history.value("SELECT 1 FROM stretches WHERE sensor = ? AND era = ?", *key):
                        learning.execute("DELETE FROM spans WHERE sensor = ? AND era = ?", key)


NODE = Learner
