"""`sigstream classify`: the predictions that the daemons would give for recordings."""

import argparse
from dataclasses import replace
from pathlib import Path

from nodes.reading import (
    Progress,
    add_reading_flags,
    add_recordings_argument,
    counted,
    new_signal_settings,
    open_recordings,
)
from stream.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG")
    add_recordings_argument(parser)
    parser.add_argument("--model", type=Path, help="a model file, in place of the config's model.path")
    parser.add_argument("--probabilities", action="store_true", help="add a column for each class")
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from nodes.config import load_config
    from nodes.predictions_csv import PredictionsCsv
    from stream.classifier import open_model
    from stream.predictor import StreamScorer
    from stream.recordings.windows import runs_of

    config = load_config(args.config)
    path = str(args.model) if args.model else config.model.path
    if path is None:
        raise InputError(
            "There is no model. Make one with `sigstream train`, then add --model FILE, or set `path` "
            "under [model] in the config."
        )
    predictor = open_model(config.signal, replace(config.model, path=path)).predictor()
    if predictor is None:
        raise InputError(f"The model {path} has learnt nothing. Make one with `sigstream train`.")
    shown = sorted(predictor.classes) if args.probabilities else []
    output, progress, total = None, Progress(), 0
    for recording in open_recordings(args.recordings, new_signal_settings(args, config), config):
        output = output or PredictionsCsv(extra=["novelty", *(f"p({name})" for name in shown)])
        scorer = StreamScorer(config.signal)
        for runs in runs_of(recording, config.signal):
            verdicts = scorer.score(predictor, runs)
            starts = np.concatenate([run.starts for run in runs])
            output.write(
                [run.sensor for run in runs for _ in range(len(run.starts))],
                starts.tolist(),
                (starts + config.signal.duration).tolist(),
                [predictor.classes[choice] for choice in verdicts.choices.tolist()],
                verdicts.probabilities[np.arange(len(starts)), verdicts.choices].tolist(),
                verdicts.novelty.tolist(),
                *(verdicts.probabilities[:, predictor.classes.index(name)].tolist() for name in shown),
            )
            total += len(starts)
            progress.update(f"Classified {counted(total, 'window')}.")
