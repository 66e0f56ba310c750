"""One connection to a pipeline, shared by all of a process's publishers.

A caller sends on its own thread when the link has been idle, so a lone message waits for nothing.
In a burst, messages gather for a millisecond and travel together. A background thread sends what a
burst leaves behind, and keeps delivery going while the program is busy elsewhere.

A sharded pipeline answers data with the addresses of its shards. Each sensor then takes the route
to its own, and a silence there prompts a fresh look at the addresses.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar, Self

import msgpack
import zmq

from stream.client.sockets import Key, beside, check_handshake, connect, new_socket, read_reply
from stream.errors import RefusedError
from stream.wire.delivery import PROBE_AFTER, Ack, Outbox, Part
from stream.wire.names import shard_of

_GATHER = 0.001  # seconds
_FRAME_BYTES = 2**20
_DIAGNOSE_AFTER = 1.0  # seconds of silence
_EVENTS, _READABLE, _WRITABLE = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.POLLOUT)


class _Route:
    def __init__(self, address: str | None, shard: int | None, key: Key | None) -> None:
        self.address, self.shard = address, shard
        self.socket = new_socket(zmq.DEALER, key)
        self.socket.sndhwm = 64
        if address:  # a shard that has not started yet has none, and its messages just wait
            connect(self.socket, address)
        self.doorbell = int(self.socket.fileno())
        self.ready: dict[Outbox, None] = {}  # those that may have something to send, in turn
        self.heard = 0.0

    def send(self, message: dict[str, object]) -> None:
        with suppress(zmq.Again):  # Lost like any other frame, and sent again like any other.
            self.socket.send(msgpack.packb(message), zmq.DONTWAIT)

    def send_ready(self, now: float) -> None:
        parts: list[Part] = []
        size = 0
        for outbox in list(self.ready):
            while size < _FRAME_BYTES and (part := outbox.take(now)):
                parts.append(part)
                size += sum(map(len, part.messages))
            del self.ready[outbox]
            if size >= _FRAME_BYTES:
                self.ready[outbox] = None
                break
        if parts:
            self.send({"op": "data", "parts": parts, "shard": self.shard})


class Link:
    _open: ClassVar[dict[tuple[int, str, Key | None], Self]] = {}
    _opening: ClassVar[threading.Lock] = threading.Lock()

    @classmethod
    def attach(cls, address: str, key: Key | None, outbox: Outbox, sensor: str) -> Self:
        """The outbox's messages go to the shard that has this sensor."""
        name = (os.getpid(), address, key)
        with cls._opening:
            link = cls._open[name] = cls._open.get(name) or cls(address, key)
            with link._lock:
                link._outboxes[outbox.queue.stream] = outbox, sensor
                link._place(outbox, sensor)
        link._wake.set()
        return link

    def __init__(self, address: str, key: Key | None) -> None:
        self.address, self._key = address, key
        self._home = _Route(address, None, key)
        self._shards: list[str | None] = []
        self._routes: dict[int | None, _Route] = {None: self._home}
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._outboxes: dict[bytes, tuple[Outbox, str]] = {}
        self._route_of: dict[Outbox, _Route] = {}
        self._pumped = 0.0  # by a sender. The background thread's turns must not make one wait
        self._swept = 0.0
        self._heard = time.monotonic()
        self._refusal: RefusedError | None = None
        threading.Thread(target=self._keep_going, name="sigstream-link", daemon=True).start()

    def detach(self, outbox: Outbox) -> None:
        with self._opening, self._lock:
            self._outboxes.pop(outbox.queue.stream)
            self._route_of.pop(outbox).ready.pop(outbox, None)
            outbox.queue.close()
            if not self._outboxes:
                self._open.pop((os.getpid(), self.address, self._key))
                for route in self._routes.values():
                    route.socket.close()
        self._wake.set()

    def put(self, outbox: Outbox, message: bytes) -> None:
        with self._lock:
            outbox.queue.append(message)
            self._route_of[outbox].ready[outbox] = None
            if time.monotonic() - self._pumped > _GATHER:
                self._pump()
                self._pumped = time.monotonic()
            elif not self._wake.is_set():
                self._wake.set()

    def wait(self, outbox: Outbox, done: Callable[[], bool], timeout: float | None) -> bool:
        """Keep delivery going until `done`. False if `timeout` seconds pass first."""
        started = diagnosed = time.monotonic()
        hurried = False
        while True:
            with self._lock:
                self._pump()
                if done():
                    return True
                if not hurried:
                    hurried, self._route_of[outbox].ready[outbox] = True, None
                    outbox.hurry()
                    continue
                refusal, self._refusal = self._refusal, None
                doorbell = self._route_of[outbox].doorbell
            if refusal:
                raise refusal
            now = time.monotonic()
            if timeout is not None and now - started >= timeout:
                return False
            if now - max(self._heard, diagnosed) > _DIAGNOSE_AFTER:
                check_handshake(zmq.DEALER, self.address, self._key)
                diagnosed = time.monotonic()
            with suppress(zmq.ZMQError):  # Another thread may answer the doorbell, or replace the route.
                zmq.zmq_poll([(doorbell, zmq.POLLIN)], 5)

    def _keep_going(self) -> None:
        while True:
            self._wake.wait(0.02 if time.monotonic() - self._heard < PROBE_AFTER else PROBE_AFTER / 2)
            time.sleep(_GATHER)
            self._wake.clear()
            with self._lock:
                if self._home.socket.closed:
                    return
                self._pump()

    def _pump(self) -> None:
        now = time.monotonic()
        if now - self._swept > PROBE_AFTER / 2:
            self._sweep(now)
        self._serve(self._home, now)
        for route in list(self._routes.values())[1:]:
            self._serve(route, now)

    def _sweep(self, now: float) -> None:
        self._swept, silent = now, False
        for outbox, route in self._route_of.items():
            if not outbox.settled:
                route.ready[outbox] = None
                silent |= now - route.heard > PROBE_AFTER
        if silent and self._shards:
            self._home.send({"op": "hello"})

    def _serve(self, route: _Route, now: float) -> None:
        while True:
            events = route.socket.getsockopt(_EVENTS)
            assert isinstance(events, int)
            if route.ready and events & _WRITABLE:
                route.send_ready(now)
            elif events & _READABLE:
                self._receive(route, now)
            else:
                return

    def _receive(self, route: _Route, now: float) -> None:
        self._heard, self._refusal = now, None
        try:
            reply = read_reply(route.socket.recv())
        except RefusedError as refusal:
            self._refusal = refusal
            return
        if reply["op"] == "hello" and route is self._home:
            self._reroute([shard and beside(self.address, shard["ingest"]) for shard in reply["shards"]])
        for ack in map(Ack._make, reply.get("acks", ())):
            route.heard = now
            if held := self._outboxes.get(ack.stream):
                held[0].receive(ack, now)
                if not held[0].settled:
                    self._route_of[held[0]].ready[held[0]] = None

    def _reroute(self, shards: list[str | None]) -> None:
        if shards == self._shards:
            return
        self._shards = shards
        self._home.ready.clear()
        for shard, route in list(self._routes.items()):
            if shard is not None and shards[shard : shard + 1] != [route.address]:
                self._routes.pop(shard).socket.close()
        for outbox, sensor in self._outboxes.values():
            self._place(outbox, sensor)

    def _place(self, outbox: Outbox, sensor: str) -> None:
        shard = shard_of(sensor, len(self._shards)) if self._shards else None
        if shard is not None and shard not in self._routes:
            self._routes[shard] = _Route(self._shards[shard], shard, self._key)
        route = self._routes[shard]
        if self._route_of.get(outbox) is not route:
            self._route_of[outbox] = route
            outbox.rewind()
        route.ready[outbox] = None
