"""A plain HTTP client, and a dashboard that runs with no other node."""

import http.client
import json
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlencode

from nodes.endpoints import reachable
from tests.pipeline import wait_for

ALERT = '[[alerts]]\nname = "runs fast"\nwhen = [{label = "fast"}]\nover = "2s"\nsensors = ["watched*"]'


def url_of(pipeline, place=""):
    return f"http://{reachable(pipeline.config.endpoints.http)}/{place and '#/'}{place}"


def fetch(pipeline, path, body=None, **headers):
    """The status and the body. Headers are named with _ for -."""
    headers = {
        name.replace("_", "-"): value
        for name, value in ({"content_type": "application/json"} | headers).items()
    }
    payload = json.dumps(body) if isinstance(body, dict) else body
    with closing(http.client.HTTPConnection(reachable(pipeline.config.endpoints.http), timeout=60)) as link:
        link.request("GET" if body is None else "POST", path, payload, headers)
        answer = link.getresponse()
        text = answer.read().decode()
    return answer.status, json.loads(text) if "json" in answer.headers["content-type"] else text


def get(pipeline, route, **query):
    status, body = fetch(pipeline, f"/api/{route}?{urlencode(query)}")
    assert status == 200, body
    return body


def post(pipeline, route, **fields):
    status, body = fetch(pipeline, f"/api/{route}", fields)
    assert status == 200, body
    return body


@contextmanager
def lone_dashboard(pipeline):
    def answers():
        assert node.poll() is None, pipeline.log
        with suppress(ConnectionError):
            return fetch(pipeline, "/")

    command = [sys.executable, "-m", "nodes", "node", "dashboard", pipeline.path]
    with (pipeline.folder / "log").open("ab") as log, subprocess.Popen(command, stderr=log) as node:
        try:
            wait_for(answers)
            yield
        finally:
            node.terminate()
