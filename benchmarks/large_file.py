"""Reading a large recording beside its bare reader, and the memory that the commands take for it.

    python -m benchmarks.large_file --megabytes 2000

The files go to a temporary folder, one at a time. Exits with 1 if a target is missed.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import soundfile
from pyarrow import csv, parquet

from nodes.launch import Launched, free_endpoints
from stream.recordings.formats import open_recording

CHANNELS, RATE, ROWS = ["ax", "ay", "az", "gx", "gy", "gz"], 1000, 2**16
MOST_RATIO, MOST_EXTRA_MEGABYTES = 2.0, 100
# A child's peak memory starts at its parent's, so a small process stands between.
MEASURE = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@cache
def tones(number: int) -> np.ndarray:
    """A block of noisy samples, whose pitch alternates with its number."""
    phases = np.arange(ROWS)[:, None] * (0.1, 0.4)[number % 2] + np.arange(len(CHANNELS))
    return np.round(np.sin(phases) / 2 + np.random.default_rng(number).normal(0, 0.1, phases.shape), 5)


def tables(path: Path, size: float) -> Iterator[Any]:
    """Blocks of time, channels and label, until the file is large enough."""
    number = 0
    while number < 2 or path.stat().st_size < size:
        times = (number * ROWS + np.arange(ROWS)) / RATE
        labels = pa.repeat(("slow", "fast")[number % 2], ROWS)
        yield pa.table([times, *tones(number % 16).T, labels], ["time", *CHANNELS, "label"])
        number += 1


def write_csv(path: Path, size: float) -> None:
    with path.open("wb") as file:
        for table in tables(path, size):
            csv.write_csv(table, file, csv.WriteOptions(include_header=not file.tell(), quoting_style="none"))


def write_parquet(path: Path, size: float) -> None:
    with parquet.ParquetWriter(path, next(tables(path, size)).schema) as file:
        for table in tables(path, size):
            file.write_table(table)


def write_npy(path: Path, size: float) -> None:
    blocks = int(size / (4 * ROWS * len(CHANNELS))) + 1
    array = np.lib.format.open_memmap(path, "w+", np.float32, (blocks * ROWS, len(CHANNELS)))
    for number in range(blocks):
        array[number * ROWS :][:ROWS] = tones(number % 16)


def write_wav(path: Path, size: float) -> None:
    with soundfile.SoundFile(path, "w", RATE, len(CHANNELS)) as file:
        for number in range(int(size / (2 * ROWS * len(CHANNELS))) + 1):
            file.write(tones(number % 16))


# Each format's writer, and its library's own way to read it.
FORMATS: dict[str, tuple[Callable[[Path, float], None], Callable[[Path], Any]]] = {
    "csv": (write_csv, lambda path: deque(csv.open_csv(path), 0)),
    "parquet": (write_parquet, lambda path: deque(parquet.ParquetFile(path).iter_batches(), 0)),
    "npy": (write_npy, np.load),
    "wav": (write_wav, lambda path: deque(soundfile.blocks(path, ROWS, dtype="float32"), 0)),
}


def read(path: Path) -> None:
    deque(open_recording(path).blocks(), 0)


def timed(reader: Callable[[Path], Any], path: Path) -> tuple[float, float]:
    """Seconds by the clock, and of processor time."""
    wall, cpu = time.perf_counter(), time.process_time()
    reader(path)
    return time.perf_counter() - wall, time.process_time() - cpu


def compare(path: Path, bare: Callable[[Path], Any], repeats: int) -> bool:
    theirs, ours = np.min([(timed(bare, path), timed(read, path)) for _ in range(repeats)], axis=0)
    print(
        f"  read      {ours[0]:6.2f} s, bare {theirs[0]:.2f} s: {ours[0] / theirs[0]:.2f}x "
        f"({ours[1] / theirs[1]:.2f}x in processor time)"
    )
    return bool(ours[0] <= MOST_RATIO * theirs[0])


def peak_megabytes(*words: object) -> float:
    line = [sys.executable, "-c", MEASURE, sys.executable, "-m", "nodes", *map(str, words)]
    done = subprocess.run(line, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return int(done.stdout) / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def run_commands(path: Path, names: list[str]) -> Iterator[bool]:
    """Whether each command needs little more memory for the large file than for a small one."""
    config, model, small = (path.with_name(name) for name in ("config.toml", "start.model", "small.csv"))
    config.write_text(
        f"[signal]\nchannels = {CHANNELS}\nrate = {RATE}\nwindow = 1024\nhop = 512\n"
        f'[model]\npath = "{model.name}"\n{free_endpoints()}'
    )
    write_csv(small, 0)
    peak_megabytes("train", config, small, "--out", model)
    for name in names:
        flags = ["--speed", 0, "--no-labels"] if name == "publish" else []
        with path.with_name("log").open("wb") as log, Launched(config, log) if flags else nullcontext():
            least, began = peak_megabytes(name, config, small, *flags), time.perf_counter()
            peak = peak_megabytes(name, config, path, *flags)
            seconds = time.perf_counter() - began
        print(f"  {name:<9} {seconds:6.2f} s, peak memory {peak:.0f} MB ({least:.0f} MB for a small file)")
        yield peak - least <= MOST_EXTRA_MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megabytes", type=float, default=200)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    commands = ["classify", "publish"]
    parser.add_argument(
        "--commands", nargs="*", choices=commands, default=commands, help="run on the first format"
    )
    parser.add_argument("--repeats", type=int, default=3, help="of each reading; the fastest counts")
    args = parser.parse_args()
    met = []
    for name in args.formats:
        with tempfile.TemporaryDirectory() as folder:
            path, (write, bare) = Path(folder, f"large.{name}"), FORMATS[name]
            write(path, args.megabytes * 1e6)
            print(f"{name}, {path.stat().st_size / 1e6:,.0f} MB", flush=True)
            if args.repeats:
                met.append(compare(path, bare, args.repeats))
            if args.commands and name == args.formats[0]:
                met += run_commands(path, args.commands)
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
