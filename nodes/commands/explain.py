"""`sigstream explain`: a model's rules in words, or what lies behind one prediction."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nodes.commands.arguments import add_optional_word, moment
from nodes.config import Config, load_config
from nodes.reading import add_reading_flags, new_signal_settings, open_recordings
from nodes.text import printable
from stream.errors import InputError

if TYPE_CHECKING:
    from nodes.reader import Reader
    from stream.classifier import WindowClassifier

LISTED = 8  # channels, time scales or classes
BAR = 30  # characters for a share of 100%


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG")
    add_optional_word(
        parser, "recording", type=Path, metavar="[RECORDING]", help="explain one of its windows"
    )
    parser.add_argument(
        "--sensor", metavar="NAME", help="without a recording, explain one of its stored windows"
    )
    parser.add_argument(
        "--at",
        type=moment,
        metavar="T",
        help="the window that starts nearest to this time (default: the last)",
    )
    parser.add_argument(
        "--model", type=Path, help="a model file (default: the pipeline's model, else model.path)"
    )
    parser.add_argument("--rules", type=int, default=3, metavar="N", help="for each class (default: 3)")
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of the tables")
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    config, of_window = load_config(args.config), args.recording or args.sensor is not None
    if args.at is not None and not of_window:
        raise InputError("--at needs a recording, or --sensor for a window that the pipeline has stored.")
    if args.rules < 1:
        raise InputError(f"--rules must be 1 or more, not {args.rules}.")

    from nodes.moments import recorded_window, stored_window
    from nodes.queries.windows import window_start
    from nodes.reader import Reader
    from nodes.storage.folder import StateFolder
    from stream.explanation.prediction import explain
    from stream.explanation.summary import summarise

    reader = Reader(config) if not args.model and StateFolder(config.state_dir).manifest.exists() else None
    model = _open(config, args.model, reader)
    if not of_window:
        facts = summarise(model, args.rules, windows=None)
    else:
        if args.recording:
            recordings = open_recordings([args.recording], new_signal_settings(args, config), config)
            found = recorded_window(recordings, config.signal, args.sensor, args.at)
        else:
            found = stored_window(config, args.sensor, args.at)
        facts = {"sensor": found.sensor, "start": found.start, "end": found.start + config.signal.duration}
        facts |= explain(model, found.window, found.sensor)
        for example in facts["examples"]:
            if reader and example["segment"] >= 0:
                key = example["sensor"], example["segment"], example["index"]
                example["start"] = reader.source_of(key[0]).ask(window_start, *key)
    if args.json:
        print(json.dumps(facts))
    else:
        (_print_prediction if of_window else _print_model)(facts)


def _open(config: Config, path: Path | None, reader: "Reader | None") -> "WindowClassifier":
    from nodes.storage.versions import open_saved, restore

    model = None
    if reader:
        with (learning := reader.home.learning).transaction():
            if version := learning.published_version():
                model = restore(config, learning, version)
    model = model or open_saved(config, path or (Path(config.model.path) if config.model.path else None))
    if model.predictor() is None:
        raise InputError(
            "No model has learnt anything yet. Label some signal, or make a model with `sigstream train` "
            "and add --model FILE."
        )
    return model


def _print_model(summary: dict[str, Any]) -> None:
    sizes = ", ".join(f"{count:,} {name}" for name, count in summary["sizes"].items())
    print(f"Kind {summary['kind']}: {sizes}.")
    _section("What marks each class", summary["profiles"], {"class": "{label}", "marks": "{text}"}, "<<")
    columns = {
        "class": "{label}",
        "centres": "{centres}",
        "least σ": "{low:.4f}",
        "median σ": "{typical:.4f}",
    }
    _section("Widths", summary["sigmas"], columns | {"greatest σ": "{high:.4f}"})
    columns = {"then": "{label}", "support": "{support:.0%}", "certainty": "{certainty:.0%}", "if": "{text}"}
    _section("Rules", summary["rules"], columns, "<>><")
    axes = [axis | {"count": len(axis["concepts"])} for axis in summary["axes"]]
    _section("Axes", axes, {"name": "{name}", "concepts": "{count}", "meaning": "{meaning}"}, "<><")


def _print_prediction(facts: dict[str, Any]) -> None:
    ranked = sorted(facts["probabilities"].items(), key=lambda item: -item[1])[:LISTED]
    chances = ", ".join(f"{name} {share:.1%}" for name, share in ranked if share >= 0.005)
    unknown = " It is unlike anything taught." if facts["novelty"] > 1 else ""
    print(
        printable(f"{facts['sensor']} from {facts['start']:.3f} to {facts['end']:.3f} s is {facts['label']}.")
    )
    print(printable(f"Probabilities: {chances}. Novelty: {facts['novelty']:.2f}.{unknown}"))
    for key, noun in (("channels", "channel"), ("time_scales", "time scale")):
        largest = sorted(facts[key], key=lambda part: -abs(part["share"]))[:LISTED]
        parts = [part | {"bar": _bar(part["share"])} for part in facts[key] if part in largest]
        _section(f"Evidence by {noun}", parts, {noun: "{name}", "share": "{share:.0%}", "": "{bar}"}, "<><")
    columns = {"then": "{label}", "firing": "{firing:.0%}", "if": "{text}"}
    _section("Rules that fired", facts["rules"], columns, "<><")
    columns = {"class": "{label}", "distance": "{distance:.2f}", "sensor": "{sensor}", "where": "{where}"}
    examples = [example | {"where": _where(example)} for example in facts["examples"]]
    _section("Nearest taught windows", examples, columns, "<><<")


def _section(title: str, items: list[dict[str, Any]], columns: dict[str, str], align: str = "<") -> None:
    from nodes.tables import print_table

    if items:
        print(f"\n{title}")
        print_table(
            list(columns), ([form.format_map(item) for form in columns.values()] for item in items), align
        )


def _bar(share: float) -> str:
    return ("+" if share > 0 else "-") * round(BAR * min(abs(share), 1))


def _where(example: dict[str, Any]) -> str:
    if example["start"] is not None:
        return f"from {example['start']:.3f} s"
    if example["segment"] < 0:
        return f"training window {example['index']}"
    return f"segment {example['segment']}, sample {example['index']}"
