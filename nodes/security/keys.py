"""The keys folder.

server.key          the pipeline's own pair, which never leaves it
NAME.key            a client's credentials, to be moved to that client
allowed/NAME.toml   that client's public key and roles; deleting it revokes the key
"""

import json
import logging
import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import zmq

from nodes.storage.folder import sync
from stream.client.sockets import Key, load_key
from stream.errors import InputError
from stream.settings import parse_settings

Role: TypeAlias = Literal["publish", "label", "read", "admin"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Grant:
    """What one key may do. A sensor's name that ends in * stands for all names that start that way."""

    public: str
    publish: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    read: bool = False
    admin: bool = False

    def has(self, role: Role) -> bool:
        return self.admin or bool(getattr(self, role))

    def covers(self, role: Literal["publish", "label"], sensor: str) -> bool:
        return self.admin or any(
            sensor.startswith(name[:-1]) if name.endswith("*") else sensor == name
            for name in getattr(self, role)
        )


EVERYTHING = Grant("", admin=True)


class Keys:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._allowed = self.folder / "allowed"
        self._server = self.folder / "server.key"

    def server(self) -> Key:
        if not self._server.exists():
            raise InputError(f"{self._server} is missing. Make it with `sigstream keygen CONFIG`.")
        if self._server.stat().st_mode & 0o077:
            raise InputError(f"Other users can read {self._server}. Run: chmod 600 {self._server}")
        key = load_key(self._server)
        assert key
        return key

    def start(self) -> bool:
        """Make the server's key and an administrator's, unless they exist."""
        if self._server.exists():
            return False
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._allowed.mkdir(mode=0o700, exist_ok=True)
        public, secret = (part.decode() for part in zmq.curve_keypair())
        _write(self._server, Key(public, public, secret)._asdict())
        self.issue("admin", admin=True)
        return True

    def issue(self, name: str, **roles: bool | list[str]) -> Path:
        listing, credentials = self._listing(name), self.credentials(name)
        if listing.exists() or credentials.exists():
            raise InputError(f"There is already a key named {name!r}. Revoke it, or choose another name.")
        public, secret = (part.decode() for part in zmq.curve_keypair())
        _write(credentials, Key(self.server().public, public, secret)._asdict())
        _write(listing, {"public": public, **{role: value for role, value in roles.items() if value}})
        return credentials

    def revoke(self, name: str) -> None:
        if not self._listing(name).exists():
            raise InputError(f"No key is named {name!r}. See them with `sigstream keygen CONFIG --list`.")
        self._listing(name).unlink()
        sync(self._allowed)  # a power cut must not bring the key back
        self.credentials(name).unlink(missing_ok=True)

    def credentials(self, name: str) -> Path:
        return self.folder / f"{name}.key"

    def grants(self) -> dict[str, Grant]:
        """By name. A listing that cannot be read grants nothing."""
        grants = {}
        for path in sorted(self._allowed.glob("*.toml")):
            try:
                grants[path.stem] = parse_settings(Grant, tomllib.loads(path.read_text(encoding="utf-8-sig")))
            except (ValueError, OSError) as error:
                log.warning("%s is ignored: %s", path, error)
        return grants

    def fingerprint(self) -> set[tuple[object, ...]]:
        """Changes whenever `grants` may have."""
        try:
            facts = {entry.name: entry.stat() for entry in os.scandir(self._allowed)}
        except OSError:
            return set()
        return {(name, fact.st_ino, fact.st_size, fact.st_ctime_ns) for name, fact in facts.items()}

    def _listing(self, name: str) -> Path:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII) or name == "server":
            raise InputError(
                f"{name!r} cannot name a key. Use letters, digits, dots, dashes and underscores."
            )
        return self._allowed / f"{name}.toml"


def _write(path: Path, fields: dict[str, object]) -> None:
    """A new file that only its owner can read. These JSON values are TOML values too."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
        if os.geteuid() == 0:  # under sudo, the pipeline's own user must still be able to read it
            os.fchown(file.fileno(), path.parent.stat().st_uid, -1)
        file.writelines(
            f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items()
        )
