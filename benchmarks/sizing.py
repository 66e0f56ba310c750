"""What a window costs each role of a sharded pipeline, and what a fleet would then need.

    python -m benchmarks.sizing

It needs Linux and iproute2. The pipeline has one shard, and CURVE on every connection.
"""

import argparse
import math
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.load import Shape
from benchmarks.processes import descendants, resident_bytes
from benchmarks.rig import Driver, write_config
from nodes.launch import Launched
from nodes.overview import fetch_status
from nodes.security.keys import Keys
from nodes.storage.folder import StateFolder
from nodes.storage.history import History
from nodes.storage.journal import Journal
from nodes.storage.learning import Learning
from nodes.tables import print_table

ROLES = {
    "ingest": "shard-0/ingest",
    "worker": "shard-0/worker-0",
    "outlet": "shard-0/outlet",
    "label join": "shard-0/learner",
    "envoy": "shard-0/envoy",
    "front": "front",
    "learner": "learner",
}
STORES = {"ingest": Journal, "outlet": History, "label join": Learning}
ONE_A_SHARD = ("ingest", "outlet", "label join", "envoy")
CPU, RECEIVED, SENT, WRITTEN, KEPT = range(5)
FLEETS = (100, 1_000, 10_000, 100_000)
HEADROOM = 0.5  # the share of a core that a process is planned to use
LINK = 1e9 / 8  # bytes a second
_SETTLE = 8.0  # seconds in which the last checkpoints and saves are made


@dataclass
class Phase:
    used: dict[str, np.ndarray]  # by role: CPU seconds, then bytes
    seconds: float
    windows: int
    taught: int
    versions: int


def tcp_bytes() -> dict[int, np.ndarray]:
    """Received and sent, by process, on the connections that are open."""
    totals: dict[int, np.ndarray] = {}
    for line in subprocess.check_output(["ss", "-HOtinp"], text=True).splitlines():
        fields = dict(re.findall(r"(pid|bytes_received|bytes_acked)[=:](\d+)", line))
        pid, counts = (
            int(fields.get("pid", 0)),
            [fields.get(f"bytes_{way}", 0) for way in ("received", "acked")],
        )
        totals[pid] = totals.get(pid, 0) + np.array(counts, float)
    return totals


def used_so_far(pids: dict[str, int], shard: Path) -> dict[str, np.ndarray]:
    network, used = tcp_bytes(), {}
    for role, pid in pids.items():
        cpu = sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
        io = dict(line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())
        used[role] = np.array([cpu / 1e9, *network.get(pid, (0, 0)), int(io["wchar"]), 0])
    for role, kind in STORES.items():
        with closing(kind(shard)) as store:
            used[role][KEPT] = store.used_bytes
    return used


def measure(shape: Shape, seconds: float) -> tuple[list[Phase], dict[str, int]]:
    """Idle, then flat out with no labels, then with labels; and each role's memory at the end."""
    with tempfile.TemporaryDirectory() as name:
        Keys(Path(name, "keys")).start()
        path = write_config(Path(name), shape, "shards = 1", '[security]\nkeys = "keys"')
        with Launched(path) as launched, Driver(path, shape) as driver:
            config = launched.config
            running, shard = descendants(launched.process.pid), StateFolder(config.state_dir).shard(0)
            pids = {role: running[name] for role, name in ROLES.items()}

            def phase(work: Callable[[], object]) -> Phase:
                earlier, before, began = fetch_status(config), used_so_far(pids, shard), time.monotonic()
                work()
                after, took, later = used_so_far(pids, shard), time.monotonic() - began, fetch_status(config)
                counts = (
                    later[n] - earlier[n] for n in ("windows_predicted", "windows_learnt", "model_version")
                )
                return Phase({role: after[role] - before[role] for role in pids}, took, *counts)

            driver.throughput(seconds / 2)  # so that all code is loaded, and every sensor known
            time.sleep(_SETTLE)
            idle = phase(lambda: time.sleep(seconds / 3))
            phases = [phase(lambda on=on: driver.throughput(seconds, labels=on)) for on in (False, True)]
            return [idle, *phases], {role: resident_bytes(pid) for role, pid in pids.items()}


class Costs:
    """By role: each second, each window, and what a label adds for each window that it teaches."""

    def __init__(self, idle: Phase, plain: Phase, labelled: Phase) -> None:
        self.second = {role: used / idle.seconds for role, used in idle.used.items()}
        self.window, self.taught = {}, {}
        for role, fixed in self.second.items():
            self.window[role] = np.maximum(plain.used[role] - fixed * plain.seconds, 0) / plain.windows
            expected = fixed * labelled.seconds + self.window[role] * labelled.windows
            self.taught[role] = np.maximum(labelled.used[role] - expected, 0) / labelled.taught
        # A model goes to every shard with each version, however few windows that took in.
        self.shipped = labelled.used["front"][SENT] / labelled.versions
        self.shipping = labelled.used["front"][SENT] / labelled.seconds

    def of_window(self, role: str, labelled: float) -> np.ndarray:
        return self.window[role] + labelled * self.taught[role]


def print_costs(costs: Costs, memory: dict[str, int]) -> None:
    units = ("CPU µs", "bytes in", "bytes out", "bytes written", "bytes kept")
    for title, table in (("Each window", costs.window), ("More for each taught window", costs.taught)):
        scale = np.array([1e6, 1, 1, 1, 1])
        print_table((title, *units), ([role, *(f"{v:,.0f}" for v in table[role] * scale)] for role in ROLES))
        print()
    rows = ([role, f"{costs.second[role][CPU]:.1%}", f"{memory[role] / 1e6:,.0f}"] for role in ROLES)
    print_table(("Fixed", "idle CPU", "memory MB"), rows)
    print(f"\nModels sent to the shard: {costs.shipped / 1e3:,.0f} kB each, {costs.shipping / 1e6:.2f} MB/s.")


def print_projection(costs: Costs, shape: Shape, labelled: float) -> None:
    a_sensor = {role: costs.of_window(role, labelled) * shape.rate / shape.hop for role in ROLES}
    rows = []
    for sensors in FLEETS:
        load = {role: sensors * cost for role, cost in a_sensor.items()}
        shards = math.ceil(max(load[role][CPU] for role in ONE_A_SHARD) / HEADROOM)
        workers = math.ceil(load["worker"][CPU] / HEADROOM / shards)
        total = sum(load.values())
        fixed = sum(costs.second[role][CPU] for role in ("worker", *ONE_A_SHARD))
        figures = (
            f"{total[CPU] + shards * fixed:.1f}",
            f"{load['learner'][CPU]:.0%}",
            f"{load['ingest'][RECEIVED] * 8 / 1e6:,.1f}",
            f"{total[WRITTEN] / 1e6:,.0f}",
            f"{total[KEPT] * 86400 / 1e9:,.0f}",
        )
        rows.append([f"{sensors:,}", f"{shards} x {workers}", *figures])
    print(f"\nA projection, with {100 * labelled:g}% of windows labelled:")
    header = "sensors", "shards x workers", "busy cores", "learner", "Mbit/s in", "MB/s written", "GB a day"
    print_table(header, rows, "")
    limits = [(1 / a_sensor[role][CPU], role) for role in ROLES if a_sensor[role][CPU]]
    print("\nSensors that would fill one core:")
    print_table(
        ("role", "sensors"), ([role, f"{float(f'{most:.2g}'):,.0f}"] for most, role in sorted(limits))
    )
    print(f"Shards that would fill the front's 1 Gbit/s with models: {LINK / costs.shipping:,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=15.0, help="of each load")
    parser.add_argument(
        "--labelled", type=float, default=0.01, help="the share of windows, in the projection"
    )
    for name, default in (("sensors", 256), ("channels", 6), ("rate", 100.0), ("window", 128), ("hop", 32)):
        parser.add_argument(f"--{name}", type=type(default), default=default)
    args = parser.parse_args()
    shape = Shape(args.sensors, args.channels, args.rate, args.window, args.hop, chunk=args.hop)
    phases, memory = measure(shape, args.seconds)
    print(
        shape,
        *(f"{p.windows:,} windows, {p.taught:,} taught in {p.seconds:.0f} s" for p in phases[1:]),
        sep="\n",
    )
    print()
    print_costs(costs := Costs(*phases), memory)
    print_projection(costs, shape, args.labelled)


if __name__ == "__main__":
    main()
