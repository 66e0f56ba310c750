"""The `[model]` table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stream import limits
from stream.errors import InputError, suggest
from stream.models.options import CloudSettings, FARVFLSettings, PPNNSettings, ProcessNetSettings
from stream.models.rvfl_settings import RVFLSettings
from stream.settings import parse_settings

OPTIONS: dict[str, type] = {
    "default": RVFLSettings,
    "rvfl": RVFLSettings,
    "ppnn": PPNNSettings,
    "cloud": CloudSettings,
    "fa-rvfl": FARVFLSettings,
    "process-net": ProcessNetSettings,
}
KINDS = tuple(OPTIONS)
INPUTS = (
    "bank",
    "raw",
    "basis",
    "basis:cosine",
    "basis:fourier",
    "basis:legendre",
    "time-frequency",
    "grid",
    "fuzzy",
)
GRID = re.compile(r"grid:([1-9]\d{0,3})x([1-9]\d{0,3})")  # rows x columns of sensors


@dataclass(frozen=True)
class ModelSettings:
    kind: str = "default"
    path: str | None = None
    inputs: tuple[str, ...] = ("bank",)
    seed: int = 0
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        parse_options(self.kind, self.options)
        inputs_for(self.kind, self.inputs)
        if not 0 <= self.seed < 2**63:
            raise InputError(f"model.seed must be from 0 to 2**63 - 1, not {self.seed}.")


def parse_options(kind: str, options: Mapping[str, Any]) -> Any:
    """The settings dataclass of this kind of model."""
    if kind not in KINDS:
        raise InputError(f"Unknown model kind {kind!r}. {suggest(str(kind), KINDS)}")
    return parse_settings(OPTIONS[kind], options, "model.options")


def check_width(inputs: Sequence[str], channels: int, samples: int) -> None:
    if "raw" in inputs and channels * samples > limits.RAW_VALUES:
        raise InputError(
            f'The input "raw" takes windows of up to {limits.RAW_VALUES:,} values, and these have '
            f'{channels * samples:,}. Shorten the window, or use "basis" or "bank".'
        )


def inputs_for(kind: str, inputs: Sequence[str]) -> tuple[str, ...]:
    """The inputs to compute, in order. A process-net finds the signal itself in its last columns."""
    if isinstance(inputs, str) or not inputs:
        raise InputError('model.inputs must list at least one input, such as ["bank"].')
    for name in inputs:
        if name.startswith("grid:") and not GRID.fullmatch(name):
            raise InputError(f'{name!r} is not a grid. Give its rows and columns, as in "grid:2x4".')
        if name not in INPUTS and not GRID.fullmatch(name):
            raise InputError(f"Unknown model input {name!r}. {suggest(name, INPUTS)}")
        if inputs.count(name) > 1:
            raise InputError(f"model.inputs lists {name!r} twice. Remove one.")
    if kind == "process-net":
        return (*(name for name in inputs if name != "raw"), "process")
    return tuple(inputs)
