import signal
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

import msgspec

from nodes.clients import open_subscriber
from nodes.config import load_config


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    parser.add_argument("--json", action="store_true", help="print each prediction as one line")
    parser.add_argument("--sensor", action="append", metavar="NAME", help="only this one; it may be repeated")


def run(args: Namespace) -> None:
    config = load_config(args.config)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), open_subscriber(config, args.sensor) as predictions:
        if args.json:
            if not predictions.connected:
                print(f"Waiting for a pipeline at {config.endpoints.predictions}.", file=sys.stderr)
            encode = msgspec.json.Encoder().encode_lines
            while True:
                sys.stdout.buffer.write(encode([p._asdict() for p in predictions.receive_all()]))
                sys.stdout.buffer.flush()

        from nodes.monitor.screen import Screen

        with Screen(config) as screen:
            while not screen.closed:
                for prediction in predictions.receive_all(0.05):
                    screen.board.see(prediction)
                screen.show()
