"""The median time of every HTTP endpoint, on a small history and on large ones.

    python -m benchmarks.api [--only small] [--rounds 5]

The pipeline is idle while it is asked. Each round makes every change and then takes every reading
once. A change empties the dashboard's cache, so no reading is a shared answer.
"""

import argparse
import http.client
import json
import statistics
import time
from collections import defaultdict
from contextlib import closing
from urllib.parse import urlencode

from benchmarks.load import Shape
from benchmarks.rig import running, settle
from nodes.dashboard.app import ACTIONS, READINGS
from nodes.queries.trace import longest_trace

HISTORIES = {  # sensors, and windows in all; one window in four has a label of its own
    "small": (8, 2_000),
    "many sensors": (1000, 300_000),
    "long past": (8, 200_000),
}
SENSOR = "sensor-0"


class Client:
    """One connection that is kept open, as a browser's is."""

    def __init__(self, address):
        self._link = http.client.HTTPConnection(address, timeout=120)
        self.seconds, self.paths = defaultdict(list), set()

    def get(self, path, case="", **query):
        return self._time("GET", path, case, f"{path}?{urlencode(query)}", None)

    def post(self, path, **fields):
        return self._time("POST", path, "", path, json.dumps(fields))

    def close(self):
        self._link.close()

    def _time(self, method, path, case, target, body):
        began = time.perf_counter()
        self._link.request(method, target, body, {"Content-Type": "application/json"})
        answer = self._link.getresponse()
        text = answer.read()
        self.seconds[f"{method} {path}{case and ', '}{case}"].append(time.perf_counter() - began)
        assert answer.status == 200, text
        self.paths.add(path)
        return json.loads(text) if path.startswith("/api/") else text


def change(client, config, name):
    """Teach a new class, rename it, and take both back, so that every round meets the same model."""
    version = settle(config)["model_version"]
    client.post("/api/labels", sensor=SENSOR, label=name, start=0, end=2 * config.signal.duration)
    for path, fields in (
        ("model/rename", {"old": name, "new": f"{name} renamed"}),
        ("model/rollback", {"version": version}),
        ("model/freeze", {"frozen": False}),
        ("requests/dismiss", {"sensor": SENSOR, "start": 0}),
    ):
        settle(config)
        client.post(f"/api/{path}", **fields)
    settle(config)


def read(client, config):
    for path in ("/", "/healthz", "/metrics"):
        client.get(path)
    for path in ("access", "status", "overview", "requests", "events", "model", "accuracy", "sensors"):
        client.get(f"/api/{path}")
    client.get("/api/accuracy", "a month", seconds=30 * 86400, sensors=1000)
    client.get("/api/sensors", "a search", search=SENSOR)
    client.get("/api/sensors", "1,000 a page", limit=1000)
    newest = client.get("/api/trace", sensor=SENSOR)
    client.get("/api/trace", "the oldest", sensor=SENSOR, end=newest["oldest"] + 10 * config.signal.duration)
    client.get("/api/trace", "the longest", sensor=SENSOR, seconds=longest_trace(config.signal))


def measure(sensors, windows, rounds):
    """The seconds that each request took, and what the history holds."""
    with running(Shape(sensors=sensors)) as driver, closing(Client(driver.config.endpoints.http)) as client:
        while driver.heard < windows:
            driver.throughput(min(2, (windows - driver.heard) / 50_000))
        status = settle(driver.config)
        for number in range(rounds):
            change(client, driver.config, f"round {number}")
            read(client, driver.config)
    assert client.paths >= {f"/api/{path}" for path in (*READINGS, *ACTIONS)}, "An endpoint was not timed."
    counts = {
        "sensors": sensors,
        "windows": status["windows_predicted"],
        "labelled": status["windows_learnt"],
    }
    return client.seconds, counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", action="append", choices=HISTORIES)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    names = args.only or list(HISTORIES)
    timings, sizes = zip(*(measure(*HISTORIES[name], args.rounds) for name in names), strict=True)
    rows = {"": names} | {key: [f"{size[key]:,}" for size in sizes] for key in sizes[0]}
    rows["Median milliseconds"] = []
    for request in sorted(timings[0]):
        rows[request] = [f"{1000 * statistics.median(seconds[request]):.1f}" for seconds in timings]
    for title, cells in rows.items():
        print(f"{title:<34}" + "".join(f"{cell:>14}" for cell in cells))


if __name__ == "__main__":
    main()
