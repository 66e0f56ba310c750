"""The ingest daemon. Each step drains what is waiting, commits it once, then acknowledges and forwards."""

import logging
import math
import sqlite3
import time
from contextlib import suppress

import msgspec
import zmq

from nodes.clock import RisingClock
from nodes.desk import Desk
from nodes.ingest.backlog import BARE, Backlog
from nodes.ingest.intake import ACKED_ROLES, BARE_FRAME_BYTES, BARE_ROLES, Intake, Pending
from nodes.node import IDLE_MS, Every, Node
from nodes.security.gate import Gate, reply
from nodes.security.keys import Grant
from nodes.storage.database import describe, is_full
from nodes.storage.history import History
from nodes.storage.journal import Batch, Journal
from stream import limits
from stream.errors import InputError
from stream.signal.settings import LONGEST_WAIT
from stream.wire.delivery import Ack, Cursor, Part
from stream.wire.requests import Data, Request, read_request, refusal

JOURNAL_SHARE = 0.4  # of retention.size
COMMIT_BYTES = 2**20
_COMMIT_FRAMES = 4096
# In a steady flood, a short pause makes for fewer and larger commits.
_BUSY_MESSAGES, _BUSY_BYTES, _BUSY_PAUSE = 32, COMMIT_BYTES // 4, 0.004
_BROADCAST_BYTES = 2**16
# A small batch's acknowledgement waits, so as not to compete with its prediction. A flush ends the wait.
_PROMPT_ACK_BYTES, _ACK_DELAY = 2**12, 0.004
_TICK_EVERY = 0.25  # seconds between empty batches, while a timeout may be running
_BRIEF_MS = 5
_CURSORS_CACHED = 20_000
_ACKED_FRAME_BYTES = limits.MESSAGE_BYTES + 2**22  # the front passes on bare messages whole

log = logging.getLogger(__name__)


class Ingest(Node):
    def start(self) -> None:
        config, path = self.config, self.folder.path
        self._journal, self._history = Journal(path, write=True), History(path)
        self._desk = Desk(config, self.place, self.context, self._journal)
        self._shard = self.place.shard if self.place else None
        self._intake = Intake(config, self._shard, self._history)
        self._room = int(JOURNAL_SHARE * config.retention.size)
        self._backlog = Backlog(config.signal, config.workers, self._room)
        self._number, self._arrival = self._journal.newest()
        self._clock = RisingClock(self._arrival)
        self._tick_until = self._arrival + LONGEST_WAIT if self._number else 0.0
        self._cursors: dict[bytes, Cursor] = {}
        self._owed: dict[bytes, tuple[bytes, Part]] = {}  # by stream: whom to acknowledge, and for what
        self._throttled: dict[bytes, tuple[bytes, Part]] = {}
        self._ack_at = math.inf
        self._release_due, self._trim_due, self._forget_due = Every(0.1), Every(0.5), Every(600)
        self._complaint_due = Every(5, at_once=True)

        self._gate = Gate(self.context, config)
        self._acked, self._bare = self.context.socket(zmq.ROUTER), self.context.socket(zmq.PULL)
        self._acked.rcvhwm = self._bare.rcvhwm = 64  # for each connection
        if self.place:  # bare messages come by way of the front
            self._gate.advertise(self._acked, self.place, "ingest", ACKED_ROLES, _ACKED_FRAME_BYTES)
        else:
            self._gate.bind(self._acked, config.endpoints.ingest, ACKED_ROLES, _ACKED_FRAME_BYTES)
            self._gate.bind(self._bare, config.endpoints.push, BARE_ROLES, BARE_FRAME_BYTES)
        self._workers = self.context.socket(zmq.PUB)
        self._workers.sndhwm = 16  # a worker that is behind reads the journal
        self._workers.bind(self.folder.link("journal"))
        self._poller = zmq.Poller()
        for socket in (self._acked, self._bare, self._desk.reports, self._gate.handshakes):
            self._poller.register(socket, zmq.POLLIN)

    def step(self) -> None:
        bare_is_held = bool(self.fault) or self._backlog.credit(BARE) <= 0
        throttled = bool(self._throttled) or bare_is_held
        if bare_is_held == (self._bare in self._poller):
            self._poller.register(self._bare, 0 if bare_is_held else zmq.POLLIN)
        ready = dict(
            self._poller.poll(_BRIEF_MS if self._owed or (throttled and not self.fault) else IDLE_MS)
        )
        self._gate.tend(ready)
        self._desk.tend(ready)
        if self._acked in ready:
            self._drain_acked()
        if self._bare in ready:
            self._drain_bare()
        busy = (
            len(self._intake.pending.messages) >= _BUSY_MESSAGES and self._intake.pending.size < _BUSY_BYTES
        )
        self._commit()
        if throttled or self._release_due:
            self._release()
        if self._owed and (self.fault or throttled or time.monotonic() >= self._ack_at):
            self._acknowledge()
        if self._trim_due:
            self._trim()
        if busy:
            time.sleep(_BUSY_PAUSE)

    def stop(self) -> None:
        """Bare publishers cannot send again, so store what they have handed over."""
        self._acknowledge()
        deadline = time.monotonic() + 2
        while not self.fault and time.monotonic() < deadline and self._bare.poll(10):
            self._drain_bare()
            self._commit()

    def _drain_bare(self) -> None:
        intake, now, size = self._intake, time.time(), 0
        for _ in range(_COMMIT_FRAMES):
            if size > COMMIT_BYTES or not (received := self._gate.receive(self._bare)):
                break
            frames, grant = received
            size += len(frames[0])
            intake.offer_bare(frames, grant, now)
        if size:
            intake.weigh(BARE, size)

    def _drain_acked(self) -> None:
        full = self._intake.pending.size + COMMIT_BYTES
        for _ in range(_COMMIT_FRAMES):
            if self._intake.pending.size > full or not (received := self._gate.receive(self._acked)):
                break
            (peer, *frames), grant = received
            try:
                self._serve(peer, read_request(frames), grant)
            except InputError as error:
                reply(self._acked, peer, refusal(self._intake.refuse(str(error))))

    def _serve(self, peer: bytes, request: Request, grant: Grant) -> None:
        if not isinstance(request, Data) or not (grant.has("publish") or grant.has("label")):
            reply(self._acked, peer, self._desk.answer(request, grant))
        elif request.shard == self._shard:  # or else the sender's addresses are old, and it will ask again
            now, self._ack_at = time.time(), min(self._ack_at, time.monotonic() + _ACK_DELAY)
            for part in request.parts:
                self._take(peer, part, grant, now)

    def _take(self, peer: bytes, part: Part, grant: Grant, now: float) -> None:
        stream = part.stream
        self._owed[stream] = peer, part
        if not part.messages:
            self._ack_at = 0.0
        if self.fault or not self._backlog.admits(stream):
            return
        cursor = self._cursor(stream)
        if frames := cursor.take(part):
            self._intake.pending.cursors[stream] = cursor
            self._intake.weigh(stream, sum(map(len, frames)) + len(frames))
        for frame in frames:
            if reason := self._intake.offer(frame, grant, now):
                cursor.refuse(reason)

    def _cursor(self, stream: bytes) -> Cursor:
        return self._cursors.get(stream) or self._cursors.setdefault(stream, self._journal.cursor(stream))

    def _commit(self) -> None:
        pending, arrival = self._intake.pending, self._clock.now()
        tick = self._arrival <= self._tick_until and arrival - self._arrival >= _TICK_EVERY
        if not (pending.messages or pending.refusals or tick):
            return
        batch = Batch.of(self._number + 1, arrival, pending.messages)
        try:
            self._journal.append(batch, pending.cursors, pending.refusals)
        except sqlite3.OperationalError as error:
            if not is_full(error):
                raise
            self.fault = describe(error, self.config.state_dir)
            return
        news = batch if len(batch.body) <= _BROADCAST_BYTES else batch._replace(body=b"")
        self._workers.send(msgspec.msgpack.encode(news))
        if pending.size > _PROMPT_ACK_BYTES:
            self._ack_at = 0.0
        self._number, self._arrival, self.fault = batch.number, arrival, None
        self._backlog.add(batch.number, pending.sizes)
        self._intake.pending = Pending()
        if pending.messages:
            self._tick_until = arrival + LONGEST_WAIT
        if pending.refusals and self._complaint_due:
            log.warning("Refused a message. %s", next(iter(pending.refusals)))

    def _release(self) -> None:
        if self._backlog.release(min(self._history.progress().done)):
            for stream in [stream for stream in self._throttled if self._backlog.credit(stream) > 0]:
                self._owed.setdefault(stream, self._throttled.pop(stream))

    def _acknowledge(self) -> None:
        acks: dict[bytes, list[Ack]] = {}
        for stream, (peer, part) in self._owed.items():
            if self.fault:  # the cursor in memory is ahead of the disk
                ack = self._journal.cursor(stream).ack(part, 0, self.fault)
            else:
                ack = self._cursor(stream).ack(part, max(0, self._backlog.credit(stream)))
                if not ack.credit:
                    self._throttled[stream] = peer, part._replace(first=ack.highest + 1, messages=[])
            acks.setdefault(peer, []).append(ack)
        self._owed.clear()
        self._ack_at = math.inf
        for peer, batch in acks.items():
            reply(self._acked, peer, {"op": "ack", "acks": batch})
        if len(self._cursors) > _CURSORS_CACHED and not self.fault:
            self._cursors.clear()

    def _trim(self) -> None:
        processed = min(self._history.progress().saved)
        with suppress(sqlite3.OperationalError):  # a full disk shows at the next commit
            self._journal.trim(processed, time.time() - self.config.retention.age, self._room)
            if self._forget_due:
                self._journal.forget_streams()
