"""Runs readings off the event loop, and shares each among all who ask for it at about the same time.

A reading is kept for a multiple of the time that it took. So more viewers of a page cost no more
than one, and a busy machine is asked less often.
"""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from nodes.config import Config
from nodes.reader import Reader

T = TypeVar("T")

_THREADS = 6  # most of them are for waiting on a shard that is away
_PATIENCE = 3.0  # seconds, for a shard's answer
_KEPT_PER_WORK, _KEPT_AT_MOST = 20, 2.0


@dataclass
class _Reading:
    result: asyncio.Future[Any]
    expires: float = math.inf


class Readers:
    def __init__(self, config: Config) -> None:
        self._config, self._local = config, threading.local()
        self._threads = ThreadPoolExecutor(_THREADS)
        self._recent: dict[Hashable, _Reading] = {}

    async def read(self, reading: Callable[..., T], *arguments: Hashable) -> T:
        """`reading(reader, *arguments)`. Others may get the same object, so leave it as it is."""
        started, key = time.monotonic(), (reading, arguments)
        self._recent = {key: kept for key, kept in self._recent.items() if kept.expires > started}
        if key not in self._recent:
            result = asyncio.get_running_loop().run_in_executor(self._threads, self._run, reading, arguments)
            self._recent[key] = kept = _Reading(result)

            def start_ageing(_: object) -> None:
                now = time.monotonic()
                kept.expires = now + min(_KEPT_PER_WORK * (now - started), _KEPT_AT_MOST)

            result.add_done_callback(start_ageing)
        value: T = await asyncio.shield(self._recent[key].result)
        return value

    def forget(self) -> None:
        """After a change, so that whoever made it sees it."""
        self._recent.clear()

    def _run(self, reading: Callable[..., T], arguments: tuple[Hashable, ...]) -> T:
        if not hasattr(self._local, "reader"):  # a connection to SQLite belongs to one thread
            self._local.reader = Reader(self._config, _PATIENCE)
        return reading(self._local.reader, *arguments)
