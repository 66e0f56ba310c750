"""The daemons' log, on standard error."""

import logging

from nodes.text import printable


class _Lines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record)).replace("\n", "\\n")


def start_logging(name: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines(f"%(asctime)s {name}: %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
