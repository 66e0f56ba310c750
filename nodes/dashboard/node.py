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


class Dashboard(Node):
    def start(self) -> None:
        self._tokens = load_tokens(self.config)
        self._listener = _listen(self.config.endpoints.http)
        self._server: threading.Thread | None = None
        os.nice(_NICENESS)

    def step(self) -> None:
        if self._server:
            self._server.join(IDLE_MS / 1000)
            if not self._server.is_alive():
                raise OSError("The web server has stopped.")
        elif select.select([self._listener], [], [], IDLE_MS / 1000)[0]:
            from nodes.dashboard.app import serve

            arguments = self.config, self._tokens, self._listener
            self._server = threading.Thread(target=serve, args=arguments, daemon=True)
            self._server.start()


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
