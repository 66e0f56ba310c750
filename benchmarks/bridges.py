"""How many samples a second each bridge passes on, and a CPU second of the bridge.

    python -m benchmarks.bridges

It borrows the tests' pseudo-terminal, mosquitto and confined LSL. Each sample has six channels.
"""

import json
import logging
import resource
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from nodes.clients import open_subscriber
from nodes.config import load_config
from nodes.launch import Launched, free_endpoints

CHANNELS, WINDOW = ["ax", "ay", "az", "gx", "gy", "gz"], 100
rigs: Any = import_module("tests.bridges.rigs")


def measure(config: Path, name: str, words: list[object], count: int, send: Callable[[Any], object]) -> None:
    samples = np.random.default_rng(0).normal(size=(count, len(CHANNELS))).round(4)

    def run(sent: Any) -> tuple[float, float]:
        """Seconds on the wall and of the bridge's CPU."""
        bridge = rigs.Bridge(config.with_name("log"), words[0], config, *words[1:], "--sensor", name)
        with open_subscriber(load_config(config), [name]) as predictions:
            bridge.says("Reading")
            started = time.monotonic()
            send(sent)
            for _ in range(len(sent) // WINDOW):
                assert predictions.receive(60), "samples were lost"
            seconds = time.monotonic() - started
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        bridge.stop()
        return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    (_, start_up), (seconds, cpu) = run(samples[:WINDOW]), run(samples)
    print(f"{name:32}{count / seconds:12,.0f}{count / (cpu - start_up):14,.0f}")


def as_csv(samples: Any) -> str:
    return "".join(",".join(map(str, row)) + "\n" for row in samples.tolist())


def as_objects(samples: Any) -> str:
    return "".join(json.dumps(dict(zip(CHANNELS, row, strict=True))) + "\n" for row in samples.tolist())


def as_blocks(samples: Any) -> str:
    return "".join(json.dumps({"samples": rows}) + "\n" for rows in samples.reshape(-1, WINDOW, 6).tolist())


def main(folder: Path) -> None:
    config = folder / "config.toml"
    signal = f"channels = {CHANNELS}\nrate = 1000.0\nwindow = {WINDOW}\nhop = {WINDOW}"
    config.write_text(f"[signal]\n{signal}\n{free_endpoints()}")
    rigs.confine_lsl(folder)
    logging.disable()  # paho's sender complains of its own disconnection
    import pylsl

    device = rigs.Device(folder / "tty").plug_in()
    outlet = pylsl.StreamOutlet(pylsl.StreamInfo("imu", "IMU", len(CHANNELS), 1000.0, "float32", "imu"))
    broker = rigs.Broker(folder).start("allow_anonymous true\nmax_queued_messages 0")
    stamps = iter(range(0, 10**6, 1000))

    def publish(form: Callable[[Any], str], samples: Any) -> None:
        broker.publish("imu", *form(samples).splitlines(), qos=0)

    try:
        with Launched(config):
            print(f"{'Samples':32}{'a second':>12}{'a CPU second':>14}")
            serial, mqtt = ["serial", device.path], ["mqtt", broker.address, "imu"]
            measure(config, "serial, CSV", serial, 100_000, lambda rows: device.print(as_csv(rows)))
            measure(config, "MQTT, a CSV line a message", mqtt, 30_000, partial(publish, as_csv))
            measure(config, "MQTT, a JSON object a message", mqtt, 30_000, partial(publish, as_objects))
            measure(config, "MQTT, 100 samples a message", mqtt, 300_000, partial(publish, as_blocks))
            measure(
                config, "LSL", ["lsl", "imu"], 300_000, lambda rows: outlet.push_chunk(rows, next(stamps))
            )
    finally:
        broker.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
