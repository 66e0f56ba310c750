"""The `[signal]` table."""

from dataclasses import dataclass

from stream import limits
from stream.errors import InputError
from stream.settings import Samples
from stream.state import storable


@storable
@dataclass(frozen=True)
class SignalSettings:
    channels: tuple[str, ...]
    rate: float
    window: Samples
    hop: Samples

    def __post_init__(self) -> None:
        if not 0 < len(self.channels) <= limits.CHANNELS:
            raise InputError(f"signal.channels must name 1 to {limits.CHANNELS} channels.")

    @property
    def duration(self) -> float:
        """Seconds from a window's start to its end."""
        return self.window / self.rate
