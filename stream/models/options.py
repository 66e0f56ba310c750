"""The `[model.options]` table of each kind from the papers. Kept apart, so that a config loads quickly."""

from dataclasses import dataclass

from stream.state import storable


@storable
@dataclass(frozen=True)
class PPNNSettings:
    pass


@storable
@dataclass(frozen=True)
class CloudSettings:
    pass


@storable
@dataclass(frozen=True)
class FARVFLSettings:
    pass


@storable
@dataclass(frozen=True)
class ProcessNetSettings:
    pass
