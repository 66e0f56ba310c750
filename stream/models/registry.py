"""Every kind of model. Importing this module registers each class that a stored model may hold."""

from collections.abc import Callable, Mapping
from typing import Any

import stream.models.decision  # noqa: F401
from stream.models.cloud import CloudHead
from stream.models.fa_rvfl import FARVFLHead
from stream.models.head import Head
from stream.models.ppnn import PPNNHead
from stream.models.process_net import ProcessNetHead
from stream.models.rvfl import RVFLHead
from stream.models.settings import parse_options
from stream.process.inputs import process_input

HEADS: dict[str, Callable[[Any, int], Head]] = {
    "default": RVFLHead,
    "rvfl": RVFLHead,
    "ppnn": PPNNHead,
    "cloud": CloudHead,
    "fa-rvfl": FARVFLHead,
}


def build_head(
    kind: str, options: Mapping[str, Any], seed: int, shape: tuple[int, int] | None = None
) -> Head:
    """An untrained head. `shape` is a window's (channels, samples), which only a process-net needs."""
    settings = parse_options(kind, options)
    if kind == "process-net":
        return ProcessNetHead(settings, seed, shape and (shape[0], process_input(*shape).steps))
    return HEADS[kind](settings, seed)
