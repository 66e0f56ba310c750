"""A wall clock that is fit to be stored, as it never stops or goes back."""

import time

_SLOWEST = 0.999


class RisingClock:
    """If the machine's clock steps back, this carries on, a little slowly, until that has caught up."""

    def __init__(self, latest: float) -> None:
        self.note(latest)

    def note(self, latest: float) -> None:
        """Later readings stay above this one. Call it as the reading is stored."""
        self._latest, self._noted = latest, time.monotonic()

    def now(self) -> float:
        return max(time.time(), self._latest + _SLOWEST * (time.monotonic() - self._noted))
