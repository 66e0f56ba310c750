"""Bare sockets cannot be sent on to a shard, so the front carries their messages and predictions."""

import time
from collections.abc import Container

import zmq

from nodes.broadcast import Broadcast
from nodes.config import Config
from nodes.endpoints import reachable
from stream.client.feed import Feed
from stream.client.link import Link
from stream.client.sockets import beside, load_key
from stream.wire.delivery import MemoryQueue, Outbox
from stream.wire.names import shard_of

_HELD_BYTES = 2**26  # for shards that are slow or away; then all bare publishers wait


class BareIntake:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._outboxes: dict[int, tuple[Link, Outbox]] = {}

    @property
    def has_room(self) -> bool:
        return sum(outbox.queue.size for _, outbox in self._outboxes.values()) < _HELD_BYTES

    @property
    def settled(self) -> bool:
        return all(outbox.settled for _, outbox in self._outboxes.values())

    def forward(self, sensor: str, message: bytes) -> None:
        config = self._config
        shard = shard_of(sensor, config.shards or 1)
        if shard not in self._outboxes:
            outbox, key = Outbox(MemoryQueue()), load_key(config.security.key)
            self._outboxes[shard] = (
                Link.attach(reachable(config.endpoints.ingest), key, outbox, sensor),
                outbox,
            )
        link, outbox = self._outboxes[shard]
        link.put(outbox, message)


class BareOutput:
    """Follows the shards only while a bare socket is listening."""

    def __init__(self, config: Config, poller: zmq.Poller) -> None:
        self._config, self._poller = config, poller
        self._front = reachable(config.endpoints.ingest)
        self._feeds: list[Feed] = []

    def relay(self, ready: Container[object], broadcast: Broadcast, histories: list[str | None]) -> None:
        if not broadcast.wanted:
            while self._feeds:
                self._feeds.pop().move(None, self._poller)
            return
        for shard in range(len(self._feeds), len(histories)):
            self._feeds.append(Feed(shard, load_key(self._config.security.key), None, None, time.monotonic()))
        for feed, address in zip(self._feeds, histories, strict=True):
            if feed.socket in ready:
                broadcast.publish(feed.take())
            if address and (found := beside(self._front, address)) != feed.address:
                feed.move(found, self._poller)
            feed.keep_asking()
