"""Publishes each prediction to bare SUB sockets, and welcomes Subscribers to the history."""

import time

import msgspec
import zmq

from nodes.config import Config
from nodes.outlet.followers import SHARD
from nodes.security.gate import Gate
from nodes.storage.history import History, Progress
from stream.client.sockets import Socket
from stream.errors import InputError
from stream.wire.predictions import WELCOME, topic

_QUEUE = 50_000  # predictions for each reader, beyond which a bare one loses them
_TOPIC_BYTES = 4096


class Broadcast:
    def __init__(
        self, context: zmq.Context[Socket], gate: Gate, config: Config, history_address: str
    ) -> None:
        self._context, self._gate, self._config = context, gate, config
        self._welcome = WELCOME + msgspec.msgpack.encode({"history": history_address})
        self._open()

    def _open(self) -> None:
        self._topics: set[bytes] = set()
        self._revocations = self._gate.revocations
        self.socket = self._context.socket(zmq.XPUB)
        self.socket.sndhwm = _QUEUE
        self.socket.xpub_welcome_msg = self._welcome
        self._gate.bind(self.socket, self._config.endpoints.predictions, ("read",), _TOPIC_BYTES)

    @property
    def admits_revoked(self) -> bool:
        return self._revocations != self._gate.revocations

    def hang_up(self) -> None:
        """A publishing socket cannot drop one peer, so drop them all. Those with a right reconnect."""
        deadline = time.monotonic() + 2
        while True:
            self.socket.close()
            try:
                return self._open()
            except InputError:  # the old socket closes in the background
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def listen(self) -> None:
        while self.socket.poll(0):
            change = self.socket.recv()
            if change[:1] == b"\1" and change[1:] != WELCOME:
                self._topics.add(change[1:])
            elif change[:1] == b"\0":
                self._topics.discard(change[1:])

    def publish(self, history: History, after: int, progress: Progress) -> None:
        if not self._topics:
            return
        encode, duration = msgspec.msgpack.encode, self._config.signal.duration
        for block in history.blocks(after, progress.predicted):
            name = topic(block.sensor)
            for prediction in block.predictions(SHARD, progress.epoch, duration):
                self.socket.send(name, zmq.SNDMORE)
                self.socket.send(encode(prediction._asdict()))
