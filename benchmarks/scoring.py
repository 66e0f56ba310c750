"""The default model's speed in one process and on one thread, by CPU time, beside its peers.

    python -m benchmarks.scoring [--peer-python PATH]

PATH is the Python of an environment with benchmarks/peers.txt. The base case is 6 channels, window 128,
hop 32 and 6 classes, with 64 sensors that each bring one window at a time.
"""

import json
import os
import subprocess
import tempfile
import time
from argparse import ArgumentParser
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import load
from stream import WindowClassifier
from stream.predictor import StreamScorer
from stream.signal.pieces import Run
from stream.signal.settings import SignalSettings

FIT_SIZES, TESTED = (200, 1000, 3000), 1000
REPEATS = 3  # the quickest counts


@dataclass(frozen=True)
class Shape(load.Shape):
    classes: int = 6
    together: int = 1  # windows in a run

    def windows(self, count, seed=0):
        """Noisy tones, a pitch for each class, in stretches of four windows."""
        rng, y = np.random.default_rng(seed), np.arange(count) // 4 % self.classes
        phases = (y + 1)[:, None, None] * 2.5 / self.classes * np.arange(self.window)
        X = np.sin(phases + rng.uniform(0, 7, (count, self.channels, 1)))
        return (X + rng.standard_normal(X.shape)).astype(np.float32), y


BASE = Shape()
SHAPES = {
    "base": BASE,
    "1 sensor, a window at a time": Shape(sensors=1),
    "1 sensor, 64 windows at a time": Shape(sensors=1, together=64),
    "1,000 sensors": Shape(sensors=1000),
    "window 1,280": Shape(window=1280),
    "hop 1, chunks of 32": Shape(hop=1, together=32, sensors=8),
    "64 channels, window 1,000, hop 100": Shape(channels=64, window=1000, hop=100, sensors=8),
    "2 channels, window 4,800, hop 2,400": Shape(channels=2, window=4800, hop=2400, sensors=2),
    "100 classes": Shape(classes=100),
    "200 channels": Shape(channels=200, sensors=8),
    "window 8, hop 4": Shape(window=8, hop=4),
}


def seconds(job, *arguments):
    times = []
    for _ in range(REPEATS):
        started = time.process_time()
        job(*arguments)
        times.append(time.process_time() - started)
    return min(times)


def streaming(shape, model):
    """Seconds a window, once every sensor's panes are full."""
    signal = SignalSettings(tuple(map(str, range(shape.channels))), shape.rate, shape.window, shape.hop)
    scorer, predictor, stride = StreamScorer(signal), model.predictor(), shape.together * shape.hop
    rounds = max(2, min(2000, 100_000 // shape.hop) // (shape.sensors * shape.together))
    length = shape.window + stride - shape.hop
    samples = replace(shape, window=length + rounds * stride).windows(1)[0][0].T.copy()
    starts, sensors = np.zeros(shape.together), [f"s{number}" for number in range(shape.sensors)]
    batches = (
        [Run(sensor, 0, 0, at, samples[at % (rounds * stride) :][:length], starts) for sensor in sensors]
        for at in range(0, (1 + REPEATS * rounds) * stride, stride)
    )
    batches = iter(list(batches))
    scorer.score(predictor, next(batches))
    spent = seconds(lambda: [len(scorer.score(predictor, next(batches)).choices) for _ in range(rounds)])
    return spent / (rounds * shape.sensors * shape.together)


def teaching(size, lessons, model):
    """Seconds a taught window, over lessons of `size` that each make a version. Rebuilds count."""
    X, y = BASE.windows(size, seed=2)
    started, first = time.process_time(), model.model_.store.added
    for start in range(first, first + size * lessons, size):
        model.teach(X, y, [(f"s{at // 4 % 64}", 0, at) for at in range(start, start + size)])
        model.predictor()
    return (time.process_time() - started) / (size * lessons)


def bank_share(model, X):
    """The bank's operations a second, and those of a large float32 matrix product."""
    bank, square = model.predictor().space.bank, np.ones((1024, 1024), np.float32)
    first, last, positions = bank.groups.T
    operations = 2 * bank.weights.shape[1] * ((last - first) @ positions) * len(X)
    return operations / seconds(bank.features, X), 2 * 1024**3 / seconds(np.matmul, square, square)


def time_peers(python, **arrays):
    threads = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "windows.npz", **arrays)
        command = [python, "-P", Path(__file__).with_name("peer_models.py"), path]
        return json.loads(subprocess.check_output(command, env=os.environ | threads))


def row(name, ours, theirs=None, unit="µs", peer="MiniRocket"):
    scale = {"µs": 1e6, "ms": 1e3}[unit]
    beside = f"{theirs * scale:10,.0f} {unit}  {theirs / ours:5.1f}x  {peer}" if theirs else ""
    print(f"{name:48}{ours * scale:9,.1f} {unit}{beside}", flush=True)


def report(peer_python):
    (X, y), (tests, _) = BASE.windows(max(FIT_SIZES)), BASE.windows(TESTED, seed=1)
    peers = time_peers(peer_python, X=X, y=y, tests=tests, sizes=FIT_SIZES) if peer_python else {}
    rocket, forest = (peers.get(name, 0) / TESTED for name in ("rocket", "forest"))
    model = WindowClassifier()
    for size, theirs in zip(FIT_SIZES, peers.get("fits", [None] * len(FIT_SIZES)), strict=True):
        row(f"fit, {size:,} windows", seconds(model.fit, X[:size], y[:size]), theirs, "ms")
    row("predict, a separate window", seconds(model.predict, tests) / TESTED, rocket)
    base = streaming(BASE, model)
    row("streaming, a window", base, rocket)
    if forest:
        row("streaming, a window", base, forest, peer="river's forest")
    print(f"streaming windows a CPU second: {1 / base:,.0f}")
    ours, best = bank_share(model, tests)
    print(f"bank: {ours / 1e9:.0f} GFLOP/s, {ours / best:.0%} of a matrix product's {best / 1e9:.0f}\n")
    row("teach, a window in lessons of 8", teaching(8, 128, model))
    row("teach, a window in lessons of 1,000", teaching(1000, 50, model))
    row("streaming after those, with exemplars full", streaming(BASE, model))
    print()
    for name, shape in SHAPES.items():
        row(f"streaming: {name}", streaming(shape, WindowClassifier().fit(*shape.windows(400))))


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer-python", metavar="PATH")
    with threadpool_limits(1):
        report(parser.parse_args().peer_python)


if __name__ == "__main__":
    main()
