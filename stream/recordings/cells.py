"""One cell of text, as a number or as a name."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from stream import limits
from stream.errors import InputError

# How loggers and spreadsheets write "no value". Arduino prints "ovf" for a float that is too large.
MISSING = frozenset(
    {"", "-", "--", "?", "na", "n/a", "nan", "none", "null", "ovf", "-nan", "-nan(ind)"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
_NO_NAME = frozenset({"", "nan", "n/a", "#n/a", "null"})

_DIGITS = r"\d+(?:[.,' ]\d{3})*(?:[.,]\d*)?|[.,]\d+"
_NUMBER = re.compile(rf"[-+]?(?:(?:{_DIGITS})(?:e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?!\d)")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: about one, or about a thousand
_LETTER = re.compile(r"[^\W\d]")
_DECIMAL = re.compile(r"(?:^|\s)[-+]?\d+[.,]\d+\s*\S*\s*$")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


def _plain(cell: str) -> str:
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(_plain(cell)) is not None


def is_word(cell: str) -> bool:
    """Whether text reads as a name. "(1.5)", "12-" and "about 1.5" are damaged numbers instead."""
    return _LETTER.search(cell) is not None and _DECIMAL.search(cell) is None


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


@dataclass
class Numbers:
    """Reads a file's numbers. The decimal mark stays open until some cell proves it."""

    decimal: str | None = None
    grouped: bool = True  # whether the other mark separates thousands, or is a second decimal mark

    def learn(self, cells: Iterable[str]) -> None:
        if self.decimal:
            return
        cells, proven = list(cells), set[str]()
        used = {mark for mark in ".," if mark in "".join(cells)}
        for cell in map(_plain, cells):
            if proven >= used:
                break
            marks = [mark for mark in cell if mark in ".,"]
            if marks and _NUMBER.fullmatch(cell) and not _EITHER.fullmatch(cell):
                if marks.count(marks[-1]) == 1:
                    proven.add(marks[-1])
                elif _THOUSANDS.fullmatch(cell):
                    proven.add("." if marks[-1] == "," else ",")
        if proven:
            self.decimal, self.grouped = min(proven), len(proven) == 1

    def read(self, cell: str) -> float | None:
        """NaN for a missing value, and None for text that is no number."""
        if self.decimal != "," and "_" not in cell:
            try:
                return float(cell)
            except ValueError:
                pass
        if is_missing(cell):
            return math.nan
        text = _plain(cell)
        if not _NUMBER.fullmatch(text):
            return None
        if self.decimal is None and _EITHER.fullmatch(text) and "," in text:
            raise InputError(
                f"The comma in {text!r} may mark decimals or thousands. "
                "Add --decimal comma or --decimal point."
            )
        whole = _THOUSANDS.match(text)
        if whole and whole[1] != (self.decimal or ".") and (self.grouped or whole[1] not in ".,"):
            text = whole[0].replace(whole[1], "") + text[whole.end() :]
        try:
            return float(text if self.decimal == "." else text.replace(",", "."))
        except ValueError:
            return None


def clean_text(text: str) -> str:
    """One spelling of text that looks the same, on one line and with no control characters."""
    words = unicodedata.normalize("NFC", _COLOUR_CODE.sub("", text)).split()
    return "".join(filter(str.isprintable, " ".join(words))).strip()


def read_name(cell: object) -> str | None:
    """The class or sensor that a cell names. 2, "2" and "2.0" are one name."""
    if cell is None:
        return None
    name = clean_text(cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell))
    if len(name) > limits.NAME_LENGTH:
        raise InputError(f"The name {name[:40]!r}... is over {limits.NAME_LENGTH} characters. Shorten it.")
    if re.fullmatch(r"-?\d+[.,]0+|-?\d\.\d+[eE][-+]\d\d", name):
        number = float(name.replace(",", "."))
        name = str(int(number)) if number.is_integer() else name
    return None if name.lower() in _NO_NAME else name


def look_alikes(labels: Iterable[str]) -> str | None:
    """A warning, if some labels differ only as a slip of the keyboard would make them."""
    spellings = defaultdict(list)
    for label in labels:
        spellings[_plain(label).casefold().strip(".,;*_")].append(label)
    alike = [label for group in spellings.values() if len(group) > 1 for label in group]
    return f"These labels look alike, but count as different classes: {listed(alike)}." if alike else None


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(map(repr, names[:most])) + (", ..." if len(names) > most else "")
