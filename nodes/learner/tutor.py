"""The half of the learner that stays beside the data: it reads the history and draws lessons from it."""

import math

import msgspec

from nodes.config import Config
from nodes.learner.join import Join
from nodes.learner.lookout import Lookout
from nodes.learner.scores import Scores, pool_scores, rename_scores
from nodes.learner.timelines import Timelines
from nodes.node import Every
from nodes.storage.history import History, LabelRow
from nodes.storage.learning import Learning, Learnt
from stream.learning.lessons import Lessons
from stream.wire.orders import Dismiss, Effect, Rename, SetAside

_LABELS_A_STEP = 20_000
_WINDOWS_A_STEP = 50_000
_DOUBTS_A_STEP = 20
_DELETE_SPANS = "DELETE FROM spans WHERE sensor = ? AND era = ? AND end <= ?"


class Tutor:
    def __init__(self, config: Config, history: History, learning: Learning, learnt: Learnt) -> None:
        self._config, self._history, self._learning, self._learnt = config, history, learning, learnt
        self._lookout = Lookout(history, learning, config.signal)
        applied = [(made, effect) for number, made, effect in learning.effects(0) if number <= learnt.effect]
        self._renames = [(made, effect) for made, effect in applied if isinstance(effect, Rename)]
        self._windows_due, self._sweep_due = Every(0.25), Every(60)

    @property
    def is_behind(self) -> bool:
        return self._learning.is_behind(self._learnt, self._history.newest_label())

    @property
    def has_work(self) -> bool:
        unseen = self._history.progress().predicted - self._learnt.block
        # With no labels at all, new windows can teach nothing, and are not worth a commit each time.
        pressing = unseen > _WINDOWS_A_STEP or self._learning.value("SELECT 1 FROM spans")
        return self.is_behind or bool(unseen and (pressing or self._windows_due))

    def advance(self, now: float) -> Lessons:
        """A bounded step, inside the caller's transaction."""
        history, learning, signal = self._history, self._learning, self._config.signal
        set_aside = []
        for number, made, effect in learning.effects(self._learnt.effect):
            set_aside += self._apply(effect, made)
            self._learnt.effect = number
        with history.transaction():
            timelines, scores = Timelines(history, learning, signal), Scores(learning, list(self._renames))
            join = Join(history, learning, signal, timelines, scores)
            join.disown(set_aside)
            self._read_labels(timelines, now)
            self._read_blocks(timelines, now)
            join.advance()
        timelines.save()
        scores.save()
        for sensor, outcomes in join.errors.items():
            if outcomes:
                self._lookout.see_errors(sensor, [wrong for _, wrong in outcomes], outcomes[-1][0], now)
        taught = msgspec.json.encode([lesson.sensor for lesson in join.lessons.taught]).decode()
        query = "DELETE FROM drifted WHERE sensor IN (SELECT value FROM json_each(?)) RETURNING sensor"
        join.lessons.drifted = [sensor for (sensor,) in learning.execute(query, (taught,))]
        return join.lessons

    def trim(self, now: float) -> None:
        """Labels expire with the windows that they describe."""
        history, learning = self._history, self._learning
        with learning.transaction(), history.transaction():
            removed = history.removed(history.progress())
            query = "SELECT sensor, era, max(start) FROM taught WHERE block <= ? GROUP BY sensor, era"
            expired = learning.execute(query, (removed,)).fetchall()
            learning.execute("DELETE FROM taught WHERE block <= ?", (removed,))
            learning.execute_many(_DELETE_SPANS, expired)
            # Once the samples have gone, only this tells a spent label from one that is waiting for them.
            learning.execute_many(
                """UPDATE spans SET known = max(known, ?3) WHERE sensor = ?1 AND era = ?2
                   AND end = (SELECT min(end) FROM spans WHERE sensor = ?1 AND era = ?2)""",
                [(sensor, era, start + self._config.signal.duration) for sensor, era, start in expired],
            )
            self._lookout.trim(removed, now)
            if self._sweep_due:
                self._sweep(now - self._config.retention.age)

    def _sweep(self, expired: float) -> None:
        """Remove what is left of sensors and eras that have gone."""
        history, learning = self._history, self._learning
        learning.execute("DELETE FROM trend WHERE start < ?", (expired,))
        hop = self._config.signal.hop / self._config.signal.rate
        eras = "SELECT sensor, era, max(given), max(known) FROM spans GROUP BY sensor, era"
        for sensor, era, given, known in learning.execute(eras).fetchall():
            if not history.has_era(sensor, era):
                # A label that reaches past the last window may yet get samples, so only its age removes it.
                until = math.inf if given < expired else known + hop
                learning.execute(_DELETE_SPANS, (sensor, era, until))
        named = "SELECT sensor FROM scores WHERE sensor != '' UNION SELECT sensor FROM drifted"
        for (sensor,) in learning.execute(named).fetchall():
            if not history.has_samples(sensor):
                pool_scores(learning, sensor)
                learning.execute("DELETE FROM drifted WHERE sensor = ?", (sensor,))

    def _read_labels(self, timelines: Timelines, now: float) -> None:
        query = "SELECT * FROM labels WHERE id > ? ORDER BY id LIMIT ?"
        rows = self._history.execute(query, (self._learnt.label, _LABELS_A_STEP)).fetchall()
        doubts, labelled = dict[str, None](), []
        for self._learnt.label, given, *fields in rows:
            label = LabelRow(*fields)
            if doubt := timelines.write(label, given):
                doubts[doubt] = None
            if label.label is not None:
                labelled.append((label.sensor, label.start, math.inf if label.end is None else label.end))
        self._lookout.see_labels(labelled, now)
        for doubt in list(doubts)[-_DOUBTS_A_STEP:]:
            self._learning.notify(doubt, now)

    def _read_blocks(self, timelines: Timelines, now: float) -> None:
        history, after, duration = self._history, self._learnt.block, self._config.signal.duration
        through = history.block_end(after + _WINDOWS_A_STEP) or history.progress().predicted
        if timelines.changed or self._learning.value("SELECT 1 FROM spans"):
            rows = history.execute(
                """SELECT sensor, era, min(start), max(last_start) FROM blocks NOT INDEXED
                   WHERE last > ? AND last <= ? GROUP BY sensor, era ORDER BY sensor, era""",
                (after, through),
            )
            for sensor, era, start, last_start in rows.fetchall():
                timelines.enter(sensor, era)
                if timelines.timeline(sensor, era, start).touches(start, last_start + duration):
                    stretch = start + duration, last_start + duration
                    timelines.changed.setdefault((sensor, era), []).append(stretch)
        self._lookout.see_blocks(after, through, timelines, now)
        self._learnt.block = through

    def _apply(self, effect: Effect, made: float) -> list[tuple[str, int, float, float]]:
        """Returns the stretches whose labels it has set aside."""
        learning = self._learning
        match effect:
            case Dismiss(sensor, start):
                self._lookout.close_requests(sensor, start, math.nextafter(start, math.inf), made)
            case SetAside(after):
                query = "DELETE FROM spans WHERE given > ? RETURNING sensor, era, start, end"
                return learning.execute(query, (after,)).fetchall()
            case Rename(old, new):
                self._renames.append((made, effect))
                rename_scores(learning, old, new)
                learning.execute("UPDATE spans SET label = ? WHERE label = ?", (new, old))
                learning.execute("UPDATE OR REPLACE requests SET guess = ? WHERE guess = ?", (new, old))
                query = "SELECT block, labels FROM taught WHERE instr(labels, ?)"
                for block, packed in learning.execute(query, (msgspec.msgpack.encode(old),)).fetchall():
                    labels = [new if label == old else label for label in msgspec.msgpack.decode(packed)]
                    learning.execute(
                        "UPDATE taught SET labels = ? WHERE block = ?",
                        (msgspec.msgpack.encode(labels), block),
                    )
        return []
