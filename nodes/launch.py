"""Runs `sigstream run` as a child on free ports, for the demo, the tests and the benchmarks."""

import random
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self

from nodes.config import load_config
from nodes.overview import fetch_status

# Below the range from which outgoing connections take their ports, so none is taken during a restart.
_PORTS = range(15000, 32000)
_READY_WITHIN = 150.0  # seconds; the first start on a machine compiles the bank


def free_port() -> int:
    while True:
        port = random.SystemRandom().choice(_PORTS)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def free_endpoints() -> str:
    """An `[endpoints]` table that collides with no running pipeline."""
    lines = [f'{name} = "tcp://127.0.0.1:{free_port()}"' for name in ("ingest", "push", "predictions")]
    return "\n".join(["[endpoints]", *lines, f'http = "127.0.0.1:{free_port()}"', ""])


def is_settled(status: dict[str, Any]) -> bool:
    """Whether every node is up, and all that is stored has been predicted and learnt."""
    return bool(status["ok"] and not status["batches_waiting"] and not status["learner_behind"])


class Launched:
    """A pipeline that is ready on entering the block, and stopped on leaving it."""

    def __init__(self, config_path: Path, log: IO[bytes] | None = None, env: dict[str, str] | None = None):
        self.config = load_config(config_path)
        command = [sys.executable, "-P", "-m", "nodes", "run", str(config_path)]
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=log, env=env)

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _READY_WITHIN
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(ConnectionError):
                if fetch_status(self.config, timeout=1)["ok"]:
                    return
            time.sleep(0.05)
        raise OSError("The pipeline did not start. Its log says why.")

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait()

    def __enter__(self) -> Self:
        try:
            self.wait_until_ready()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
