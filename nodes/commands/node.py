from argparse import ArgumentParser, Namespace

from nodes.logs import start_logging
from nodes.node import serve
from nodes.place import add_place_flags, read_place
from nodes.roles import ROLES, node_name, node_names
from nodes.supervisor import die_with_parent
from stream.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("role", choices=ROLES)
    add_place_flags(parser)
    parser.add_argument("--number", type=int, default=0, help="which worker, counting from 0")


def run(args: Namespace) -> None:
    if args.supervised:
        die_with_parent()
    config, place = read_place(args)
    names, name = node_names(config, place), node_name(args.role, args.number)
    if names.get(name) != (args.role, args.number):
        raise InputError(
            f"There is no {args.role} number {args.number} here. The nodes are {', '.join(names)}."
        )
    start_logging(f"shard-{place.shard}/{name}" if place else name)
    serve(place.narrow(config) if place else config, place, args.role, args.number)
