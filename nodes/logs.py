"""The daemons' log, on standard error: a line of text or of JSON for each event."""

import json
import logging
import os
from datetime import UTC, datetime

from nodes.text import printable


class _Lines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record)).replace("\n", "\\n")


class _Objects(logging.Formatter):
    def __init__(self, node: str) -> None:
        super().__init__()
        self._node = node

    def format(self, record: logging.LogRecord) -> str:
        time, level = datetime.fromtimestamp(record.created, UTC).isoformat(), record.levelname.lower()
        return json.dumps(
            {"time": time, "level": level, "node": self._node, "message": super().format(record)}
        )


def start_logging(name: str) -> None:
    handler = logging.StreamHandler()
    lines = _Lines(f"%(asctime)s {name}: %(message)s", "%Y-%m-%d %H:%M:%S")
    handler.setFormatter(_Objects(name) if os.environ.get("SIGSTREAM_LOG") == "json" else lines)
    logging.basicConfig(level=logging.INFO, handlers=[handler])
