"""The only module that imports Ray. The front runs in this process's care, and each shard in an actor's."""

import logging
import os
import secrets
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import ray

from nodes.cluster.plan import Plan, plan
from nodes.cluster.shard import ShardRunner
from nodes.config import Config, freeze_config
from nodes.endpoints import is_local
from nodes.overview import fetch_status
from nodes.storage.folder import StateFolder
from nodes.supervisor import STOP_WITHIN, supervise
from stream.errors import InputError

# Enough to keep shards off a node that offers no CPU, yet so little that a replacement always fits.
_CPU_CLAIMED = 0.01
_LOOK_EVERY = 0.5  # seconds
_RETRY_AFTER = 2.0

log = logging.getLogger(__name__)


class Shard(ShardRunner):
    def serve(self, planned: Plan, number: int) -> str:
        place = planned.place(number, host := ray.util.get_node_ip_address())
        return f"Shard {number} ended on {host}. {self.run(place)}"


class Fleet:
    """The actors. When one dies, or its machine does, Ray starts another and repeats the call to `serve`."""

    def __init__(self, planned: Plan, here: str, on_ready: Callable[[], None]) -> None:
        self._plan, self._here, self._on_ready = planned, here, on_ready
        self._frozen = Path(planned.config.state_dir, f"ray-{secrets.token_hex(8)}.json")
        self._actors: dict[int, Any] = {}
        self._calls: dict[Any, int] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep, daemon=True)
        self.failure: Exception | None = None

    def start(self) -> None:
        """Call it once the front holds the state folder."""
        for earlier in self._frozen.parent.glob("ray-*.json"):
            earlier.unlink()
        freeze_config(self._plan.config, self._frozen)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()
        if stops := [actor.stop.remote() for actor in self._actors.values()]:
            ray.wait(stops, num_returns=len(stops), timeout=2 * STOP_WITHIN)
        self._frozen.unlink(missing_ok=True)

    def _keep(self) -> None:
        try:
            for number in self._plan.shards:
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
        only_here = {f"node:{self._here}": _CPU_CLAIMED} if is_local(self._plan.front) else {}
        self._actors[number] = actor = (
            ray.remote(Shard)
            .options(
                num_cpus=_CPU_CLAIMED,
                resources=only_here,
                scheduling_strategy="SPREAD",
                max_restarts=-1,
                max_task_retries=-1,
                max_concurrency=2,  # `stop` comes while `serve` is running
            )
            .remote(self._frozen)
        )
        self._calls[actor.serve.remote(self._plan, number)] = number

    def _ended(self) -> list[tuple[int, str]]:
        ended = []
        for call in ray.wait(list(self._calls), timeout=_LOOK_EVERY)[0]:
            number = self._calls.pop(call)
            try:
                ended.append((number, ray.get(call)))
            except ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[-1]
                ended.append((number, f"Ray cannot run shard {number}: {cause}"))
            ray.kill(self._actors.pop(number))
        return ended


def launch(config: Config, address: str, on_ready: Callable[[], None]) -> int:
    ray.init(address, logging_level=logging.ERROR)
    try:
        here = ray.util.get_node_ip_address()
        working = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        hosts = [node["NodeManagerAddress"] for node in working]
        planned = plan(config, here, hosts, StateFolder(config.state_dir).manifest.exists())
        log.info("Placing %d shard(s) on %d Ray node(s).", len(planned.shards), len(hosts))
        fleet = Fleet(planned, here, on_ready)
        try:
            status = supervise(planned.config, None, False, fleet.start)
        finally:
            fleet.stop()
        if fleet.failure:
            raise fleet.failure
        return status
    finally:
        ray.shutdown()
