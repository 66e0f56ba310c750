"""What the learner has noticed: accuracy, and the stretches most worth a label."""

import time
from typing import Any

from nodes.queries import Stores, query

BUDGET_PERIOD = 3600.0  # seconds
REQUESTS_SHOWN = 5


@query
def open_requests(stores: Stores) -> tuple[int, list[dict[str, Any]]]:
    """How much of the hour's budget is spent here, and the best requests."""
    learning, fields = stores.learning, ("sensor", "start", "end", "guess", "reason", "rank")
    spent = learning.value("SELECT count(*) FROM spent WHERE stored > ?", time.time() - BUDGET_PERIOD)
    rows = learning.execute(
        f"SELECT {', '.join(fields)} FROM requests ORDER BY rank DESC LIMIT {REQUESTS_SHOWN}"
    )
    return spent, [dict(zip(fields, row, strict=True)) for row in rows]


def request_queue(parts: list[tuple[int, list[dict[str, Any]]]], per_hour: int) -> list[dict[str, Any]]:
    """From each shard's `open_requests`: the best, as far as the budget goes."""
    left = max(0, per_hour - sum(spent for spent, _ in parts))
    ranked = sorted((request for _, requests in parts for request in requests), key=lambda r: -r["rank"])
    return [
        {
            name: value or None if name == "guess" else value
            for name, value in request.items()
            if name != "rank"
        }
        for request in ranked[: min(left, REQUESTS_SHOWN)]
    ]
