"""The processes under one `sigstream run`, from Linux's /proc. Unlike `status`, it needs no node to be up."""

from contextlib import suppress
from itertools import pairwise
from pathlib import Path


def descendants(pid: int) -> dict[str, int]:
    """By the names that `status` uses. A shard's supervisor is shard-N."""
    found = {}
    with suppress(FileNotFoundError, ProcessLookupError):
        for child in map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()):
            words = Path(f"/proc/{child}/cmdline").read_text().split("\0")
            if "--supervised" in words:  # not so of one that has died, or is only just being started
                found |= {_name(words): child, **descendants(child)}
    return found


def is_alive(pid: int) -> bool:
    """An orphan that nobody reaps counts as dead."""
    return bool(resident_bytes(pid))


def resident_bytes(pid: int) -> int:
    try:
        return 4096 * int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    except (FileNotFoundError, ProcessLookupError):
        return 0


def folder_bytes(folder: Path) -> int:
    size = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size


def _name(words: list[str]) -> str:
    after = dict(pairwise(words))
    shard = f"shard-{after['--shard']}" if "--shard" in after else ""
    role = after.get("node", "")
    return f"{shard}/{role}{'-' + after['--number'] if role == 'worker' else ''}".strip("/")
