import logging
from argparse import ArgumentParser, Namespace

from nodes.logs import start_logging
from nodes.place import add_place_flags, read_place
from nodes.supervisor import die_with_parent, supervise


def configure(parser: ArgumentParser) -> None:
    add_place_flags(parser)
    parser.add_argument("--front-only", action="store_true", help="leave the shards to be started elsewhere")


def run(args: Namespace) -> int:
    if args.supervised:
        die_with_parent()
    config, place = read_place(args)
    start_logging(f"shard-{place.shard}" if place else "run")

    def announce() -> None:
        endpoints = config.endpoints
        where = f" Publish to {endpoints.ingest}; subscribe at {endpoints.predictions}."
        where += f" The dashboard is at http://{endpoints.http}/"
        logging.info("Ready.%s", "" if place else where)

    return supervise(config, place, not args.front_only, announce)
