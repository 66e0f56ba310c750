import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nodes.clients import open_publisher
from nodes.commands.arguments import add_optional_word, duration, moment
from nodes.config import load_config
from stream.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    parser.add_argument("sensor")
    add_optional_word(parser, "label", metavar="[class]", help="leave it out with --erase")
    when = parser.add_mutually_exclusive_group(required=True)
    when.add_argument(
        "--start", type=moment, metavar="T", help="seconds on the sensor's clock, or a date-time"
    )
    when.add_argument(
        "--last", type=duration, metavar="30s", help="count back from the sensor's newest sample"
    )
    when.add_argument("--from-now", action="store_true", help="from its newest sample until the next label")
    parser.add_argument(
        "--end", type=moment, metavar="T", help="without it, the label runs until the next one"
    )
    parser.add_argument("--erase", action="store_true", help="remove the labels there, and unlearn them")


def run(args: Namespace) -> None:
    config = load_config(args.config)
    if (args.label is not None) == args.erase:
        raise InputError("Give either a class or --erase.")
    if args.end is not None and args.start is None:
        raise InputError("--end goes with --start.")
    with open_publisher(config, args.sensor) as publisher:
        publisher.label(args.label, args.start, args.end, last=args.last)
    length = args.last if args.end is None else args.end - args.start
    if args.label and length and length < config.signal.duration - 1 / config.signal.rate:
        print(
            f"Stored, but too short to teach anything alone: a window takes {config.signal.duration:g} s.",
            file=sys.stderr,
        )
