"""A pipeline on a Ray cluster of three hosts, while an actor dies, a host dies and another is cut off.

    sudo .venv/bin/python -m benchmarks.cluster

It needs Linux, root, iproute2, nftables and the `ray` extra. The hosts are namespaces with no route
out, and they share one state folder. Exits with 1 if a check fails.
"""

import argparse
import csv
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from itertools import count, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from benchmarks.hosts import Host, children, in_isolation, make_switch
from nodes.clients import ask, open_publisher, open_subscriber
from nodes.config import Config, load_config
from nodes.endpoints import host_of
from nodes.launch import Launched, free_endpoints, is_settled
from nodes.overview import fetch_status
from nodes.tables import print_table
from stream import WindowClassifier
from stream.arrays import Float32
from stream.client.sockets import request
from stream.errors import RefusedError
from stream.wire.names import shard_of
from stream.wire.predictions import Prediction

RATE, WINDOW, HOP, SHARDS = 100, 100, 25, 3
HERTZ = {"idle": 5.0, "running": 12.0, "rattling": 31.0}  # the starting model has not met the last
KNOWN = ("idle", "running")
SETTINGS = f"""
[signal]
channels = ["x", "y", "z"]
rate = {RATE}
window = {WINDOW}
hop = {HOP}
[model]
path = "start.model"
"""
OPEN_TO_THE_NETWORK = """
[endpoints]
ingest = "tcp://{0}:5555"
push = "tcp://{0}:5556"
predictions = "tcp://{0}:5557"
[security]
keys = "keys"
"""
SIGSTREAM, RAY = (sys.executable, "-m", "nodes"), (sys.executable, "-m", "ray.scripts.scripts")
SMALL_NODE = ("--num-cpus=1", "--num-gpus=0", "--object-store-memory=80000000", "--disable-usage-stats")

Check = tuple[str, str, bool]  # what, as measured, passed


def vibration(kind: str, samples: int, random: np.random.Generator) -> Float32:
    phases = 2 * np.pi * HERTZ[kind] * np.arange(samples)[:, None] / RATE + random.uniform(0, 7, 3)
    return (np.sin(phases) + random.standard_normal((samples, 3))).astype(np.float32)


def sensors_on(shard: int, prefix: str) -> Iterator[str]:
    return (name for number in count() if shard_of(name := f"{prefix}-{number}", SHARDS) == shard)


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 180
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(0.25)


def answers_settled(config: Config) -> bool:
    try:
        return is_settled(fetch_status(config))
    except ConnectionError:
        return False


def export(config_path: Path, what: str) -> list[dict[str, str]]:
    text = subprocess.check_output([*SIGSTREAM, "export", str(config_path), what], text=True)
    return list(csv.DictReader(text.splitlines()))


class Traffic:
    """Four sensors on each shard, sending in real time, and a reader of their predictions."""

    def __init__(self, config: Config) -> None:
        names = [name for shard in range(SHARDS) for name in islice(sensors_on(shard, "pump"), 4)]
        self._publishers = [open_publisher(config, name) for name in names]
        self._subscriber, self._ending = open_subscriber(config), threading.Event()
        self.sent: dict[str, list[Float32]] = {name: [] for name in names}
        self.heard: list[Prediction] = []
        self._current = [0.0] * SHARDS  # when each shard was last seen to be up to date
        self._began = time.monotonic()
        self._thread = threading.Thread(target=self._flow, daemon=True)
        self._thread.start()

    def await_all_current(self) -> float:
        """Seconds until every shard is up to date."""
        since = time.monotonic()
        wait_for(lambda: min(self._current) > since + 1, "the shards to catch up")
        return time.monotonic() - since

    def finish(self, config: Config) -> None:
        self._ending.set()
        self._thread.join()
        for publisher in self._publishers:
            publisher.close()  # it returns once every sample is acknowledged
        wait_for(lambda: answers_settled(config), "the last predictions")
        self.heard += iter(lambda: self._subscriber.receive(2), None)
        self._subscriber.close()

    def _flow(self) -> None:
        random = np.random.default_rng(1)
        for turn in count():
            for number, publisher in enumerate(self._publishers):
                chunk = vibration(KNOWN[(turn // 20 + number) % 2], HOP, random)
                publisher.send(chunk, t0=turn * HOP / RATE)
                self.sent[publisher.sensor].append(chunk)
            due = self._began + (turn + 1) * HOP / RATE
            while prediction := self._subscriber.receive(max(0.0, due - time.monotonic())):
                self.heard.append(prediction)
                if time.monotonic() - self._began - prediction.end < 1:
                    self._current[prediction.position.shard] = time.monotonic()
            if self._ending.is_set():
                return


def start_ray(folder: Path, log: IO[bytes], patient: bool) -> list[Host]:
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_TMPDIR": str(folder),
    }
    if not patient:  # as the manual advises
        env |= {"RAY_health_check_period_ms": "1000", "RAY_health_check_timeout_ms": "2000"}
    hosts = [Host(number, env, log) for number in range(1, SHARDS + 1)]
    for host in hosts:
        # Ray keeps its sockets and its idea of "this node" here, which real hosts do not share.
        for path in (folder / "ray", own := folder / f"ray-{host.address}"):
            path.mkdir(exist_ok=True)
        host.run("mount", "--bind", own, folder / "ray")
        joining = [f"--address={hosts[0].address}:6379"]
        role = ["--head", "--include-dashboard=false"] if host is hosts[0] else joining
        host.run(*RAY, "start", *role, f"--node-ip-address={host.address}", *SMALL_NODE)
    return hosts


def placement(config: Config) -> list[str]:
    return [host_of(shard["ingest"]) for shard in ask(config, "hello")["shards"]]


def wants_a_key(address: str) -> bool:
    try:
        request(address, None, {"op": "hello"}, timeout=1)
    except RefusedError as refusal:
        return "disagree about keys" in str(refusal)
    return False


def inflict_faults(config: Config, hosts: list[Host], traffic: Traffic, cut: float) -> Iterator[Check]:
    traffic.await_all_current()
    places = placement(config)
    yield "One shard on each host", ", ".join(places), len(set(places)) == SHARDS
    addresses = [address for shard in ask(config, "hello")["shards"] for address in shard.values()]
    guarded = sum(map(wants_a_key, addresses))
    yield "Shards' ports want a CURVE key", f"{guarded} of {len(addresses)}", guarded == len(addresses)

    head, doomed, distant = hosts
    ingest = pid_of(config, shard := places.index(head.address))
    head.run("sh", "-c", f"kill -KILL {head.parent_of(head.parent_of(ingest))}")
    seconds = traffic.await_all_current()
    yield (
        "An actor is killed, and replaced",
        f"up to date after {seconds:.0f} s",
        pid_of(config, shard) != ingest,
    )

    doomed.lose_power()
    seconds = traffic.await_all_current()
    moved = doomed.address in places and doomed.address not in placement(config)
    yield "A host loses power, and its shard moves", f"up to date after {seconds:.0f} s", moved

    held = placement(config).count(distant.address)
    distant.partition(cut)
    seconds = traffic.await_all_current()
    fate = "stayed" if distant.address in placement(config) else "moved"
    yield (
        f"A host is cut off for {cut:g} s",
        f"up to date {seconds:.0f} s later; {held} shard(s) {fate}",
        held > 0,
    )


def pid_of(config: Config, shard: int) -> int:
    nodes = fetch_status(config)["nodes"]
    return int(next(node["pid"] for node in nodes if node["name"] == f"shard-{shard}/ingest"))


def check_storage(config_path: Path, traffic: Traffic) -> Iterator[Check]:
    stored: dict[str, list[Any]] = defaultdict(list)
    for row in export(config_path, "samples"):
        stored[row["sensor"]].append([row[channel] for channel in "xyz"])
    sent = {sensor: np.concatenate(chunks) for sensor, chunks in traffic.sent.items()}
    same = all(np.array_equal(np.array(stored[sensor], np.float32), sent[sensor]) for sensor in sent)
    counts = f"{sum(map(len, stored.values())):,} of {sum(map(len, sent.values())):,}"
    yield "Acknowledged samples are stored, value for value", counts, same

    due = sorted((name, at / RATE) for name in sent for at in range(0, len(sent[name]) - WINDOW + 1, HOP))
    kept = [(row["sensor"], float(row["start"])) for row in export(config_path, "predictions")]
    for whose, windows in (("stored", kept), ("received", [(p.sensor, p.start) for p in traffic.heard])):
        measured = f"{len(windows):,} of {len(due):,}; {len(windows) - len(set(windows))} repeated"
        yield f"Each window's prediction is {whose} once", measured, sorted(windows) == due


def check_against_one_machine(folder: Path, log: IO[bytes], traffic: Traffic) -> Check:
    path = folder / "alone.toml"
    path.write_text(f'state_dir = "alone"\n{SETTINGS}{free_endpoints()}')
    with Launched(path, log) as alone, open_subscriber(alone.config) as subscriber:
        for sensor, chunks in traffic.sent.items():
            with open_publisher(alone.config, sensor) as publisher:
                publisher.send(np.concatenate(chunks), t0=0)
        wait_for(lambda: answers_settled(alone.config), "one machine's predictions")
        expected = {(p.sensor, p.start): p for p in iter(lambda: subscriber.receive(1), None)}
    pairs = [(p, expected[p.sensor, p.start]) for p in traffic.heard]
    agreeing = sum((p.label, p.state) == (q.label, q.state) for p, q in pairs)
    gap = max(abs(p.probabilities[name] - q.probabilities[name]) for p, q in pairs for name in KNOWN)
    measured = f"{agreeing:,} of {len(expected):,} labels; probabilities within {gap:.0e}"
    return "Predictions equal one machine's", measured, agreeing == len(expected) and gap < 1e-3


def check_learning(config: Config) -> Check:
    random, samples = np.random.default_rng(2), 20 * RATE

    def accuracy(prefix: str, shard: int) -> float:
        sensor = next(sensors_on(shard, prefix))
        with open_subscriber(config, [sensor]) as subscriber, open_publisher(config, sensor) as publisher:
            publisher.send(vibration("rattling", samples, random), t0=0)
            verdicts = [subscriber.receive(60) for _ in range(0, samples - WINDOW + 1, HOP)]
        return float(np.mean([bool(p and p.label == "rattling") for p in verdicts]))

    before = [accuracy("before", shard) for shard in range(SHARDS)]
    with open_publisher(config, next(sensors_on(0, "teacher"))) as teacher:
        teacher.send(vibration("rattling", samples, random), t0=0)
        teacher.label("rattling", 0, samples / RATE)
    wait_for(lambda: answers_settled(config), "the label to be learnt")
    after = [accuracy("after", shard) for shard in range(SHARDS)]
    measured = ", ".join(f"{old:.0%} to {new:.0%}" for old, new in zip(before, after, strict=True))
    return "A new class labelled on shard 0 is known on all", measured, max(before) < 0.9 <= min(after)


def trial(folder: Path, log: IO[bytes], args: argparse.Namespace) -> Iterator[Check]:
    make_switch()
    hosts = start_ray(folder, log, args.patient)
    random, kinds = np.random.default_rng(0), KNOWN * 50
    model = WindowClassifier().fit([vibration(kind, WINDOW, random).T for kind in kinds], kinds)
    model.save(folder / "start.model")
    path = folder / "cluster.toml"
    path.write_text(SETTINGS + OPEN_TO_THE_NETWORK.format(hosts[0].address))
    config = load_config(path)
    hosts[0].run(*SIGSTREAM, "keygen", path)
    run = hosts[0].start(*SIGSTREAM, "run", path, "--ray", f"{hosts[0].address}:6379")
    wait_for(lambda: run.poll() is not None or answers_settled(config), "the pipeline to start")

    traffic = Traffic(config)
    yield from inflict_faults(config, hosts, traffic, args.partition)
    traffic.finish(config)
    yield from check_storage(path, traffic)
    yield check_learning(config)
    os.kill(*children(run.pid), signal.SIGTERM)
    yield "SIGTERM stops it", f"exit status {run.wait(60)}", run.returncode == 0
    yield check_against_one_machine(folder, log, traffic)


def report(folder: Path, args: argparse.Namespace) -> int:
    checks, started = [], time.monotonic()
    with (folder / "log").open("ab") as log:
        for check in trial(folder, log, args):
            checks.append(check)
            print(f"{time.monotonic() - started:4.0f} s  {check[0]}: {check[1]}", file=sys.stderr)
    rows = [(what, measured, "ok" if passed else "FAILED") for what, measured, passed in checks]
    print_table(("check", "measured", ""), rows, "<<<")
    return 0 if all(passed for _, _, passed in checks) else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--partition", type=float, default=30.0, metavar="SECONDS")
    parser.add_argument("--patient", action="store_true", help="keep Ray's own, slower health checks")
    parser.add_argument("--log", type=Path, help="keep the pipeline's log here")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.inside:
        return report(args.inside, args)
    if os.geteuid() or not find_spec("ray") or not all(map(shutil.which, ("ip", "nft", "unshare"))):
        parser.error("this needs root, iproute2, nftables and the `ray` extra")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # short, as Ray's sockets go inside
        (log := Path(folder, "log")).touch()
        try:
            if status := in_isolation([sys.executable, *sys.orig_argv[1:], "--inside", folder]):
                print(log.read_text()[-4000:], file=sys.stderr)
            return status
        finally:
            if args.log:
                shutil.copy(log, args.log)


if __name__ == "__main__":
    sys.exit(main())
