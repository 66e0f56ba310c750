"""Real recordings through the daemons, in time order, with late labels.

    python -m benchmarks.replay FOLDER --window 100 --hop 25

FOLDER holds one recording a subject, with the header time,<channels...>,label. The first 40% train
the model, and the rest are streamed side by side. A window is scored against the label at its
middle, so transitions count. Three trials follow one another on fresh pipelines:

  check      `publish` with no labels gives each window one prediction, and it is `classify`'s
  late       a quarter of the stream is labelled, in stretches of eight windows, 32 windows late
  requests   a few labels where the pipeline asks for them, against twice as many at random
"""

import argparse
import csv
import io
import json
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pyarrow.csv

from benchmarks.rig import settle, sigstream
from nodes.clients import open_publisher, open_subscriber
from nodes.launch import Launched, free_endpoints
from nodes.queries.teaching import open_requests, request_queue
from nodes.reader import Reader

STRETCH, DELAY, SHARE = 8, 4, 0.25  # windows; stretches; of the stretches
REQUESTS = 30


class Subject:
    def __init__(self, path):
        table = pyarrow.csv.read_csv(path)
        self.path, self.name, self.channels = path, path.stem, table.column_names[1:-1]
        self.times, self.labels = table["time"].to_numpy(), np.array(table["label"].to_pylist(), str)
        self.samples = np.column_stack([table[name] for name in self.channels]).astype(np.float32)
        self.period = float(np.median(np.diff(self.times)))
        self.breaks = np.diff(self.times) > 2 * self.period

    def row_at(self, time):
        return int(np.searchsorted(self.times, time - self.period / 2))

    def label(self, publisher, first, stop):
        """As the recording has it for these rows."""
        stop = min(stop, len(self.times))
        cuts = (self.labels[first : stop - 1] != self.labels[first + 1 : stop]) | self.breaks[
            first : stop - 1
        ]
        for rows in np.split(np.arange(first, stop), np.flatnonzero(cuts) + 1):
            if len(rows) and self.labels[rows[0]]:
                publisher.label(self.labels[rows[0]], self.times[rows[0]], self.times[rows[-1]] + self.period)


class Trial:
    def __init__(self, folder, paths, window, hop):
        known = round(0.4 * len(paths))
        self.folder, self.window, self.hop = folder, window, hop
        self.subjects = {path.stem: Subject(path) for path in paths[known:]}
        first, self.path = self.subjects[paths[known].stem], folder / "config.toml"
        signal = (
            f"channels = {json.dumps(first.channels)}\nrate = {1 / first.period:.6g}\n{window = }\n{hop = }"
        )
        tables = '[model]\npath = "start.model"\n[labelling]\nrequests_per_hour = 100000'
        self.path.write_text(f"[signal]\n{signal}\n{tables}\n{free_endpoints()}")
        sigstream("train", self.path, *paths[:known], "--out", folder / "start.model")
        self.frozen = self._table("classify", *paths[known:])

    def check(self):
        with self._pipeline() as config:
            for subject in self.subjects.values():
                sigstream("publish", self.path, subject.path, "--speed", 0, "--no-labels")
            settle(config)
            streamed = self._table("export", "predictions")
        segments = [np.diff([-1, *np.flatnonzero(s.breaks), len(s.breaks)]) for s in self.subjects.values()]
        expected = np.maximum(0, (np.concatenate(segments) - self.window) // self.hop + 1).sum()
        same = (Counter(streamed) & Counter(self.frozen)).total()
        print(f"{expected:,} windows expected, {len(streamed):,} predicted, {same:,} as `classify` has them")
        return expected == len(streamed) == len({row[:2] for row in streamed}) and same >= 0.999 * expected

    def late(self, seed):
        random, size = np.random.default_rng(seed), self.window + (STRETCH - 1) * self.hop

        def teach(config, publishers, first, stop):
            for name, subject in self.subjects.items():
                for start in range(first - DELAY * size, stop - DELAY * size, size):
                    if start >= 0 and random.random() < SHARE:
                        subject.label(publishers[name], start, start + size)

        return self._stream(size * max(1, self._length() // size // 200), teach)

    def chosen(self, count, requested, seed):
        random, size = np.random.default_rng(seed), self.window + (STRETCH - 1) * self.hop

        def teach(config, publishers, first, stop):
            if requested:
                settle(config)
                for request in request_queue(Reader(config).gather(open_requests), 10**6)[:1]:
                    subject = self.subjects[request["sensor"]]
                    start = subject.row_at(request["start"])
                    subject.label(publishers[subject.name], start, start + size)
            else:
                subject = random.choice([s for s in self.subjects.values() if len(s.times) > first])
                start = random.integers(first, max(first + 1, min(stop, len(subject.times)) - size))
                subject.label(publishers[subject.name], start, start + size)

        return self._stream(-(-self._length() // (count + 1)), teach)

    def error(self, rows):
        wrong = []
        for sensor, start, label in rows:
            subject = self.subjects[sensor]
            if truth := subject.labels[subject.row_at(start) + self.window // 2]:
                wrong.append(label != truth)
        return np.mean(wrong)

    def _length(self):
        return max(len(subject.times) for subject in self.subjects.values())

    def _stream(self, step, teach):
        """The errors of the labels and of the steady states."""
        with self._pipeline() as config, ExitStack() as stack:
            subscriber = stack.enter_context(open_subscriber(config))
            publishers = {name: stack.enter_context(open_publisher(config, name)) for name in self.subjects}
            for first in range(0, self._length(), step):
                for name, subject in self.subjects.items():
                    rows = slice(first, first + step)
                    publishers[name].send(subject.samples[rows], times=subject.times[rows])
                flush(publishers)
                teach(config, publishers, first, first + step)
                flush(publishers)
                settle(config)
            heard = [subscriber.receive(60) for _ in self.frozen]
        return [
            self.error((p.sensor, p.start, getattr(p, name)) for p in heard) for name in ("label", "state")
        ]

    @contextmanager
    def _pipeline(self):
        shutil.rmtree(self.folder / "state", ignore_errors=True)
        with (self.folder / "log").open("ab") as log, Launched(self.path, log) as launched:
            yield launched.config

    def _table(self, command, *words):
        rows = csv.DictReader(io.StringIO(sigstream(command, self.path, *words).decode()))
        return [(row["sensor"], round(float(row["start"]), 4), row["label"]) for row in rows]


def flush(publishers):
    for publisher in publishers.values():
        publisher.flush()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--window", type=int, required=True)
    parser.add_argument("--hop", type=int, required=True)
    parser.add_argument("--seeds", type=int, default=3, help="for the random labels")
    parser.add_argument("--only", action="append", choices=("check", "late", "requests"))
    args = parser.parse_args()
    wanted, met = args.only or ("check", "late", "requests"), True
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(Path(folder), sorted(args.folder.glob("*.csv")), args.window, args.hop)
        met &= "check" not in wanted or trial.check()
        print(f"Error of the frozen model: {(frozen := trial.error(trial.frozen)):.1%}", flush=True)
        if "late" in wanted:
            labels, states = trial.late(seed=0)
            print(f"With late labels: {labels:.1%}; of the steady state: {states:.1%}", flush=True)
            met &= labels < frozen
        if "requests" in wanted:
            asked = trial.chosen(REQUESTS, True, 0)[0]
            drawn = np.mean([trial.chosen(2 * REQUESTS, False, seed)[0] for seed in range(args.seeds)])
            print(
                f"With {REQUESTS} requested labels: {asked:.1%}; with {2 * REQUESTS} at random: {drawn:.1%}"
            )
            met &= asked <= drawn
    sys.exit(None if met else "A target was missed.")


if __name__ == "__main__":
    main()
