"""Sensors and labels whose right outcome is known, and an audit of what a pipeline made of them."""

import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from nodes.config import load_config
from nodes.storage.folder import StateFolder
from stream import Publisher, Subscriber, WindowClassifier

RATE, WINDOW, HOP = 50.0, 32, 16
SIGNAL = f'[signal]\nchannels = ["x", "y"]\nrate = {RATE}\nwindow = {WINDOW}\nhop = {HOP}\n'
CHUNK, SPELL = 20, 160  # samples in a message, and in a stretch of one class
HERTZ = {"slow": 3.0, "fast": 11.0}


def windows_in(samples: int) -> int:
    return max(0, (samples - WINDOW) // HOP + 1)


class Traffic:
    """The first sensor spools to disk, so that its publisher can be restarted with messages in flight."""

    def __init__(self, config_path: Path, sensors: int, labelled: float, seed: int) -> None:
        self._path, self._config, self._labelled = config_path, load_config(config_path), labelled
        self._random, self._noise = random.Random(seed), np.random.default_rng(seed)
        self._publishers = [self._open(number) for number in range(sensors)]
        self._subscriber = Subscriber(self._config.endpoints.predictions, after="start")
        self._heard: Counter[tuple[str, int]] = Counter()
        self._samples = self.labels = 0

    @property
    def windows(self) -> int:
        return len(self._publishers) * windows_in(self._samples)

    @property
    def heard(self) -> int:
        return len(self._heard)

    def send(self) -> None:
        """One chunk from each sensor. Half of the labels come before their samples, and half after."""
        first, self._samples = self._samples, self._samples + CHUNK
        spell = first // SPELL
        kind = list(HERTZ)[spell % 2]
        wave = np.sin(2 * np.pi * HERTZ[kind] / RATE * np.arange(first, self._samples))[:, None]
        for number, publisher in enumerate(self._publishers):
            label_at = 0 if number % 2 else SPELL - CHUNK
            if first % SPELL == label_at and self._random.random() < self._labelled:
                publisher.label(kind, spell * SPELL / RATE, (spell + 1) * SPELL / RATE)
                self.labels += 1
            publisher.send(wave + self._noise.normal(0, 0.3, (CHUNK, 2)), t0=first / RATE)

    def listen(self, timeout: float = 0.0) -> None:
        while prediction := self._subscriber.receive(timeout):
            self._heard[prediction.sensor, round(prediction.start * RATE / HOP)] += 1
            timeout = 0.0

    def restart_publisher(self) -> None:
        self._publishers[0].close(patience=0)
        self._publishers[0] = self._open(0)

    def finish(self) -> None:
        while self._samples % SPELL:
            self.send()
        for publisher in self._publishers:
            publisher.close()

    def hear_out(self, predicted: int) -> None:
        with self._subscriber:
            while sum(position.sequence for position in self._subscriber.position) < predicted:
                self.listen(1.0)

    def audit(self, counted_learnt: int) -> dict[str, int]:
        """Each way in which the outcome is wrong, and by how much. Stop the pipeline first."""
        sensors, taught = len(self._publishers), self.labels * windows_in(SPELL)
        sent = {(one.sensor, n) for one in self._publishers for n in range(windows_in(self._samples))}
        faults = {
            "windows lost": len(sent - self._heard.keys()),
            "windows repeated or invented": self._heard.total() - len(sent & self._heard.keys()),
            "samples stored, less those sent": self._rows("samples") - sensors * self._samples,
            "labels stored, less those sent": self._rows("labels") - self.labels,
            "windows counted as learnt, less those labelled": counted_learnt - taught,
            "windows in the model, less those labelled": self._windows_in_model() - taught,
        }
        return {name: count for name, count in faults.items() if count}

    def _open(self, number: int) -> Publisher:
        spool = None if number else self._path.with_name("spool")
        return Publisher(self._config.endpoints.ingest, f"pump-{number}", spool=spool)

    def _rows(self, what: str) -> int:
        command = [sys.executable, "-m", "nodes", "export", str(self._path), what]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as export:
            return sum(1 for _ in export.stdout or ()) - 1

    def _windows_in_model(self) -> int:
        """The learner saves its model as it stops, and that counts all that it was ever taught."""
        folder = StateFolder(self._config.state_dir)
        versions = folder.model_versions()
        model = versions and WindowClassifier.load(folder.model_file(versions[-1])).model_
        return model.store.added if model else 0
