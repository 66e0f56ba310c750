"""The `[model]` table."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ModelSettings:
    kind: str = "default"
    path: str | None = None
    inputs: tuple[str, ...] = ("bank",)
    seed: int = 0
    options: dict[str, Any] = field(default_factory=dict)
