"""Real daemons under the synthetic load, driven through `Publisher` and `Subscriber`."""

import gc
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.load import Load
from nodes.clients import open_publisher, open_subscriber
from nodes.config import load_config
from nodes.launch import Launched, free_endpoints, is_settled
from nodes.overview import fetch_status
from stream import WindowClassifier

# Windows sent and not yet heard of. It is twice what ingest admits, so that the pipeline sets the pace.
_AHEAD, _AHEAD_VALUES = 44_000, 2**23


def write_config(folder, shape, top="", extra=""):
    """A config with default settings, and a model trained on the load."""
    WindowClassifier().fit(*Load(shape).training()).save(folder / "start.model")
    signal = {"channels": [f"ch{n}" for n in range(shape.channels)]}
    signal |= {name: getattr(shape, name) for name in ("rate", "window", "hop")}
    lines = [top, "[signal]", *(f"{name} = {json.dumps(value)}" for name, value in signal.items())]
    path = folder / "config.toml"
    path.write_text("\n".join([*lines, "[model]", 'path = "start.model"', free_endpoints(), extra]))
    return path


@contextmanager
def running(shape, top="", extra=""):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        path = write_config(folder, shape, top, extra)
        launched = stack.enter_context(Launched(path, stack.enter_context((folder / "log").open("wb"))))
        driver = stack.enter_context(Driver(path, shape))
        driver.launched = launched
        yield driver


def sigstream(*words):
    done = subprocess.run([sys.executable, "-m", "nodes", *map(str, words)], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return done.stdout


def settle(config):
    """The status, once all that is stored has been predicted and learnt."""
    while not is_settled(status := fetch_status(config, 60)):
        time.sleep(0.02)
    return status


@dataclass
class Throughput:
    windows: int
    learnt: int
    seconds: float  # until the last prediction was heard and the last label learnt

    @property
    def rate(self):
        return self.windows / self.seconds


class Driver(ExitStack):
    def __init__(self, config_path, shape):
        super().__init__()
        self.config_path, config = config_path, load_config(config_path)
        self.config, self.shape, self._load = config, shape, Load(shape)
        self._subscriber = self.enter_context(open_subscriber(config))
        names = [f"sensor-{number}" for number in range(shape.sensors)]
        self._publishers = [self.enter_context(open_publisher(config, name, wait=True)) for name in names]
        self._numbers = {name: number for number, name in enumerate(names)}
        gc.freeze()  # a real client has not imported the model, for the collector to walk
        self._sent = self.heard = 0  # samples of each sensor; windows in all

    def throughput(self, seconds, labels=True):
        """Send flat out for this long, labelling windows once their predictions have come."""
        learnt, heard, began = fetch_status(self.config)["windows_learnt"], self.heard, time.perf_counter()
        shape, rounds = self.shape, max(1, 256 // self.shape.sensors)
        ahead = max(shape.sensors, min(_AHEAD, _AHEAD_VALUES // (shape.hop * shape.channels)))
        while time.perf_counter() - began < seconds:
            for _ in range(rounds):
                self._send_round()
            self._hear(labels, 0)
            while self._expected() - self.heard > ahead:
                self._hear(labels, 60)
        status = self._finish(labels)
        return Throughput(self.heard - heard, status["windows_learnt"] - learnt, time.perf_counter() - began)

    def latencies(self, count, rate=100.0, labels=True):
        """Seconds from sending the chunk that completes a window to hearing its prediction."""
        shape, delays, due = self.shape, [], time.perf_counter()
        while self._sent < shape.window:
            self._send_round()
        self._finish(labels)
        while len(delays) < count:
            for sensor, publisher in enumerate(self._publishers):
                samples, due = self._load.samples(sensor, self._sent, shape.hop), due + 1 / rate
                time.sleep(max(0, due - time.perf_counter()))
                began = time.perf_counter()
                publisher.send(samples, self._sent / shape.rate)
                prediction = self._subscriber.receive(60)
                delays.append(time.perf_counter() - began)
                self._note([prediction, *self._subscriber.receive_all(0)], labels)
            self._sent += shape.hop
        return np.array(delays)

    def label_delay(self, name, correction):
        """Seconds from labelling a sensor's last spell as a new class to a prediction that knows it."""
        for _ in range(0 if correction else 2 * self._load.spell // self.shape.chunk):
            self._send_round()
        self._finish(labels=False)
        began = time.perf_counter()
        self._publishers[0].label(name, last=self._load.spell / self.shape.rate)
        while True:
            self._send_round()
            predictions = self._subscriber.receive_all(0.02)
            self.heard += len(predictions)
            if predictions and name in predictions[-1].probabilities:
                return time.perf_counter() - began
            time.sleep(0.02)

    def _send_round(self):
        load, first, t0 = self._load, self._sent, self._sent / self.shape.rate
        for sensor, publisher in enumerate(self._publishers):
            publisher.send(load.samples(sensor, first, self.shape.chunk), t0)
        self._sent += self.shape.chunk

    def _expected(self):
        return self.shape.sensors * max(0, (self._sent - self.shape.window) // self.shape.hop + 1)

    def _hear(self, labels, timeout):
        predictions = self._subscriber.receive_all(timeout)
        if timeout and not predictions:
            raise TimeoutError("The pipeline has stopped predicting.")
        self._note(predictions, labels)

    def _note(self, predictions, labels):
        self.heard += len(predictions)
        per_second = self.shape.rate / self.shape.hop
        for prediction in predictions if labels else ():
            sensor = self._numbers[prediction.sensor]
            if label := self._load.label(sensor, round(prediction.start * per_second)):
                self._publishers[sensor].label(label, prediction.start, prediction.end)

    def _finish(self, labels):
        while self.heard < self._expected():
            self._hear(labels, 60)
        for publisher in self._publishers:
            publisher.flush()
        return settle(self.config)
