import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nodes.config import load_config
from nodes.storage.backup import back_up
from nodes.storage.prepare import open_state


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    parser.add_argument("destination", type=Path, help="a new folder; to restore, make it the state_dir")


def run(args: Namespace) -> None:
    back_up(open_state(load_config(args.config)), args.destination)
    print(f"Copied the state to {args.destination}.", file=sys.stderr)
