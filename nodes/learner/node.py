"""The learner daemon. Its tutor draws lessons from labels, and its keeper teaches them to the model.

In a sharded pipeline the two are apart: each shard has a tutor, and the front has the one keeper.
"""

import os
import time
import zlib
from abc import abstractmethod

import msgspec
import zmq

from nodes.clock import RisingClock
from nodes.learner.renames import current_names
from nodes.learner.tutor import Tutor
from nodes.node import Every, Node
from nodes.storage.history import History
from nodes.storage.journal import Journal
from nodes.storage.learning import Learning
from stream.learning.lessons import Lessons
from stream.state import pack, unpack

_LOOK_EVERY = 0.05  # seconds
_LONGEST_REST = 0.4
_REST_PER_WORK = 4  # each version has a fixed cost, so under steady labels fewer and larger ones are cheaper
_PORTRAIT_EVERY = 2.0  # or less often, for a model that takes long to describe
_NICENESS = 5  # learning yields to prediction
_UNSENT_BYTES = 2**26
_ORDER_PATIENCE = 5.0  # seconds for which an order waits for the labels before it, when labels never stop


class _Learner(Node):
    def start(self) -> None:
        self._history, self._learning = History(self.folder.path), Learning(self.folder.path, write=True)
        self._learnt = self._learning.progress()
        self._tutor = Tutor(self.config, self._history, self._learning, self._learnt)
        self._clock = RisingClock(self._history.progress().stored)  # its times are compared with the outlet's
        self._trim_due, self._rest = Every(2), 0.0

    def step(self) -> None:
        time.sleep(self._rest)
        started = time.process_time()
        hurried = self._work()
        rest = min(max(_REST_PER_WORK * (time.process_time() - started), _LOOK_EVERY), _LONGEST_REST)
        self._rest = 0.0 if hurried else rest
        if self._trim_due:
            self._tutor.trim(time.time())

    @abstractmethod
    def _work(self) -> bool:
        """Returns whether more is waiting."""


class ShardLearner(_Learner):
    def _work(self) -> bool:
        learning, learnt = self._learning, self._learnt
        if not self._tutor.has_work or learning.logged_bytes() > _UNSENT_BYTES:
            return False
        with learning.transaction():
            if lessons := self._tutor.advance(self._clock.now()):
                learnt.version += 1
                learning.log(learnt.version, msgspec.msgpack.encode([learnt.effect, pack(lessons)]))
            learning.set_progress(learnt)
        return learning.has_backlog()


class Learner(_Learner):
    def start(self) -> None:
        from nodes.learner.keeper import Keeper  # a shard has no use for the model's heavy imports
        from nodes.learner.orders import Orders

        super().start()
        self._journal = Journal(self.folder.path)
        self._keeper = Keeper(self.config, self.folder, self._learning, self._learnt, self._clock)
        self._orders = Orders(self.config, self._learning, self._learnt, self._keeper)
        self._portrait_due = Every(_PORTRAIT_EVERY)
        self._order_waits_until: float | None = None
        self._bell = self.context.socket(zmq.PUB)
        self._bell.bind(self.folder.link("versions"))
        os.nice(_NICENESS)

    def stop(self) -> None:
        self._keeper.save()

    def _work(self) -> bool:
        learning, now, version = self._learning, self._clock.now(), self._learnt.version
        delivery = self._journal.delivery(self._learnt.delivery)
        if delivery or self._tutor.has_work:
            with learning.transaction():
                lessons = self._tutor.advance(now)
                self._keeper.learn(self._gather(lessons) if delivery else lessons)
                learning.set_progress(self._learnt)
        obeyed = self._obey()
        if obeyed or version != self._learnt.version:
            self._bell.send(b"")
        if self._keeper.save_is_due:
            self._keeper.save()
        if self._portrait_due:
            started = time.process_time()
            self._keeper.portray()
            self._portrait_due = Every(max(_PORTRAIT_EVERY, 30 * (time.process_time() - started)))
        return (
            obeyed
            or learning.has_backlog()
            or bool(delivery and self._journal.delivery(self._learnt.delivery))
        )

    def _gather(self, lessons: Lessons) -> Lessons:
        """Add what the shards have delivered, as far as it can be one version."""
        size = 0
        while size < _UNSENT_BYTES // 8 and (delivery := self._journal.delivery(self._learnt.delivery)):
            number, checksum, body = delivery
            if zlib.crc32(body) != checksum:
                self._learning.notify(
                    f"Lessons in {self._journal.path} are damaged, and were skipped.", time.time()
                )
            else:
                effect, packed = msgspec.msgpack.decode(body)
                more = unpack(packed, Lessons)
                if more.withdrawn and lessons.taught:  # withdrawals come first in a version
                    break
                # The shard drew them before it heard of these orders.
                more.relabel(current_names(later for _, _, later in self._learning.effects(effect)))
                lessons.extend(more)
            self._learnt.delivery, size = number, size + len(body)
        return lessons

    def _obey(self) -> bool:
        """Carry out the next order, once the labels that came before it are learnt."""
        query = "SELECT id, batch, body FROM orders WHERE id > ? ORDER BY id LIMIT 1"
        if not (row := self._journal.execute(query, (self._learnt.order,)).fetchone()):
            return False
        number, batch, body = row
        self._order_waits_until = self._order_waits_until or time.monotonic() + _ORDER_PATIENCE
        behind = min(self._history.progress().done) < batch or self._tutor.is_behind
        if behind and time.monotonic() < self._order_waits_until:
            return False
        self._orders.carry_out(number, body)
        self._order_waits_until = None
        return True
