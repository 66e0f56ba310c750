"""Receiving predictions, with none missed and none repeated.

A Subscriber asks the history for whatever follows its position, and the outlet holds the question
until there is an answer. Slowness, a restart and a resume are therefore all the same case.
"""

import math
import time
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from operator import index
from typing import Any, Self

import msgpack
import zmq

from stream.client.feed import ASK_AGAIN_AFTER, Feed
from stream.client.sockets import KeyPath, beside, check_handshake, connect, load_key, new_socket
from stream.errors import InputError
from stream.wire.predictions import WELCOME, Position, Prediction

_CONNECT_WAIT = 2.0  # seconds
_LOOK_EVERY = 1.0


class Subscriber:
    """An iterator over a pipeline's predictions, from now on or from `after`.

    `after` is an earlier Subscriber's `position`, a prediction's, or "start" for all that is stored.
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
        after: Sequence[int] | Sequence[Sequence[int]] | str | None = None,
        timeout: float | None = None,
        key: KeyPath = None,
    ) -> None:
        self._address, self._key, self._timeout = address, load_key(key), timeout
        self._sensors = None if sensors is None else [sensors] if isinstance(sensors, str) else list(sensors)
        self._from_start = isinstance(after, str) and after == "start"
        self._after = {} if self._from_start or after is None else _positions(after)
        self._since = time.monotonic()
        self._feeds: list[Feed] = []
        self._waiting: deque[Prediction] = deque()
        self._looked = self._welcomed = time.monotonic()
        self._welcomes = connect(new_socket(zmq.SUB, self._key), address)
        self._welcomes.subscribe(WELCOME)
        self._poller = zmq.Poller()
        self._poller.register(self._welcomes, zmq.POLLIN)
        # Fix "now" before the caller goes on to publish.
        deadline = time.monotonic() + (_CONNECT_WAIT if after is None else 0)
        try:
            while (
                not (self._feeds and all(feed.fetched for feed in self._feeds))
                and time.monotonic() < deadline
            ):
                self._listen(deadline)
        except BaseException:
            self.close()
            raise

    @property
    def connected(self) -> bool:
        now = time.monotonic()
        return bool(self._feeds) and all(now - feed.heard < ASK_AGAIN_AFTER for feed in self._feeds)

    @property
    def missed(self) -> int:
        """Predictions that retention removed before they were read."""
        return sum(feed.missed for feed in self._feeds)

    @property
    def position(self) -> list[Position]:
        """How far it has been read, in each shard. Save it, and resume with `after`."""
        reached = self._after | {feed.shard: feed.fetched for feed in self._feeds if feed.fetched}
        for unread in reversed(self._waiting):
            reached[unread.position.shard] = unread.position._replace(sequence=unread.position.sequence - 1)
        return sorted(reached.values())

    def receive(self, timeout: float | None = None) -> Prediction | None:
        """The next prediction, or None if `timeout` seconds pass first."""
        if not self._waiting:
            deadline = math.inf if timeout is None else time.monotonic() + timeout
            while not self._waiting:
                self._listen(deadline)
                if not self._waiting and time.monotonic() >= deadline:
                    return None
        return self._waiting.popleft()

    def receive_all(self, timeout: float | None = None) -> list[Prediction]:
        """The next prediction and all that came with it, or none if `timeout` seconds pass first."""
        first = self.receive(timeout)
        predictions = [first, *self._waiting] if first else []
        self._waiting.clear()
        return predictions

    def close(self) -> None:
        self._welcomes.close()
        for feed in self._feeds:
            feed.move(None, self._poller)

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
        for feed in self._feeds:
            feed.keep_asking()
        wait = min(deadline, self._looked + _LOOK_EVERY) - time.monotonic()
        ready = dict(self._poller.poll(max(0, math.ceil(1000 * wait))))
        for feed in self._feeds:
            if feed.socket in ready:
                self._waiting.extend(feed.take())
        if self._welcomes in ready:
            self._follow(msgpack.unpackb(self._welcomes.recv()[len(WELCOME) :]))
        if time.monotonic() - self._looked >= _LOOK_EVERY:
            if not self._feeds:
                check_handshake(zmq.SUB, self._address, self._key)
            elif not self.connected and time.monotonic() - self._welcomed > _CONNECT_WAIT:
                # News of a move is lost if it comes before our subscription. A new connection repeats it.
                self._welcomes.disconnect(self._address)
                self._welcomes.connect(self._address)
                self._welcomed = time.monotonic()
            self._looked = time.monotonic()

    def _follow(self, welcome: dict[str, Any]) -> None:
        """Each connection brings a welcome, and so does each move of a shard."""
        addresses = welcome["history"]
        for shard in range(len(self._feeds), len(addresses)):
            if self._after and shard not in self._after:
                raise InputError(
                    f"`after` has no position for shard {shard}. Save the Subscriber's own `position`."
                )
            after = Position(shard, 0, 0) if self._from_start else self._after.get(shard)
            self._feeds.append(Feed(shard, self._key, self._sensors, after, self._since))
        for feed, address in zip_longest(self._feeds, addresses):
            if (address := address and beside(self._address, address)) != feed.address:
                feed.move(address, self._poller)


def _positions(after: Any) -> dict[int, Position]:
    try:
        several = after if not after or isinstance(after[0], Sequence) else [after]
        return {position[0]: Position(*map(index, position)) for position in several}
    except (TypeError, LookupError):
        raise InputError(f'`after` must be a saved position or "start", not {after!r}.') from None
