"""The way in to the Ray layer. It is imported whether or not Ray is installed."""

import os
import re
import socket
from collections.abc import Callable
from importlib.util import find_spec

from nodes.config import Config
from stream.errors import InputError

_CONNECT_WAIT = 10.0  # seconds; Ray itself would go on trying for many minutes


def run_on_ray(config: Config, address: str, on_ready: Callable[[], None]) -> int:
    """Run a pipeline until SIGTERM or Ctrl-C. Returns the exit status."""
    if not find_spec("ray"):
        raise InputError(
            '--ray needs Ray. In the sigstream folder of each machine, run: pip install ".[ray]"'
        )
    if address != "auto":
        _check_head(address)
    # Ray reads these as it loads. It would otherwise fold the shards' similar lines into one.
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_DEDUP_LOGS="0", RAY_COLOR_PREFIX="0")
    from nodes.cluster.launcher import launch

    return launch(config, address, on_ready)


def _check_head(address: str) -> None:
    if not (match := re.fullmatch(r"([\w.-]+|\[[\w:.]+\]):(\d{1,5})", address)) or int(match[2]) >= 2**16:
        raise InputError(
            f"--ray takes `auto`, or the head's address such as 10.0.0.1:6379, not {address!r}. "
            "Run it on a machine that is in the cluster."
        )
    try:
        socket.create_connection((match[1].strip("[]"), int(match[2])), _CONNECT_WAIT).close()
    except OSError as error:
        raise ConnectionError(
            f"No Ray cluster answers at {address} ({error}). Start one with `ray start --head`."
        ) from None
