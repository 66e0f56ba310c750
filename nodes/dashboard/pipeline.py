"""Readings of the pipeline as a whole."""

import time
from operator import itemgetter
from typing import Any

from nodes.dashboard.forms import Form, Limit
from nodes.dashboard.model import live_portrait
from nodes.endpoints import reachable
from nodes.overview import fetch_status
from nodes.queries.oversight import latest_events
from nodes.queries.teaching import open_requests, request_queue
from nodes.queries.trace import CHANNELS_SHOWN, longest_trace
from nodes.reader import Reader


class Latest(Form, frozen=True):
    limit: Limit = 100


def read_status(reader: Reader) -> dict[str, Any]:
    return fetch_status(reader.home.config)


def is_well(reader: Reader) -> bool:
    try:
        return bool(read_status(reader)["ok"])
    except ConnectionError:
        return False


def read_overview(reader: Reader) -> dict[str, Any]:
    """What every view of the page needs. It answers even when the pipeline does not."""
    config, signal = reader.home.config, reader.home.config.signal
    try:
        status, requests = read_status(reader), len(read_requests(reader)["requests"])
        del status["sensors"]
    except ConnectionError:
        status, requests = None, 0
    return {
        "time": time.time(),
        "status": status,
        "requests": requests,
        "classes": (live_portrait(reader) or {}).get("classes", []),
        "signal": {name: getattr(signal, name) for name in ("channels", "rate", "window", "hop")},
        "trace": {"channels": CHANNELS_SHOWN, "seconds": longest_trace(signal)},
        "ingest": reachable(config.endpoints.ingest),
    }


def read_requests(reader: Reader) -> dict[str, Any]:
    parts, budget = reader.gather(open_requests), reader.home.config.labelling.requests_per_hour
    spent = sum(spent for spent, _ in parts)
    return {"requests": request_queue(parts, budget), "per_hour": budget, "left": max(0, budget - spent)}


def read_events(reader: Reader, asked: Latest) -> dict[str, Any]:
    events = [event for part in reader.gather(latest_events, asked.limit) for event in part]
    return {"events": sorted(events, key=itemgetter("stored", "time"), reverse=True)[: asked.limit]}
