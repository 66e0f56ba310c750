"""Throughput and latency from publisher to subscriber, beside ezmsg in the same run.

python -m benchmarks.pipeline --peer-python .venv-peers/bin/python
"""

import argparse
import json
import os
import subprocess
import sys
import time

import msgpack
import numpy as np
import zmq

from benchmarks.load import Load, Shape
from benchmarks.relay import least_latencies, relay_rate
from benchmarks.rig import running
from nodes.overview import fetch_status

LEAST_RATE, LONGEST_MEDIAN = 10_000, 0.002


def peer(python, design, seconds, *flags):
    command = [python, "-m", "benchmarks.peer_ezmsg", design, "--seconds", str(seconds), *flags]
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "EZMSG_LOGLEVEL": "ERROR"}
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    if not done.stdout:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def measure(sensors, seconds, labels=True):
    with running(Shape(sensors=sensors)) as driver:
        driver.throughput(2, labels)
        return driver.throughput(seconds, labels).rate


def ingest_rate(frames, shape):
    """Messages a second checked and synced to the journal. Windows are too far apart to cost much."""
    with running(shape) as driver, zmq.Context() as context, context.socket(zmq.PUSH) as source:
        source.connect(driver.config.endpoints.push)
        began = time.perf_counter()
        for frame in [*frames, b"a refusal marks the end"]:
            source.send(frame)
        while not fetch_status(driver.config, 60)["messages_rejected"]:
            time.sleep(0.01)
        return len(frames) / (time.perf_counter() - began)


def compare_ingest():
    shape = Shape(hop=2**16)
    chunk = Load(Shape()).samples(0, 0, shape.chunk).tobytes()
    frames = [
        msgpack.packb({"sensor": f"sensor-{sensor}", "t0": turn * shape.chunk / shape.rate, "samples": chunk})
        for turn in range(2000)
        for sensor in range(shape.sensors)
    ]
    ours, bare = ingest_rate(frames, shape), relay_rate(frames)
    print(f"Ingest: {ours:,.0f} messages a second, {ours / bare:.0%} of a bare relay's {bare:,.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="of an environment with benchmarks/peers.txt")
    parser.add_argument("--seconds", type=float, default=12)
    parser.add_argument("--only", choices=("throughput", "latency", "ingest"))
    args = parser.parse_args()
    designs, met = ("stock", "batched") if args.peer_python else (), True
    if args.only in (None, "throughput"):
        rates = {}
        print("Windows a second, with a late label for one in four")
        for sensors in (1, 64, 1000):
            rates[sensors] = ours = measure(sensors, args.seconds)
            line = f"  {sensors:>5} sensors  {ours:>7,.0f}"
            for design in designs if sensors < 1000 else ():
                theirs = peer(args.peer_python, design, args.seconds / 2, "--sensors", str(sensors))["rate"]
                line += f"   ezmsg {design} {theirs:>6,.0f} ({ours / theirs:.1f}x)"
            print(line + (f"   {ours / rates[64]:.0%} of 64 sensors" if sensors == 1000 else ""), flush=True)
        print(f"     64 sensors  {measure(64, args.seconds, labels=False):>7,.0f}   with no labels")
        met &= rates[64] >= LEAST_RATE
    if args.only in (None, "latency"):
        print("Milliseconds at 100 windows a second: median, 99th percentile")
        with running(Shape()) as driver:
            for title, labels in (("no labels", False), ("learning", True)):
                median, tail = np.percentile(
                    driver.latencies(max(1024, 100 * args.seconds), labels=labels), [50, 99]
                )
                print(f"  {title:<14}{1000 * median:6.2f}{1000 * tail:7.2f}", flush=True)
                met &= median < LONGEST_MEDIAN
        for design in designs:
            median, tail = peer(args.peer_python, design, args.seconds, "--paced")["delays"]
            print(f"  ezmsg {design:<8}{1000 * median:6.2f}{1000 * tail:7.2f}")
        frame = Load(Shape()).samples(0, 0, Shape.chunk).tobytes()
        median, tail = np.percentile(least_latencies(frame, 1024), [50, 99])
        print(f"  {'bare relays':<14}{1000 * median:6.2f}{1000 * tail:7.2f}")
    if args.only in (None, "ingest"):
        compare_ingest()
    sys.exit(None if met else f"Missed {LEAST_RATE:,} windows a second, or {1000 * LONGEST_MEDIAN:g} ms.")


if __name__ == "__main__":
    main()
