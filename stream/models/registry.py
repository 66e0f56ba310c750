"""Every kind of model. Importing this module registers each class that a stored model may hold."""

from collections.abc import Mapping
from typing import Any

import stream.process.inputs  # noqa: F401
from stream.models.head import Head
from stream.models.rvfl import RVFLHead
from stream.models.settings import parse_options


def build_head(
    kind: str, options: Mapping[str, Any], seed: int, shape: tuple[int, int] | None = None
) -> Head:
    """An untrained head. `shape` is a window's (channels, samples), which only a process-net needs."""
    return RVFLHead(parse_options(kind, options), seed)
