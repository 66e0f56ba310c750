"""Model size and CPU time over a million labelled windows, from drifting sensors with ever-changing names.

    python -m benchmarks.growth [--kinds ppnn cloud] [--windows 1000000]

It fails if the last fifth of the run is much larger or slower than the second.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.kinds import KINDS, tones
from stream import WindowClassifier

CLASSES, CHANNELS, SAMPLES = 6, 3, 64
LESSON, JUDGED = 2000, 200  # windows: all are taught, after a few have been predicted
PARTS = 5
LARGER, SLOWER = 1.2, 1.5


def parts(kind, windows, path):
    """For each part of the run: the file's MB, µs to teach a window and to predict one, and accuracy."""
    rng, targets = np.random.default_rng(0), np.arange(LESSON) % CLASSES
    model, gains = (
        WindowClassifier(kind).fit(tones(rng, targets, CHANNELS, SAMPLES), targets),
        np.ones((CHANNELS, 1)),
    )
    lessons = max(1, windows // (PARTS * LESSON))
    for part in range(PARTS):
        teaching = judging = accuracy = 0.0
        for lesson in range(lessons):
            gains = gains**0.9 * rng.lognormal(0, 0.15, gains.shape)
            batch, sensor = gains * tones(rng, targets, CHANNELS, SAMPLES), f"sensor-{part}-{lesson}"
            began = time.process_time()
            accuracy += model.score(batch[:JUDGED], targets[:JUDGED], sensor) / lessons
            judged = time.process_time()
            model.partial_fit(batch, targets, sensor).predictor()
            judging, teaching = judging + judged - began, teaching + time.process_time() - judged
        model.save(path)
        yield (
            path.stat().st_size / 1e6,
            1e6 * teaching / lessons / LESSON,
            1e6 * judging / lessons / JUDGED,
            accuracy,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--windows", type=int, default=1_000_000)
    args, growing = parser.parse_args(), []
    print(f"{'kind':12}{'windows':>10}{'file MB':>9}{'teach µs':>10}{'predict µs':>12}{'accuracy':>10}")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        for kind in args.kinds:
            rows = []
            for size, teach, predict, accuracy in parts(kind, args.windows, Path(folder, "model")):
                rows.append((size, teach, predict))
                taught = args.windows * len(rows) // PARTS
                print(
                    f"{kind:12}{taught:10,}{size:9.1f}{teach:10.0f}{predict:12.0f}{accuracy:10.1%}",
                    flush=True,
                )
            if (np.divide(rows[-1], rows[1]) > (LARGER, SLOWER, SLOWER)).any():
                growing.append(kind)
    return f"Still growing: {', '.join(growing)}." if growing else 0


if __name__ == "__main__":
    sys.exit(main())
