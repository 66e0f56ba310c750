import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.pipeline import LONG, show, take, wait_for, windows_in

RULE = """
[[alerts]]
name = "racing"
when = [{{ label = "fast" }}]
threshold = 0.6
over = "2s"
hold_off = "2s"
webhook = "http://127.0.0.1:{port}/hook"
"""


@pytest.fixture
def webhook():
    """It fails its first post."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(503 if len(server.posts) == 1 else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_an_alert_is_published_stored_and_posted_once_across_a_crash(pipeline, webhook):
    running = pipeline(trained=True, extra=RULE.format(port=webhook.server_port))
    subscriber, publisher = running.subscriber(), running.publisher()
    show(publisher, "fast", 0)
    assert [alert["rule"] for alert in running.settle()["alerts"]] == ["racing"]
    assert "pump: racing" in running.command("status").stdout
    running.kill("worker-0")
    show(publisher, "fast", 8)
    show(publisher, "slow", 16)
    alerts = [alert for p in take(subscriber, windows_in(3 * LONG)) for alert in p.alerts]
    assert [alert["raised"] for alert in alerts] == [True, False]
    assert 2 <= alerts[0]["time"] < 4 and 18 <= alerts[1]["time"] < 21
    assert [float(row["time"]) for row in running.export("alerts")] == [alert["time"] for alert in alerts]
    assert running.settle()["alerts"] == []
    wait_for(lambda: len(webhook.posts) == 3)
    assert webhook.posts == [{"id": n + 1, **alerts[n]} for n in (0, 0, 1)]
