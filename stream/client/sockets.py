"""Connecting to a pipeline, with or without a key, and finding out why it does not answer."""

import os
import re
import time
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import msgpack
import zmq
from zmq.utils.monitor import recv_monitor_message

from stream.errors import InputError, RefusedError

Socket: TypeAlias = zmq.Socket[bytes]
KeyPath: TypeAlias = str | os.PathLike[str] | None

_EVENTS, _READABLE = int(zmq.EVENTS), int(zmq.POLLIN)
_Z85_KEY = re.compile(r"[0-9a-zA-Z.:+=^!/*?&<>()\[\]{}@%$#-]{40}")
_HANDSHAKE_FAULTS: dict[int, str] = {
    zmq.EVENT_HANDSHAKE_FAILED_AUTH: "does not allow this key: it is unlisted, revoked or lacks the role",
    zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL: "and this client disagree about keys. Use a key from "
    "`sigstream keygen` if the pipeline has keys, and none if it has not",
}


class Key(NamedTuple):
    """A client's credentials, in Z85."""

    server: str
    public: str
    secret: str

    def __repr__(self) -> str:
        return f"Key(public={self.public!r})"


def load_key(path: KeyPath) -> Key | None:
    if path is None:
        return None
    try:
        fields = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        key = Key(*(fields[name] for name in Key._fields))
        if all(isinstance(part, str) and _Z85_KEY.fullmatch(part) for part in key):
            return key
    except (ValueError, KeyError):
        pass  # The parser's own message could quote the secret.
    raise InputError(f"{path} is not a client's key file. Make one with `sigstream keygen`.")


@cache
def _context(pid: int) -> zmq.Context[Socket]:
    """One for each process, because a context does not survive a fork."""
    context = zmq.Context()
    context.max_sockets = context.socket_limit
    return context


def new_socket(kind: int, key: Key | None) -> Socket:
    socket = _context(os.getpid()).socket(kind)
    socket.linger = 0
    # TCP's own probes notice a host that vanished. ZMTP heartbeats can abort a full receiver.
    socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl = 1, 10, 5
    if key:
        socket.curve_serverkey, socket.curve_publickey, socket.curve_secretkey = (
            part.encode() for part in key
        )
    return socket


def connect(socket: Socket, address: str) -> Socket:
    socket.ipv6 = "[" in address
    try:
        socket.connect(address)
    except zmq.ZMQError:
        socket.close()
        raise InputError(f'{address!r} is not an address such as "tcp://127.0.0.1:5555".') from None
    return socket


def has_message(socket: Socket) -> bool:
    """Several times quicker than `poll(0)`, or than a `recv` that raises."""
    return bool(socket.getsockopt(_EVENTS) & _READABLE)  # type: ignore[operator]


def beside(known: str, address: str) -> str:
    """An address with * for its host is on the host that we reach as `known`."""
    if address.startswith("tcp://*:"):
        host = known.rpartition(":")[0] if known.startswith("tcp://") else "tcp://127.0.0.1"
        return address.replace("tcp://*", host)
    return address


def check_handshake(kind: int, address: str, key: Key | None) -> None:
    """Raise if the pipeline turns this client away. ZeroMQ alone would just stay silent."""
    hang_ups = 0
    with new_socket(kind, key) as socket, socket.get_monitor_socket() as monitor:
        connect(socket, address)
        deadline = time.monotonic() + 0.5
        while monitor.poll(max(0, round(1000 * (deadline - time.monotonic())))):
            event = recv_monitor_message(monitor)["event"]
            # A server that wants other keys may hang up before it explains; one that dies does so once.
            hang_ups += event == zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
            if hang_ups == 3:
                event = zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
            if event in _HANDSHAKE_FAULTS:
                socket.disable_monitor()
                raise RefusedError(f"The pipeline at {address} {_HANDSHAKE_FAULTS[event]}.")
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                break
        socket.disable_monitor()


def read_reply(frame: bytes) -> dict[str, Any]:
    reply: dict[str, Any] = msgpack.unpackb(frame)
    if reply["op"] == "error":
        raise RefusedError(reply["reason"])
    return reply


def request(address: str, key: Key | None, message: dict[str, Any], timeout: float) -> dict[str, Any]:
    """Ask the pipeline one question."""
    with connect(new_socket(zmq.DEALER, key), address) as socket:
        socket.send(msgpack.packb(message))
        if not socket.poll(500):
            check_handshake(zmq.DEALER, address, key)
            if not socket.poll(max(0, round(1000 * (timeout - 1)))):
                raise ConnectionError(f"No pipeline answers at {address}. Start it with `sigstream run`.")
        return read_reply(socket.recv())
