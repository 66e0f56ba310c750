"""Receiving predictions, with none missed and none repeated.

A Subscriber asks the history for whatever follows its position, and the outlet holds the question
until there is an answer. Slowness, a restart and a resume are therefore all the same case.
"""

import logging
import math
import time
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, Self

import msgpack
import zmq

from stream.client.sockets import KeyPath, Socket, check_handshake, connect, load_key, new_socket, read_reply
from stream.errors import InputError
from stream.wire.predictions import WELCOME, Block, Position, Prediction

_ASK_AGAIN_AFTER = 2.0  # seconds; the outlet answers within one, even with nothing to say
_CONNECT_WAIT = 2.0

log = logging.getLogger("sigstream")


class Subscriber:
    """An iterator over a pipeline's predictions, from now on or from `after`.

    `after` is the `position` of an earlier prediction, or "start" for all that is stored.
    Iteration ends after `timeout` seconds with no prediction; by default it never does.

        with Subscriber("tcp://127.0.0.1:5557", sensors=["pump-1"]) as predictions:
            for p in predictions:
                print(p.start, p.label, p.confidence)
    """

    def __init__(
        self,
        address: str,
        sensors: Iterable[str] | None = None,
        *,
        after: Sequence[int] | str | None = None,
        timeout: float | None = None,
        key: KeyPath = None,
    ) -> None:
        self.missed = 0  # predictions that retention removed before they were read
        self._address, self._key, self._timeout = address, load_key(key), timeout
        self._sensors = None if sensors is None else [sensors] if isinstance(sensors, str) else list(sensors)
        self._fetched = _starting_position(after)
        self._since = time.time()
        self._waiting: deque[Prediction] = deque()
        self._history: Socket | None = None
        self._question = self._answered_up_to = 0  # any answer to the current position will do, but only one
        self._asked = self._heard = time.monotonic()
        self._welcomes = connect(new_socket(zmq.SUB, self._key), address)
        self._welcomes.subscribe(WELCOME)
        self._poller = zmq.Poller()
        self._poller.register(self._welcomes, zmq.POLLIN)
        # Fix "now" before the caller goes on to publish.
        deadline = time.monotonic() + _CONNECT_WAIT
        try:
            while self._fetched is None and time.monotonic() < deadline:
                self._listen(deadline)
        except BaseException:
            self.close()
            raise

    @property
    def connected(self) -> bool:
        return self._history is not None and time.monotonic() - self._heard < _ASK_AGAIN_AFTER

    def receive(self, timeout: float | None = None) -> Prediction | None:
        """The next prediction, or None if `timeout` seconds pass first."""
        if not self._waiting:
            deadline = math.inf if timeout is None else time.monotonic() + timeout
            while not self._waiting:
                self._listen(deadline)
                if not self._waiting and time.monotonic() >= deadline:
                    return None
        return self._waiting.popleft()

    def close(self) -> None:
        self._welcomes.close()
        if self._history:
            self._history.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Prediction:
        if prediction := self.receive(self._timeout):
            return prediction
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _listen(self, deadline: float) -> None:
        if self._welcomes.closed:
            raise InputError("This Subscriber is closed. Make a new one.")
        wait = min(deadline, self._asked + _ASK_AGAIN_AFTER / (1 if self._history else 2)) - time.monotonic()
        ready = dict(self._poller.poll(max(0, math.ceil(1000 * wait))))
        if self._welcomes in ready:
            self._follow(msgpack.unpackb(self._welcomes.recv()[len(WELCOME) :]))
        elif self._history and self._history in ready:
            self._take(read_reply(self._history.recv()))
        elif time.monotonic() - self._asked >= _ASK_AGAIN_AFTER / (1 if self._history else 2):
            if not self._history:
                check_handshake(zmq.SUB, self._address, self._key)
            self._ask()

    def _follow(self, welcome: dict[str, Any]) -> None:
        """Each connection brings a welcome, and a restarted outlet may keep its history at a new port."""
        if self._history:
            self._poller.unregister(self._history)
            self._history.close()
        address = welcome["history"]
        if address.startswith("tcp://"):
            # The outlet cannot know by which name we reach its host.
            address = f"{self._address.rpartition(':')[0]}:{address.rpartition(':')[2]}"
        self._history = connect(new_socket(zmq.DEALER, self._key), address)
        self._poller.register(self._history, zmq.POLLIN)
        self._ask()

    def _ask(self) -> None:
        self._question += 1
        self._asked = time.monotonic()
        if self._history and self._history.poll(0, zmq.POLLOUT):
            question = {
                "op": "follow",
                "id": self._question,
                "after": self._fetched,
                "ago": time.time() - self._since,
                "sensors": self._sensors,
            }
            self._history.send(msgpack.packb(question), zmq.DONTWAIT)

    def _take(self, page: dict[str, Any]) -> None:
        self._heard = time.monotonic()
        if page["id"] < self._answered_up_to:
            return
        shard, epoch, _ = self._fetched = Position(*page["through"])
        self._answered_up_to = self._question + 1
        self._ask()
        if page["missed"]:
            self.missed += page["missed"]
            log.warning("Retention removed %d predictions before they were read.", page["missed"])
        for block in map(Block._make, page["blocks"]):
            predictions = block.predictions(shard, epoch, page["duration"])
            self._waiting.extend(predictions[max(0, len(predictions) - (block.last - page["after"])) :])


def _starting_position(after: Sequence[int] | str | None) -> Position | None:
    if after is None:
        return None
    if after == "start":
        return Position(0, 0, 0)
    if isinstance(after, str) or len(after) != 3:
        raise InputError(f'`after` must be a prediction\'s position or "start", not {after!r}.')
    return Position(*map(int, after))
