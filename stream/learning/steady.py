"""A state that does not flicker: it follows the windows' labels only when they persist."""

from collections.abc import Sequence
from typing import NamedTuple

from stream.signal.settings import SignalSettings

_LEAST_PATIENCE = 3


class Steady(NamedTuple):
    state: int  # a class's number, or -1 for none yet
    unrest: int  # windows against the state, less those for it since
    choice: int  # the latest window's class


UNSETTLED = Steady(-1, 0, -1)


def patience_for(signal: SignalSettings) -> int:
    """One glitch touches every window that overlaps it, so it takes more than those to change the state."""
    return 1 if signal.events else max(_LEAST_PATIENCE, -(-signal.window // signal.hop) + 1)


def follow(before: Steady, choices: Sequence[int], patience: int, out: list[int]) -> Steady:
    """Add each window's state, whether that has just changed, and its unrest to `out`."""
    state, unrest, previous = before
    for choice in choices:
        changed = False
        if choice == state:
            unrest = unrest and unrest - 1
        else:
            unrest += 1
            # Wait for a rival that wins twice running, though not for ever.
            if state < 0 or unrest >= (patience if choice == previous else 2 * patience - 1):
                state, unrest, changed = choice, 0, True
        previous = choice
        out += state, changed, unrest
    return Steady(state, unrest, previous)
