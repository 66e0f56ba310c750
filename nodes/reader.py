"""Runs queries on a pipeline's stores, wherever its shards are."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from nodes.clients import ask
from nodes.config import Config
from nodes.endpoints import reachable
from nodes.queries import Stores
from nodes.storage.folder import StateFolder
from nodes.storage.prepare import open_state, with_stored_shards
from stream.client.sockets import beside, load_key, request
from stream.wire.names import shard_of

P = ParamSpec("P")
T = TypeVar("T")


@dataclass
class Source:
    """One shard's stores: open here, or behind its envoy. Raises ConnectionError if that is away."""

    config: Config
    stores: Stores | None
    address: str | None
    timeout: float

    def ask(self, query: Callable[Concatenate[Stores, P], T], *arguments: P.args, **named: P.kwargs) -> T:
        assert not named
        if self.stores:
            return query(self.stores, *arguments, **named)
        if not self.address:
            raise ConnectionError("A shard has not started yet.")
        message: dict[str, Any] = {"op": "query", "name": query.__name__, "arguments": arguments}
        result: T = request(self.address, load_key(self.config.security.key), message, self.timeout)["result"]
        return result


class Reader:
    def __init__(self, config: Config, timeout: float = 10.0) -> None:
        self._folder, self._timeout = open_state(config), timeout
        self._config = with_stored_shards(config)
        self.home = Stores(self._config)  # it has the model's versions and portraits

    def sources(self) -> list[Source]:
        """One for each shard, as they are placed just now."""
        config, timeout = self._config, self._timeout
        if not config.shards:
            return [Source(config, self.home, None, timeout)]
        folders = [self._folder.shard(shard) for shard in range(config.shards)]
        if not self._folder.is_held("front") and not any(map(_is_running, folders)):
            return [
                Source(config, Stores(replace(config, state_dir=str(path))), None, timeout)
                for path in folders
            ]
        front = reachable(config.endpoints.ingest)
        shards = ask(config, "hello", timeout)["shards"]
        return [Source(config, None, shard and beside(front, shard["queries"]), timeout) for shard in shards]

    def source_of(self, sensor: str) -> Source:
        sources = self.sources()
        return sources[shard_of(sensor, len(sources))]

    def gather(
        self, query: Callable[Concatenate[Stores, P], T], *arguments: P.args, **named: P.kwargs
    ) -> list[T]:
        """The result from each shard that answers. `status` names those that do not."""
        results = []
        for source in self.sources():
            with suppress(ConnectionError):
                results.append(source.ask(query, *arguments, **named))
        return results


def _is_running(path: Path) -> bool:
    return StateFolder(path).is_held("ingest")
