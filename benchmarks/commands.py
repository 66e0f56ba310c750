"""The wall time of the commands that take recordings, on small, large and unusual ones.

python -m benchmarks.commands
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.load import Load, Shape
from benchmarks.rig import running, settle, sigstream

RECORDINGS = {  # the shape, and the samples in each of two files
    "base case, small": (Shape(), 8_000),
    "base case, large": (Shape(), 800_000),
    "hop 1": (Shape(hop=1), 50_000),
    "64 channels at 1 kHz": (Shape(channels=64, rate=1000, window=256, hop=64), 100_000),
    "2 channels at 48 kHz": (Shape(channels=2, rate=48000, window=4096, hop=2048), 1_440_000),
    "100 classes": (Shape(classes=100), 200_000),
}


def write(path, shape, count):
    load, rows = Load(shape), np.arange(count)
    spells = [load.samples(0, first, load.spell) for first in range(0, count, load.spell)]
    channels = {f"ch{number}": values for number, values in enumerate(np.concatenate(spells)[:count].T)}
    labels = np.char.add("class-", (rows // load.spell % shape.classes).astype(str))
    csv.write_csv(pa.table({"time": rows / shape.rate, **channels, "label": labels}), path)


def seconds(*words):
    began = time.perf_counter()
    sigstream(*words)
    return time.perf_counter() - began


def time_recording(name, folder):
    (shape, count), paths = RECORDINGS[name], [folder / "p.csv", folder / "q.csv"]
    for path in paths:
        write(path, shape, count)
    with running(shape) as driver:
        config = driver.config_path
        times = [
            seconds("train", config, *paths, "--out", config.with_name("new.model")),
            seconds("classify", config, *paths),
            seconds("evaluate", config, *paths),
        ]
        began = time.perf_counter()
        for path in paths:
            sigstream("publish", config, path, "--speed", 0, "--no-labels")
        windows = settle(driver.config)["windows_predicted"]
        times.append(time.perf_counter() - began)
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    print(f"{name:<24}{megabytes:>6.0f}{windows:>9,}", *(f"{taken:>9.1f}" for taken in times), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=RECORDINGS)
    names = parser.parse_args().only or RECORDINGS
    commands = (f"{command:>9}" for command in ("train", "classify", "evaluate", "publish"))
    print(f"{'Seconds':<24}{'MB':>6}{'windows':>9}", *commands)
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            time_recording(name, Path(folder))


if __name__ == "__main__":
    main()
