"""Column names: their words and units, and which of them a config's channels mean."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from stream import limits
from stream.errors import InputError
from stream.recordings.cells import clean_text, listed
from stream.recordings.recording import Request
from stream.recordings.settings import NO_COLUMN, MaybeUnlabelled, RecordingSettings

_UNIT = re.compile(r"(?<=\S)\s*(?:[(\uff08](.*)[)\uff09]|\[(.*)\])\s*$")


def words(name: str) -> list[str]:
    """The words of a name without its unit: "sampleTime_2 (s)" has sample, time and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", _UNIT.sub("", name))
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", spaced).casefold())


def key(name: str) -> str:
    return "".join(words(name))


def unit(name: str) -> str:
    found = _UNIT.search(name)
    return unicodedata.normalize("NFKC", found[1] or found[2] or "").strip().casefold() if found else ""


def distinct(names: Sequence[str]) -> list[str]:
    """Usable names: a blank one is named after its place, and a repeated one is numbered."""
    seen: dict[str, None] = {}
    for place, name in enumerate(names, 1):
        name = clean_text(name)[: limits.NAME_LENGTH - 10] or f"column{place}"
        seen[f"{name} #{place}" if name in seen else name] = None
    return list(seen)


def unnamed(count: int) -> list[str]:
    return distinct([""] * count)


class Header:
    """Finds a column by name, whatever its case, spacing and unit."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact = {name: place for place, name in enumerate(names)}
        self._alike = defaultdict(list)
        for place, name in enumerate(names):
            self._alike[key(name)].append(place)

    def find(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        alike = self._alike.get(key(name) or name, [])
        fitting = [place for place in alike if unit(self.names[place]) == unit(name)] or [
            place for place in alike if not (unit(name) and unit(self.names[place]))
        ]
        if len(fitting) > 1:
            raise InputError(
                f"{name!r} may mean any of {listed([self.names[place] for place in fitting])}. "
                "Give the full name."
            )
        return fitting[0] if fitting else None

    def first(self, wanted_key: str) -> int | None:
        return next(iter(self._alike.get(wanted_key, ())), None)

    def _locate(self, name: str) -> int | None:
        """The column with this name, or with this number, counted from 1."""
        place = self.find(name)
        if place is None and name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        return place

    def require(self, name: str, flag: str) -> int:
        if (place := self._locate(name)) is None:
            raise InputError(f"No column is called {name!r}. Give {flag} one of {listed(self.names)}.")
        return place

    def given(self, role: str, name: str, settings: RecordingSettings) -> int | None:
        """The column that an option names for the time, label, sensor or marker."""
        if name == NO_COLUMN:
            return None
        if role == "label" and isinstance(settings, MaybeUnlabelled):
            return self._locate(name)
        return self.require(name, f"--{role}-column")


def choose_channels(request: Request, names: Sequence[str], numeric: Sequence[int], named: bool) -> list[int]:
    """The places of the channels asked for. `numeric` are those that the file itself suggests."""
    header, wanted = Header(names), request.channels
    if request.settings.columns:
        chosen = [header.require(name, "--columns") for name in request.settings.columns]
        if wanted and len(chosen) != len(wanted):
            raise InputError(
                f"--columns names {len(chosen)} columns, but signal.channels has {len(wanted)}. "
                "Name one column for each channel."
            )
    elif wanted is None:
        chosen = list(numeric)
    else:
        found = [header.find(name) for name in wanted]
        chosen = [place for place in found if place is not None]
        if not named and len(numeric) == len(wanted):
            chosen = list(numeric)
        elif len(set(chosen)) < len(wanted):
            missing = [name for name, place in zip(wanted, found, strict=True) if place is None]
            raise InputError(
                f"It has no column for the channels {listed(missing or wanted)}. Its columns are "
                f"{listed(names)}. Mend signal.channels, or name one column for each channel with --columns."
            )
    if not chosen:
        raise InputError(
            f"None of its columns ({listed(names)}) holds a signal. If one does, name it with --columns."
        )
    if len(chosen) > limits.CHANNELS:
        raise InputError(
            f"It has {len(chosen)} channels, and the limit is {limits.CHANNELS}. Choose some with "
            "--columns, or add --format ucr if each row is a label and a whole series."
        )
    return chosen
