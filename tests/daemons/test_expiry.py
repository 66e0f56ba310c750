"""What is kept of a sensor once retention has removed its samples. The nodes' parts run in this process."""

import math
import time

import msgpack
import pytest

from nodes.learner.tutor import Tutor
from nodes.node import Every
from nodes.outlet.trimmer import Trimmer
from nodes.storage.history import LANES, History, Output
from nodes.storage.journal import Batch
from nodes.storage.learning import Learning
from nodes.storage.prepare import prepare_state
from nodes.worker.judge import Judge
from nodes.worker.share import Share
from stream.wire.messages import MessageReader
from tests.pipeline import LONG, tone, windows_in


class Parts:
    """A worker's share, the outlet's stores and the learner's tutor, worked by hand."""

    def __init__(self, config):
        self.config, path = config, prepare_state(config).path
        self.history, self.learning = History(path, write=True), Learning(path, write=True)
        self.judge = Judge(config, History(path), Learning(path))
        self._progress, self._learnt = self.history.progress(), self.learning.progress()
        self.share = Share(config.signal, range(LANES), self._progress, History(path), self.judge)
        self._tutor = Tutor(config, History(path), self.learning, self._learnt)

    def send(self, *messages):
        read = MessageReader(self.config.signal).read
        batch = [read(msgpack.packb({"sensor": "pump", **message})) for message in messages]
        self.share.feed(Batch.of(self.share.through + 1, time.time(), batch))
        outputs = self.share.collect(), Output(self.share.through, checkpoint=self.share.checkpoint())
        self.history.store([(range(LANES), output) for output in outputs], self._progress, time.time())

    def learn(self):
        """How many windows are taught."""
        with self.learning.transaction():
            lessons = self._tutor.advance(time.time())
            self.learning.set_progress(self._learnt)
        return lessons.windows_taught

    def crowd_out(self):
        """Empty the history, as retention.size does long before retention.age."""
        self.history.trim(math.inf, -math.inf, 0)
        self._tutor._sweep_due = True
        self._tutor.trim(time.time())


@pytest.fixture
def parts(pipeline):
    return Parts(pipeline(start=False).config)


def samples(t0, seed=0):
    return {"t0": t0, "samples": tone("slow", LONG, seed).tobytes()}


def label(start, end):
    return {"label": "slow", "start": start, "end": end}


@pytest.mark.parametrize("order", [1, -1], ids=["late", "early"])
def test_labels_go_with_their_samples_but_those_that_wait_for_some_stay(parts, order):
    parts.send(*[samples(0), label(0, 8.1)][::order], label(100, 108))
    assert parts.learn() == windows_in(LONG)
    parts.crowd_out()
    assert parts.learning.execute("SELECT start, end FROM spans").fetchall() == [(100, 108)]
    parts.send(samples(100))
    assert parts.learn() == windows_in(LONG)


@pytest.mark.parametrize("order", [1, -1], ids=["late", "early"])
def test_a_sensor_that_returns_with_its_clock_reset_is_not_taught_its_old_labels(parts, order):
    parts.send(*[samples(0), label(0, 20)][::order])
    assert parts.learn() == windows_in(LONG)
    parts.crowd_out()
    parts.send(samples(0, seed=1))
    assert parts.learn() == 0


def test_a_label_with_no_end_outlasts_its_samples_and_a_reset_of_the_clock(parts):
    parts.send(samples(1000), label(1000, None))
    parts.learn()
    parts.crowd_out()
    parts.send(samples(0, seed=1))
    assert parts.learn() == windows_in(LONG)


def test_a_label_that_rounds_to_no_length_is_harmless(parts):
    parts.send(samples(1.7e9))
    parts.crowd_out()
    parts.send({"label": "slow", "last": 3}, {"label": "fast", "last": 1e-9})
    assert parts.learn() == 0


def test_a_departed_sensor_is_forgotten_as_soon_as_the_learner_allows(parts):
    parts.send(samples(0))
    parts.crowd_out()
    parts.send({"sensor": "other", **label(0, 8)})
    trimmer, later = Trimmer(parts.config, parts.history, parts.learning), time.time() + 100
    trimmer._forget_due = Every(30, at_once=True)
    trimmer.trim(later)  # the learner has a label to read first
    parts.learn()
    trimmer.trim(later)
    assert not parts.history.value("SELECT count(*) FROM sensors")


def test_a_worker_that_starts_over_keeps_no_cache_of_the_sensors_that_it_had(pipeline):
    parts = Parts(pipeline(start=False, trained=True).config)
    parts.send(samples(0))
    assert parts.judge._scorer._panes._places
    parts.judge.restart()
    assert not parts.judge._scorer._panes
