"""A node's signs of life: reports for `status`, and systemd's notify protocol for whoever supervises it."""

import os
import socket
import threading
import time
from contextlib import suppress

import msgspec
import zmq

from nodes.storage.folder import StateFolder
from stream.client.sockets import Socket

BEAT_EVERY = 0.5  # seconds
_IDLE_LIMIT = 2.0  # seconds in one step with no work done
_BUSY_LIMIT = 600.0  # seconds in one step at all
_WORKING = 0.005  # CPU seconds between beats; the beat itself takes far less


class Report(msgspec.Struct):
    name: str
    pid: int
    ready: bool
    fault: str | None


def notify(text: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, suppress(OSError):
            link.setblocking(False)
            link.sendto(text.encode(), "\0" + address[1:] if address.startswith("@") else address)


class Pulse:
    """Beats from a thread of its own, for as long as the node's loop is turning or hard at work.

    Compiling or rebuilding a model can take one step a long time. A hang differs in using no CPU.
    """

    def __init__(self, context: zmq.Context[Socket], folder: StateFolder, name: str) -> None:
        self.fault: str | None = None
        self._name = name
        self._ready = self._stopping = False
        self._ticked = time.monotonic()
        self._changed = threading.Event()
        self._reports = context.socket(zmq.PUSH)
        self._reports.conflate = True
        self._reports.linger = 200
        self._reports.connect(folder.link("reports"))
        self._thread = threading.Thread(target=self._beat, daemon=True)
        self._thread.start()

    def tick(self, ready: bool, fault: str | None) -> None:
        self._ticked = time.monotonic()
        if ready != self._ready or fault != self.fault:
            self._ready, self.fault = ready, fault
            self._changed.set()

    def last_word(self, fault: str) -> None:
        self.tick(False, fault)

    def stop(self) -> None:
        self._ready, self._stopping = False, True
        self._changed.set()
        self._thread.join()

    def _beat(self) -> None:
        used = 0.0
        while True:
            stopping = self._stopping
            working, used = time.process_time() - used > _WORKING, time.process_time()
            if stopping or time.monotonic() - self._ticked < (_BUSY_LIMIT if working else _IDLE_LIMIT):
                notify("READY=1\nWATCHDOG=1" if self._ready else "WATCHDOG=1")
                report = Report(self._name, os.getpid(), self._ready, self.fault)
                with suppress(zmq.Again):
                    self._reports.send(msgspec.msgpack.encode(report), zmq.DONTWAIT)
            if stopping:
                self._reports.close(None if self.fault else 0)
                return
            self._changed.wait(BEAT_EVERY)
            self._changed.clear()
