"""A bounded, class-balanced sample of a stream of windows."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from stream import limits
from stream.arrays import Float64, Integers
from stream.errors import InputError
from stream.recordings.windows import Windows
from stream.signal.settings import SignalSettings

MOST_WINDOWS = 30_000
MOST_BYTES = 2**27


def sample_limit(signal: SignalSettings) -> int:
    """How many of this signal's windows a sample should hold."""
    return max(min(MOST_WINDOWS, MOST_BYTES // (4 * signal.window * len(signal.channels))), 32)


def balanced_sample(batches: Iterable[Windows], limit: int, seed: int = 0) -> Windows:
    """At most `limit` windows, in their order. Rare classes keep all theirs, and the rest share equally.

    Each window draws a ticket, and each class keeps its lowest. So every window of a class has the same
    chance, however early or late it comes.
    """
    rng = np.random.default_rng(seed)
    parts: list[Windows] = []
    tickets: list[Float64] = []
    held = 0
    worst: dict[str, float] = {}  # the highest ticket kept by each class that has had to drop some
    for batch in batches:
        drawn = rng.random(len(batch))
        rows = np.flatnonzero(drawn < [worst.get(label, 1.0) for label in batch.labels])
        parts.append(batch if len(rows) == len(batch) else batch.take(rows))
        tickets.append(drawn[rows])
        if (held := held + len(rows)) > limit * 1.25 or len(parts) > 2 * limit:
            _thin(parts, tickets, limit, worst)
            held = sum(map(len, parts))
    if not held:
        raise InputError(
            "No window lies wholly inside one label. Give labels with --label-column, --label-file or "
            "--label-from, or shorten signal.window. `sigstream inspect` shows the labels that a file has."
        )
    _thin(parts, tickets, limit, worst)
    return Windows.join(parts)


def _thin(parts: list[Windows], tickets: list[Float64], limit: int, worst: dict[str, float]) -> None:
    labels = [label for part in parts for label in part.labels]
    counts = Counter(labels)
    if len(counts) > limits.CLASSES:
        raise InputError(
            f"The labels name over {limits.CLASSES} classes. Choose another column with --label-column."
        )
    share = _equal_share(np.array(sorted(counts.values())), limit)
    drawn, names = np.concatenate(tickets), np.array(labels, object)
    for label, count in counts.items():
        if count > share:
            worst[label] = np.partition(drawn[names == label], share - 1)[share - 1]
    # One part at a time, so that the sample is never held twice.
    for k in reversed(range(len(parts))):
        rows = np.flatnonzero(tickets[k] <= [worst.get(label, 1.0) for label in parts[k].labels])
        if not len(rows):
            del parts[k], tickets[k]
        elif len(rows) < len(parts[k]):
            parts[k], tickets[k] = parts[k].take(rows), tickets[k][rows]


def _equal_share(counts: Integers, limit: int) -> int:
    """The most that any class may keep, given their rising counts."""
    shares = (limit - (np.cumsum(counts) - counts)) // np.arange(len(counts), 0, -1)
    over = np.flatnonzero(counts > shares)
    return max(int(shares[over[0]]), 1) if len(over) else limit
