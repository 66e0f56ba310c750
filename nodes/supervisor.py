"""Starts each node in a process of its own, and starts it again when it dies or hangs."""

import fcntl
import logging
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from nodes.config import Config, freeze_config
from nodes.node import check_exposure
from nodes.place import Place
from nodes.pulse import notify
from nodes.roles import node_names
from nodes.security.keys import Keys
from nodes.storage.folder import StateFolder
from nodes.storage.prepare import prepare_state
from stream.errors import InputError

HUNG_AFTER = 12.0  # seconds without a beat
_BUSY_FOR = 120.0  # the same, for a process that is computing, or waiting for a CPU or the disk
STOP_WITHIN = 10.0
_TURN = 0.05
_FIRST_DELAY, _DELAY_AFTER_WORKING, _LONGEST_DELAY = 0.05, 0.5, 5.0
_STEADY_AFTER = 10.0
_REFUSED = 2  # the exit status for a mistake that a restart cannot mend

log = logging.getLogger(__name__)


class Child:
    def __init__(self, name: str, command: list[str], folder: StateFolder) -> None:
        self.name, self._command = name, command
        self.process: subprocess.Popen[bytes] | None = None
        self.ready = self.ever_ready = False
        self._silence = self._started = self._restart_at = self._delay = 0.0
        self._address = folder.socket(f"{name}.beat")
        self._address.unlink(missing_ok=True)
        self.beats = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.beats.bind(str(self._address))

    def hear(self) -> None:
        self._silence = 0.0
        if b"READY=1" in self.beats.recv(256) and self.process:
            self.ready = self.ever_ready = True

    def tend(self, now: float, elapsed: float) -> int | None:
        """Start, kill or bury it as need be. Returns its exit status if it has just died."""
        if not self.process:
            if now >= self._restart_at:
                self._start(now)
            return None
        # On a slow or crowded machine, killing a node that is merely late would keep it from ever starting.
        self._silence += elapsed * (
            HUNG_AFTER / _BUSY_FOR if self._silence > 1 and _is_busy(self.process.pid) else 1
        )
        if self._silence > HUNG_AFTER:
            log.warning("%s has hung. Killing it.", self.name)
            self._silence = 0.0
            self.process.kill()
        status = self.process.poll()
        if status is not None:
            self.release()
            steady = now - self._started > _STEADY_AFTER
            longest = _DELAY_AFTER_WORKING if self.ready or status < 0 else _LONGEST_DELAY
            self._delay = _FIRST_DELAY if steady else min(max(2 * self._delay, _FIRST_DELAY), longest)
            self._restart_at, self.ready = now + self._delay, False
        return status

    def release(self) -> None:
        if self.process and self.process.stdin:
            self.process.stdin.close()
        self.process = None

    def _start(self, now: float) -> None:
        self._started, self._silence = now, 0.0
        # The child ends when its standard input closes, which even our death brings about.
        # In a group of its own it misses Ctrl-C, and so stops in the order that we choose.
        self.process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            env=os.environ | {"NOTIFY_SOCKET": str(self._address)},
            process_group=0,
        )


def _is_busy(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] in "RD"
    except OSError:  # only Linux tells
        return False


def supervise(whole: Config, place: Place | None, shards_too: bool, on_ready: Callable[[], None]) -> int:
    """Run a pipeline, its front or one of its shards until SIGTERM or Ctrl-C. Returns the exit status."""
    config = place.narrow(whole) if place else whole
    stops: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, lambda received, _: stops.append(received))
    os.umask(0o077)
    check_exposure(config, place)
    if config.security.keys:
        Keys(config.security.keys).server()
    folder = StateFolder(config.state_dir)
    lock = folder.lock("run", patience=0.3)
    if not lock:
        raise InputError(
            f"A pipeline is already running on {folder.path}. Stop it, or choose another state_dir."
        )
    with lock:
        _prepare(config)
        # A restarted node must match its fellows, whatever has been typed into the config since.
        frozen = folder.note("config")
        freeze_config(whole, frozen)
        program, flags = [sys.executable, "-P", "-m", "nodes"], [str(frozen), "--supervised"]
        where = place.flags if place else []
        children = [
            Child(name, [*program, "node", role, *flags, "--number", str(number), *where], folder)
            for name, (role, number) in node_names(config, place).items()
        ]
        for shard in range(config.shards or 0) if shards_too and not place else ():
            children.append(Child(f"shard-{shard}", [*program, "run", *flags, "--shard", str(shard)], folder))
        try:
            status = _watch(children, stops, on_ready)
        finally:
            notify("STOPPING=1")
            _stop(children[:1])  # ingest or the front first, so that the others can finish what it stored
            _stop(children[1:])
        if all(child.ever_ready for child in children):  # or else the sockets may be those of other nodes
            folder.remove_sockets()
        return status


def _prepare(config: Config) -> None:
    if config.model.path:
        # Opening a model takes 90 MB of imports, which we would hold for good. So a copy of us goes first,
        # and what is then left to us is to find all done, or to meet the same fault and report it.
        if not (copy := os.fork()):
            try:
                prepare_state(config)
            finally:
                os._exit(0)
        os.waitpid(copy, 0)
    prepare_state(config)
    used = sum(path.stat().st_size for path in Path(config.state_dir).glob("*.db"))
    if (room := used + shutil.disk_usage(config.state_dir).free) < config.retention.size:
        log.warning(
            "%s has room for %.2g GB, which is under retention.size. Lower that, or the disk may fill up.",
            config.state_dir,
            room / 1e9,
        )


def _watch(children: list[Child], stops: list[int], on_ready: Callable[[], None]) -> int:
    announced = False
    by_socket = {child.beats: child for child in children}
    before = time.monotonic()
    while not stops:
        now = time.monotonic()
        # If we were paused too, as in a laptop's sleep, the children's silence means nothing.
        elapsed, before = min(now - before, 10 * _TURN), now
        for child in children:
            status = child.tend(now, elapsed)
            if status == _REFUSED and not announced and not child.ever_ready:
                return _REFUSED
            if status is not None:
                cause = f"signal {-status}" if status < 0 else f"status {status}"
                log.warning("%s ended with %s. Starting it again.", child.name, cause)
        for beats in select.select(list(by_socket), [], [], _TURN)[0]:
            by_socket[beats].hear()
            notify("WATCHDOG=1")
        if not announced and all(child.ready for child in children):
            announced = True
            notify("READY=1")
            on_ready()
    return 0


def _stop(children: list[Child]) -> None:
    running = [child.process for child in children if child.process]
    for process in running:
        process.terminate()
        process.send_signal(signal.SIGCONT)
    deadline = time.monotonic() + STOP_WITHIN
    for process in running:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
    for child in children:
        child.release()


def die_with_parent() -> None:
    """End this process when its standard input closes."""

    # On Linux the closing also sends SIGIO, which ends even a process whose threads cannot run.
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)

    def wait() -> None:
        while os.read(0, 1):
            pass
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
