"""Runs a pipeline flat out for a long time, and checks that its memory and disk level off.

    python -m benchmarks.soak                # 10 million windows from 1,000 sensors, with labels
    python -m benchmarks.soak names          # a million windows from ever-changing sensor names
    python -m benchmarks.soak reconnects     # a reader that comes and goes 5,000 times

Settings are the defaults, but for a retention.size small enough to be reached early. Each line shows
the peaks over a tenth of the run. Exits with 1 if the last fifth's peak is 10% above that of the
middle, if the disk passes its stated bound, or if 1,000 sensors take over 1 GB in all. Linux only.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from benchmarks.load import Load, Shape
from benchmarks.processes import descendants, folder_bytes, resident_bytes
from benchmarks.rig import Driver, settle, write_config
from nodes.clients import open_publisher, open_subscriber
from nodes.config import load_config
from nodes.launch import Launched
from nodes.overview import fetch_status

SHAPE = Shape(sensors=1000, chunk=128)
MOST_MEMORY, MOST_GROWTH = 10**9, 1.1
SPARE_MODELS, SPARE_BYTES = 3, 150 * 10**6  # what the disk may hold beyond retention.size


def windows(path: Path) -> Iterator[int]:
    """Labels come in one spell of four."""
    with Driver(path, SHAPE) as driver:
        for spell in count():
            driver.throughput(2, labels=spell % 4 == 0)
            yield driver.heard


def names(path: Path) -> Iterator[int]:
    """Each name sends 13 windows, and one in ten is labelled."""
    config, load, numbers, size = load_config(path), Load(SHAPE), count(), 4 * SHAPE.window
    while True:
        with ExitStack() as stack:
            for _, number in zip(range(500), numbers, strict=False):
                publisher = stack.enter_context(open_publisher(config, f"visit-{number}", wait=True))
                publisher.send(load.samples(number, 0, size), t0=0)
                if number % 10 == 0:
                    publisher.label(f"class-{number % SHAPE.classes}", 0, size / SHAPE.rate)
        yield settle(config)["windows_predicted"]


def reconnects(path: Path) -> Iterator[int]:
    config, load = load_config(path), Load(SHAPE)
    with open_publisher(config, "watched") as publisher:
        for visit in count(1):
            with open_subscriber(config) as subscriber:
                publisher.send(
                    load.samples(0, visit * SHAPE.chunk, SHAPE.chunk), visit * SHAPE.chunk / SHAPE.rate
                )
                assert subscriber.receive(60)
            if visit % 100 == 0:
                yield visit


# With each, how many there are to do, and retention.size.
LOADS = {
    "windows": (windows, 10**7, 10**9),
    "names": (names, 10**6, 4 * 10**8),
    "reconnects": (reconnects, 5000, 2 * 10**6),
}


def watch(launched: Launched, progress: Iterator[int], total: int) -> list[dict[str, int]]:
    state, pid = Path(launched.config.state_dir), launched.process.pid
    nodes, began = {"run": pid, **descendants(pid)}, time.monotonic()
    tenths: list[dict[str, int]] = []
    peaks: dict[str, int] = {}
    print(
        f"{'done':>11} {'seconds':>9}",
        *(f"{name:>9}" for name in (*nodes, "memory", "model", "disk")),
        "(MB)",
    )
    for done in progress:
        sizes = {name: resident_bytes(pid) for name, pid in nodes.items()}
        assert all(sizes.values()), "A node has died."
        sizes["memory"] = sum(sizes.values())
        sizes["model"] = max(state.glob("models/*.model")).stat().st_size
        sizes["disk"] = folder_bytes(state)
        peaks = {name: max(size, peaks.get(name, 0)) for name, size in sizes.items()}
        if done >= total * (len(tenths) + 1) / 10:
            figures = (f"{size / 1e6:9.0f}" for size in peaks.values())
            print(f"{done:11,} {time.monotonic() - began:9.0f}", *figures, flush=True)
            tenths.append(peaks)
            peaks = {}
        if len(tenths) == 10:
            break
    return tenths


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("load", nargs="?", choices=LOADS, default="windows")
    parser.add_argument("--total", type=int, help="how many windows or reconnects")
    args = parser.parse_args()
    load, total, retention = LOADS[args.load]
    with tempfile.TemporaryDirectory() as folder:
        path = write_config(Path(folder), SHAPE, extra=f"[retention]\nsize = {retention}")
        with Launched(path) as launched:
            tenths = watch(launched, progress := load(path), args.total or total)
            progress.close()
            print(f"{fetch_status(launched.config, 60)['windows_learnt']:,} windows were learnt.")

    def peak(name: str, span: slice = slice(None)) -> int:
        return max(tenth[name] for tenth in tenths[span])

    growing = [
        n for n in ("memory", "model", "disk") if peak(n, slice(8, 10)) > MOST_GROWTH * peak(n, slice(4, 8))
    ]
    missed = [f"{name} still grows" for name in growing]
    missed += ["memory is over 1 GB"] * (load is windows and peak("memory") > MOST_MEMORY)
    missed += ["the disk is over its bound"] * (
        peak("disk") > retention + SPARE_MODELS * peak("model") + SPARE_BYTES
    )
    print(f"MISSED: {'; '.join(missed)}" if missed else "Memory and disk are flat, and within their bounds.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
