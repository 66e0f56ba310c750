"""CPU time of every model kind and input, of the river classifiers, and of `evaluate`, on one core.

    python -m benchmarks.kinds

It fails if a kind streams over three times slower than the default.
"""

import contextlib
import io
import sys
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from river.forest import ARFClassifier
from threadpoolctl import threadpool_limits

import stream.models
from nodes.commands import evaluate
from stream import WindowClassifier
from stream.predictor import StreamScorer
from stream.signal.pieces import Run
from stream.signal.settings import SignalSettings

KINDS = ("default", "fa-rvfl", "ppnn", "cloud", "process-net")
INPUTS = ("raw", "basis", "time-frequency", "grid", "fuzzy")
SHAPES = (  # channels, window, hop, classes, training windows
    (6, 128, 32, 5, 1000),
    (6, 128, 1, 100, 1000),
    (64, 1000, 250, 5, 100),
    (2, 9600, 2400, 5, 100),
)
SLOWEST = 3.0
SENSORS, CHUNK, LESSON = 16, 4, 8  # the last two in windows


def seconds(work, *arguments):
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def tones(rng, targets, channels, samples):
    """Noise with a tone whose pitch tells the class."""
    pitches = 0.2 + 2.5 * (targets + rng.normal(0, 0.3, len(targets))) / (targets.max() + 1)
    waves = np.sin(
        np.outer(pitches, np.arange(samples)) + rng.uniform(0, 7, (len(targets), 1)), dtype=np.float32
    )
    return rng.standard_normal((len(targets), channels, samples), np.float32) + waves[:, None]


def time_model(model, windows, targets):
    """Seconds to fit, to stream one window, and to learn one lesson and make the next version."""
    signal, rng = model.signal, np.random.default_rng(0)
    fit = min(seconds(lambda: model.fit(windows, targets).predictor()) for _ in range(2))
    scorer, predictor = StreamScorer(signal), model.predictor()
    samples = rng.standard_normal(
        (signal.window + (CHUNK - 1) * signal.hop, len(signal.channels)), np.float32
    )

    def stream_once(turn):
        index, starts = turn * CHUNK * signal.hop, np.zeros(CHUNK)
        scorer.score(
            predictor, [Run(f"s{number}", 0, 0, index, samples, starts) for number in range(SENSORS)]
        )

    def teach_once(turn):
        rows = np.flatnonzero(targets == turn % 5)[:LESSON]
        model.partial_fit(windows[rows], targets[rows], f"s{turn}").predictor()

    streaming = np.median([seconds(stream_once, turn) for turn in range(7)]) / (SENSORS * CHUNK)
    return fit, streaming, np.mean([seconds(teach_once, turn) for turn in range(5)])


def time_kinds():
    """Returns the worst ratio of a kind's streaming time to the default's."""
    rng, worst = np.random.default_rng(0), 0.0
    for kind in KINDS:  # loads the compiled code
        WindowClassifier(kind).fit(tones(rng, np.arange(4), 2, 32), np.arange(4)).predictor()
    for channels, window, hop, classes, count in SHAPES:
        signal = SignalSettings(tuple(f"c{number}" for number in range(channels)), 1000.0, window, hop)
        targets = np.arange(count) % classes
        windows, default = tones(rng, targets, channels, window), None
        print(
            f"\n{channels} channels, window {window}, hop {hop}, {classes} classes, {count} training windows"
        )
        print(f"{'':22}{'fit s':>8}{'stream µs':>11}{'x default':>11}{'lesson ms':>11}")
        models = [(kind, "bank") for kind in KINDS] + [("default", name) for name in INPUTS if classes == 5]
        for kind, name in models:
            fit, streaming, lesson = time_model(
                WindowClassifier(kind, [name], signal=signal), windows, targets
            )
            default = default or streaming
            worst = max(worst, streaming / default) if name == "bank" else worst
            title = kind if name == "bank" else f"input {name}"
            print(
                f"{title:22}{fit:8.2f}{1e6 * streaming:11.0f}{streaming / default:11.2f}{1e3 * lesson:11.1f}"
            )
    return worst


def time_river():
    def run(model, rows):
        for x, y in rows:
            model.predict_one(x)
            model.learn_one(x, y)

    rng, targets = np.random.default_rng(0), np.arange(1500) % 5
    tables = [
        rng.normal(size=(5, width))[targets] / width**0.5 * 2 + rng.normal(size=(1500, width))
        for width in (10, 200)
    ]
    sets = [
        list(zip((dict(enumerate(row)) for row in table.tolist()), targets.tolist(), strict=True))
        for table in tables
    ]
    print(f"\n{'river, µs to predict and learn a row':38}{'10 features':>13}{'200 features':>14}")
    for kind in (*(getattr(stream.models, name) for name in stream.models.__all__), ARFClassifier):
        narrow, wide = (1e6 * seconds(run, kind(seed=0), rows) / len(rows) for rows in sets)
        print(f"{kind.__name__:38}{narrow:13.0f}{wide:14.0f}")


def time_evaluate(folder):
    parser, rng = ArgumentParser(), np.random.default_rng(0)
    evaluate.configure(parser)
    config = folder / "config.toml"
    config.write_text('[signal]\nchannels = ["a", "b", "c"]\nrate = 100\nwindow = 128\nhop = 32\n')
    print("\nevaluate: 5 kinds, 2 folds and the report")
    for stretches in (5, 50):
        targets = np.arange(stretches) % 5
        for sensor in ("p", "q"):
            values = np.hstack(tones(rng, targets, 3, 1056))
            table = np.vstack([np.arange(values.shape[1]) / 100, values, np.repeat(targets, 1056)]).T
            np.savetxt(folder / f"{sensor}.csv", table, "%g", ",", header="time,a,b,c,label", comments="")
        words = [config, folder / "p.csv", folder / "q.csv", "--report", folder / "report.html"]
        with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(io.StringIO()):
            taken = seconds(evaluate.run, parser.parse_args(map(str, words)))
        print(f"{output.getvalue().split()[0]:>7} windows{taken:7.1f} s")


def main():
    ArgumentParser(description=__doc__.splitlines()[0]).parse_args()
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        worst = time_kinds()
        time_river()
        time_evaluate(Path(folder))
    print(f"\nThe slowest kind streams in {worst:.2f} times the default's time. The target is {SLOWEST:g}.")
    return int(worst > SLOWEST)


if __name__ == "__main__":
    sys.exit(main())
