"""Following one shard's history: ask for whatever comes after a position, and ask again."""

import logging
import math
import time

import msgpack
import zmq

from stream.client.sockets import Key, Socket, connect, new_socket, read_reply
from stream.wire.predictions import Block, Position, Prediction

ASK_AGAIN_AFTER = 2.0  # seconds; the outlet answers within one, even with nothing to say
_FEW = 16

log = logging.getLogger("sigstream")


class Feed:
    def __init__(
        self, shard: int, key: Key | None, sensors: list[str] | None, after: Position | None, since: float
    ) -> None:
        """With no position to start `after`, it starts at the moment `since`, on the monotonic clock."""
        self.shard, self.fetched = shard, after
        self._key, self._sensors, self._since = key, sensors, since
        self.socket: Socket | None = None
        self.address: str | None = None
        self.missed = 0
        self._question = self._answered_up_to = 0  # any answer to the current position will do, but only one
        self.asked = self.heard = time.monotonic()

    def move(self, address: str | None, poller: zmq.Poller) -> None:
        """Connect afresh, as a restarted outlet may keep its history at a new address."""
        self.address = address
        if self.socket:
            poller.unregister(self.socket)
            self.socket.close()
        self.socket = connect(new_socket(zmq.DEALER, self._key), address) if address else None
        if self.socket:
            poller.register(self.socket, zmq.POLLIN)
        self.ask()

    def keep_asking(self) -> None:
        """Call it before each poll."""
        if time.monotonic() - self.asked >= ASK_AGAIN_AFTER:
            self.ask()

    def ask(self) -> None:
        self._question += 1
        self.asked = time.monotonic()
        question = {
            "op": "follow",
            "id": self._question,
            "after": self.fetched,
            "ago": self.asked - self._since,
            "sensors": self._sensors,
        }
        try:
            if self.socket:
                self.socket.send(msgpack.packb(question), zmq.DONTWAIT)
        except zmq.Again:
            pass  # Earlier questions are still queued, and one answer is enough.

    def take(self) -> list[Prediction]:
        """Read the answer that is waiting."""
        assert self.socket
        page = read_reply(self.socket.recv())
        self.heard = time.monotonic()
        if page["id"] < self._answered_up_to or page["through"][0] != self.shard:
            return []
        shard, epoch, _ = self.fetched = Position(*page["through"])
        self._answered_up_to = self._question + 1
        self.asked = -math.inf  # the next question is due, though a few predictions should not wait for it
        if page["through"][2] - page["after"] > _FEW:
            self.ask()
        if page["missed"]:
            self.missed += page["missed"]
            log.warning("Retention removed %d predictions before they were read.", page["missed"])
        predictions = []
        for block in map(Block._make, page["blocks"]):
            predictions += block.predictions(shard, epoch, page["duration"])[page["after"] - block.last :]
        return predictions
