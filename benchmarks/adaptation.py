"""What learning σ, Ex and En does: under a simulated change in spread, and against freezing them.

python -m benchmarks.adaptation            # the simulation
python -m benchmarks.adaptation DATA       # and every kind on the real recordings
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from benchmarks.kinds import KINDS
from benchmarks.live import SETS, live_error, overall
from stream import WindowClassifier

FROZEN = {"ppnn": {"sigma_rate": 0}, "cloud": {"concept_rate": 0}}
SPREADS = (1, 3, 1, 1, 1, 1, 1)
TRAINING, PHASE, LESSON = 16384, 2048, 32  # windows; so many are trained on that no rebuild intervenes


def tones(rng, count, spread):
    """Three classes of tone, each scattered in pitch and in loudness."""
    targets, (pitch, loudness) = np.arange(count) % 3, spread * rng.normal(0, 0.02, (2, count, 1))
    waves = np.sin((0.4 + 0.3 * targets[:, None] + pitch) * np.arange(64) + rng.uniform(0, 7, (count, 1)))
    return (np.exp(4 * loudness) * waves + rng.normal(0, 0.05, waves.shape))[:, None], targets


def phases(kind):
    """The network after training, and after each phase of live labels."""
    rng = np.random.default_rng(0)
    model = WindowClassifier(kind).fit(*tones(rng, TRAINING, 1))
    yield model.predictor().network
    for phase, spread in enumerate(SPREADS):
        for lesson in range(PHASE // LESSON):
            model.partial_fit(*tones(rng, LESSON, spread), sensor=f"sensor-{phase}-{lesson}")
        yield model.predictor().network


def simulate():
    """Whether both widths rose with the spread and fell again after it."""
    (ppnn, *ppnns), (cloud, *clouds) = phases("ppnn"), phases("cloud")
    used = np.arange(len(cloud.ex)), cloud.rules
    sigmas = [np.median(later.sigmas) / np.median(ppnn.sigmas) for later in ppnns]
    ens = [np.median(later.en[used] / cloud.en[used]) for later in clouds]
    moves = [np.mean(np.abs(later.ex[used] - cloud.ex[used]) / cloud.en[used]) for later in clouds]
    print(f"Default settings, after each {PHASE} live windows, against the trained model")
    for title, values in (("spread", SPREADS), ("σ", sigmas), ("En", ens), ("Ex's move, in En", moves)):
        print(f"{title:18}", *(f"{value:6.2f}" for value in values))
    return all(widths[1] > 2 * max(widths[0], widths[-1]) for widths in (sigmas, ens))


def compare(folder, seeds):
    print(f"\n{'balanced error':16}", *(f"{name:>14}" for name in (*SETS, "geometric mean")))
    models = {kind: WindowClassifier(kind) for kind in KINDS}
    models |= {f"{kind}, frozen": WindowClassifier(kind, options=options) for kind, options in FROZEN.items()}
    for title, model in sorted(models.items()):
        errors = [
            np.mean([live_error(model, folder / f"{name}.npz", seed) for seed in seeds]) for name in SETS
        ]
        print(f"{title:16}", *(f"{error:14.3f}" for error in (*errors, overall(errors))), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "data", type=Path, nargs="?", help="the folder of the .npz files that live.py describes"
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    tracked = simulate()
    if args.data:
        compare(args.data, args.seeds)
    return 0 if tracked else "The widths did not follow the spread."


if __name__ == "__main__":
    sys.exit(main())
