"""How commands reach the pipeline that a config describes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from nodes.config import Config
from nodes.endpoints import reachable
from stream.client.sockets import load_key, request

if TYPE_CHECKING:
    from stream import Publisher, Subscriber

STARTUP_WAIT = 10.0  # seconds; a command may be typed right after `run`


def ask(config: Config, op: str, timeout: float = STARTUP_WAIT, **fields: object) -> dict[str, Any]:
    return request(
        reachable(config.endpoints.ingest), load_key(config.security.key), {"op": op, **fields}, timeout
    )


def open_publisher(
    config: Config,
    sensor: str,
    rate: float | None = None,
    channels: Sequence[str] | None = None,
    *,
    wait: bool = False,
    spool: str | None = None,
) -> "Publisher":
    """Unless it is to `wait` or `spool`, this first makes sure that a pipeline answers."""
    from stream import Publisher

    if not wait and spool is None:
        ask(config, "hello")
    address = reachable(config.endpoints.ingest)
    return Publisher(address, sensor, rate, channels, key=config.security.key, spool=spool)


def open_subscriber(config: Config, sensors: Sequence[str] | None = None) -> "Subscriber":
    from stream import Subscriber

    return Subscriber(reachable(config.endpoints.predictions), sensors, key=config.security.key)
