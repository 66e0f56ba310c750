"""The `[endpoints]` table: where a pipeline listens."""

import ipaddress
import re
from dataclasses import dataclass

from stream import limits
from stream.errors import InputError

_HOST_AND_PORT = r"(\[[0-9a-fA-F:.]+\]|[\w.*-]+):(\d{1,5})"


@dataclass(frozen=True)
class Endpoints:
    ingest: str = "tcp://127.0.0.1:5555"
    push: str = "tcp://127.0.0.1:5556"
    predictions: str = "tcp://127.0.0.1:5557"
    history: str | None = None  # by default a free port beside `predictions`
    http: str = "127.0.0.1:8080"
    shard_ports: int | None = None  # the first of three for each shard; by default any that are free

    def __post_init__(self) -> None:
        for name, address in self.sockets.items():
            if not address.startswith("ipc://") and not _is_host_and_port(address, "tcp://"):
                raise InputError(f'endpoints.{name} must look like "tcp://127.0.0.1:5555", not {address!r}.')
        if not _is_host_and_port(self.http, ""):
            raise InputError(f'endpoints.http must look like "127.0.0.1:8080", not {self.http!r}.')
        if self.shard_ports is not None and not 0 < self.shard_ports <= 2**16 - 3 * limits.SHARDS:
            raise InputError(f"endpoints.shard_ports must be a port such as 6000, not {self.shard_ports}.")
        if len(set(self.sockets.values())) < len(self.sockets):
            raise InputError("Two endpoints have the same address. Give each a port of its own.")

    @property
    def sockets(self) -> dict[str, str]:
        named = {name: getattr(self, name) for name in ("ingest", "push", "predictions", "history")}
        return {name: address for name, address in named.items() if address is not None}


def host_of(address: str) -> str:
    return address.removeprefix("tcp://").rpartition(":")[0].strip("[]")


def is_local(address: str) -> bool:
    """Whether only this machine can reach it."""
    if address.startswith("ipc://") or host_of(address) == "localhost":
        return True
    try:
        return ipaddress.ip_address(host_of(address)).is_loopback
    except ValueError:
        return False


def reachable(address: str) -> str:
    """Where a client on this machine finds an endpoint that may listen on every interface."""
    for everywhere, here in (("*", "127.0.0.1"), ("0.0.0.0", "127.0.0.1"), ("[::]", "[::1]")):
        address = re.sub(f"^(tcp://)?{re.escape(everywhere)}:", rf"\g<1>{here}:", address)
    return address


def _is_host_and_port(address: str, scheme: str) -> bool:
    match = re.fullmatch(scheme + _HOST_AND_PORT, address, re.ASCII)
    return bool(match and 0 < int(match[2]) < 2**16)
