"""The options of the `rvfl` kind, which is the default."""

from dataclasses import dataclass
from typing import Literal

from stream.errors import InputError
from stream.state import storable

MAX_NODES = 8192


@storable
@dataclass(frozen=True)
class RVFLSettings:
    nodes: int | None = None  # None suits it to the number of features
    activation: Literal["cosine", "sigmoid"] = "cosine"
    penalty: float = 0.1

    def __post_init__(self) -> None:
        if not 0 <= (self.nodes or 0) <= MAX_NODES:
            raise InputError(f"nodes must be from 0 to {MAX_NODES}, not {self.nodes}.")
        if not self.penalty >= 1e-6:
            raise InputError(f"penalty must be at least 1e-6, not {self.penalty}.")
