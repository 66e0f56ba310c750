"""The dashboard daemon. It holds the HTTP port, and loads the web server when the first visitor comes."""

import os
import select
import socket
import threading

from nodes.dashboard.tokens import load_tokens
from nodes.endpoints import host_of
from nodes.node import IDLE_MS, Node
from stream.errors import InputError

_NICENESS = 5  # looking yields to prediction
_LAST_ANSWERS = 3.0  # seconds that a stop leaves for those under way


class Dashboard(Node):
    def start(self) -> None:
        self._tokens = load_tokens(self.config)
        self._listener = _listen(self.config.endpoints.http)
        self._thread: threading.Thread | None = None
        os.nice(_NICENESS)

    def step(self) -> None:
        if self._thread:
            self._thread.join(IDLE_MS / 1000)
            if not self._thread.is_alive():
                raise OSError("The web server has stopped.")
        elif select.select([self._listener], [], [], IDLE_MS / 1000)[0]:
            from nodes.dashboard.app import build_server

            self._server = build_server(self.config, self._tokens)
            self._thread = threading.Thread(target=self._server.run, args=([self._listener],), daemon=True)
            self._thread.start()

    def stop(self) -> None:
        if self._thread:
            self._server.should_exit = True
            self._thread.join(_LAST_ANSWERS)


def _listen(address: str) -> socket.socket:
    host, port = host_of(address), int(address.rpartition(":")[2])
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(("" if host == "*" else host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise InputError(f"Cannot listen at {address}: {reason}. Choose another endpoints.http.") from None
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
