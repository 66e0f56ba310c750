"""The `[model.options]` table of each kind from the papers. Kept apart, so that a config loads quickly."""

from dataclasses import dataclass, field
from typing import Literal

from stream.errors import InputError
from stream.state import storable


@storable
@dataclass(frozen=True)
class PPNNSettings:
    centres: int = 512
    pool: int = 8  # rows of a lesson for each new centre
    axes: int = 128  # 0 keeps the features as they are, as the paper does
    epochs: int = 3
    output_rate: float = 0.8  # α
    sigma_rate: float = 0.5  # β
    priors: dict[str, float] = field(default_factory=dict)
    losses: dict[str, dict[str, float]] = field(default_factory=dict)  # by true class, then by chosen class

    def __post_init__(self) -> None:
        _check(self, centres=(1, 4096), pool=(1, 256), axes=(0, 160), epochs=(0, 1000))
        _check(self, output_rate=(0, 1), sigma_rate=(0, 10))
        if not all(1e-12 <= prior <= 1e12 for prior in self.priors.values()):
            raise InputError("Each of model.options.priors must be from 1e-12 to 1e12.")
        if not all(0 <= loss <= 1e12 for row in self.losses.values() for loss in row.values()):
            raise InputError("Each of model.options.losses must be from 0 to 1e12.")


@storable
@dataclass(frozen=True)
class CloudSettings:
    rules: int = 512
    pool: int = 8  # rows of a lesson for each new rule
    axes: int = 16
    concepts: int = 16  # on each axis
    epochs: int = 3
    output_rate: float = 0.8
    concept_rate: float = 0.5

    def __post_init__(self) -> None:
        _check(self, rules=(1, 4096), pool=(1, 256), axes=(1, 160), concepts=(2, 32), epochs=(0, 1000))
        _check(self, output_rate=(0, 1), concept_rate=(0, 10))


@storable
@dataclass(frozen=True)
class FARVFLSettings:
    nodes: int = 128
    units: int = 16
    mapped: int = 16  # M
    activation: Literal["cosine", "sigmoid"] = "cosine"
    sparsity: float = 0.5
    tolerance: float = 0.001
    penalty: float = 0.1

    def __post_init__(self) -> None:
        _check(self, nodes=(0, 4096), units=(0, 64), mapped=(1, 64), sparsity=(0, 0.99))
        _check(self, tolerance=(0, 1), penalty=(1e-6, 1e12))


@storable
@dataclass(frozen=True)
class ProcessNetSettings:
    filters: int = 32
    neurons: int = 64
    span: int = 0  # samples; 0 suits it to the window
    basis: Literal["cosine", "fourier", "legendre"] = "cosine"
    terms: int = 4
    model: Literal["I", "II"] = "II"
    space: Literal["sum", "max", "min"] = "sum"
    time: Literal["integral", "max", "min"] = "integral"
    activation: Literal["sigmoid", "gaussian"] = "gaussian"
    epochs: int = 4
    penalty: float = 0.1

    def __post_init__(self) -> None:
        _check(self, filters=(1, 128), neurons=(1, 256), span=(0, 4096), terms=(1, 64), epochs=(0, 1000))
        _check(self, penalty=(1e-6, 1e12))


def _check(settings: object, **ranges: tuple[float, float]) -> None:
    for name, (least, most) in ranges.items():
        if not least <= (value := getattr(settings, name)) <= most:
            raise InputError(f"model.options.{name} must be from {least:g} to {most:g}, not {value:g}.")
