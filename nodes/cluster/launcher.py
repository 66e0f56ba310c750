"""The only module that imports Ray. The front runs in this process's care, and each shard in an actor's."""

import logging
import os
import signal
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import ray

from nodes.cluster.plan import Plan, Storage, plan
from nodes.cluster.shard import ShardRunner
from nodes.config import Config
from nodes.overview import fetch_status
from nodes.storage.folder import StateFolder
from nodes.supervisor import STOP_WITHIN, supervise
from stream.errors import InputError

# Enough to keep shards off a node that offers no CPU, yet so little that a replacement always fits.
_CLAIM = 0.001
_LOOK_EVERY = 0.5  # seconds
_RETRY_AFTER = 2.0
_ANSWER_WAIT = 120.0

T = TypeVar("T")
log = logging.getLogger(__name__)


class Shard(ShardRunner):
    def serve(self, planned: Plan, number: int) -> str:
        place = planned.place(number, host := ray.util.get_node_ip_address())
        return f"Shard {number} ended on {host}. {self.run(place)}"


class Fleet:
    """The actors. When one dies, or its machine does, Ray starts another and repeats the call to `serve`."""

    def __init__(self, planned: Plan, on_ready: Callable[[], None]) -> None:
        self._plan, self._on_ready = planned, on_ready
        self._actors: dict[int, Any] = {}
        self._calls: dict[Any, int] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep, daemon=True)
        self.failure: Exception | None = None

    def start(self) -> None:
        """Call it once the front holds the state folder."""
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()
        if stops := [actor.stop.remote() for actor in self._actors.values()]:
            ray.wait(stops, num_returns=len(stops), timeout=2 * STOP_WITHIN)

    def _keep(self) -> None:
        try:
            for number in range(len(self._plan.homes)):
                self._hire(number)
            self._await_ready()
            while not self._stopping.is_set():
                for number, cause in self._ended():
                    log.warning("%s Starting it again.", cause)
                    if not self._stopping.wait(_RETRY_AFTER):
                        self._hire(number)
        except Exception as error:
            self.failure = error
            os.kill(os.getpid(), signal.SIGTERM)  # the front's supervisor has the main thread

    def _await_ready(self) -> None:
        """A shard that cannot even start has met a mistake, which trying again would only hide."""
        while not self._stopping.is_set():
            for _, cause in self._ended():
                raise InputError(cause)
            with suppress(ConnectionError):
                if fetch_status(self._plan.config)["ok"]:
                    self._on_ready()
                    return

    def _hire(self, number: int) -> None:
        kind = ray.remote(Shard).options(
            **_only_on(self._plan.homes[number]),
            scheduling_strategy="SPREAD",
            max_restarts=-1,
            max_task_retries=-1,
            max_concurrency=2,  # `stop` comes while `serve` is running
        )
        self._actors[number] = actor = kind.remote(self._plan.config)
        self._calls[actor.serve.remote(self._plan, number)] = number

    def _ended(self) -> list[tuple[int, str]]:
        ended = []
        for call in ray.wait(list(self._calls), timeout=_LOOK_EVERY)[0]:
            number = self._calls.pop(call)
            try:
                ended.append((number, ray.get(call)))
            except ray.exceptions.RayError as error:
                ended.append((number, f"Ray cannot run shard {number}: {_last_line(error)}"))
            ray.kill(self._actors.pop(number))
        return ended


def launch(config: Config, address: str, on_ready: Callable[[], None]) -> int:
    ray.init(address, logging_level=logging.ERROR)
    try:
        planned = _prepare(config)
        fleet = Fleet(planned, on_ready)
        try:
            status = supervise(planned.config, None, False, fleet.start)
        finally:
            fleet.stop()
        if fleet.failure:
            raise fleet.failure
        return status
    finally:
        ray.shutdown()


def _prepare(config: Config) -> Plan:
    """Look at each machine's storage, and give a new pipeline's shards their folders."""
    folder = StateFolder(config.state_dir)
    folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    is_new = not folder.manifest.exists()
    hosts = [n["NodeManagerAddress"] for n in ray.nodes() if n["Alive"] and n["Resources"].get("CPU")]
    with tempfile.NamedTemporaryFile(dir=folder.path) as marker:
        surveys = _on_each([(host, Path(marker.name)) for host in hosts], Storage.survey)
    planned = plan(config, ray.util.get_node_ip_address(), dict(zip(hosts, surveys, strict=True)), is_new)
    if is_new:
        paths = [(home or hosts[0], folder.shard(number)) for number, home in enumerate(planned.homes)]
        _on_each(paths, partial(Path.mkdir, mode=0o700, parents=True, exist_ok=True))
    for number, home in enumerate(planned.homes):
        log.info("Shard %d %s.", number, f"stays with its disk, on {home}" if home else "can run on any node")
    return planned


def _on_each(paths: list[tuple[str, Path]], action: Callable[[Path], T]) -> list[T]:
    task = ray.remote(lambda path: action(path))  # Ray takes only a plain function
    calls = [(host, task.options(**_only_on(host)).remote(path)) for host, path in paths]
    results = []
    for host, call in calls:
        try:
            results.append(ray.get(call, timeout=_ANSWER_WAIT))
        except ray.exceptions.RayError as error:
            raise OSError(f"Ray cannot run sigstream on {host}: {_last_line(error)}") from None
    return results


def _only_on(host: str | None) -> dict[str, object]:
    """With no such node alive, Ray waits for one."""
    return {"num_cpus": _CLAIM, "resources": {f"node:{host}": _CLAIM} if host else {}}


def _last_line(error: Exception) -> str:
    return str(error).strip().splitlines()[-1]
