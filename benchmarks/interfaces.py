"""The daemons on shapes far from the base case, and the time that the everyday commands take.

python -m benchmarks.interfaces
"""

import argparse
import statistics
import subprocess
import sys
import time

from benchmarks.load import Shape
from benchmarks.rig import running
from nodes.launch import Launched

SHAPES = {
    "base case": Shape(),
    "one sample a message": Shape(chunk=1),
    "hop 1": Shape(sensors=4, hop=1),
    "64 channels at 1 kHz": Shape(sensors=4, channels=64, rate=1000, window=256, hop=64, chunk=64),
    "2 channels at 48 kHz": Shape(sensors=2, channels=2, rate=48000, window=4096, hop=2048, chunk=1024),
    "100 classes": Shape(classes=100),
    "ten times everything": Shape(640, channels=60, rate=1000, window=1280, hop=320, chunk=320, classes=40),
}


def time_shape(name, seconds):
    shape = SHAPES[name]
    with running(shape) as driver:
        driver.throughput(1, labels=False)
        rates = [driver.throughput(seconds, labels).rate for labels in (False, True)]
    values, live = rates[0] * shape.hop * shape.channels, rates[0] * shape.hop / shape.rate
    print(f"{name:<24}{rates[0]:>10,.0f}{rates[1]:>10,.0f}{values / 1e6:>12.1f}{live:>14,.0f}", flush=True)


def timed(*words, repeats=5):
    """The median wall time of a Python command, and its lines of output."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        done = subprocess.run([sys.executable, *map(str, words)], capture_output=True, check=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times), done.stdout.count(b"\n")


def time_commands():
    with running(Shape()) as driver:
        driver.throughput(2)
        path = driver.config_path
        commands = {
            "--help": ("-m", "nodes", "--help"),
            "status": ("-m", "nodes", "status", path),
            "label": ("-m", "nodes", "label", path, "sensor-0", "class-0", "--start", 0, "--end", 5),
            "import Publisher": ("-c", "from stream import Publisher"),
        }
        for name, words in commands.items():
            print(f"{name:<24}{timed(*words)[0]:6.2f} s", flush=True)
        for title, correction in (("a label, until used", False), ("a correction, likewise", True)):
            delays = [driver.label_delay(f"{title} {number}", correction) for number in range(3)]
            print(f"{title:<24}{statistics.median(delays):6.2f} s; at most {max(delays):.2f} s")
        for what in ("predictions", "samples", "labels"):
            seconds, rows = timed("-m", "nodes", "export", path, what, repeats=1)
            print(f"{'export ' + what:<24}{seconds:6.2f} s for {rows:,} rows", flush=True)
        driver.launched.stop()
        began = time.perf_counter()
        with Launched(path, subprocess.DEVNULL):
            print(f"{'a warm run, until ready':<24}{time.perf_counter() - began:6.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=[*SHAPES, "commands"])
    parser.add_argument("--seconds", type=float, default=3)
    args = parser.parse_args()
    print(f"{'Windows a second':<24}{'no labels':>10}{'learning':>10}{'M values/s':>12}{'live sensors':>14}")
    for name in args.only or [*SHAPES, "commands"]:
        time_commands() if name == "commands" else time_shape(name, args.seconds)


if __name__ == "__main__":
    main()
