"""What an operator can change. Each goes through the `ingest` endpoint, as the commands do."""

from typing import Annotated

import msgspec

from nodes.clients import command, open_publisher
from nodes.config import Config
from nodes.dashboard.forms import Duration, Form, Name, Time
from nodes.queries.trace import running_label
from nodes.reader import Reader
from stream.errors import InputError
from stream.wire.orders import Dismiss, Freeze, Order, Rename, Rollback

_STORED_WITHIN = 15.0  # seconds


class NewLabel(Form, frozen=True):
    sensor: Name
    label: Name | None
    start: Time | None = None
    end: Time | None = None
    last: Duration | None = None


class Request(Form, frozen=True):
    sensor: Name
    start: Time


class Version(Form, frozen=True):
    version: Annotated[int, msgspec.Meta(ge=1, le=2**62)] | None = None


class Frozen(Form, frozen=True):
    frozen: bool


class NewName(Form, frozen=True):
    old: Name
    new: Name
    merge: bool = False


def label(config: Config, asked: NewLabel) -> dict[str, bool]:
    if asked.last is not None and asked.start is not None:
        raise InputError("Give either `start` or `last`.")
    with open_publisher(config, asked.sensor) as publisher:
        if running := _interrupted(config, asked):
            publisher.label(running, asked.end)
        publisher.label(asked.label, asked.start, asked.end, last=asked.last)
        publisher.flush(_STORED_WITHIN)
    return {"stored": True}


def dismiss(config: Config, asked: Request) -> dict[str, int]:
    return _order(config, Dismiss(asked.sensor, asked.start))


def roll_back(config: Config, asked: Version) -> dict[str, int]:
    return _order(config, Rollback(asked.version))


def freeze(config: Config, asked: Frozen) -> dict[str, int]:
    return _order(config, Freeze(asked.frozen))


def rename(config: Config, asked: NewName) -> dict[str, int]:
    return _order(config, Rename(asked.old, asked.new, asked.merge))


def _interrupted(config: Config, asked: NewLabel) -> str | None:
    """A label with no end gives way to the next. Said again past the stretch, it survives a correction."""
    if asked.start is None or asked.end is None or asked.end <= asked.start:
        return None
    return Reader(config).source_of(asked.sensor).ask(running_label, asked.sensor, asked.start, asked.end)


def _order(config: Config, order: Order) -> dict[str, int]:
    return {"model_version": command(config, order)}
