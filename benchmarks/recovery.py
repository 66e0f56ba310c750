"""The time from a node's death until predictions flow again, with a small journal and a large one.

    python -m benchmarks.recovery --megabytes 1000

After each SIGKILL every sensor sends a window, and the clock stops when all their predictions have
been heard. Exits with 1 if the slowest takes over 3 s. Linux only.
"""

import argparse
import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from benchmarks.load import Load, Shape
from benchmarks.processes import descendants
from benchmarks.rig import write_config
from nodes.clients import open_publisher, open_subscriber
from nodes.launch import Launched

MOST_SECONDS = 3.0
# A long hop fills the journal quickly. Each chunk completes one window.
SHAPE = Shape(sensors=100, hop=1024, chunk=1024)


def measure(launched: Launched, megabytes: float, kills: int, stack: ExitStack) -> float:
    config, load, firsts = launched.config, Load(SHAPE), count(0, SHAPE.chunk)
    subscriber = stack.enter_context(open_subscriber(config))
    publishers = [stack.enter_context(open_publisher(config, f"sensor-{n}")) for n in range(SHAPE.sensors)]

    def go_round() -> None:
        first = next(firsts)
        for sensor, publisher in enumerate(publishers):
            publisher.send(load.samples(sensor, first, SHAPE.chunk), first / SHAPE.rate)
        assert all(subscriber.receive(60) for _ in publishers)

    def recover(name: str) -> float:
        launched.wait_until_ready()
        go_round()  # so that there is something to replay
        victim, began = descendants(launched.process.pid)[name], time.perf_counter()
        os.kill(victim, signal.SIGKILL)
        go_round()
        return time.perf_counter() - began

    def stored() -> float:
        return sum(path.stat().st_size for path in Path(config.state_dir).rglob("journal.db")) / 1e6

    names = [name for name in descendants(launched.process.pid) if not name.startswith("shard-1")]
    slowest = 0.0
    print(f"{'journal':>9}", *(f"{name:>11}" for name in names))
    for size in (0, megabytes):
        while stored() < size:
            go_round()
        journal, seconds = stored(), [max(recover(name) for _ in range(kills)) for name in names]
        print(f"{journal:6.0f} MB", *(f"{value:9.2f} s" for value in seconds), flush=True)
        slowest = max(slowest, *seconds)
    return slowest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megabytes", type=float, default=1000, help="the large journal's size")
    parser.add_argument("--kills", type=int, default=3, help="of each node; the slowest is shown")
    parser.add_argument("--sharded", action="store_true", help="with two shards")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        path = write_config(Path(folder), SHAPE, "shards = 2" * args.sharded)
        launched = stack.enter_context(Launched(path, stack.enter_context(path.with_name("log").open("wb"))))
        return int(measure(launched, args.megabytes, args.kills, stack) > MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
