"""Model size and CPU time over a million labelled windows, from drifting sensors with ever-changing names.

    python -m benchmarks.growth [--kinds ppnn cloud] [--windows 1000000]

It fails if the last fifth of the run is much larger or slower than the second and the third.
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


def run_part(model, part, windows, path):
    """The file's MB afterwards, µs to teach a window and to predict one, and the accuracy."""
    rng, targets, gains = np.random.default_rng(part), np.arange(LESSON) % CLASSES, np.ones((CHANNELS, 1))
    labels = targets.astype(str).tolist()
    if not part:
        model.fit(tones(rng, targets, CHANNELS, SAMPLES), labels)
    lessons, totals = max(1, windows // LESSON), np.zeros(3)
    for lesson in range(lessons):
        gains = gains**0.9 * rng.lognormal(0, 0.15, gains.shape)
        batch, sensor = gains * tones(rng, targets, CHANNELS, SAMPLES), f"sensor-{part}-{lesson}"
        began = time.process_time()
        accuracy = model.score(batch[:JUDGED], labels[:JUDGED], sensor)
        judged = time.process_time()
        model.teach(
            batch, labels, [(sensor, 0, SAMPLES * row) for row in range(LESSON)]
        )  # as the learner does
        model.predictor()
        totals += 1e6 * (time.process_time() - judged) / LESSON, 1e6 * (judged - began) / JUDGED, accuracy
    model.save(path)
    return path.stat().st_size / 1e6, *(totals / lessons)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--windows", type=int, default=1_000_000)
    args, growing = parser.parse_args(), []
    print(f"{'kind':12}{'windows':>10}{'file MB':>9}{'teach µs':>10}{'predict µs':>12}{'accuracy':>10}")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        for kind in args.kinds:
            model, rows = WindowClassifier(kind), []
            for part in range(PARTS):
                size, teach, predict, accuracy = run_part(
                    model, part, args.windows // PARTS, Path(folder, "model")
                )
                rows.append((size, teach, predict))
                taught = args.windows * len(rows) // PARTS
                print(
                    f"{kind:12}{taught:10,}{size:9.1f}{teach:10.0f}{predict:12.0f}{accuracy:10.1%}",
                    flush=True,
                )
            if (np.divide(rows[-1], np.max(rows[1:3], axis=0)) > (LARGER, SLOWER, SLOWER)).any():
                growing.append(kind)
    return f"Still growing: {', '.join(growing)}." if growing else 0


if __name__ == "__main__":
    sys.exit(main())
