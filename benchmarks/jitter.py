"""What timing jitter and lost samples cost in accuracy, through `train` and `classify`.

    python -m benchmarks.jitter FOLDER --rate 50 --window 100 --hop 25

FOLDER holds recordings with the header time,<channels...>,label, one for each subject. The first
four are for training, and the rest are scored. Exits with 1 if accuracy falls by over a point.
"""

import argparse
import io
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.rig import sigstream

JITTER, LOSS, MOST_POINTS = 0.2, 0.01, 1.0
FAULTS = {
    "stamps": "each stamp is off",
    "instants": "each sample is taken off time, and stamped truly",
    "intervals": "each interval is off, and the errors add up",
}


def spoil(table: Any, fault: str, rate: float, random: np.random.Generator) -> Any:
    """The jitter is normal, with a standard deviation of JITTER periods."""
    times, columns = table["time"].to_numpy(), table.to_pydict()
    errors = random.normal(0, JITTER / rate, len(times))
    columns["time"] = times + (errors.cumsum() if fault == "intervals" else errors)
    if fault == "instants":
        for name in table.column_names[1:-1]:
            columns[name] = np.interp(columns["time"], times, columns[name])
    return pa.table(columns).filter(random.random(len(times)) >= LOSS)


def write(tables: dict[str, Any], folder: Path) -> list[Path]:
    paths = [folder / f"{name}.csv" for name in tables]
    for path, table in zip(paths, tables.values(), strict=True):
        csv.write_csv(table, path)
    return paths


def score(config: Path, tables: dict[str, Any]) -> tuple[float, int]:
    """The percentage of windows that get the label at their middle, and the number of windows."""
    output = sigstream("classify", config, *write(tables, config.parent))
    names = csv.ConvertOptions(column_types={"sensor": pa.string()})
    predictions = csv.read_csv(io.BytesIO(output), convert_options=names)
    sensors, labels, starts, ends = (
        predictions[key].to_numpy() for key in ("sensor", "label", "start", "end")
    )
    right = 0
    for name, table in tables.items():
        own = sensors == name
        middles = table["time"].to_numpy().searchsorted((starts[own] + ends[own]) / 2)
        right += np.sum(table["label"].to_numpy()[middles] == labels[own])
    return 100 * right / len(labels), len(labels)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rate", type=float, default=50.0)
    parser.add_argument("--window", type=int, default=100)
    parser.add_argument("--hop", type=int, default=25)
    parser.add_argument("--train", type=int, default=4, help="how many recordings to train on")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    paths = sorted(args.folder.glob("*.csv"))
    if len(paths) <= args.train:
        parser.error(f"{args.folder} must hold more than {args.train} CSV files")
    tables = {path.stem: csv.read_csv(path) for path in paths[args.train :]}
    channels = tables[paths[-1].stem].column_names[1:-1]
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.toml")
        signal = f"channels = {channels}\nrate = {args.rate}\nwindow = {args.window}\nhop = {args.hop}"
        config.write_text(f'[signal]\n{signal}\n[model]\npath = "start.model"\n')
        sigstream("train", config, *paths[: args.train], "--out", Path(folder, "start.model"))
        clean, windows = score(config, tables)
        print(f"{clean:.2f}% of {windows:,} windows: clean")
        worst = clean
        for fault, meaning in FAULTS.items():
            runs = []
            for random in map(np.random.default_rng, range(args.seeds)):
                spoilt = {name: spoil(table, fault, args.rate, random) for name, table in tables.items()}
                runs.append(score(config, spoilt))
            (mean, windows), least = np.mean(runs, axis=0), min(runs)[0]
            print(f"{mean:.2f}% of {windows:,.0f} windows, at worst {least:.2f}%: {meaning}")
            worst = min(worst, least)
    return int(clean - worst > MOST_POINTS)


if __name__ == "__main__":
    sys.exit(main())
