"""The nodes that make up a pipeline. Each role is the package `nodes.<role>`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nodes.config import Config
    from nodes.place import Place

_DATA = ("ingest", "worker", "learner", "outlet")
_WHOLE = (*_DATA, "dashboard")
_FRONT = ("front", "learner", "dashboard")
_SHARD = (*_DATA, "envoy")
ROLES = tuple(dict.fromkeys(_WHOLE + _FRONT + _SHARD))


def node_name(role: str, number: int) -> str:
    return f"{role}-{number}" if role == "worker" else role


def node_names(config: "Config", place: "Place | None") -> dict[str, tuple[str, int]]:
    """The role and number of each node that shares one state folder, by name."""
    return {
        node_name(role, number): (role, number)
        for role in (_SHARD if place else _FRONT if config.shards else _WHOLE)
        for number in range(config.workers if role == "worker" else 1)
    }
