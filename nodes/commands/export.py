import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nodes import exports
from nodes.config import load_config
from nodes.queries.history import history_ends, page_of
from nodes.queries.teaching import open_requests, request_queue
from nodes.reader import Reader


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    parser.add_argument("what", choices=("predictions", "samples", "labels", "alerts", "requests"))
    parser.add_argument("--sensor", action="append", metavar="NAME", help="only this one; it may be repeated")


def run(args: Namespace) -> None:
    config = load_config(args.config)
    reader = Reader(config)
    pages = _pages(reader, args.what)

    unseen = set(args.sensor or ())

    def wanted(sensor: str) -> bool:
        unseen.discard(sensor)
        return not args.sensor or sensor in args.sensor

    match args.what:
        case "predictions":
            exports.write_predictions(pages, wanted, config.signal)
        case "samples":
            exports.write_samples(pages, wanted, config.signal)
        case "labels":
            rows = ((row[2], *row[6:], row[5], row[1]) for page in pages for row in page)
            exports.write_rows(("sensor", "start", "end", "label", "stored"), rows, wanted)
        case "alerts":
            alerts = ((*row[2:4], str(bool(row[4])).lower(), *row[5:]) for page in pages for row in page)
            exports.write_rows(("sensor", "rule", "raised", "time", "truth", "certainty"), alerts, wanted)
        case "requests":
            queue = request_queue(reader.gather(open_requests), config.labelling.requests_per_hour)
            columns = "sensor", "start", "end", "guess", "reason"
            exports.write_rows(columns, ([request[name] for name in columns] for request in queue), wanted)
    for sensor in sorted(unseen):
        print(f"There are no {args.what} of a sensor {sensor!r}.", file=sys.stderr)


def _pages(reader: Reader, what: str) -> Iterator[list[Any]]:
    for source in reader.sources():
        after, through = 0, source.ask(history_ends)[what]
        while page := source.ask(page_of, what, after, through):
            after = page[-1][0]
            yield page
