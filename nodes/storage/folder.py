"""Where things are in a state folder, and who holds it."""

import fcntl
import hashlib
import os
import shutil
import stat
import time
from pathlib import Path
from typing import IO

from stream.errors import InputError

_SOCKET_FOLDER_BYTES = 80  # a socket's whole path ends at 103 bytes on macOS


class StateFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.manifest = self.path / "manifest.json"
        self.models = self.path / "models"
        self._run = self._sockets = self.path / "run"
        if len(os.fsencode(self._run)) > _SOCKET_FOLDER_BYTES:
            self._sockets = Path(f"/tmp/sigstream-{hashlib.sha256(os.fsencode(self.path)).hexdigest()[:20]}")

    def model_file(self, version: int) -> Path:
        return self.models / f"{version:012}.model"

    def incoming_model(self, digest: str) -> Path:
        return self.models / f"{digest}.incoming"

    def shard(self, number: int) -> Path:
        return self.path / f"shard-{number}"

    def model_versions(self) -> list[int]:
        """The versions that are saved whole, oldest first."""
        return sorted(int(path.stem) for path in self.models.glob("[0-9]" * 12 + ".model"))

    def socket(self, name: str) -> Path:
        """A private place for a socket: in the folder if its path is short enough, else derived from it."""
        return _private(self._sockets) / name

    def remove_sockets(self) -> None:
        """Leave nothing behind in /tmp."""
        if self._sockets != self._run:
            shutil.rmtree(self._sockets, ignore_errors=True)

    def note(self, name: str) -> Path:
        """A file that the running nodes share. It is never in /tmp, whose old files get cleared away."""
        return _private(self._run) / name

    def address_file(self, endpoint: str) -> Path:
        return self.note(f"{endpoint}.address")

    def link(self, name: str) -> str:
        return f"ipc://{self.socket(name)}"

    def lock(self, name: str, patience: float = 2.0) -> IO[bytes] | None:
        """Hold `name` until the returned file closes or the process dies. None if another process does."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.path / "locks").mkdir(exist_ok=True)
        file = (self.path / "locks" / name).open("ab")
        deadline = time.monotonic() + patience
        while not _try_lock(file, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                file.close()
                return None
            time.sleep(0.02)
        return file

    def is_held(self, name: str) -> bool:
        try:
            with (self.path / "locks" / name).open("rb") as file:
                return not _try_lock(file, fcntl.LOCK_SH)
        except FileNotFoundError:
            return False


def sync(path: Path) -> None:
    """Put a file's contents, or a folder's list of names, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _private(folder: Path) -> Path:
    folder.mkdir(mode=0o700, exist_ok=True)
    facts = folder.lstat()
    if not stat.S_ISDIR(facts.st_mode) or facts.st_uid != os.geteuid():
        raise InputError(f"{folder} must be a folder of this user's own. Remove it.")
    if facts.st_mode & 0o077:  # as after `cp -r`, or a volume's change of permissions
        folder.chmod(0o700)
    return folder


def _try_lock(file: IO[bytes], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
