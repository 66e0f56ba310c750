"""Times aeon's MiniRocket and river's forest for `benchmarks.scoring`, in the peers' own environment.

    python peer_models.py WINDOWS.npz

Prints CPU seconds as JSON. Neither peer reuses work between overlapping windows, so its rate on a
stream is its rate on separate ones.
"""

import json
import sys
import time

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from river.forest import ARFClassifier


def seconds(job, *arguments):
    started = time.process_time()
    job(*arguments)
    return time.process_time() - started


def summaries(X):
    """Fourteen features a channel, computed for the whole batch at once."""
    power = np.abs(np.fft.rfft(X)[..., 1:]) ** 2
    bands = [np.log(band.sum(axis=2) + 1e-9) for band in np.array_split(power, 6, axis=2)]
    spread = [X.mean(axis=2), X.std(axis=2), np.abs(np.diff(X)).mean(axis=2)]
    table = np.hstack([*spread, *np.percentile(X, range(0, 101, 25), axis=2), *bands])
    return [dict(enumerate(row)) for row in table.tolist()]


def main():
    data = np.load(sys.argv[1])
    X, y, tests = data["X"], data["y"], data["tests"]
    rocket, forest = MiniRocketClassifier(random_state=0), ARFClassifier(seed=0)
    rocket.fit(X[:64], y[:64]).predict(tests[:8])  # compiles
    fits = [seconds(rocket.fit, X[:size], y[:size]) for size in data["sizes"]]
    for row, label in zip(summaries(X[:1000]), y.tolist(), strict=False):
        forest.learn_one(row, label)
    by_forest = seconds(lambda: [forest.predict_one(row) for row in summaries(tests)])
    print(json.dumps({"fits": fits, "rocket": seconds(rocket.predict, tests), "forest": by_forest}))


if __name__ == "__main__":
    main()
