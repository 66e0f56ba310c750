"""The stored history, a page at a time. Each query takes and returns the place to go on from."""

from typing import Any

from nodes.queries import Stores, query

_PAGE_BYTES = 2**21
_PAGE_ROWS = 8192


@query
def history_ends(stores: Stores) -> dict[str, int]:
    """Where each kind of history ends just now, so that an export of a live pipeline ends too."""
    newest = {
        table: stores.history.value(f"SELECT max(id) FROM {table}") or 0 for table in ("labels", "alerts")
    }
    return newest | {
        "predictions": stores.history.progress().predicted,
        "samples": stores.journal.newest()[0],
    }


@query
def page_of(stores: Stores, what: str, after: int, through: int) -> list[Any]:
    """Rows that each start with their place. No reading stays open, as that keeps a log from being reused."""
    if what == "samples":
        return [batch for batch in stores.journal.read(after, _PAGE_BYTES) if batch.number <= through]
    if what == "predictions":
        end = stores.history.block_end(after + 1) or through
        return list(stores.history.blocks(after, min(through, end + _PAGE_ROWS)))
    table = {"labels": "labels", "alerts": "alerts"}[what]
    rows = f"SELECT * FROM {table} WHERE id > ? AND id <= ? ORDER BY id LIMIT {_PAGE_ROWS}"
    return stores.history.execute(rows, (after, through)).fetchall()
