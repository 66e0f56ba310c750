import logging
from argparse import ArgumentParser, Namespace

from nodes.cluster.entry import run_on_ray
from nodes.logs import start_logging
from nodes.place import add_place_flags, read_place
from nodes.supervisor import die_with_parent, supervise
from stream.errors import InputError


def configure(parser: ArgumentParser) -> None:
    add_place_flags(parser)
    shards = parser.add_mutually_exclusive_group()
    shards.add_argument("--front-only", action="store_true", help="leave the shards to be started elsewhere")
    shards.add_argument("--ray", metavar="ADDRESS", help="run the shards on this Ray cluster, or on `auto`")


def run(args: Namespace) -> int:
    if args.supervised:
        die_with_parent()
    config, place = read_place(args)
    if place and (args.front_only or args.ray):
        raise InputError(
            "--shard runs one shard and no front, so it goes with neither --front-only nor --ray."
        )
    if args.front_only and not config.shards:
        raise InputError("--front-only needs a config that sets `shards`.")
    start_logging(f"shard-{place.shard}" if place else "run")

    def announce() -> None:
        endpoints = config.endpoints
        where = f" Publish to {endpoints.ingest}; subscribe at {endpoints.predictions}."
        where += f" The dashboard is at http://{endpoints.http}/"
        logging.info("Ready.%s", "" if place else where)

    if args.ray is not None:
        return run_on_ray(config, args.ray, announce)
    return supervise(config, place, not args.front_only, announce)
