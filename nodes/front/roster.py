"""The front's side of each shard's sync: it notes the addresses, takes the lessons and hands out the model.

An envoy syncs twice a second, and at once when it has lessons or hears that there is news. That word
is only a hint, so losing it costs a moment and nothing else.
"""

from typing import NamedTuple

from nodes.config import Config
from nodes.storage.journal import Journal
from nodes.storage.learning import Learning
from stream.errors import InputError
from stream.wire.requests import Sync

_UNLEARNT_BYTES = 2**26  # of lessons, past which the shards keep theirs
_PRESENT_FOR = 3.0  # seconds after a sync, in which another state cannot claim that shard's number


class _Visit(NamedTuple):
    peer: bytes
    source: int
    time: float


class Roster:
    def __init__(self, config: Config, journal: Journal, learning: Learning) -> None:
        self._config, self._journal, self._learning = config, journal, learning
        self.addresses: list[dict[str, str] | None] = [None] * (config.shards or 0)
        self._visits: dict[int, _Visit] = {}
        self._told: object = None

    @property
    def histories(self) -> list[str | None]:
        return [shard["history"] if shard else None for shard in self.addresses]

    def sync(self, peer: bytes, sync: Sync, now: float) -> dict[str, object]:
        self._admit(sync, now)
        answer: dict[str, object] = {"op": "sync", "model": None}
        if sync.addresses:  # only now is the number its own, as a newcomer may find its settings wrong
            self._visits[sync.shard] = _Visit(peer, sync.source, now)
            self.addresses[sync.shard] = sync.addresses
        else:
            answer["signal"] = self._config.signal  # for a newcomer to compare with its own
        journal, learning = self._journal, self._learning
        crowded = (
            sync.lessons and journal.value("SELECT total(length(body)) FROM deliveries") > _UNLEARNT_BYTES
        )
        answer["taken"] = journal.deliver(sync.source, sync.forebears, [] if crowded else sync.lessons)
        with learning.transaction():
            answers = learning.execute("SELECT * FROM answers WHERE id > ?", (sync.effect,))
            answer["answers"] = answers.fetchall()
            published = learning.execute("SELECT version, digest FROM published").fetchone()
            if published and published != sync.model:
                parts = [
                    (part, None if part in sync.parts else learning.part(part)) for part in learning.digests()
                ]
                answer["model"] = *published, parts
        return answer

    def peers_with_news(self) -> list[bytes]:
        """Every envoy, once for each new model or order."""
        query = "SELECT (SELECT version FROM published), (SELECT max(id) FROM answers)"
        told, self._told = self._told, self._learning.execute(query).fetchone()
        return [] if told == self._told else [visit.peer for visit in self._visits.values()]

    def _admit(self, sync: Sync, now: float) -> None:
        if sync.shard >= len(self.addresses):
            raise InputError(
                f"The front has {len(self.addresses)} shards, so there is no shard {sync.shard}."
            )
        last = self._visits.get(sync.shard)
        if last and last.source != sync.source and now - last.time < _PRESENT_FOR:
            raise InputError(
                f"Shard {sync.shard} is already running, on another state folder. "
                "Give each machine a --shard of its own."
            )
