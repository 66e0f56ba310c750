"""The `[model.options]` table of the RVFL network."""

from dataclasses import dataclass

from stream.state import storable


@storable
@dataclass(frozen=True)
class RVFLSettings:
    pass
