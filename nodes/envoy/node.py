"""The envoy daemon. It takes its shard's lessons to the front, and brings back the model."""

import time
from contextlib import suppress
from typing import Any

import msgspec
import zmq

from nodes.node import Node
from nodes.place import SHARD_ENDPOINTS
from nodes.queries import Stores, find_query
from nodes.security.gate import Gate, reply
from nodes.storage.learning import Learning
from stream.client.sockets import check_handshake, connect, load_key, new_socket, read_reply
from stream.errors import InputError, RefusedError
from stream.wire.requests import Query, Sync, read_request, refusal

_LOOK_EVERY = 0.05  # seconds between looks for lessons
_SYNC_EVERY = 0.5  # when there is nothing to tell or to fetch
_PATIENCE = 1.0  # for an answer; it doubles with each that does not come, as a large model takes time
_LONGEST_PATIENCE = 4.0
_SLOWEST_LINK = 2**20  # bytes a second
_LESSON_BYTES = 2**22
_QUERY_BYTES = 2**20


class Envoy(Node):
    def start(self) -> None:
        assert self.place
        self._stores, self._learning = Stores(self.config), Learning(self.folder.path, write=True)
        self._lineage = self._stores.history.progress().epoch, self._learning.progress().forebears
        self._gate, self._queries = Gate(self.context, self.config), self.context.socket(zmq.ROUTER)
        self._gate.advertise(self._queries, self.place, "queries", ("admin",), _QUERY_BYTES)
        self._poller = zmq.Poller()
        for socket in (self._queries, self._gate.handshakes):
            self._poller.register(socket, zmq.POLLIN)
        self._front = self._connect()
        self._due, self._patience = 0.0, _PATIENCE
        self._asking = self._hurried = False
        self._crowded = False  # the front had no room for the last lessons, so they can wait
        self.ready = self._vetted = False  # the front gets nothing from a shard until their settings agree

    def step(self) -> None:
        ready = dict(self._poller.poll(round(1000 * _LOOK_EVERY)))
        self._gate.tend(ready)
        if received := self._gate.receive(self._queries):
            (peer, *frames), grant = received
            reply(self._queries, peer, self._read(frames) if grant.admin else refusal("This key is revoked."))
        if self._front in ready:
            self._hear(read_reply(self._front.recv()))
        if time.monotonic() >= self._due or (not self._asking and (self._hurried or self._has_lessons())):
            self._ask()

    def _has_lessons(self) -> bool:
        return not self._crowded and bool(self._learning.value("SELECT 1 FROM lessons"))

    def _connect(self) -> zmq.Socket[bytes]:
        assert self.place
        front = connect(new_socket(zmq.DEALER, load_key(self.config.security.key)), self.place.front)
        self._poller.register(front, zmq.POLLIN)
        return front

    def _read(self, frames: list[bytes]) -> dict[str, object]:
        try:
            if not isinstance(query := read_request(frames), Query):
                raise InputError("This endpoint answers only queries.")
            arguments = msgspec.msgpack.decode(query.arguments)
            return {"op": "query", "result": find_query(query.name)(self._stores, *arguments)}
        except InputError as error:
            return refusal(str(error))

    def _ask(self) -> None:
        assert self.place
        if self._asking:
            self._give_up()
        learning, lessons, size = self._learning, [], 0
        for numbered in learning.lessons(0) if self._vetted else ():
            lessons.append(numbered)
            if (size := size + len(numbered[1])) > _LESSON_BYTES:
                break
        model = learning.execute("SELECT version, digest FROM published").fetchone()
        # Until the shard has a model, publishers must not find it: their windows would get no label.
        addresses = self._addresses() if model and self._vetted else None
        answered = learning.value("SELECT max(id) FROM answers") or 0
        sync = Sync(self.place.shard, *self._lineage, addresses, lessons, model, learning.digests(), answered)
        self._front.send(msgspec.msgpack.encode(sync))
        self._asking, self._hurried = True, False
        self._advertised, self._offered = bool(addresses), bool(lessons)
        self._due = time.monotonic() + self._patience + size / _SLOWEST_LINK

    def _give_up(self) -> None:
        """With a new socket, a late answer cannot pass for the next one."""
        assert self.place
        if self.ready or self._patience == _LONGEST_PATIENCE:  # at first, the front may be starting too
            try:
                check_handshake(zmq.DEALER, self.place.front, load_key(self.config.security.key))
                self.fault = f"The front at {self.place.front} does not answer."
            except RefusedError as refused:
                self.fault = str(refused)
        self._patience = min(2 * self._patience, _LONGEST_PATIENCE)
        self._poller.unregister(self._front)
        self._front.close()
        self._front = self._connect()

    def _hear(self, answer: dict[str, Any]) -> None:
        if answer["op"] == "news":
            self._hurried = True
            return
        if not self._vetted:
            self._compare(answer["signal"])
        learning = self._learning
        sent = learning.value("SELECT 1 FROM lessons WHERE version <= ?", answer["taken"])
        if sent or answer["answers"] or answer["model"]:
            with learning.transaction():
                learning.execute("DELETE FROM lessons WHERE version <= ?", (answer["taken"],))
                learning.execute_many("INSERT INTO answers VALUES (?, ?, ?, ?)", answer["answers"])
                if answer["model"]:
                    version, root, parts = answer["model"]
                    learning.publish_parts(version, root, dict(parts))
        self._crowded = self._offered and not sent
        self._asking, self._vetted, self._patience = False, True, _PATIENCE
        self.ready, self.fault = self._advertised, None
        self._due = time.monotonic() + (_SYNC_EVERY if self.ready else _LOOK_EVERY)

    def _compare(self, fronts: dict[str, object]) -> None:
        """Windows cut in another way would get confident nonsense from the front's model."""
        ours = msgspec.msgpack.decode(msgspec.msgpack.encode(self.config.signal))
        for name in (name for name in ours if ours[name] != fronts.get(name)):
            raise InputError(
                f"This shard has signal.{name} = {ours[name]}, but the front has {fronts.get(name)}. "
                "Give every machine the same [signal] table."
            )

    def _addresses(self) -> dict[str, str] | None:
        with suppress(FileNotFoundError):
            return {name: self.folder.address_file(name).read_text() for name in SHARD_ENDPOINTS}
        return None
