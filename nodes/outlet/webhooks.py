"""Posts a rule's alerts to its webhook: in order, at least once, and on a thread of its own."""

import json
import logging
import threading
import time
import urllib.error
import urllib.request
from http.client import HTTPException
from pathlib import Path

from nodes.storage.history import AlertRow, History
from stream.alerts.settings import AlertRule

_TIMEOUT = 10.0  # seconds
_LOOK_EVERY = 0.2
_LONGEST_DELAY = 60.0
_WORTH_RETRYING = (408, 429)

log = logging.getLogger(__name__)


class Webhook(threading.Thread):
    def __init__(self, rule: AlertRule, folder: Path, posted: int) -> None:
        super().__init__(daemon=True)
        self.rule, self._folder = rule, folder
        self.posted = posted  # the last alert dealt with; the outlet stores this

    def run(self) -> None:
        history, delay = History(self._folder), 0.0
        while True:
            newest = history.value("SELECT max(id) FROM alerts") or 0
            row = history.execute(
                "SELECT * FROM alerts WHERE id > ? AND rule = ? ORDER BY id LIMIT 1",
                (self.posted, self.rule.name),
            ).fetchone()
            if not row:
                self.posted = max(self.posted, newest)
                time.sleep(_LOOK_EVERY)
            elif self._post({"id": row[0], **AlertRow(*row[2:])._asdict(), "raised": bool(row[4])}):
                self.posted, delay = row[0], 0.0
            else:
                delay = min(2 * delay + _LOOK_EVERY, _LONGEST_DELAY)
                time.sleep(delay)

    def _post(self, alert: dict[str, object]) -> bool:
        """False if it is worth another try. The URL may hold a secret, so it stays out of the log."""
        assert self.rule.webhook
        headers = {"Content-Type": "application/json"}
        try:
            request = urllib.request.Request(self.rule.webhook, json.dumps(alert).encode(), headers)
            with _opener.open(request, timeout=_TIMEOUT):
                return True
        except urllib.error.HTTPError as error:
            log.warning("The webhook of rule %r answered %d.", self.rule.name, error.code)
            return error.code < 500 and error.code not in _WORTH_RETRYING
        except (OSError, HTTPException, ValueError) as error:
            log.warning("The webhook of rule %r is out of reach (%s).", self.rule.name, type(error).__name__)
            return False


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would turn the post into a bodiless GET, which looks like success."""

    def redirect_request(self, *arguments: object, **named: object) -> None:
        return None


_opener = urllib.request.build_opener(_NoRedirects)
