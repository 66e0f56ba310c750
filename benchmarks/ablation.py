"""What each part of the default model is worth: the error without it, over the error with it.

    python -m benchmarks.ablation FOLDER [--seeds 0 1 2]

`benchmarks.live` has the protocols and the format. Each seed also draws a bank of its own.
"""

from argparse import ArgumentParser
from contextlib import ExitStack
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.live import SETS, live_error, overall
from stream import WindowClassifier
from stream.learning import calibration, evidence

CERTAIN = 1e-4  # a doubt so small that its weight never moves


def without_terms(*terms):
    dropped = np.isin(range(evidence.TERMS), terms)
    return {
        "learning.calibration.FIRST_WEIGHTS": np.where(dropped, 0, calibration.FIRST_WEIGHTS),
        "learning.calibration.FIRST_DOUBTS": np.where(dropped, CERTAIN, calibration.FIRST_DOUBTS),
    }


PARTS = {
    "nothing": {},
    "exemplars": without_terms(*range(evidence.NEARNESS, evidence.TERMS)),
    "each sensor's own exemplars": without_terms(evidence.OWN_CLOSENESS, evidence.OWN_COUNT),
    "distrust of far exemplars": without_terms(evidence.FAR_NEARNESS),
    "learning the evidence's weights": {"learning.calibration.FIRST_DOUBTS": (CERTAIN,) * evidence.TERMS},
    "the committee": {"models.committee.WIDE": np.inf},
    "weighing features by relevance": {"process.space.DOUBT": 1e6},
    "extra weight for live labels": {"learning.model.LIVE_WEIGHT": 1.0},
    "tones": {"process.bank_draw.TONE_GROUPS": 0},
}


def error(changes, fleet, path, seed):
    with ExitStack() as stack:
        for name, value in changes.items():
            stack.enter_context(patch(f"stream.{name}", value))
        return live_error(WindowClassifier(seed=seed), path, seed, fleet)


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    runs = [(arguments.folder / f"{name}.npz", seed) for name in SETS for seed in arguments.seeds]
    print(f"{'without':34}{'live':>8}{'ratio':>7}{'fleet':>8}{'ratio':>7}")
    whole = None
    with Pool() as pool:
        for part, changes in PARTS.items():
            errors = [pool.starmap(partial(error, changes, fleet), runs, 1) for fleet in (False, True)]
            means = [overall(by_set) for by_set in np.reshape(errors, (2, len(SETS), -1)).mean(axis=2)]
            whole = whole or means
            cells = (f"{mean:8.3f}{mean / base:7.2f}" for mean, base in zip(means, whole, strict=True))
            print(f"{part:34}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
