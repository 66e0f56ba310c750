"""What classes that were named in the past are called now."""

from collections.abc import Iterable

from stream.wire.orders import Effect, Rename


def current_names(effects: Iterable[Effect]) -> dict[str, str]:
    """For each name that these effects, taken in order, have replaced."""
    names: dict[str, str] = {}
    for effect in effects:
        if isinstance(effect, Rename):
            names = {old: effect.new if new == effect.old else new for old, new in names.items()}
            names.setdefault(effect.old, effect.new)
    return names
