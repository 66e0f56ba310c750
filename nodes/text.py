"""Users' text stays text, in a terminal and in a spreadsheet."""

_UNITS = (86400, "d"), (3600, "h"), (60, "min")


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Numbers stay as they are."""
    if not text.lstrip().startswith(("=", "+", "-", "@")) or text[1:].replace(".", "", 1).isdecimal():
        return text
    return f"'{text}"


def age(seconds: float) -> str:
    size, unit = next((pair for pair in _UNITS if seconds >= 2 * pair[0]), (1, "s"))
    return f"{max(seconds, 0) / size:.0f} {unit}"
