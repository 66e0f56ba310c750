"""Users' text stays text, in a terminal and in a spreadsheet."""

import csv
import sys
from typing import Any


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Numbers stay as they are."""
    if not text.lstrip().startswith(("=", "+", "-", "@")) or text[1:].replace(".", "", 1).isdecimal():
        return text
    return f"'{text}"


def csv_output() -> Any:
    """A CSV writer on standard output."""
    return csv.writer(sys.stdout, lineterminator="\n")
