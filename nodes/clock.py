"""A wall clock that is fit to be stored, as it never stops or goes back."""

import time

_SLOWEST = 0.999


class RisingClock:
    """If the machine's clock steps back, this carries on, a little slowly, until that has caught up."""

    def __init__(self, latest: float) -> None:
        """Readings stay above `latest`, which is the last one that was stored."""
        self._latest, self._read_at = latest, time.monotonic()

    def now(self) -> float:
        earlier, self._read_at = self._read_at, time.monotonic()
        self._latest = max(time.time(), self._latest + _SLOWEST * (self._read_at - earlier))
        return self._latest
