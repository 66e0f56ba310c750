"""One connection to a pipeline, shared by all of a process's publishers.

A caller sends on its own thread when the link has been idle, so a lone message waits for nothing.
In a burst, messages gather for a millisecond and travel together. A background thread sends what a
burst leaves behind, and keeps delivery going while the program is busy elsewhere.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar, Self

import msgpack
import zmq

from stream.client.sockets import Key, check_handshake, connect, new_socket, read_reply
from stream.errors import RefusedError
from stream.wire.delivery import PROBE_AFTER, Ack, Outbox, Part

_GATHER = 0.001  # seconds
_FRAME_BYTES = 2**20
_DIAGNOSE_AFTER = 1.0  # seconds of silence
_EVENTS, _READABLE, _WRITABLE = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.POLLOUT)


class Link:
    _open: ClassVar[dict[tuple[int, str, Key | None], Self]] = {}
    _opening: ClassVar[threading.Lock] = threading.Lock()

    @classmethod
    def attach(cls, address: str, key: Key | None, outbox: Outbox) -> Self:
        name = (os.getpid(), address, key)
        with cls._opening:
            link = cls._open[name] = cls._open.get(name) or cls(address, key)
            with link._lock:
                link._outboxes[outbox.queue.stream] = outbox
        link._wake.set()
        return link

    def __init__(self, address: str, key: Key | None) -> None:
        self.address, self._key = address, key
        self._socket = connect(new_socket(zmq.DEALER, key), address)
        self._socket.sndhwm = 64
        self._doorbell = int(self._socket.fileno())
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._outboxes: dict[bytes, Outbox] = {}
        self._ready: dict[Outbox, None] = {}  # those that may have something to send, in turn
        self._pumped = self._swept = 0.0
        self._heard = time.monotonic()
        self._refusal: RefusedError | None = None
        threading.Thread(target=self._keep_going, name="sigstream-link", daemon=True).start()

    def detach(self, outbox: Outbox) -> None:
        with self._opening, self._lock:
            self._outboxes.pop(outbox.queue.stream)
            self._ready.pop(outbox, None)
            outbox.queue.close()
            if not self._outboxes:
                self._open.pop((os.getpid(), self.address, self._key))
                self._socket.close()
        self._wake.set()

    def put(self, outbox: Outbox, message: bytes) -> None:
        with self._lock:
            outbox.queue.append(message)
            self._ready[outbox] = None
            if time.monotonic() - self._pumped > _GATHER:
                self._pump()
            elif not self._wake.is_set():
                self._wake.set()

    def wait(self, done: Callable[[], bool], timeout: float | None) -> bool:
        """Keep delivery going until `done`. False if `timeout` seconds pass first."""
        started = diagnosed = time.monotonic()
        poller = zmq.Poller()
        poller.register(self._doorbell, zmq.POLLIN)
        while True:
            with self._lock:
                self._pump()
                if done():
                    return True
                refusal, self._refusal = self._refusal, None
            if refusal:
                raise refusal
            now = time.monotonic()
            if timeout is not None and now - started >= timeout:
                return False
            if now - max(self._heard, diagnosed) > _DIAGNOSE_AFTER:
                check_handshake(zmq.DEALER, self.address, self._key)
                diagnosed = time.monotonic()
            poller.poll(5)  # Another thread may answer the doorbell first, so look again soon.

    def _keep_going(self) -> None:
        while True:
            self._wake.wait(0.05 if self._ready or self._unsettled() else PROBE_AFTER)
            time.sleep(_GATHER)
            self._wake.clear()
            with self._lock:
                if self._socket.closed:
                    return
                self._pump()

    def _unsettled(self) -> bool:
        with self._lock:
            return not all(outbox.settled for outbox in self._outboxes.values())

    def _pump(self) -> None:
        now = time.monotonic()
        if now - self._swept > PROBE_AFTER / 2:
            self._swept = now
            self._ready.update(dict.fromkeys(self._outboxes.values()))
        while True:
            events = self._socket.getsockopt(_EVENTS)
            assert isinstance(events, int)
            if self._ready and events & _WRITABLE:
                self._send(now)
            elif events & _READABLE:
                self._receive(now)
            else:
                break
        self._pumped = time.monotonic()

    def _send(self, now: float) -> None:
        parts: list[Part] = []
        size = 0
        for outbox in list(self._ready):
            while size < _FRAME_BYTES and (part := outbox.take(now)):
                parts.append(part)
                size += sum(map(len, part.messages))
            del self._ready[outbox]
            if size >= _FRAME_BYTES:
                self._ready[outbox] = None
                break
        if parts:
            with suppress(zmq.Again):  # Lost like any other frame, and sent again like any other.
                self._socket.send(msgpack.packb({"op": "data", "parts": parts}), zmq.DONTWAIT)

    def _receive(self, now: float) -> None:
        self._heard = now
        try:
            acks = read_reply(self._socket.recv())["acks"]
        except RefusedError as refusal:
            self._refusal = refusal
            return
        self._refusal = None
        for ack in map(Ack._make, acks):
            if outbox := self._outboxes.get(ack.stream):
                outbox.receive(ack, now)
                if not outbox.settled:
                    self._ready[outbox] = None
