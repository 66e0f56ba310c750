"""Readings of a pipeline's stores, written once for one machine and for many.

A query is a function marked `@query`. It takes one state folder's `Stores`, and its other arguments
and its result are plain data, because a shard's envoy may run it at the other end of a socket.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeVar

from nodes.config import Config
from nodes.storage.folder import StateFolder
from nodes.storage.history import History
from nodes.storage.journal import Journal
from nodes.storage.learning import Learning
from stream.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

_queries: dict[str, Callable[..., Any]] = {}


class Stores:
    """For reading, on the thread that opened them."""

    def __init__(self, config: Config) -> None:
        self.config, path = config, StateFolder(config.state_dir).path
        self.journal, self.history, self.learning = Journal(path), History(path), Learning(path)


def query(function: F) -> F:
    if _queries.setdefault(function.__name__, function) is not function:
        raise TypeError(f"two queries are named {function.__name__}")
    return function


def find_query(name: str) -> Callable[..., Any]:
    _import_all()
    if name not in _queries:
        raise InputError(f"This shard knows no query {name!r:.60}. Run the same release on every machine.")
    return _queries[name]


@cache
def _import_all() -> None:
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
