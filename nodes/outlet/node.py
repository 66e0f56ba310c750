"""The outlet daemon."""

import time
from typing import TYPE_CHECKING

import msgspec
import zmq

from nodes.broadcast import Broadcast
from nodes.clock import RisingClock
from nodes.node import IDLE_MS, Every, Node
from nodes.outlet.claims import Claims
from nodes.outlet.followers import Followers
from nodes.outlet.trimmer import Trimmer
from nodes.security.gate import Gate, port_of, reply
from nodes.storage.history import History, Output
from nodes.storage.learning import Learning
from nodes.worker.link import Answer, Claim, Granted, Lost, Stored, read_question
from stream.client.sockets import Socket, has_message
from stream.wire.predictions import Block

if TYPE_CHECKING:
    from nodes.outlet.webhooks import Webhook

_QUESTION_BYTES = 2**22


class Outlet(Node):
    def start(self) -> None:
        config, path = self.config, self.folder.path
        self._history = History(path, write=True)
        self._progress = self._history.progress()
        self._clock = RisingClock(self._progress.stored)
        self._claims = Claims()
        self._trimmer, self._trim_due = Trimmer(config, self._history, Learning(path)), Every(0.5)
        self._webhooks = self._start_webhooks()

        self._gate = Gate(self.context, config)
        questions = self.context.socket(zmq.ROUTER)
        questions.rcvhwm = questions.sndhwm = 8
        shard = self.place.shard if self.place else 0
        self._followers = Followers(questions, self._gate, self._history, shard, config.signal.duration)
        self._poller = zmq.Poller()
        self._broadcast = None  # a shard's predictions are broadcast by the front
        if self.place:
            self._gate.advertise(questions, self.place, "history", ("read",), _QUESTION_BYTES)
        else:
            self._broadcast = Broadcast(
                self.context, self._gate, config, self._poller, [self._bind(questions)]
            )
        self._workers = self.context.socket(zmq.ROUTER)
        self._workers.bind(self.folder.link("outlet"))
        for socket in (questions, self._gate.handshakes):
            self._poller.register(socket, zmq.POLLIN)

    def step(self) -> None:
        if bool(self.fault) == (self._workers in self._poller):
            self._poller.register(self._workers, 0 if self.fault else zmq.POLLIN)
        ready = dict(self._poller.poll(IDLE_MS))
        self._gate.tend(ready)
        if self._broadcast:
            self._broadcast.tend(ready)
        if self._followers.socket in ready:
            self._followers.listen(self._progress, self._clock.now())
        before = self._progress.predicted
        answers, blocks = self._store() if self._workers in ready else ([], [])
        self._followers.answer(self._progress, before, blocks)
        if self._broadcast and self._broadcast.wanted:
            for block in blocks:
                self._broadcast.publish(
                    block.predictions(0, self._progress.epoch, self.config.signal.duration)
                )
        for peer, answer in answers:
            reply(self._workers, peer, answer)
        if self._trim_due:
            self.fault = self._trimmer.trim(time.time())
            self._note_posts()

    def stop(self) -> None:
        self._note_posts()

    def _store(self) -> tuple[list[tuple[bytes, Answer]], list[Block]]:
        """Commit all that the workers have sent. Each has only a few outputs in flight."""
        outputs: list[tuple[list[int], Output]] = []
        answers: list[tuple[bytes, Answer]] = []
        waiting = True
        while waiting:
            peer, question = self._workers.recv(), read_question(self._workers.recv())
            if isinstance(question, Claim):
                self._claims.grant(question)
                answers.append((peer, Granted(question.token, self._progress)))  # encoded after the commit
            elif lanes := self._claims.take(question):
                outputs += [(lanes, question.output)] if question.output else []
                answers += [(peer, Stored(question.token, question.number))] if question.wants_answer else []
            else:
                answers.append((peer, Lost(question.token)))
            waiting = has_message(self._workers)
        if not outputs:
            return answers, []
        return answers, self._history.store(outputs, self._progress, self._clock.now())

    def _bind(self, questions: Socket) -> str:
        """Returns the address to give to Subscribers."""
        predictions, chosen = self.config.endpoints.predictions, self.config.endpoints.history
        beside = (
            f"{predictions}.history" if "ipc://" in predictions else f"{predictions.rpartition(':')[0]}:*"
        )
        self._gate.bind(questions, address := chosen or beside, ("read",), _QUESTION_BYTES)
        return address if "ipc://" in address else f"tcp://*:{port_of(questions)}"

    def _start_webhooks(self) -> "list[Webhook]":
        rules = [rule for rule in self.config.alerts if rule.webhook]
        self._history.execute(
            "DELETE FROM posted WHERE rule NOT IN (SELECT value FROM json_each(?))",
            (msgspec.json.encode([rule.name for rule in rules]).decode(),),
        )
        webhooks = []
        for rule in rules:
            from nodes.outlet.webhooks import Webhook

            # A webhook that is new to a rule hears of new alerts only.
            self._history.execute(
                "INSERT OR IGNORE INTO posted SELECT ?, ifnull(max(id), 0) FROM alerts", (rule.name,)
            )
            posted = self._history.value("SELECT alert FROM posted WHERE rule = ?", rule.name)
            webhooks.append(Webhook(rule, self.folder.path, posted))
            webhooks[-1].start()
        return webhooks

    def _note_posts(self) -> None:
        for webhook in self._webhooks:
            if not webhook.is_alive():
                raise OSError(
                    f"The webhook of rule {webhook.rule.name!r} has stopped. The log has the cause."
                )
            self._history.execute(
                "UPDATE posted SET alert = ?1 WHERE rule = ?2 AND alert < ?1",
                (webhook.posted, webhook.rule.name),
            )
