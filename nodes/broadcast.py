"""Publishes each prediction to bare SUB sockets, and tells Subscribers where the history is."""

import time
from collections.abc import Container, Iterable

import msgspec
import zmq

from nodes.config import Config
from nodes.security.gate import Gate
from stream.client.sockets import Socket
from stream.errors import InputError
from stream.wire.predictions import WELCOME, Prediction, topic

_QUEUE = 50_000  # predictions for each reader, beyond which a bare one loses them
_TOPIC_BYTES = 4096


class Broadcast:
    def __init__(
        self,
        context: zmq.Context[Socket],
        gate: Gate,
        config: Config,
        poller: zmq.Poller,
        history: list[str | None],
    ) -> None:
        self._context, self._gate, self._config, self._poller = context, gate, config, poller
        self._history = history
        self._open()

    @property
    def wanted(self) -> bool:
        return bool(self._topics)

    def tend(self, ready: Container[object]) -> None:
        if self._revocations != self._gate.revocations:
            self._hang_up()
        while self._socket in ready and self._socket.poll(0):
            change = self._socket.recv()
            if change[:1] == b"\1" and change[1:] != WELCOME:
                self._topics.add(change[1:])
            elif change[:1] == b"\0":
                self._topics.discard(change[1:])

    def announce(self, history: list[str | None]) -> None:
        """Each shard's address, or None while it has none."""
        self._history = history
        self._socket.xpub_welcome_msg = self._welcome()
        self._socket.send(self._welcome())

    def publish(self, predictions: Iterable[Prediction]) -> None:
        for prediction in predictions:
            self._socket.send(topic(prediction.sensor), zmq.SNDMORE)
            self._socket.send(msgspec.msgpack.encode(prediction._asdict()))

    def _welcome(self) -> bytes:
        return WELCOME + msgspec.msgpack.encode({"history": self._history})

    def _open(self) -> None:
        self._topics: set[bytes] = set()
        self._revocations = self._gate.revocations
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.sndhwm = _QUEUE
        self._socket.xpub_welcome_msg = self._welcome()
        self._gate.bind(self._socket, self._config.endpoints.predictions, ("read",), _TOPIC_BYTES)
        self._poller.register(self._socket, zmq.POLLIN)

    def _hang_up(self) -> None:
        """A publishing socket cannot drop one revoked peer, so drop all. Those with a right reconnect."""
        self._poller.unregister(self._socket)
        deadline = time.monotonic() + 2
        while True:
            self._socket.close()
            try:
                return self._open()
            except InputError:  # the old socket closes in the background
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
