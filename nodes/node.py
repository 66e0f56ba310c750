"""What every daemon shares: a lock, a short loop, a pulse and a clear last word.

Nodes are crash-only. Whatever they must not lose is committed before anyone hears of it, so a
fault just ends the process, and the next one carries on from the state folder.
"""

import gc
import logging
import os
import resource
import signal
import sqlite3
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from importlib import import_module

import zmq

from nodes.config import Config
from nodes.endpoints import is_local
from nodes.place import Place
from nodes.pulse import Pulse
from nodes.roles import node_name
from nodes.storage.database import describe
from nodes.storage.folder import StateFolder
from nodes.storage.prepare import prepare_state
from stream.client.sockets import Socket
from stream.errors import InputError

IDLE_MS = 100  # the longest that a step waits, so that timers run and a stop is noticed


class Node(ABC):
    def __init__(
        self, config: Config, place: Place | None, context: zmq.Context[Socket], number: int
    ) -> None:
        self.config, self.place, self.context, self.number = config, place, context, number
        self.folder = StateFolder(config.state_dir)
        self.fault: str | None = None  # what keeps it from its job just now
        self.ready = True
        self.start()

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def step(self) -> None:
        """Wait briefly for work, then do a bounded amount of it."""

    def stop(self) -> None:  # noqa: B027
        """Make the next start quicker. Nothing depends on it being called."""


class Every:
    """A timer that is true once in each period."""

    def __init__(self, seconds: float, at_once: bool = False) -> None:
        self._seconds = seconds
        self._due = time.monotonic() + (0 if at_once else seconds)

    def __bool__(self) -> bool:
        if time.monotonic() < self._due:
            return False
        self._due = time.monotonic() + self._seconds
        return True


def check_exposure(config: Config, place: Place | None) -> None:
    addresses = {f"endpoints.{name}": address for name, address in config.endpoints.sockets.items()}
    for name, address in ({"--host": place.address(config, "ingest")} if place else addresses).items():
        if not is_local(address) and not config.security.keys:
            raise InputError(
                f"{name} = {address!r} is open to other machines, so it needs keys. "
                "Run `sigstream keygen CONFIG`, or use 127.0.0.1."
            )


def serve(config: Config, place: Place | None, role: str, number: int) -> None:
    """Run one node until SIGTERM or Ctrl-C."""
    name = node_name(role, number)
    stops: list[int] = []
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda received, _: stops.append(received))
    os.umask(0o077)
    with suppress(ValueError, OSError):  # each publisher takes a file descriptor
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (2**16 if most < 0 else most, most))
    check_exposure(config, place)
    folder = StateFolder(config.state_dir)
    lock = folder.lock(name)
    if not lock:
        raise InputError(f"Another {name} is running on {folder.path}. Stop it, or choose another state_dir.")
    context: zmq.Context[Socket] = zmq.Context()
    context.linger = 0
    pulse = Pulse(context, folder, name)
    try:
        prepare_state(config, holding=name)
        kind = "ShardLearner" if place and role == "learner" else role.capitalize()
        node: Node = getattr(import_module(f"nodes.{role}.node"), kind)(config, place, context, number)
        # The collector would otherwise walk every imported library again and again, for 50 ms at a time.
        gc.freeze()
        gc.set_threshold(20_000)
        while not stops:
            node.step()
            if node.fault != pulse.fault and node.fault:
                logging.getLogger(__name__).warning("%s", node.fault)
            pulse.tick(node.ready, node.fault)
        node.stop()
    except Exception as error:
        known = isinstance(error, sqlite3.Error) and describe(error, config.state_dir)
        pulse.last_word(known or (str(error) if isinstance(error, InputError | OSError) else repr(error)))
        if known:
            raise OSError(known) from None
        raise
    finally:
        pulse.stop()
        context.destroy()
