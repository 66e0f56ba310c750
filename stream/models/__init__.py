"""The kinds of model. Four of them are also river classifiers over feature dicts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream.models.river_classifiers import FARVFL, PPNN, RVFL, CloudNetwork

__all__ = ["FARVFL", "PPNN", "RVFL", "CloudNetwork"]


def __getattr__(name: str) -> Any:
    # Every command reads this package's settings, and river is slow to load.
    if name not in __all__:
        raise AttributeError(f"module 'stream.models' has no attribute {name!r}")
    return getattr(import_module("stream.models.river_classifiers"), name)
