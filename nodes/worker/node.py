"""The worker daemon. It keeps nothing on disk: its checkpoints travel with its output."""

import os
import time
from contextlib import suppress

import msgspec
import zmq

from nodes.node import IDLE_MS, Node
from nodes.storage.history import LANES, History, Output
from nodes.storage.journal import BATCHES_A_READ, Batch, Journal
from nodes.storage.learning import Learning
from nodes.worker.judge import Judge
from nodes.worker.link import CONFIRM_EVERY, Claim, Delivery, Granted, Lost, Question, Stored, read_answer
from nodes.worker.share import Share
from stream.client.sockets import Socket, has_message
from stream.signal.sensor import warm_up

_STEP_WINDOWS = 11_000  # several for each sensor of a large fleet, and still only a quarter of a second
_LEAST_STEP_BYTES, _MOST_STEP_BYTES = 2**16, 2**23
_IN_FLIGHT = 2 * CONFIRM_EVERY
_ASK_AFTER = 0.25  # seconds of silence from the outlet
_REPORT_IDLE_AFTER = 0.02  # seconds for which progress with no output may go unreported
_REPLAY_BYTES = 2**26  # the most journal between checkpoints, which bounds the time to recover
_REPLAY_PER_SAVED = 2  # or this many times the last checkpoint, lest long windows be written over and over

_read_batch = msgspec.msgpack.Decoder(Batch).decode


class Worker(Node):
    def start(self) -> None:
        signal, path = self.config.signal, self.folder.path
        self._journal, self._history = Journal(path), History(path)
        self._judge = Judge(self.config, self._history, Learning(path))
        self._judge.warm_up()
        warm_up(signal)
        self._lanes = list(range(self.number, LANES, self.config.workers))
        step_bytes = _STEP_WINDOWS * self.config.workers * 4 * len(signal.channels) * signal.hop
        self._step_bytes = min(max(step_bytes, _LEAST_STEP_BYTES), _MOST_STEP_BYTES)
        self._broadcast, self._versions = self._listen("journal"), self._listen("versions")
        self._outlet = self.context.socket(zmq.DEALER)
        self._outlet.sndhwm = 2 * _IN_FLIGHT
        self._outlet.connect(self.folder.link("outlet"))
        self._poller = zmq.Poller()
        self._poller.register(self._outlet, zmq.POLLIN)
        self._poller.register(self._versions, zmq.POLLIN)
        self._start_over()

    def step(self) -> None:
        has_room = self._share is not None and self._sent - self._stored < _IN_FLIGHT and self._judge.able
        if has_room != (self._broadcast in self._poller):
            self._poller.register(self._broadcast, zmq.POLLIN if has_room else 0)
        ready = dict(self._poller.poll(0 if has_room and self._behind else IDLE_MS // 4))
        if self._outlet in ready:
            self._hear()
        if self._share and has_room and (self._behind or self._broadcast in ready or not ready):
            self._work(self._share, _read_batch(self._broadcast.recv()) if self._broadcast in ready else None)
        if self._versions in ready:  # open a new model now, so that no window has to wait for that
            self._versions.recv()
            self._judge.warm_up()
        if time.monotonic() - self._asked > _ASK_AFTER:
            self._send(
                Delivery(self._token, self._sent, None) if self._share else Claim(self._token, self._lanes)
            )
            self._judge.refresh()
        self.ready, self.fault = self._share is not None, self._judge.fault

    def _listen(self, link: str) -> Socket:
        socket = self.context.socket(zmq.SUB)
        socket.conflate = True
        socket.subscribe(b"")
        socket.connect(self.folder.link(link))
        return socket

    def _start_over(self) -> None:
        self._token = os.urandom(8)
        self._share: Share | None = None
        self._sent = self._stored = self._checkpoint_number = self._unsaved_bytes = 0
        self._behind, self._replay_bytes = True, _REPLAY_BYTES
        self._delivered = self._saved = time.monotonic()
        self._send(Claim(self._token, self._lanes))

    def _hear(self) -> None:
        while has_message(self._outlet):
            answer = read_answer(self._outlet.recv())
            if answer.token != self._token:
                continue
            match answer:
                case Granted(progress=progress) if not self._share:
                    self._judge.restart()
                    self._share = Share(self.config.signal, self._lanes, progress, self._history, self._judge)
                    self._delivered_through = self._saved_through = self._share.through
                case Stored(number=number):
                    self._stored = number
                case Lost():
                    self._start_over()

    def _work(self, share: Share, news: Batch | None) -> None:
        """`news` is ingest's latest batch, whole if it is small. The journal has all that it passes over."""
        in_step = news and news.body and news.number == share.through + 1
        batches = [news] if news and in_step else self._journal.read(share.through, self._step_bytes)
        size = sum(len(batch.body) for batch in batches)
        self._behind = size >= self._step_bytes or len(batches) >= BATCHES_A_READ
        self._unsaved_bytes += size
        for batch in batches:
            share.feed(batch)
            if batch.number in share.cuts and batch is not batches[-1]:
                self._deliver(share.collect())
        self._deliver(share.collect())
        if self._checkpoint_is_due(share):  # on its own, so that no prediction waits for it
            self._deliver(Output(share.through, checkpoint=(rows := share.checkpoint())))
            self._replay_bytes = max(_REPLAY_BYTES, _REPLAY_PER_SAVED * sum(len(row.state) for row in rows))
            self._checkpoint_number, self._unsaved_bytes = self._sent, 0
            self._saved, self._saved_through = time.monotonic(), share.through

    def _checkpoint_is_due(self, share: Share) -> bool:
        if share.replaying or share.through == self._saved_through or self._stored < self._checkpoint_number:
            return False
        period = min(0.5 + len(share.unsaved) / 20, 4.5)  # a larger fleet costs more to save
        overdue = time.monotonic() - self._saved > period or self._unsaved_bytes > self._replay_bytes
        return overdue or share.crowded

    def _deliver(self, output: Output) -> None:
        now = time.monotonic()
        if output == Output(output.through) and (
            output.through == self._delivered_through or now - self._delivered < _REPORT_IDLE_AFTER
        ):
            return
        self._sent += 1
        self._delivered, self._delivered_through = now, output.through
        self._send(Delivery(self._token, self._sent, output))

    def _send(self, question: Question) -> None:
        self._asked = time.monotonic()
        with suppress(zmq.Again):  # the outlet will see the hole, and say that the claim is lost
            self._outlet.send(msgspec.msgpack.encode(question), zmq.DONTWAIT)
