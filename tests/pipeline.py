"""Real daemons on free ports, and signals to feed them."""

import csv
import io
import os
import signal
import subprocess
import sys
import time

import msgpack
import numpy as np
import zmq

from nodes.config import load_config
from nodes.launch import Launched, free_endpoints, is_settled
from nodes.overview import fetch_status
from stream import Publisher, Subscriber, WindowClassifier

RATE, WINDOW, HOP = 50.0, 32, 16
SIGNAL = f'channels = ["x", "y"]\nrate = {RATE}\nwindow = {WINDOW}\nhop = {HOP}'
LONG = 400  # samples, which is 8 s
HERTZ = {"slow": 3.0, "fast": 11.0, "shrill": 19.0}


def tone(kind, count, seed=0):
    """(count, 2) samples that any model can tell from the other kinds."""
    random = np.random.default_rng(seed)
    phases = 2 * np.pi * HERTZ[kind] * np.arange(count)[:, None] / RATE + random.uniform(0, 6, 2)
    return (np.sin(phases) + 0.1 * random.standard_normal((count, 2))).astype(np.float32)


def windows_in(count):
    return max(0, (count - WINDOW) // HOP + 1)


def wait_for(condition, timeout=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def is_reaped(pid):
    """Only then is a process sure to have let go of its locks and ports."""
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


def take(subscriber, count):
    predictions = [subscriber.receive(60) for _ in range(count)]
    assert all(predictions)
    return predictions


def show(publisher, kind, t0):
    publisher.send(tone(kind, LONG, seed=int(t0)), t0=t0)
    publisher.flush()


def teach(running, kind, label, t0):
    with running.publisher() as publisher:
        show(publisher, kind, t0)
        publisher.label(label, t0, t0 + 8)
    return running.settle()["model_version"]


def verdict(running, kind, sensor="probe"):
    """What the pipeline now calls a fresh stretch of this kind."""
    t0 = 1000.0 * (running.settle()["windows_predicted"] + 1)
    with running.subscriber([sensor]) as subscriber, running.publisher(sensor) as publisher:
        show(publisher, kind, t0)
        return {p.label for p in take(subscriber, windows_in(LONG))}


def sigstream(*words, expect=0, **options):
    """Run the command, as a user would."""
    command = [sys.executable, "-m", "nodes", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == expect, done.stderr or done.stdout
    assert "Traceback" not in done.stderr
    return done


class Pipeline:
    """`top` goes above the config's tables and `extra` below. `trained` starts it knowing slow and fast."""

    def __init__(self, folder, signal=SIGNAL, top="", model="", extra="", trained=False, env=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.path, self.env = folder, folder / "config.toml", env
        if trained:
            model += '\npath = "start.model"'
            kinds = ["slow", "fast"] * 16
            windows = [tone(kind, WINDOW, seed).T for seed, kind in enumerate(kinds)]
            WindowClassifier().fit(windows, kinds).save(folder / "start.model")
        self.path.write_text(f"{top}\n[signal]\n{signal}\n[model]\n{model}\n{free_endpoints()}\n{extra}\n")
        self.launched, self._clients = None, []

    @property
    def config(self):
        return load_config(self.path)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def edit(self, old, new):
        assert old in self.path.read_text()
        self.path.write_text(self.path.read_text().replace(old, new))

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.launched = Launched(self.path, log, self.env and os.environ | self.env)
        self.launched.wait_until_ready()
        return self

    def stop(self):
        launched, self.launched = self.launched, None
        return launched.stop()

    def close(self):
        for client in self._clients:
            if isinstance(client, Publisher):
                client._close_at_exit(0.1)
            else:
                client.close()
        if self.launched:
            self.stop()
        if (self.folder / "log").exists():
            print(self.log, file=sys.stderr)  # pytest shows it beside a failure

    def command(self, name, *words, **options):
        return sigstream(name, self.path, *words, **options)

    def model(self, action, *words, **options):
        return sigstream("model", action, self.path, *words, **options)

    def export(self, what, *words):
        return list(csv.DictReader(io.StringIO(self.command("export", what, *words).stdout)))

    def publisher(self, sensor="pump", **options):
        options.setdefault("key", self.config.security.key)
        self._clients.append(Publisher(self.config.endpoints.ingest, sensor, **options))
        return self._clients[-1]

    def subscriber(self, sensors=None, **options):
        options.setdefault("key", self.config.security.key)
        self._clients.append(Subscriber(self.config.endpoints.predictions, sensors, **options))
        return self._clients[-1]

    def push(self, *messages):
        """Send maps, or raw frames, through one bare PUSH socket."""
        with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
            socket.linger = 30_000
            socket.connect(self.config.endpoints.push)
            for message in messages:
                socket.send(message if isinstance(message, bytes) else msgpack.packb(message))

    def status(self):
        return fetch_status(self.launched.config, timeout=10)

    def wait_for(self, **totals):
        """The status, once each of these totals has been reached."""

        def reached():
            status = self.status()
            return all(status[name] >= total for name, total in totals.items()) and status

        return wait_for(reached)

    def settle(self):
        """The status, once all that is stored has been predicted and learnt."""
        return wait_for(lambda: is_settled(status := self.status()) and status)

    def pid(self, name):
        return next(node["pid"] for node in self.status()["nodes"] if node["name"] == name)

    def kill(self, name, how=signal.SIGKILL):
        pid = self.pid(name)
        os.kill(pid, how)
        if how == signal.SIGKILL:
            wait_for(lambda: is_reaped(pid))
        return pid
