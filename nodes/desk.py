"""Answers the control requests that come to the `ingest` endpoint, and hears the nodes' reports."""

import sqlite3
from collections.abc import Container

import msgspec
import zmq

from nodes.config import Config
from nodes.health import Health
from nodes.place import Place
from nodes.pulse import Report
from nodes.security.keys import Grant
from nodes.storage.database import describe, is_full
from nodes.storage.folder import StateFolder
from nodes.storage.journal import Journal
from nodes.storage.learning import Learning
from stream.client.sockets import Socket
from stream.errors import InputError
from stream.wire.orders import Dismiss
from stream.wire.requests import Command, Hello, Request, Status


class Desk:
    def __init__(
        self, config: Config, place: Place | None, context: zmq.Context[Socket], journal: Journal
    ) -> None:
        folder = StateFolder(config.state_dir)
        self._config, self._place, self._journal = config, place, journal
        self._health, self._learning = Health(config, place), Learning(folder.path)
        self.shards: list[dict[str, str] | None] = []  # their addresses, if this is a front
        self.reports = context.socket(zmq.PULL)
        self.reports.bind(folder.link("reports"))

    def tend(self, ready: Container[object]) -> None:
        while self.reports in ready and self.reports.poll(0):
            self._health.hear(msgspec.msgpack.decode(self.reports.recv(), type=Report))

    def answer(self, request: Request, grant: Grant) -> dict[str, object]:
        match request:
            case Hello() if grant.has("publish") or grant.has("label") or grant.has("read"):
                return {"op": "hello", "shards": self.shards}
            case Status() if grant.has("read"):
                return {"op": "status", "status": self._health.status(), "shards": self.shards}
            case Command(order=order) if not self._place and (
                grant.covers("label", order.sensor) if isinstance(order, Dismiss) else grant.admin
            ):
                return self._command(request)
        raise InputError("This key is revoked, or lacks the role for that. See `sigstream keygen --list`.")

    def _command(self, command: Command) -> dict[str, object]:
        try:
            body = msgspec.msgpack.encode(command.order)
            number = self._journal.order(command.token, body, self._journal.newest()[0])
        except sqlite3.OperationalError as error:
            if not is_full(error):
                raise
            raise InputError(describe(error, self._config.state_dir)) from None
        with self._learning.transaction():
            answer = self._learning.execute("SELECT error FROM answers WHERE id = ?", (number,)).fetchone()
            version = self._learning.published_version()
        return {
            "op": "command",
            "done": bool(answer),
            "error": answer and answer[0],
            "model_version": version,
        }
