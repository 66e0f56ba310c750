"""Back-pressure: who has how much in the journal that is not yet predicted, and may send how much more.

The allowance is shared evenly among the streams that have a backlog. A flooding stream uses up its
own share and waits. A modest one always has room, and at most one allowance is ahead of it.

A newcomer sends before it has heard of its share, so enough of them could overrun any allowance.
Once they have used up a reserve as well, everybody waits.
"""

from collections import deque

from stream.signal.settings import SignalSettings

BARE = b""  # all bare PUSH sockets count as one stream; ZeroMQ takes from each of them in turn

_WINDOWS_AHEAD = 22_000  # about half a second of a worker's time
_LEAST, _MOST = 2**18, 2**24
_LEAST_SHARE = 2**12
_MOST_RESERVE = 2**28
_OVERRUN = -(2**23)  # a stream this far past its credit is ignoring it


class Backlog:
    def __init__(self, signal: SignalSettings, workers: int, room: int) -> None:
        """`room` is how many bytes the journal may hold."""
        hop_bytes = 4 * len(signal.channels) * signal.hop
        self._allowance = workers * min(max(_WINDOWS_AHEAD * hop_bytes, _LEAST), _MOST)
        self._spare = self._allowance + min(room, _MOST_RESERVE)
        self._batches: deque[tuple[int, dict[bytes, int]]] = deque()
        self._sizes: dict[bytes, int] = {}

    def add(self, batch: int, sizes: dict[bytes, int]) -> None:
        if sizes:
            self._batches.append((batch, sizes))
        for stream, size in sizes.items():
            self._sizes[stream] = self._sizes.get(stream, 0) + size
            self._spare -= size

    def release(self, done: int) -> bool:
        """The batches through this one are predicted. Returns whether that frees anything."""
        before = self._spare
        while self._batches and self._batches[0][0] <= done:
            for stream, size in self._batches.popleft()[1].items():
                self._spare += size
                if left := self._sizes.pop(stream) - size:
                    self._sizes[stream] = left
        return self._spare > before

    def credit(self, stream: bytes) -> int:
        """Negative for a stream that has overrun its share."""
        sharers = 2 if stream == BARE else max(2, len(self._sizes))
        return min(max(self._allowance // sharers, _LEAST_SHARE) - self._sizes.get(stream, 0), self._spare)

    def admits(self, stream: bytes) -> bool:
        """Whether to take what it has already sent. If not, it will send that again."""
        return self._spare > 0 and self.credit(stream) >= _OVERRUN
