"""The two secrets that admit a visitor: one to do anything, and one only to look."""

import logging
import os
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from nodes.config import Config
from nodes.endpoints import is_local
from stream.errors import InputError

Access: TypeAlias = Literal["full", "read"]

FULL_FILE, READ_FILE = "dashboard.token", "dashboard-read.token"


@dataclass(frozen=True)
class Tokens:
    full: bytes = field(repr=False)
    read: bytes = field(repr=False)

    def access(self, offered: bytes) -> Access | None:
        if secrets.compare_digest(offered, self.full):
            return "full"
        return "read" if secrets.compare_digest(offered, self.read) else None


def load_tokens(config: Config) -> Tokens | None:
    """None if none is needed. With keys one always is, for the dashboard acts with the administrator's."""
    if is_local(config.endpoints.http) and not config.security.keys and not config.security.token:
        return None
    full, read = Path(config.state_dir, FULL_FILE), Path(config.state_dir, READ_FILE)
    tokens = Tokens(_load(full), _load(read))
    if tokens.full == tokens.read:
        raise InputError(f"{read} is the same as {full}. Remove one to get a new token.")
    logging.getLogger(__name__).info("Sign in with the token in %s.", full)
    return tokens


def _load(path: Path) -> bytes:
    if not path.exists():
        draft = path.with_suffix(".tmp")
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            print(secrets.token_urlsafe(32), file=file, flush=True)
            os.fsync(file)
        draft.replace(path)
    if path.stat().st_mode & 0o077:
        raise InputError(f"Other users can read {path}. Run: chmod 600 {path}")
    token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if not re.fullmatch("[!-~]{20,512}", token):
        raise InputError(
            f"{path} must hold one token of 20 to 512 ASCII characters, with no spaces. "
            "Remove it to get a new one."
        )
    return token.encode()
