"""Date-times as text. One with no zone is UTC, so that a file reads the same on every machine."""

import math
import re
from datetime import UTC, datetime

from stream.errors import InputError

DAY = 86400.0
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|\d\d?[- /][a-z]{3,9}[- /](?:\d{4}|\d\d)|[a-z]{3,9} \d\d?,? \d{4}"
)
# This pattern serves both Python and Arrow, whose engine takes only the common syntax.
DATE_TIME = (
    rf"(?i)^\s*(?P<date>{_DATE})?[T_, ]*"
    r"(?:(?P<minute>\d\d?:\d\d)(?::(?P<second>\d\d(?:[.,:]\d+)?))?"
    r"\s*(?P<half>[ap]m)?\s*(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?\s*$"
)
_DATE_TIME = re.compile(DATE_TIME)


def kind_of_stamp(cell: str) -> str | None:
    """Whether a cell is a "date", a "clock" time, a "date-time" or none of them."""
    parts = _DATE_TIME.match(cell)
    if not parts or not (parts["date"] or parts["minute"]):
        return None
    return "clock" if not parts["date"] else "date-time" if parts["minute"] else "date"


class Calendar:
    """Reads a file's dates. The order of day and month stays open until some date proves it."""

    def __init__(self, order: str | None = None) -> None:
        self.order = order

    def learn(self, dates: list[str]) -> None:
        for date in dates:
            parts = re.fullmatch(r"(\d\d?)([-/.])(\d\d?)\2\d+", date)
            if parts and not self.order:
                if int(parts[3]) > 12:
                    self.order = "mdy"
                elif int(parts[1]) > 12 or parts[2] == ".":
                    self.order = "dmy"

    def midnight(self, date: str) -> float:
        """Seconds since 1970, or NaN for a day that does not exist."""
        first, second, third = re.findall(r"\w+", date.lower())
        if len(first) == 4 and first.isdecimal():
            year, month, day = first, second, third
        elif first.isalpha() or (second.isdecimal() and self.order == "mdy"):
            month, day, year = first, second, third
        elif second.isalpha() or self.order == "dmy" or int(first) == int(second):
            day, month, year = first, second, third
        else:
            raise InputError(
                f"The date {date!r} may start with the day or the month. "
                "Add --date-order dmy or --date-order mdy."
            )
        try:
            number = int(month) if month.isdecimal() else _MONTHS.index(month[:3]) + 1
            century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
            return datetime(century + int(year), number, int(day), tzinfo=UTC).timestamp()
        except ValueError:
            return math.nan

    def seconds(self, cell: str) -> float:
        """One cell as seconds since 1970, or since midnight if it has no date. NaN if it is neither."""
        if not kind_of_stamp(cell) or not (found := _DATE_TIME.match(cell)):
            return math.nan
        parts = found.groupdict("")
        self.learn([parts["date"]])
        midnight = self.midnight(parts["date"]) if parts["date"] else 0.0
        whole = midnight + minute_seconds(parts["minute"], parts["half"]) - zone_seconds(parts["zone"])
        return whole + float(re.sub("[,:]", ".", parts["second"] or "0"))


def minute_seconds(minute: str, half: str) -> float:
    hours, minutes = map(int, (minute or "0:0").split(":"))
    if half:
        hours = hours % 12 + (12 if half.lower() == "pm" else 0)
    return hours * 3600.0 + minutes * 60.0


def zone_seconds(zone: str) -> float:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    return (-1 if zone.startswith("-") else 1) * (int(digits[:2]) * 3600.0 + int(digits[2:]) * 60.0)
