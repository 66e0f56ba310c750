"""Kinds of argument that argparse lacks."""

from argparse import ArgumentParser, ArgumentTypeError
from datetime import UTC, datetime
from typing import Any

from stream.errors import InputError
from stream.settings import parse_seconds


def add_optional_word(parser: ArgumentParser, name: str, **options: Any) -> None:
    """Not nargs="?", which argparse gives up on when a flag comes before it."""
    parser.add_argument(name, **options).required = False


def moment(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        pass
    try:
        stamp = datetime.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(
            f"{text!r} is neither seconds nor a date-time like 2027-01-31T14:05:00Z"
        ) from None
    return stamp.replace(tzinfo=stamp.tzinfo or UTC).timestamp()  # as in recordings


def duration(text: str) -> float:
    try:
        seconds = parse_seconds(text if text[-1:].isalpha() else f"{text}s")
    except InputError as error:
        raise ArgumentTypeError(str(error)) from None
    if not seconds:
        raise ArgumentTypeError("it must be longer than zero")
    return seconds
