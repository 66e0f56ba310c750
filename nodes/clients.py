"""How commands reach the pipeline that a config describes."""

import os
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from nodes.config import Config
from nodes.endpoints import reachable
from stream.client.sockets import load_key, request
from stream.errors import RefusedError

if TYPE_CHECKING:
    from stream import Publisher, Subscriber
    from stream.wire.orders import Order

STARTUP_WAIT = 10.0  # seconds; a command may be typed right after `run`
_ORDER_WAIT = 120.0


def ask(config: Config, op: str, timeout: float = STARTUP_WAIT, **fields: object) -> dict[str, Any]:
    return request(
        reachable(config.endpoints.ingest), load_key(config.security.key), {"op": op, **fields}, timeout
    )


def command(config: Config, order: "Order") -> int:
    """Have the learner carry out an order. Returns the model version that is then live."""
    import msgspec

    token, deadline = os.urandom(16), time.monotonic() + _ORDER_WAIT
    while not (answer := ask(config, "command", token=token, order=msgspec.to_builtins(order)))["done"]:
        if time.monotonic() > deadline:
            raise TimeoutError(
                "The order is stored, but the learner has not got to it. See `sigstream status`."
            )
        time.sleep(0.02)
    if answer["error"]:
        raise RefusedError(answer["error"])
    return int(answer["model_version"])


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
