import json
import math
import signal
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rich.console import Group
from rich.text import Text

from nodes.clients import open_publisher, open_subscriber
from nodes.config import Config
from nodes.demo.plant import NAMES, SIGNAL, Asset, train_on_bench
from nodes.demo.tally import Tally
from nodes.launch import Launched, free_endpoints
from nodes.monitor.screen import Screen
from nodes.overview import fetch_status
from stream.errors import InputError

_PERIOD = 5.0  # seconds in each line of the tally
_NEW_FAULT_AT = 15.0
_SETTINGS = """
[model]
path = "bench.model"

[labelling]
requests_per_hour = 100000  # the inspector's labels answer requests too

[[alerts]]
name = "bearing damage"
when = [{ label = "outer-race" }, { label = "inner-race" }]
threshold = 0.4
over = "2s"
hold_off = "2s"
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--seconds", type=float, metavar="N", help="stop after this long, and print a summary"
    )
    parser.add_argument("--speed", type=float, default=1.0, metavar="X", help="run the machines' time faster")


def run(args: Namespace) -> None:
    seconds = math.inf if args.seconds is None else args.seconds
    if not seconds > 0 or not 0 < args.speed <= 100:
        raise InputError("--seconds must be above 0, and --speed above 0 and at most 100.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _pipeline() as (config, path):
        notes = [f"Dashboard: http://{config.endpoints.http}/", f"Config, for other commands: {path}"]
        print("\n".join(notes), file=sys.stderr)
        tally = _operate(config, seconds, args.speed, notes)
        status = fetch_status(config)
    print("\n".join(tally.lines()))
    predicted, learnt = status["windows_predicted"], status["windows_learnt"]
    print(f"{predicted:,} windows predicted, {learnt:,} learnt from late labels.")


@contextmanager
def _pipeline() -> Iterator[tuple[Config, Path]]:
    with tempfile.TemporaryDirectory(prefix="sigstream-demo-") as name:
        path, log = Path(name, "demo.toml"), Path(name, "log")
        print(
            "Training on two simulated machines. The first run also compiles, for a while.", file=sys.stderr
        )
        train_on_bench().save(Path(name, "bench.model"))
        table = [
            f"{key} = {json.dumps(getattr(SIGNAL, key))}" for key in ("channels", "rate", "window", "hop")
        ]
        path.write_text("\n".join(["[signal]", *table, _SETTINGS, free_endpoints()]))
        print("Starting the daemons.", file=sys.stderr)
        try:
            with log.open("wb") as file, Launched(path, file) as launched:
                yield launched.config, path
        except OSError:
            print(log.read_text(), file=sys.stderr)
            raise


def _operate(config: Config, seconds: float, speed: float, notes: list[str]) -> Tally:
    with ExitStack() as stack:
        predictions, screen = (
            stack.enter_context(open_subscriber(config)),
            stack.enter_context(Screen(config)),
        )
        origin, began, length = float(round(time.time())), time.monotonic(), seconds * speed
        tally = Tally(origin, max(_PERIOD, math.ceil(length / 6)) if length < math.inf else _PERIOD)
        assets = {
            name: Asset(
                seed,
                stack.enter_context(open_publisher(config, name)),
                origin,
                min(_NEW_FAULT_AT, length / 3),
            )
            for seed, name in enumerate(NAMES)
        }
        with suppress(KeyboardInterrupt):
            while (elapsed := time.monotonic() - began) < seconds and not screen.closed:
                for asset in assets.values():
                    asset.run_until(elapsed * speed)
                for prediction in predictions.receive_all(0.02):
                    ours = assets.get(prediction.sensor)  # the user may attach sensors too
                    truth = ours.truth(prediction.start, prediction.end) if ours else None
                    screen.board.see(prediction, truth)
                    if truth:
                        tally.add(prediction, truth)
                screen.show(lambda: Group(*map(Text, ["", *tally.lines(), "", *notes])))
    return tally
