"""Where one shard of a sharded pipeline runs."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from dataclasses import dataclass, replace
from pathlib import Path

from nodes.config import Config, load_config, thaw_config
from nodes.endpoints import is_local, reachable
from nodes.storage.folder import StateFolder
from stream.errors import InputError
from stream.models.settings import ModelSettings

SHARD_ENDPOINTS = ("ingest", "history", "queries")


@dataclass(frozen=True)
class Place:
    shard: int
    host: str | None  # by which others reach it; None if it is on the front's machine
    front: str  # the front's `ingest` endpoint, as seen from here

    @property
    def flags(self) -> list[str]:
        return [
            "--shard",
            str(self.shard),
            "--front",
            self.front,
            *(["--host", self.host] if self.host else []),
        ]

    def narrow(self, config: Config) -> Config:
        """The config as this shard's nodes see it: a state of their own, and a model that the front sends."""
        folder = StateFolder(config.state_dir).shard(self.shard)
        return replace(config, state_dir=str(folder), model=ModelSettings())

    def address(self, config: Config, endpoint: str) -> str:
        """Where to listen. A port of * is any that is free."""
        ingest, first = config.endpoints.ingest, config.endpoints.shard_ports
        port = first + len(SHARD_ENDPOINTS) * self.shard + SHARD_ENDPOINTS.index(endpoint) if first else "*"
        if self.host:
            return tcp_address(self.host, port)
        return f"{'tcp://127.0.0.1' if ingest.startswith('ipc://') else ingest.rpartition(':')[0]}:{port}"


def tcp_address(host: str, port: int | str) -> str:
    return f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"


def add_place_flags(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    parser.add_argument("--shard", type=int, metavar="N", help="of a sharded pipeline, counting from 0")
    parser.add_argument("--host", help="the shard's own IP address, if it is not on the front's machine")
    parser.add_argument("--front", metavar="ADDRESS", help="how the shard reaches the `ingest` endpoint")
    parser.add_argument("--supervised", action="store_true", help=SUPPRESS)


def read_place(args: Namespace) -> tuple[Config, Place | None]:
    """The whole pipeline's config, and the shard that the flags choose."""
    from nodes.storage.prepare import with_stored_shards

    config = with_stored_shards(thaw_config(args.config) if args.supervised else load_config(args.config))
    if args.shard is None:
        if args.host or args.front:
            raise InputError("--host and --front go with --shard.")
        return config, None
    if args.shard not in range(config.shards or 0):
        raise InputError(f"There is no shard {args.shard}. Shards count from 0 to the config's `shards` - 1.")
    place = Place(args.shard, args.host, args.front or reachable(config.endpoints.ingest))
    if not is_local(place.front) and not config.security.keys:
        raise InputError(f"The front at {place.front} is reached over a network, so it needs keys.")
    return config, place
