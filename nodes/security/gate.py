"""Binds a node's public sockets, and knows who is behind each message.

ZeroMQ's defaults fail open. CURVE admits any key unless an authenticator is both running and
enforced, and options set after `bind` do nothing. So all of that happens here, in that order.
"""

import logging
import time
from collections.abc import Container, Sequence
from typing import get_args

import msgspec
import zmq
from zmq.utils import z85

from nodes.config import Config
from nodes.place import Place
from nodes.security.keys import EVERYTHING, Grant, Keys, Role
from nodes.storage.folder import StateFolder
from stream.client.sockets import Socket
from stream.errors import InputError

_RELOAD_EVERY, _RELOAD_FOR_HANDSHAKE = 0.25, 0.01  # seconds
_NOTHING = Grant("")

log = logging.getLogger(__name__)


def port_of(socket: Socket) -> str:
    return socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2]


def reply(socket: Socket, peer: bytes, message: object) -> None:
    socket.send(peer, zmq.SNDMORE)
    socket.send(msgspec.msgpack.encode(message))


class Gate:
    def __init__(self, context: zmq.Context[Socket], config: Config) -> None:
        self._config = config
        self._keys = Keys(config.security.keys) if config.security.keys else None
        self._grants: dict[str, Grant] = {}
        self._fingerprint: set[tuple[object, ...]] | None = None
        self._reloaded = self._complained = 0.0
        self.revocations = 0  # times that a reader has lost its right
        # Handshakes wait here for a verdict. The node polls this socket with its others.
        self.handshakes = context.socket(zmq.REP)
        if self._keys:
            self._server = self._keys.server()
            self.handshakes.bind("inproc://zeromq.zap.01")
            self._reload(0)

    def bind(self, socket: Socket, address: str, roles: Sequence[Role], max_bytes: int) -> Socket:
        """Admit keys that have any of `roles`."""
        socket.maxmsgsize = max_bytes
        socket.backlog = 4096
        socket.ipv6 = "[" in address
        socket.tcp_keepalive = 1
        if self._keys:
            socket.curve_secretkey = self._server.secret.encode()
            socket.curve_server = True
            socket.zap_domain = ",".join(roles).encode()
            socket.zap_enforce_domain = True
        try:
            socket.bind(address.replace("//localhost:", "//127.0.0.1:"))
        except zmq.ZMQError as error:
            raise InputError(
                f"Cannot listen at {address}: {zmq.strerror(error.errno or 0)}. "
                "Choose another address in [endpoints]."
            ) from None
        return socket

    def advertise(
        self, socket: Socket, place: Place, name: str, roles: Sequence[Role], max_bytes: int
    ) -> None:
        """Bind one of a shard's endpoints, and leave its address for the envoy to pass on."""
        address, note = (
            place.address(self._config, name),
            StateFolder(self._config.state_dir).address_file(name),
        )
        host, _, port = address.rpartition(":")
        try:  # clients find it sooner at the port that it had
            earlier = note.read_text().rpartition(":")[2] if port == "*" else port
            self.bind(socket, f"{host}:{earlier}", roles, max_bytes)
        except (FileNotFoundError, InputError):
            self.bind(socket, address, roles, max_bytes)
        note.with_suffix(".new").write_text(f"{host if place.host else 'tcp://*'}:{port_of(socket)}")
        note.with_suffix(".new").replace(note)

    def receive(self, socket: Socket) -> tuple[list[bytes], Grant] | None:
        """The next message that is waiting, and what its sender may do."""
        try:
            frame = socket.recv(zmq.DONTWAIT, copy=False)
        except zmq.Again:  # ends a caller's drain, and spares it a look before every message
            return None
        frames = [frame.bytes]
        while frame.more:
            frame = socket.recv(copy=False)
            if len(frames) < 3:  # enough to tell that there are too many
                frames.append(frame.bytes)
        if not self._keys:
            return frames, EVERYTHING
        return frames, self._grants.get(str(frame.get("User-Id")), _NOTHING)

    def tend(self, ready: Container[object]) -> None:
        """Call it after each poll."""
        self._reload(_RELOAD_EVERY)
        if self.handshakes in ready:
            self._answer_handshakes()

    def _answer_handshakes(self) -> None:
        while self.handshakes.poll(0):
            _, request, domain, host, _, mechanism, *credentials = self.handshakes.recv_multipart()
            public = z85.encode(credentials[0]).decode() if mechanism == b"CURVE" else ""
            # A client that is turned away does not try again, so a key made a moment ago must be found.
            self._reload(_RELOAD_FOR_HANDSHAKE if public in self._grants else 0)
            grant = self._grants.get(public, _NOTHING)
            allowed = any(grant.has(role) for role in get_args(Role) if role in domain.decode())
            if not allowed and time.monotonic() - self._complained > 5:
                self._complained = time.monotonic()
                log.warning(
                    "Refused a key from %s: it is unlisted, revoked or lacks the role.", host.decode()
                )
            status = b"200" if allowed else b"400"
            self.handshakes.send_multipart([b"1.0", request, status, b"", public.encode(), b""])

    def _reload(self, unless_within: float) -> None:
        """Pick up new and revoked keys."""
        now = time.monotonic()
        if not self._keys or now - self._reloaded < unless_within:
            return
        self._reloaded = now
        if (fingerprint := self._keys.fingerprint()) != self._fingerprint:
            self._fingerprint = fingerprint
            readers = self._readers()
            self._grants = {grant.public: grant for grant in self._keys.grants().values()}
            self.revocations += bool(readers - self._readers())

    def _readers(self) -> set[str]:
        return {public for public, grant in self._grants.items() if grant.has("read")}
