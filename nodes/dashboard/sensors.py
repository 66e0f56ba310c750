"""Readings of the fleet, and of one sensor."""

import re
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any

import msgspec

from nodes.dashboard.forms import Duration, Form, Limit, Name, Time
from nodes.queries.fleet import SENSORS_READ, TIMELINE_WINDOWS, details_of, sensors_now
from nodes.queries.trace import longest_trace, trace_of
from nodes.reader import Reader
from stream.errors import InputError
from stream.wire.names import shard_of

_Index = Annotated[int, msgspec.Meta(ge=0)]


class NoSuchSensorError(InputError):
    pass


class Page(Form, frozen=True):
    search: Name = ""
    state: Name | None = None
    attention: bool = False
    offset: _Index = 0
    limit: Limit = 50


class Stretch(Form, frozen=True):
    sensor: Name
    end: Time | None = None
    seconds: Duration | None = None
    points: Annotated[int, msgspec.Meta(ge=2, le=10_000)] = 1500
    channel: _Index = 0


def read_sensors(reader: Reader, asked: Page) -> dict[str, Any]:
    sources, parts = reader.sources(), {}
    for shard, source in enumerate(sources):
        with suppress(ConnectionError):
            parts[shard] = source.ask(sensors_now, asked.search)
    fleet = [sensor for part in parts.values() for sensor in part]
    chosen = [
        sensor
        for sensor in fleet
        if asked.state in (None, sensor["state"]) and (not asked.attention or _needs_attention(sensor))
    ]
    page = sorted(chosen, key=lambda sensor: _natural(sensor["sensor"]))[asked.offset :][: asked.limit]
    details: dict[str, Any] = {}
    for shard in parts:
        names = [sensor["sensor"] for sensor in page if shard_of(sensor["sensor"], len(sources)) == shard]
        details |= sources[shard].ask(details_of, names)
    return {
        "sensors": [sensor | details[sensor["sensor"]] for sensor in page],
        "matching": len(chosen),
        "total": len(fleet),
        "stale": sum(sensor["stale"] for sensor in fleet),
        "attention": sum(map(_needs_attention, fleet)),
        "states": Counter(sensor["state"] for sensor in fleet if sensor["state"] is not None),
        "timeline_windows": TIMELINE_WINDOWS,
        "truncated": any(len(part) >= SENSORS_READ for part in parts.values()),
        "shards_away": [shard for shard in range(len(sources)) if shard not in parts],
    }


def read_trace(reader: Reader, asked: Stretch) -> dict[str, Any]:
    signal = reader.home.config.signal
    longest = longest_trace(signal)
    seconds = asked.seconds or min(10 * signal.duration, longest)
    if seconds > longest:
        raise InputError(f"A trace of this signal spans at most {longest:g} seconds. Ask for it in parts.")
    if asked.channel >= len(signal.channels):
        raise InputError(f"Channels count from 0 to {len(signal.channels) - 1}.")
    source = reader.source_of(asked.sensor)
    if trace := source.ask(trace_of, asked.sensor, asked.end, seconds, asked.points, asked.channel):
        return trace
    raise NoSuchSensorError(f"No samples of a sensor {asked.sensor!r} are stored.")


def _needs_attention(sensor: dict[str, Any]) -> bool:
    return bool(sensor["stale"] or sensor["problem"] or sensor["unknown"] or sensor["alerts"])


@lru_cache(maxsize=2**16)
def _natural(name: str) -> tuple[tuple[str | int, ...], str]:
    """Puts pump-2 before pump-10."""
    parts = re.split("([0-9]+)", name.casefold())
    return tuple(int(part) if at % 2 else part for at, part in enumerate(parts)), name
